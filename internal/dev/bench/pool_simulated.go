package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/machine"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

const (
	simulatedSlots = 2
	simulatedWork  = 2 * time.Second
)

// poolSimulated has the real supervisor and engine, and machines that are real but for their worker and their DSH.
func (b *bench) poolSimulated(ctx context.Context) error {
	for _, size := range []struct{ machines, tasks int }{{16, 1600}, {50, 10_000}} {
		machines := b.sized(size.machines)
		tasks := min(b.sized(size.tasks), max(machines*simulatedSlots*b.sized(100), 1))
		err := b.withHub(ctx, "max_running = 1", map[string]string{"a.txt": "a\n"}, func(r *planRig) error {
			return r.runSimulated(ctx, machines, tasks)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *planRig) runSimulated(ctx context.Context, machines, tasks int) error {
	ctx, stop := context.WithCancel(ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer stop()
	for i := range machines {
		run, err := r.simulate(ctx, fmt.Sprint("sim-", i))
		if err != nil {
			return err
		}
		running.Go(run)
	}
	err := lab.Until(ctx, func() bool {
		listed, _ := r.Run(ctx, r.Binary, "machines")
		return strings.Count(listed, "ready") == machines
	})
	if err := errors.Join(err, r.occupy(ctx)); err != nil {
		return err
	}
	began := time.Now()
	if err := r.completeOne(ctx, args{"tasks": []args{{"instruction": "Sleep.", "items": items(tasks)}}}); err != nil {
		return err
	}
	ideal := time.Duration(tasks) * simulatedWork / time.Duration(machines*simulatedSlots)
	report(fmt.Sprintf("%d tasks of 2 s on %d simulated machines", tasks, machines), "%.1f s, %.1f%% of the ideal (target 90)",
		time.Since(began).Seconds(), 100*ideal.Seconds()/time.Since(began).Seconds())
	report("the hub's memory at its peak", "%.0f MB (target 200)", megabytes(plans.PID(r.stateDir()), "VmHWM"))
	return nil
}

// simulate has a machine join, and returns what runs it until ctx ends.
func (r *planRig) simulate(ctx context.Context, name string) (run func(), err error) {
	printed, err := r.Run(ctx, "sh", "-c", `"$0" invite 2>/dev/null`, r.Binary)
	if err != nil {
		return nil, err
	}
	token, err := link.ParseToken(printed)
	if err != nil {
		return nil, err
	}
	home, err := r.Workspace()
	if err != nil {
		return nil, err
	}
	// The hub takes only machines of its own version.
	printed, err = r.Run(ctx, r.Binary, "--version")
	if err != nil {
		return nil, err
	}
	version := errand.VersionOf(strings.TrimSpace(strings.TrimPrefix(printed, "dshmcp version")))
	state := filepath.Join(home, "dshmcp")
	membership, err := machine.Enrol(ctx, link.HomeIn(state), token, name, version)
	if err != nil {
		return nil, err
	}
	store := persistence.New(state)
	sleeper := sleeper{store}
	m := machine.New(machine.Parts{
		Membership: membership, Version: version, Folder: filepath.Join(home, "pool"), Worker: sleeper, Plans: store.Plans(),
		Tasks: sleeper, Store: store, Git: checkout.New(home, state), MaxChecks: 1, Tick: time.Second, Log: zap.NewNop(),
		Slots: func(context.Context) (int, error) { return simulatedSlots, nil }, Say: func(string, ...any) {},
	})
	return func() {
		_ = m.Run(ctx) // It ends with ctx.
		_ = store.Close()
	}, nil
}

// sleeper is a worker whose agents only sleep, and the DSH that has their sessions.
type sleeper struct{ store *persistence.Store }

func (s sleeper) Do(ctx context.Context, a plans.Assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	switch a.Kind {
	case schedule.Open:
		return schedule.Opened{}, nil
	case schedule.Prepare:
		return schedule.Prepared{}, nil
	case schedule.Run:
		session := planstore.Session{ID: "session-" + rand.Text(), Position: a.Position}
		err := s.store.Plans().NoteSession(ctx, a.PlanID, session)
		progress(schedule.Progressed{SessionID: session.ID})
		pause.For(ctx, simulatedWork)
		return schedule.Quiet{}, err
	case schedule.Judge:
		return schedule.Passed{}, nil
	}
	return schedule.Done{}, nil
}

func (sleeper) Recovered(context.Context, plans.HostFault) error { return nil }
func (sleeper) CountDelegated(context.Context) (int, error)      { return 0, nil }
func (sleeper) Call(context.Context, string, any, any) error     { return nil }

func (sleeper) Snapshot(_ context.Context, sessionID string) (*actors.Snapshot, error) {
	return &actors.Snapshot{Task: persistence.Task{SessionID: sessionID}}, nil
}

func (sleeper) Diff(context.Context, persistence.Task, actors.Request) (string, error) {
	return "", nil
}
