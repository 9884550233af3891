package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// inspection is what a job has changed, as it was before its check ran. What the check writes is not merged.
type inspection struct {
	schedule.Passed
	changes []checkout.FileChange
	// root is the top of the repository that the changes' paths start from, and dir the workspace in it.
	root, dir string
	// unsettled are the files that still hold conflict markers.
	unsettled []string
}

// judge names all of a job's faults at once, since each repair is paid for.
func (w *Worker) judge(ctx context.Context, a assignment) (schedule.Event, error) {
	task, err := w.plans.Task(ctx, a.PlanID, a.Job.Group)
	if err != nil {
		return nil, err
	}
	worktree, err := w.worktreeOf(a.Job)
	if err != nil {
		return nil, err
	}
	var found inspection
	if worktree != nil {
		found, err = w.inspectWorktree(ctx, a, *worktree)
	} else if guardsWorkspace(a) {
		found, err = w.inspectWorkspace(ctx, a)
	}
	if err != nil {
		return nil, err
	}
	if len(found.unsettled) > 0 {
		reason := "conflicts are left unsettled in " + schedule.ListFiles(found.unsettled)
		return schedule.Rejected{Fault: schedule.Fault{Reason: reason, Files: found.unsettled}}, nil
	}
	shapeFault, err := w.judgeResult(ctx, a, task)
	if err != nil {
		return nil, err
	}
	check := shellCommand{name: "its check", text: task.Check, worktree: worktree, item: a.Job.Item}
	checkFault, err := w.runCommand(ctx, a, check)
	if err != nil {
		return nil, err
	}
	if fault := joinFaults(found.protectFault(a), shapeFault, checkFault); fault.Reason != "" {
		return schedule.Rejected{Fault: fault}, nil
	}
	return found.Passed, nil
}

func joinFaults(faults ...*schedule.Fault) (joined schedule.Fault) {
	for _, fault := range faults {
		if fault != nil {
			joined.Reason = strings.TrimPrefix(joined.Reason+"; "+fault.Reason, "; ")
			joined.Tail = paragraphs(joined.Tail, fault.Tail)
		}
	}
	return joined
}

func (w *Worker) inspectWorktree(ctx context.Context, a assignment, worktree checkout.Worktree) (inspection, error) {
	git := w.service.Git()
	// Of a worktree that is gone, a snapshot would give what was last seen.
	if err := git.CheckUsable(worktree); err != nil {
		return inspection{}, err
	}
	repository, err := git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return inspection{}, err
	}
	defer repository.Close()
	work, err := git.Snapshot(ctx, worktree)
	if err != nil {
		return inspection{}, err
	}
	onto, err := treeOf(ctx, repository, a.Job.Onto)
	if err != nil {
		return inspection{}, err
	}
	tree, err := withoutSetup(ctx, repository, worktree, a.Job.Baseline, work.Tree)
	if err != nil {
		return inspection{}, err
	}
	found := inspection{root: worktree.Path, dir: worktree.Dir}
	if len(work.Inner) > 0 {
		found.LeftOut = "its changes in submodules or nested repositories are not merged, and stay in " + worktree.Path
	}
	if tree == onto {
		return found, nil
	}
	found.Tree = tree
	if tree != work.Tree {
		err = repository.Hold(ctx, worktree.Name(), onto, tree)
	}
	if err == nil && len(a.Terms.Protect) > 0 {
		found.changes, err = repository.Changes(ctx, onto, tree)
	}
	if err == nil && a.Job.Round > 1 {
		found.unsettled, err = repository.Markers(ctx, onto, tree)
	}
	return found, err
}

// withoutSetup takes what setup wrote back out of a tree, unless the agent has built on it.
func withoutSetup(
	ctx context.Context, repository *checkout.Repository, worktree checkout.Worktree, afterSetup, tree string,
) (string, error) {
	if afterSetup == "" {
		return tree, nil
	}
	beforeSetup, err := treeOf(ctx, repository, worktree.BaseCommit)
	if err != nil {
		return "", err
	}
	reverted, err := repository.Merge(ctx, afterSetup, tree, beforeSetup)
	if err != nil || len(reverted.Conflicts) > 0 {
		return tree, err
	}
	return reverted.Tree, nil
}

func (w *Worker) inspectWorkspace(ctx context.Context, a assignment) (inspection, error) {
	before, err := checkout.DecodeState(a.Job.Baseline)
	if before == nil {
		return inspection{}, errors.Join(errors.New("the workspace was not recorded before the task"), err)
	}
	measured := w.service.Git().Measure(ctx, a.PlanID, checkout.Place{Workspace: a.Terms.Workspace}, *before)
	if measured.After.Tree == "" {
		return inspection{}, errors.New(measured.Note)
	}
	return inspection{changes: measured.Files, root: before.Root, dir: a.Terms.Workspace}, nil
}

func (i inspection) protectFault(a assignment) *schedule.Fault {
	protection, _ := plan.NewProtection(a.Terms.Protect) // the plan was refused if a glob is bad
	var touched []string
	for _, change := range i.changes {
		inWorkspace, _ := filepath.Rel(i.dir, filepath.Join(i.root, change.Path))
		if protection.Covers(filepath.ToSlash(inWorkspace)) || protection.Covers(change.Path) {
			touched = append(touched, change.Path)
		}
	}
	if len(touched) == 0 {
		return nil
	}
	fault := &schedule.Fault{Reason: "it changed protected files: " + schedule.ListFiles(touched)}
	if a.Group.Worktree {
		fault.Tail = fmt.Sprintf("git show %.12s:PATH prints a file as it has to be.", a.Job.Onto)
	}
	return fault
}
