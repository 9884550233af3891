package worker

import (
	"context"
	"errors"
	"strings"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// judge names all of a task's faults at once, since each repair is paid for.
func (w *Worker) judge(ctx context.Context, a assignment) (schedule.Event, error) {
	task, err := w.Store.Submitted(ctx, a.PlanID, a.Task.Group)
	if err != nil {
		return nil, err
	}
	try := attempt{Worker: w, a: a}
	if try.worktree, err = w.worktreeOf(a.Task); err != nil {
		return nil, err
	}
	found, err := try.inspect(ctx)
	if errors.Is(err, checkout.ErrPipe) && try.worktree != nil {
		return schedule.Rejected{Fault: schedule.Fault{Reason: err.Error()}}, nil
	}
	if err != nil {
		return nil, err
	}
	if fault := found.unsettledFault(); fault != nil {
		return schedule.Rejected{Fault: *fault}, nil
	}
	shapeFault, err := w.Agents.JudgeResult(ctx, a, task)
	if err != nil {
		return nil, err
	}
	checkFault, err := try.confirm(ctx, func(ctx context.Context, try attempt) (*schedule.Fault, error) {
		return try.checkTask(ctx, task, &found)
	})
	if err != nil {
		return nil, err
	}
	if fault := joinFaults(found.protectFault(a), found.innerFault(), shapeFault, checkFault); fault.Reason != "" {
		return schedule.Rejected{Fault: fault}, nil
	}
	hasResult := task.OutputSchema != nil || found.Tree != "" || len(found.Artifacts) > 0
	// A caller's request may only have been a question.
	hasDoneMore := a.Task.Judged.To != "" && a.Task.Requests > 0
	if try.worktree != nil && !a.Group.ReadOnly && !hasResult && !hasDoneMore {
		return w.judgeUnchanged(ctx, a, task)
	}
	return w.pass(ctx, a, task, found)
}

// pass ends the judging of work that has no fault.
func (w *Worker) pass(ctx context.Context, a assignment, task plan.Task, found inspection) (passed schedule.Passed, err error) {
	if holdsToEarlierTests(a, task) {
		if found.TestsChanged, err = w.changedTests(ctx, a, task, found); err != nil {
			return passed, err
		}
	}
	found.Judged = schedule.Change{From: found.before, To: found.after}
	found.Files = checkout.Names(found.edits)
	return found.Passed, nil
}

// review gives the task's reviewer the diff that was last judged.
func (w *Worker) review(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	diff, err := repository.Diff(ctx, a.Task.Judged.From, a.Task.Judged.To)
	repository.Close()
	if err != nil {
		return nil, err
	}
	return w.Agents.Review(ctx, a, diff, progress)
}

// judgeUnchanged asks once, since a model that has given up often says so in words alone.
func (w *Worker) judgeUnchanged(ctx context.Context, a assignment, task plan.Task) (schedule.Event, error) {
	switch {
	case task.Check == "" && !a.Task.Asked:
		return schedule.Idle{}, w.Store.SetAnswerAside(ctx, a.PlanID, a.Task.Position)
	case a.Task.Blocker != "":
		return schedule.Broke{Fault: schedule.Fault{Reason: "it reported a blocker, and changed nothing: " + a.Task.Blocker}, GaveUp: true}, nil
	}
	return schedule.Passed{Unchanged: true}, w.Store.RestoreAnswer(ctx, a.PlanID, a.Task.Position)
}

// checkTask runs the task's own check. If the task has changed a manifest, its lock file is first brought up to date,
// as its author's install would have done, and found then has that too.
func (try attempt) checkTask(ctx context.Context, task plan.Task, found *inspection) (*schedule.Fault, error) {
	check := shellCommand{name: "its check", text: task.Check}
	if try.worktree == nil {
		return try.run(ctx, check)
	}
	changedManifest := hasManifest(found.edits)
	if task.Check == "" && (try.a.Terms.Check == "" || !changedManifest) {
		return nil, nil
	}
	fault, err := try.leavingNoTrace(ctx, found.files, func() (*schedule.Fault, error) {
		if fault, err := try.renewDependencies(ctx, changedManifest, task.Check != ""); err != nil || fault != nil {
			return fault, err
		}
		return try.run(ctx, check)
	})
	if err == nil && changedManifest {
		*found, err = try.inspect(ctx)
	}
	return fault, err
}

// renewDependencies undoes whatever the agent did to them, since a fresh clone would have none of that.
func (try attempt) renewDependencies(ctx context.Context, changedManifest, forCheck bool) (*schedule.Fault, error) {
	a, worktree := try.a, *try.worktree
	hasSetup := a.Terms.Setup != "" && forCheck
	isStale := changedManifest || a.Task.Onto != worktree.BaseCommit || a.Task.Baseline == ""
	renew := try.Git.Resupply
	if hasSetup && isStale {
		renew = try.Git.DropDependencies
	}
	if err := renew(ctx, worktree, suppliesOf(a)); err != nil {
		return nil, err
	}
	locks, fault, err := try.install(ctx, mayUpdate)
	if err == nil && changedManifest && len(locks) > 0 {
		err = try.Git.KeepWritten(ctx, worktree, locks)
	}
	// What setup put in a given folder has just gone with it. And the agent may have removed what setup made.
	_, given, _ := try.Git.Notes(worktree)
	needsSetup := isStale || len(given) > 0 || try.alone
	if err != nil || fault != nil || !hasSetup || !needsSetup {
		return fault, err
	}
	return try.runSetup(ctx)
}

func joinFaults(faults ...*schedule.Fault) (joined schedule.Fault) {
	for _, fault := range faults {
		if fault != nil {
			joined.Reason = strings.TrimPrefix(joined.Reason+"; "+fault.Reason, "; ")
			joined.Tail = strings.TrimSpace(joined.Tail + "\n\n" + fault.Tail)
		}
	}
	return joined
}
