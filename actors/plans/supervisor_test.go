package plans_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/plans"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// fakeWorker ends all work well, but for a Run, which is up to run.
type fakeWorker struct {
	run       func(context.Context, plans.Assignment) (schedule.Event, error)
	recovered func() error
}

func (w fakeWorker) Do(ctx context.Context, a plans.Assignment, _ func(schedule.Progressed)) (schedule.Event, error) {
	switch a.Kind {
	case schedule.Prepare:
		return schedule.Prepared{}, nil
	case schedule.Run:
		return w.run(ctx, a)
	case schedule.Judge:
		return schedule.Passed{}, nil
	}
	return schedule.Done{}, nil
}

func (w fakeWorker) Recovered(context.Context, plans.HostFault) error { return w.recovered() }
func (w fakeWorker) CountDelegated(context.Context) (int, error)      { return 0, nil }

type home struct {
	t   *testing.T
	ctx context.Context
	dir string
}

func newHome(t *testing.T) *home {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	return &home{t, ctx, filepath.Join(t.TempDir(), "dshmcp")}
}

// open gives a store of its own, as another process has.
func (h *home) open() *planstore.Store {
	store := persistence.New(h.dir)
	h.t.Cleanup(func() { _ = store.Close() })
	return store.Plans()
}

func (h *home) options(slots int, worker plans.Worker) plans.Options {
	root := actors.Start(actors.Options{Hosts: bridge.NewHosts(h.dir, nil), Log: zap.NewNop()})
	h.t.Cleanup(root.Close)
	return plans.Options{StateDir: h.dir, Root: root, Store: h.open(), Worker: worker, Pool: noPool{}, Log: zap.NewNop(),
		MaxRunning: func() int { return slots }}
}

type noPool struct{}

func (noPool) Serve(context.Context, func())             {}
func (noPool) IsWanted() bool                            { return false }
func (noPool) Room(*planstore.Held) (schedule.Room, int) { return schedule.Room{}, 0 }

func (h *home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *home) submit(planID string, tasks int) {
	h.t.Helper()
	spec := plan.Spec{Tasks: make([]plan.Task, tasks)}
	_, err := h.open().Submit(h.ctx, planstore.Submission{Spec: spec, New: &planstore.Record{ID: planID}})
	h.must(err)
}

func (h *home) expect(planID, counts string) {
	h.t.Helper()
	record, err := h.open().Resolve(h.ctx, planID)
	h.must(err)
	if got := fmt.Sprint(record.Header.Counts); got != counts || record.Busy {
		h.t.Errorf("%s has %s, want %s; busy is %t", planID, got, counts, record.Busy)
	}
}

func TestTwoSupervisorsWithNoLockNeverPassTheCap(t *testing.T) {
	h := newHome(t)
	h.submit("plan-a", 20)
	h.submit("plan-b", 20)
	observer := h.open()
	worker := fakeWorker{run: func(ctx context.Context, a plans.Assignment) (schedule.Event, error) {
		records, err := observer.All(ctx)
		running := 0
		for _, record := range records {
			running += record.Header.Counts[schedule.Running]
		}
		if running > 3 || a.Task.Round != 1 {
			t.Errorf("%d tasks are running, and %s is in round %d", running, a.Task.Name, a.Task.Round)
		}
		return schedule.Quiet{}, err
	}}
	var supervisors sync.WaitGroup
	for range 2 {
		options := h.options(3, worker)
		supervisors.Go(func() {
			if err := plans.Supervise(h.ctx, options, func() bool { return false }); err != nil {
				t.Error(err)
			}
		})
	}
	supervisors.Wait()
	h.expect("plan-a", "map[completed:20]")
	h.expect("plan-b", "map[completed:20]")
}

func TestHostFaultsAreWaitedOutAndOtherErrorsAreNot(t *testing.T) {
	h := newHome(t)
	h.submit("plan-a", 2)
	var hostFaults, probes int
	worker := fakeWorker{
		run: func(_ context.Context, a plans.Assignment) (schedule.Event, error) {
			if a.Position == 1 {
				panic("a bug")
			}
			if hostFaults++; hostFaults <= plans.MaxTries {
				return nil, plans.HostFault{Cause: errors.New("DSH is down")}
			}
			return schedule.Quiet{}, nil
		},
		recovered: func() error {
			if probes++; probes == 1 {
				return errors.New("DSH is still down")
			}
			return nil
		},
	}
	h.must(plans.Run(h.ctx, h.options(2, worker)))
	h.expect("plan-a", "map[completed:1 failed:1]")
	problems, err := h.open().Problems(h.ctx, "plan-a", 1)
	h.must(err)
	if !strings.Contains(problems[0].Fault.Reason, "a bug") {
		t.Errorf("the reason is %q", problems[0].Fault.Reason)
	}
}

