package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

const (
	planCount = 2
	// planRepairs leaves room for commands that a kill of DSH cuts off.
	planRepairs = 5
)

type planTask struct {
	name string
	kind kind
	need *planTask
	// want is the status that its script leads to, whatever is killed.
	want string
}

// planRun is one plan of the fault run.
type planRun struct {
	key, id string
	tasks   []*planTask
	outcome lab.ToolResult
}

func newPlanRuns(random *rand.Rand, tasks int) (runs []*planRun) {
	kinds := slices.Repeat(planKinds, tasks/len(planKinds)+1)[:tasks]
	random.Shuffle(tasks, func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	size := tasks / planCount
	for number := range planCount {
		runs = append(runs, newPlanRun(random, number, kinds[number*size:][:size]))
	}
	return runs
}

func newPlanRun(random *rand.Rand, number int, kinds []kind) *planRun {
	run := &planRun{key: fmt.Sprint("plan", number)}
	for i, kind := range kinds {
		task := &planTask{name: fmt.Sprintf("p%d-t%d", number, i), kind: kind, want: "completed"}
		if task.kind == hopeless {
			task.want = "failed"
		}
		if i > 0 && random.IntN(4) == 0 {
			task.need = run.tasks[random.IntN(i)]
		}
		if task.need != nil && task.need.want != "completed" {
			task.want = "skipped"
		}
		run.tasks = append(run.tasks, task)
	}
	return run
}

func runPlans(ctx context.Context, f *fleet, random *rand.Rand) (*verdict, error) {
	runs := newPlanRuns(random, f.plan.tasks)
	if err := createProject(ctx, f.rig, runs); err != nil {
		return nil, err
	}
	flaky, err := startFlakes(rand.New(rand.NewPCG(f.plan.seed, 1)), func() { f.count("checks made flaky") })
	if err != nil {
		return nil, err
	}
	defer flaky.server.Close()
	all, running := errgroup.WithContext(ctx)
	progress := make(chan struct{}, f.plan.tasks)
	all.Go(func() error { return f.torment(running, progress) })
	all.Go(func() error {
		defer close(progress)
		var drivers errgroup.Group
		for _, run := range runs {
			drivers.Go(func() error { return run.drive(running, f, flaky, progress) })
		}
		return drivers.Wait()
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	flaky.stop()
	return judgePlans(ctx, f, runs, flaky.around(testCommand))
}

// drive submits the plan until it has a receipt, and then polls it to its end. Any call may meet a kill.
func (r *planRun) drive(ctx context.Context, f *fleet, flaky *flakes, progress chan<- struct{}) error {
	var tasks []map[string]any
	for _, task := range r.tasks {
		tasks = append(tasks, task.arguments(flaky))
	}
	submission := map[string]any{
		"tasks": tasks, "check": flaky.around(testCommand), "repairs": planRepairs, "idempotencyKey": r.key,
	}
	var lastErr error
	for completed := int64(0); ctx.Err() == nil; {
		var reply lab.ToolResult
		if r.id == "" {
			reply, lastErr = f.call(ctx, "dsh_plan", submission)
			r.id = reply.Get("planId").Str
		} else {
			reply, lastErr = f.call(ctx, "dsh_poll", map[string]any{"sessionId": r.id, "timeoutMs": 300})
		}
		if lastErr != nil {
			time.Sleep(100 * time.Millisecond)
		}
		for ; completed < reply.Get("counts.completed").Int(); completed++ {
			progress <- struct{}{}
		}
		if status := reply.Get("status").Str; status == "completed" || status == "failed" || status == "cancelled" {
			r.outcome = reply
			return nil
		}
	}
	return fmt.Errorf("%s (%s) never ended: %w", r.key, r.id, errors.Join(ctx.Err(), lastErr))
}

// killSupervisor kills the one that this run's servers started in its own home, if one holds the lock.
func (f *fleet) killSupervisor(context.Context, *rand.Rand) error {
	state := filepath.Join(f.rig.Home, "dshmcp")
	pid := plans.PID(state)
	if !plans.Running(state) || pid != plans.PID(state) {
		return nil
	}
	if process, err := os.FindProcess(pid); err == nil && process.Kill() == nil {
		f.count("supervisors killed")
	}
	return nil
}
