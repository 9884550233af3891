package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

func (b *bench) planSize(ctx context.Context) error {
	small, large := min(100, b.sized(plan.MaxTasks)), min(b.sized(plan.MaxTasks), plan.MaxTasks)
	for _, tasks := range []int{small, large} {
		steps, err := timeSteps(ctx, tasks, small)
		if err != nil {
			return err
		}
		report(fmt.Sprintf("a stored scheduling step among %d tasks", tasks), "%.0f µs",
			float64(steps.quantile(0.5))/float64(time.Microsecond))
	}
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		for _, tasks := range []int{planSlots, large} {
			if err := b.holdPlan(ctx, r, tasks); err != nil {
				return err
			}
		}
		return nil
	})
}

// holdPlan submits separate tasks whose model never answers, and watches the supervisor with its slots full.
func (b *bench) holdPlan(ctx context.Context, r *planRig, count int) error {
	label := fmt.Sprint("held-", count)
	var tasks []args
	for range count {
		tasks = append(tasks, args{"instruction": lab.Script(label, lab.Say(answer).Held("never"))})
	}
	began := time.Now()
	receipt, err := r.server.Ask(ctx, "dsh_plan", args{"tasks": tasks})
	if err != nil {
		return err
	}
	report(fmt.Sprintf("the receipt for %d tasks", count), "%.0f ms (target 1,000)", time.Since(began).Seconds()*1000)
	if err := lab.Until(ctx, func() bool { return r.Model.Count(label, 0) == min(count, planSlots) }); err != nil {
		return err
	}
	time.Sleep(b.shortened(3 * time.Second))
	pid := plans.PID(r.stateDir())
	share := cpuShare(b.shortened(20*time.Second), pid)
	report(fmt.Sprintf("the supervisor with %d tasks, %d of them running", count, planSlots),
		"%.0f MB (target 60), %.2f%% of a core", megabytes(pid, "VmRSS"), share)
	_, err = r.server.Ask(ctx, "dsh_cancel", args{"sessionId": receipt.Get("planId").Str})
	return errors.Join(err, r.awaitSupervisor(ctx))
}

// timeSteps takes some of a plan's tasks from start to end, each step in its own transaction.
func timeSteps(ctx context.Context, tasks, stepped int) (steps timings, err error) {
	dir, err := os.MkdirTemp("", "dshmcp-bench-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	store := persistence.New(dir)
	defer func() { _ = store.Close() }()
	plans, held := store.Plans(), planstore.Hold("plan-bench")
	spec := plan.Spec{Tasks: []plan.Task{{Instruction: "x", Items: items(tasks)}}}
	if _, err := plans.Submit(ctx, planstore.Submission{Spec: spec, New: &planstore.Record{ID: held.ID}}); err != nil {
		return nil, err
	}
	end := func(event schedule.Event) func() error {
		return func() error {
			return plans.Update(ctx, held, planstore.Unsynced, func(p *schedule.Plan) { p.Apply(p.Work()[0], event, 1) })
		}
	}
	admit := func() error {
		_, err := plans.Admit(ctx, held, schedule.Room{schedule.Hub: {Slots: planSlots}}, 1)
		return err
	}
	err = end(schedule.Done{})()
	life := []func() error{
		admit, end(schedule.Prepared{}), end(schedule.Quiet{}), end(schedule.Passed{}), end(schedule.Done{}),
	}
	for i := 0; i < (stepped-1)*len(life) && err == nil; i++ {
		err = steps.time(life[i%len(life)])
	}
	if err == nil && held.Plan.Counts[schedule.Completed] != stepped-1 {
		err = fmt.Errorf("the steps left the plan at %v", held.Plan.Counts)
	}
	return steps, err
}
