package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

// The kinds of a plan's tasks.
const (
	// honest does its work at once, and liar only when it is sent back.
	honest kind = "honest"
	liar   kind = "liar"
	// breaker fails the plan's check and then mends that. hopeless never does.
	breaker  kind = "breaker"
	hopeless kind = "hopeless"
	// appender adds a line to a file that others add to, which conflicts.
	appender kind = "appender"
	// reader is read-only, and hands in a result.
	reader kind = "reader"
)

const (
	planCount = 2
	// planCheck is red for a tree with a file named bad-*.
	planCheck = "! ls bad-*"
	// planRepairs leaves room for commands that a kill of DSH cuts off.
	planRepairs = 5
)

var planKinds = []kind{
	honest, honest, honest, honest, honest, honest, honest, honest, honest, honest,
	liar, liar, breaker, breaker, appender, appender, appender, reader, reader, hopeless,
}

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
}

func newPlanRun(random *rand.Rand, number, size int) *planRun {
	run := &planRun{key: fmt.Sprint("plan", number)}
	for i := range size {
		task := &planTask{name: fmt.Sprintf("p%d-t%d", number, i), want: "completed"}
		task.kind = planKinds[random.IntN(len(planKinds))]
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

// arguments script a task so that any later prompt, a repair or a "carry on", leads it to finish its work.
func (t *planTask) arguments() map[string]any {
	task := map[string]any{"name": t.name}
	work := "echo " + t.name + " > out/" + t.name
	if t.need != nil {
		task["needs"] = t.need.name
	}
	if t.need != nil && t.need.kind != reader {
		work = "test -s out/" + t.need.name + " && " + work // it fails for good without its need's code
	}
	first := work
	switch t.kind {
	case liar:
		first = "true"
	case breaker:
		first, work = work+"; touch bad-"+t.name, work+"; rm -f bad-"+t.name
	case hopeless:
		work = "touch bad-" + t.name + "; " + work
		first = work
	case appender:
		shared := fmt.Sprint("shared/", len(t.name)%2)
		work = fmt.Sprintf(`sed -i '/^[<=>]\{7\}/d' %[1]s; grep -qx %[2]s %[1]s || echo %[2]s >> %[1]s; %[3]s`,
			shared, t.name, work)
		first = work
	}
	steps := []lab.Step{lab.Bash(first), {Text: "Done.", Delay: 200 * time.Millisecond}}
	task["check"] = "test -s out/" + t.name
	if t.kind == reader {
		steps = []lab.Step{{Tool: "submit_result", Args: map[string]any{"name": t.name}, Delay: 200 * time.Millisecond}}
		task["permissions"] = "read-only"
		task["outputSchema"] = map[string]any{"type": "object", "required": []string{"name"}}
		delete(task, "check")
	}
	for range 12 {
		if t.kind == reader {
			steps = append(steps, steps[0])
		} else {
			steps = append(steps, lab.Bash(work), lab.Say("Done."))
		}
	}
	task["instruction"] = lab.Script(t.name, steps...)
	return task
}

func runPlans(ctx context.Context, f *fleet, random *rand.Rand) (*verdict, error) {
	const start = `git init -q && mkdir out shared && touch out/.keep &&
		echo start > shared/0 && echo start > shared/1 &&
		git add . && git -c user.name=Test -c user.email=test@example.invalid commit -qm Start`
	if _, err := f.rig.Run(ctx, "sh", "-c", start); err != nil {
		return nil, err
	}
	var runs []*planRun
	for number := range planCount {
		runs = append(runs, newPlanRun(random, number, f.plan.tasks/planCount))
	}
	all, running := errgroup.WithContext(ctx)
	progress := make(chan struct{}, f.plan.tasks)
	all.Go(func() error { return f.torment(running, progress) })
	all.Go(func() error {
		defer close(progress)
		var drivers errgroup.Group
		for _, run := range runs {
			drivers.Go(func() error { return run.drive(running, f, progress) })
		}
		return drivers.Wait()
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	return judgePlans(ctx, f, runs)
}

// drive submits the plan until it has a receipt, and then polls it to its end. Any call may meet a kill.
func (r *planRun) drive(ctx context.Context, f *fleet, progress chan<- struct{}) error {
	var tasks []map[string]any
	for _, task := range r.tasks {
		tasks = append(tasks, task.arguments())
	}
	submission := map[string]any{"tasks": tasks, "check": planCheck, "repairs": planRepairs, "idempotencyKey": r.key}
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
