package worker

import (
	"context"
	"errors"
	"fmt"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// open proves that the plan can pass before a token is spent.
func (w *Worker) open(ctx context.Context, a assignment) (schedule.Event, error) {
	if a.Terms.Check == "" && a.Terms.Setup == "" && len(a.Terms.Link) == 0 {
		return schedule.Opened{}, nil
	}
	try, b := attempt{Worker: w, a: a}, w.headBench(a.PlanID)
	check := b.check(a.Head, mayUpdate, shellCommand{name: plansCheck, text: a.Terms.Check})
	fault, err := try.confirm(ctx, check)
	if err != nil || fault == nil {
		return schedule.Opened{}, err
	}
	fault.Reason += " before any task had run" + b.lacks(w.Git)
	try.worktree = b.worktree
	helped, err := try.realInstallHelps(ctx, check)
	if helped {
		return schedule.Opened{Installed: true}, nil
	}
	return schedule.Broke{Fault: *fault}, err
}

// realInstallHelps is for a project whose install also builds or generates files outside its dependency folders.
func (try attempt) realInstallHelps(ctx context.Context, check steps) (bool, error) {
	if try.a.Terms.Setup != "" {
		return false, nil
	}
	try.a.AlwaysInstalls = true
	installs, err := try.installs(ctx)
	var fault *schedule.Fault
	if len(installs) > 0 {
		fault, err = check(ctx, try)
	}
	if errors.As(err, new(cannotInstall)) {
		return false, nil // The first failure is the one to tell.
	}
	return len(installs) > 0 && fault == nil && err == nil, err
}

// merge joins a batch to the head in memory, and moves the head only if the plan's check passes.
func (w *Worker) merge(ctx context.Context, a assignment) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	tree, err := treeOf(ctx, repository, a.Head)
	if err != nil {
		return nil, err
	}
	result := schedule.Merged{Head: a.Head, Conflicts: map[int][]string{}}
	var joined []schedule.Task
	for _, task := range a.Batch {
		merged, err := mergeTask(ctx, repository, task, tree)
		if err != nil {
			return nil, err
		}
		if len(merged.Conflicts) > 0 {
			result.Conflicts[task.Position] = merged.Conflicts
			continue
		}
		tree, joined = merged.Tree, append(joined, task)
	}
	if len(joined) == 0 {
		return result, nil
	}
	next := candidate{repository: repository, tree: tree, isOneTasks: len(joined) == 1}
	if next.commit, err = repository.CommitTree(ctx, tree, mergeMessage(joined), a.Head); err != nil {
		return nil, err
	}
	result.Red, err = w.verdict(ctx, a, next)
	switch {
	case err != nil:
	case result.Red == nil:
		// The stored head is this commit's parent, so it is held too should this result be lost.
		result.Head, err = next.commit, repository.KeepPlan(ctx, a.PlanID, a.Start, next.commit)
	case len(joined) == 1 && joined[0].Onto != a.Head:
		result.RedAlone, err = w.isRedAlone(ctx, a, repository, joined[0])
	}
	return result, err
}

// candidate is a commit that the plan's check is to judge.
type candidate struct {
	repository   *checkout.Repository
	commit, tree string
	// isOneTasks is set if a failure would be blamed on a task. A larger batch is only halved.
	isOneTasks bool
}

// isRedAlone reports whether a task fails the plan's check even on the head that it started from.
func (w *Worker) isRedAlone(
	ctx context.Context, a assignment, repository *checkout.Repository, task schedule.Task,
) (bool, error) {
	commit, err := repository.CommitTree(ctx, task.Tree, mergeMessage([]schedule.Task{task}), task.Onto)
	if err != nil {
		return false, err
	}
	fault, err := w.verdict(ctx, a, candidate{repository: repository, commit: commit, tree: task.Tree, isOneTasks: true})
	return fault != nil, err
}

func mergeTask(
	ctx context.Context, repository *checkout.Repository, task schedule.Task, onto string,
) (checkout.Merged, error) {
	base, err := treeOf(ctx, repository, task.Onto)
	if err != nil {
		return checkout.Merged{}, err
	}
	return repository.Merge(ctx, base, task.Tree, onto)
}

func mergeMessage(tasks []schedule.Task) string {
	var names []string
	for _, task := range tasks {
		names = append(names, task.Name)
	}
	return fmt.Sprintf("Merge %.1000s", brief.List(names))
}

// verdict says how the plan's check ends on a candidate: nil if it passes. A tree that has passed is not run again.
func (w *Worker) verdict(ctx context.Context, a assignment, c candidate) (fault *schedule.Fault, err error) {
	if a.Terms.Check == "" {
		return nil, nil
	}
	if passed, err := w.Store.HasPassed(ctx, a.PlanID, c.tree); err != nil || passed {
		return nil, err
	}
	edits, err := c.repository.Edits(ctx, a.Start, c.commit)
	if err != nil {
		return nil, err
	}
	// A lock file that was stale before the plan began is no fault of its tasks.
	use := mayUpdate
	if hasManifest(edits) {
		use = mustMatch
	}
	try, b := attempt{Worker: w, a: a}, w.headBench(a.PlanID)
	check := b.check(c.commit, use, shellCommand{name: plansCheck, text: a.Terms.Check})
	if c.isOneTasks {
		fault, err = try.confirm(ctx, check)
	} else {
		fault, err = check(ctx, try)
	}
	if err != nil || fault != nil {
		b.failed[c.tree] = fault != nil && !c.isOneTasks
		return fault, err
	}
	if b.failed[c.tree] {
		err = w.Store.AddCheckCounts(ctx, a.PlanID, planstore.CheckCounts{Flaky: 1})
	}
	return nil, errors.Join(err, w.Store.SavePass(ctx, a.PlanID, c.tree))
}
