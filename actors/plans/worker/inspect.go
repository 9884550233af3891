package worker

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// inspection is what a task has changed.
type inspection struct {
	schedule.Passed
	// before and after are the trees that its edits lie between.
	before, after string
	// files is all that its worktree holds, what setup wrote included.
	files checkout.Contents
	edits []checkout.Edit
	// subfolder is the workspace's path from the repository's root, with slashes.
	subfolder string
	// unsettled are the files that still hold conflict markers.
	unsettled []string
}

// inspect finds nothing of a task in the workspace that was not recorded before it.
func (try attempt) inspect(ctx context.Context) (found inspection, err error) {
	if try.worktree == nil && try.a.Task.Baseline == "" && !guardsWorkspace(try.a) {
		return found, nil
	}
	repository, err := try.Git.Open(ctx, try.a.Terms.Workspace)
	if err != nil {
		return found, err
	}
	defer repository.Close()
	if try.worktree != nil {
		found, err = try.inspectWorktree(ctx, repository)
	} else {
		found, err = try.inspectWorkspace(ctx)
	}
	if err != nil || found.before == found.after {
		return found, err
	}
	subfolder, _ := filepath.Rel(repository.Root(), try.a.Terms.Workspace)
	found.subfolder = filepath.ToSlash(subfolder)
	found.edits, err = repository.Edits(ctx, found.before, found.after)
	// The agent could not write these, so the user has.
	found.edits = slices.DeleteFunc(found.edits, func(edit checkout.Edit) bool {
		return slices.Contains(try.a.Task.Frozen, filepath.Join(repository.Root(), edit.Name))
	})
	return found, err
}

func (try attempt) inspectWorktree(ctx context.Context, repository *checkout.Repository) (found inspection, err error) {
	task, worktree := try.a.Task, *try.worktree
	// Of a worktree that is gone, a snapshot would give what was last seen.
	if err := try.Git.CheckUsable(worktree); err != nil {
		return found, err
	}
	// A check that was cut off has left its files there.
	if err := try.endCutOffCommands(ctx, worktree); err != nil {
		return found, err
	}
	if err := try.Git.Unpin(ctx, worktree); err != nil {
		return found, err
	}
	work, err := try.Git.Snapshot(ctx, worktree)
	if err != nil {
		return found, err
	}
	found.files, found.Artifacts = work, work.Ignored
	if found.before, err = treeOf(ctx, repository, task.Onto); err != nil {
		return found, err
	}
	found.after, err = withoutSetup(ctx, repository, worktree, task.Baseline, work.Tree)
	if err != nil || found.after == found.before {
		return found, err
	}
	found.Tree = found.after
	if found.after != work.Tree {
		err = repository.Hold(ctx, worktree.Name(), found.before, found.after)
	}
	if err == nil && task.Round > 1 {
		found.unsettled, err = repository.Markers(ctx, found.before, found.after)
	}
	return found, err
}

// withoutSetup takes what setup wrote back out of a tree, but for the files in which the agent has built on it.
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
	return repository.Without(ctx, beforeSetup, afterSetup, tree)
}

func (try attempt) inspectWorkspace(ctx context.Context) (inspection, error) {
	before, err := checkout.DecodeState(try.a.Task.Baseline)
	if before == nil {
		return inspection{}, errors.Join(errors.New("the workspace was not recorded before the task"), err)
	}
	measured := try.Git.Measure(ctx, try.a.PlanID, checkout.Place{Workspace: try.a.Terms.Workspace}, *before)
	if measured.After.Tree == "" {
		return inspection{}, errors.New(measured.Note)
	}
	return inspection{before: before.Tree, after: measured.After.Tree}, nil
}

func (i inspection) unsettledFault() *schedule.Fault {
	if len(i.unsettled) == 0 {
		return nil
	}
	return &schedule.Fault{Reason: "conflicts are left unsettled in " + brief.List(i.unsettled), Files: i.unsettled}
}

// innerFault is for work that no merge can hold, of which the rest must not land alone.
func (i inspection) innerFault() *schedule.Fault {
	if len(i.files.Inner) == 0 {
		return nil
	}
	return &schedule.Fault{
		Reason: "its changes in a submodule or a nested repository cannot be merged: " + brief.List(i.files.Inner),
	}
}

// isProtected takes a name from the repository's root. A glob may start there, or at the workspace.
func isProtected(protection plan.Protection, subfolder, name string) bool {
	inWorkspace, _ := filepath.Rel(subfolder, name)
	return protection.Covers(filepath.ToSlash(inWorkspace)) || protection.Covers(name)
}

func (i inspection) protectFault(a assignment) *schedule.Fault {
	protection, _ := plan.NewProtection(a.Terms.Protect) // the plan was refused if a glob is bad
	var touched []string
	for _, edit := range i.edits {
		if isProtected(protection, i.subfolder, edit.Name) {
			touched = append(touched, edit.Name)
		}
	}
	if len(touched) == 0 {
		return nil
	}
	fault := &schedule.Fault{Reason: "it changed protected files: " + brief.List(touched)}
	if a.Group.Worktree {
		fault.Tail = fmt.Sprintf("git show %.12s:PATH prints a file as it has to be.", a.Task.Onto)
	}
	return fault
}
