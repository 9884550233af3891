package worker

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"dshmcp/actors/plans/agent"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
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
		return w.Git.Remove(ctx, *worktree, checkout.Removal{Force: true, Keep: keptOf(a.Task, *worktree)})
	case w.Git.IsPresent(*worktree):
		// A cancel may have cut its check off. A DSH that is gone runs none, and must not keep the plan from ending.
		_ = w.endCutOffCommands(ctx, *worktree)
		return w.Git.Unpin(ctx, *worktree)
	}
	return nil
}

// keptOf lists what stays of a completed task's worktree, so that every path in its outcome lives on.
func keptOf(task schedule.Task, worktree checkout.Worktree) []string {
	kept := slices.Clone(task.Artifacts)
	for _, file := range task.Presented {
		if !filepath.IsAbs(file) {
			file = filepath.Join(worktree.Dir, file)
		}
		if route, err := filepath.Rel(worktree.Path, file); err == nil && filepath.IsLocal(route) {
			kept = append(kept, filepath.ToSlash(route))
		}
	}
	return kept
}

// close removes the benches, and any worktree that a crash left before its task had recorded it.
func (w *Worker) close(ctx context.Context, a assignment) error {
	// A trial that was called off may still be leaving its bench.
	places := w.workshopOf(a.PlanID).places
	if err := places.Acquire(ctx, int64(w.MaxChecks)); err != nil {
		return err
	}
	w.workshops.Delete(a.PlanID)
	places.Release(int64(w.MaxChecks))
	if a.Start == "" {
		return w.Git.DropCaches(a.PlanID)
	}
	owned, err := w.Git.Owned(a.PlanID)
	if err != nil {
		return err
	}
	// Read after the listing: if the plan is still ended now, none of those was made for a task that is starting.
	record, err := w.Store.Resolve(ctx, a.PlanID)
	if err != nil || record.Header.Step != a.Work.Step {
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
	return errors.Join(err, w.Git.DropCaches(a.PlanID), w.settleHead(ctx, a))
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

// settleHead takes the head back from a merge that was cancelled after it had passed.
func (w *Worker) settleHead(ctx context.Context, a assignment) error {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	return repository.KeepPlan(ctx, a.PlanID, a.Start, a.Head)
}