// hold runs a supervisor whose task never ends by itself, and returns once that has begun.
func (h *home) hold() (ended <-chan error) {
	began, result := make(chan struct{}, 1), make(chan error, 1)
	options := h.options(1, fakeWorker{run: func(ctx context.Context, a plans.Assignment) (schedule.Event, error) {
		if a.PlanID == "plan-held" {
			began <- struct{}{}
			<-ctx.Done()
		}
		return schedule.Quiet{}, nil
	}})
	h.submit("plan-held", 1)
	go func() { result <- plans.Run(h.ctx, options) }()
	<-began
	return result
}

func TestOneSupervisorTakesAllOrdersAndThenLeaves(t *testing.T) {
	h := newHome(t)
	ended := h.hold()
	h.submit("plan-later", 2)
	if err := plans.Run(h.ctx, h.options(1, nil)); !errors.Is(err, plans.ErrSupervised) {
		t.Errorf("a second supervisor gave %v", err)
	}
	summoner := &plans.Summoner{StateDir: h.dir, Store: h.open(), Command: []string{filepath.Join(h.dir, "missing")}}
	h.must(summoner.Summon(h.ctx))

	h.must(h.open().Cancel(h.ctx, "plan-held", 1))
	h.must(<-ended)
	h.expect("plan-held", "map[cancelled:1]")
	h.expect("plan-later", "map[completed:2]")
	h.must(summoner.Summon(h.ctx))
	h.submit("plan-last", 1)
	if err := summoner.Summon(h.ctx); err == nil {
		t.Error("no supervisor was started for an open plan")
	}
}

func TestSupervisorLeavesWithItsHome(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not move a folder that has open files")
	}
	h := newHome(t)
	ended := h.hold()
	h.must(os.Rename(h.dir, h.dir+"-moved"))
	if err := <-ended; !errors.Is(err, plans.ErrHomeGone) {
		t.Errorf("it ended with %v", err)
	}
}

// sabotage is a root whose actors of one plan panic at an offer, for as long as panics is above zero.
type sabotage struct {
	plans.Root
	planID string
	panics atomic.Int64
}

type sabotaged struct {
	plans.Actor
	panics *atomic.Int64
}

func (s *sabotage) Lodge(resident plans.Resident) {
	if sound := resident.New; strings.HasPrefix(resident.Name, s.planID) {
		resident.New = func() plans.Actor { return sabotaged{sound(), &s.panics} }
	}
	s.Root.Lodge(resident)
}

func (s sabotaged) Handle(ctx actor.Context, message any) {
	if _, isOffer := message.(plans.Offer); isOffer && s.panics.Add(-1) >= 0 {
		panic("a bug")
	}
	s.Actor.Handle(ctx, message)
}

func (h *home) runSabotaged(planID string, panics int64) {
	h.t.Helper()
	options := h.options(1, fakeWorker{run: func(context.Context, plans.Assignment) (schedule.Event, error) {
		return schedule.Quiet{}, nil
	}})
	root := &sabotage{Root: options.Root, planID: planID}
	root.panics.Store(panics)
	options.Root = root
	h.must(plans.Run(h.ctx, options))
	if left := root.panics.Load(); left == panics {
		h.t.Fatal("nothing panicked")
	}
}

func TestAPlanWhoseActorPanicsGoesOn(t *testing.T) {
	h := newHome(t)
	h.submit("plan-a", 3)
	h.runSabotaged("plan-a", 3)
	h.expect("plan-a", "map[completed:3]")
}

func TestAPlanThatKeepsPanickingIsPausedAndToldOfWhileOthersGoOn(t *testing.T) {
	h := newHome(t)
	h.submit("plan-a", 2)
	h.submit("plan-b", 2)
	h.runSabotaged("plan-a", 1000)
	h.expect("plan-b", "map[completed:2]")
	record, err := h.open().Resolve(h.ctx, "plan-a")
	h.must(err)
	header := record.Header
	if header.Status != schedule.Waiting || header.News != 1 || !strings.Contains(header.Pause, "a bug") || record.Busy {
		t.Fatalf("the plan is %+v", record)
	}

	_, err = h.open().Submit(h.ctx, planstore.Submission{Spec: plan.Spec{PlanID: "plan-a"}})
	h.must(err)
	h.runSabotaged("plan-a", 1)
	h.expect("plan-a", "map[completed:2]")
}

func TestOnlyAnOlderSupervisorIsEnded(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("there it is ended by its process id, which is this test's")
	}
	h := newHome(t)
	ended := h.hold()
	h.must(plans.EndOlderSupervisor(h.ctx, h.dir, h.open()))
	if !plans.Running(h.dir) {
		t.Fatal("a supervisor of this version was ended")
	}
	h.must(os.WriteFile(filepath.Join(h.dir, "supervisor.pid"), fmt.Appendln(nil, os.Getpid()), 0o600))
	h.must(plans.EndOlderSupervisor(h.ctx, h.dir, h.open()))
	if err := <-ended; !errors.Is(err, plans.ErrHomeGone) || plans.Running(h.dir) {
		t.Errorf("it ended with %v", err)
	}
}
