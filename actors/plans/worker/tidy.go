package worker

import (
	"context"
	"errors"

	"dshmcp/actors/plans/agent"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// tidy puts a final task away. One that did not complete keeps its worktree.
func (w *Worker) tidy(ctx context.Context, a assignment, progress func(schedule.Progressed)) error {
	worktree, err := w.worktreeOf(a.Task)
	if err != nil {
		return err
	}
	parting, err := w.Agents.PutAway(ctx, a, progress)
	switch {
	case err != nil || parting == agent.AtWork:
		return err
	case worktree == nil:
		return w.Git.DropCaches(agent.SettingOf(a).Scratch)
	case parting == agent.NeverMet:
		return w.Git.Destroy(ctx, *worktree)
	case a.Task.Status == schedule.Completed && a.Task.LeftOut == "":
		return w.Git.Remove(ctx, *worktree, checkout.Removal{Force: true})
	case w.Git.IsPresent(*worktree):
		return w.Git.Unpin(ctx, *worktree) // a cancel may have cut its check off
	}
	return nil
}

// close removes the bench, and any worktree that a crash left before its task had recorded it.
func (w *Worker) close(ctx context.Context, a assignment) error {
	w.benches.Delete(a.PlanID)
	if a.Start == "" {
		return w.Git.DropCaches(a.PlanID)
	}
	owned, err := w.Git.Owned(a.PlanID)
	if err != nil {
		return err
	}
	// Read after the listing: if the plan is still ended now, none of those was made for a task that is starting.
	record, err := w.Store.Resolve(ctx, a.PlanID)
	if err != nil || record.Header.Step != a.Step {
		return err
	}
	ofTasks, err := w.worktreesOfTasks(ctx, a.PlanID)
	if err != nil {
		return err
	}
	for _, worktree := range owned {
		if !ofTasks[worktree.Name()] {
			err = errors.Join(err, w.Git.Destroy(ctx, worktree))
		}
	}
	return errors.Join(err, w.Git.DropCaches(a.PlanID), w.settleRef(ctx, a))
}

func (w *Worker) worktreesOfTasks(ctx context.Context, planID string) (map[string]bool, error) {
	tasks, err := w.Store.Tasks(ctx, planID)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, task := range tasks {
		worktree, err := checkout.DecodeWorktree(task.Worktree)
		if err != nil {
			return nil, err
		}
		if worktree != nil {
			names[worktree.Name()] = true
		}
	}
	return names, nil
}

// settleRef takes the reference back from a merge that was cancelled after it had passed.
func (w *Worker) settleRef(ctx context.Context, a assignment) error {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	return repository.SetRef(ctx, planstore.Ref(a.PlanID), a.Head)
}
