package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

const (
	// planRepairs leaves room for commands that a kill of DSH cuts off.
	planRepairs = 5
	// standstill is how long a plan's counts may stay the same before it is taken never to end.
	standstill = 15 * time.Minute
)

type planTask struct {
	name string
	kind kind
	need *planTask
	// want is the status that its script leads to, whatever is killed.
	want string
	// firstMishaps come before its first step, whatever else chance adds.
	firstMishaps []lab.Step
}

// planRun is one plan of the fault run.
type planRun struct {
	key, id string
	// from is where it starts. Only "checkout" has the user's uncommitted file.
	from string
	// A plan has either tasks, or chores for which it finds its own.
	tasks   []*planTask
	chores  lab.Chores
	outcome lab.ToolResult
}

// newPlanRuns makes three plans. The first has every installer, so its checks follow a real install.
// The checks of the second run on the user's node_modules, as they were given. The third is a whole job.
func newPlanRuns(random *rand.Rand, tasks int) []*planRun {
	var installing, given []kind
	for i, kind := range dealKinds(random, tasks) {
		if kind == installer || i%5 == 0 {
			installing = append(installing, kind)
		} else {
			given = append(given, kind)
		}
	}
	return []*planRun{
		newPlanRun(random, 0, "HEAD", installing), newPlanRun(random, 1, "checkout", given),
		{key: "chores", from: "HEAD", chores: lab.Chores(1 + tasks/200)},
	}
}

// head is how plain Git names the plan's head. No reference may lead to uncommitted work.
func (r *planRun) head() string {
	if r.from == "checkout" {
		return "worktrees/dshmcp-" + r.id + "/HEAD"
	}
	return "refs/dshmcp/plans/" + r.id
}

func (r *planRun) submission(random *rand.Rand, flaky *flakes) map[string]any {
	var tasks []map[string]any
	for _, task := range r.tasks {
		tasks = append(tasks, task.arguments(random, flaky))
	}
	submission := map[string]any{
		"tasks": tasks, "check": flaky.around(testCommand), "from": r.from, "repairs": planRepairs, "idempotencyKey": r.key,
	}
	if r.chores > 0 {
		maps.Copy(submission, r.chores.Plan())
	}
	return submission
}

func newPlanRun(random *rand.Rand, number int, from string, kinds []kind) *planRun {
	run := &planRun{key: fmt.Sprint("plan", number), from: from}
	unmet := allMishaps // so that a short run has each
	for i, kind := range kinds {
		task := &planTask{name: fmt.Sprintf("p%d-t%d", number, i), kind: kind, want: "completed"}
		if whyFailed[kind] != "" {
			task.want = "failed"
		}
		if i > 0 && random.IntN(4) == 0 {
			task.need = run.tasks[random.IntN(i)]
		}
		if task.need != nil && task.need.want != "completed" {
			task.want = "skipped"
		}
		if task.need == nil && len(unmet) > 0 {
			task.firstMishaps, unmet = []lab.Step{unmet[0]}, unmet[1:]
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
	// A check that is repeated alone on its machine could still meet another machine's on the port.
	flaky.isOff = f.plan.machines > 0
	f.rig.Model.Improvise(spoiled(lab.ChoresAgent))
	all, running := errgroup.WithContext(ctx)
	progress := make(chan struct{}, f.plan.tasks)
	all.Go(func() error { return f.torment(running, progress) })
	all.Go(func() error {
		defer close(progress)
		var drivers errgroup.Group
		for _, run := range runs {
			submission := run.submission(random, flaky)
			if f.plan.machines > 0 {
				submission["setup"] = linkCommand
			}
			drivers.Go(func() error { return run.drive(running, f, submission, progress) })
		}
		return drivers.Wait()
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	return judgePlans(ctx, f, runs)
}

// drive submits the plan until it has a receipt, and then polls it to its end. Any call may meet a kill.
func (r *planRun) drive(ctx context.Context, f *fleet, submission map[string]any, progress chan<- struct{}) error {
	var lastErr error
	changedAt := time.Now()
	for completed := int64(0); ctx.Err() == nil && time.Since(changedAt) < standstill; {
		var reply lab.ToolResult
		if r.id == "" {
			reply, lastErr = f.call(ctx, "dsh_plan", submission)
			r.id = reply.Get("planId").Str
		} else {
			reply, lastErr = f.call(ctx, "dsh_poll", map[string]any{"sessionId": r.id, "timeoutMs": 1000})
		}
		if lastErr != nil {
			time.Sleep(retryPause)
			continue
		}
		if reply.Get("counts").Raw != r.outcome.Get("counts").Raw {
			changedAt = time.Now()
		}
		r.outcome = reply
		for ; completed < reply.Get("counts.completed").Int(); completed++ {
			progress <- struct{}{}
			if completed%100 == 99 {
				fmt.Fprintln(os.Stderr, time.Now().Format(time.TimeOnly), r.key, reply.Get("counts").Raw)
			}
		}
		if status := reply.Get("status").Str; status == "completed" || status == "failed" || status == "cancelled" {
			return nil
		}
	}
	return fmt.Errorf("%s (%s) never ended, and was last %s: %w",
		r.key, r.id, r.outcome.Text, errors.Join(cmp.Or(ctx.Err(), errors.New("it stood still")), lastErr))
}

func (f *fleet) killSupervisor(context.Context, *rand.Rand) error {
	if killSupervisorOf(f.rig) {
		f.count("supervisors killed")
	}
	return nil
}

// killSupervisorOf kills the one that this run's servers started in its own home, if one holds the lock.
func killSupervisorOf(rig *lab.Rig) (wasKilled bool) {
	state := filepath.Join(rig.Home, "dshmcp")
	pid := plans.PID(state)
	if !plans.Running(state) || pid != plans.PID(state) {
		return false
	}
	process, err := os.FindProcess(pid)
	return err == nil && process.Kill() == nil
}
