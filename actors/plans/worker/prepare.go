package worker

import (
	"context"
	"errors"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
)

func (w *Worker) prepare(ctx context.Context, a assignment) (schedule.Event, error) {
	switch {
	case !a.Group.Worktree:
		return w.prepareWorkspace(ctx, a)
	case a.Job.Worktree == "":
		return w.prepareWorktree(ctx, a)
	}
	return w.bringOntoHead(ctx, a)
}

// guardsWorkspace reports whether a job with no worktree has to be held to protect.
func guardsWorkspace(a assignment) bool { return len(a.Terms.Protect) > 0 && !a.Group.ReadOnly }

func (w *Worker) prepareWorkspace(ctx context.Context, a assignment) (schedule.Event, error) {
	if !guardsWorkspace(a) {
		return schedule.Prepared{}, nil
	}
	state := w.service.Git().Capture(ctx, a.PlanID, checkout.Place{Workspace: a.Terms.Workspace})
	if state.Failure != "" {
		return nil, errors.New(state.Failure)
	}
	return schedule.Prepared{Baseline: checkout.Encode(state)}, nil
}

// prepareWorktree leaves nothing behind unless it succeeds. What a crash leaves goes when the plan closes.
func (w *Worker) prepareWorktree(ctx context.Context, a assignment) (schedule.Event, error) {
	worktree, err := w.addWorktree(ctx, a, a.Job.Name, a.Job.Onto)
	if err != nil {
		return nil, err
	}
	afterSetup, fault, err := w.setUp(ctx, a, worktree)
	if err == nil && fault == nil {
		return schedule.Prepared{Worktree: checkout.Encode(worktree), Baseline: afterSetup}, nil
	}
	removal := w.service.Git().Destroy(context.WithoutCancel(ctx), worktree)
	if err != nil {
		return nil, errors.Join(err, removal)
	}
	return schedule.Broke{Fault: *fault}, nil
}

func (w *Worker) addWorktree(ctx context.Context, a assignment, name, commit string) (checkout.Worktree, error) {
	repository, err := w.service.Git().Open(ctx, a.Terms.Workspace)
	if err != nil {
		return checkout.Worktree{}, err
	}
	defer repository.Close()
	return repository.AddWorktree(ctx, checkout.Spec{
		Name: name, Start: checkout.Start{Commit: commit}, Link: a.Terms.Link, Owner: a.PlanID,
	})
}

// setUp runs the plan's setup, and returns the worktree's tree after it. That is empty if the plan has none.
func (w *Worker) setUp(
	ctx context.Context, a assignment, worktree checkout.Worktree,
) (tree string, fault *schedule.Fault, err error) {
	if a.Terms.Setup == "" {
		return "", nil, nil
	}
	fault, err = w.runCommand(ctx, a, shellCommand{name: "setup", text: a.Terms.Setup, worktree: &worktree})
	if err != nil || fault != nil {
		return "", fault, err
	}
	work, err := w.service.Git().Snapshot(ctx, worktree)
	return work.Tree, nil, err
}

func (w *Worker) bringOntoHead(ctx context.Context, a assignment) (schedule.Event, error) {
	worktree, err := w.worktreeOf(a.Job)
	if err != nil {
		return nil, err
	}
	repository, err := w.service.Git().Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	head, err := treeOf(ctx, repository, a.Job.Onto)
	if err != nil {
		return nil, err
	}
	conflicts, err := w.service.Git().Sync(ctx, *worktree, head)
	return schedule.Prepared{Worktree: a.Job.Worktree, Baseline: a.Job.Baseline, Conflicts: conflicts}, err
}

// worktreeOf is nil for a job that has none.
func (w *Worker) worktreeOf(job schedule.Job) (*checkout.Worktree, error) {
	worktree, err := checkout.DecodeWorktree(job.Worktree)
	if worktree == nil {
		return nil, err
	}
	return new(w.service.Git().Locate(*worktree)), nil
}

func treeOf(ctx context.Context, repository *checkout.Repository, commit string) (string, error) {
	tree, err := repository.Tree(ctx, commit)
	if err == nil && tree == "" {
		err = errors.New("the repository no longer has the plan's commit " + commit)
	}
	return tree, err
}
