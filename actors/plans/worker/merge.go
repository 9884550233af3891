package worker

import (
	"context"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
)

// merge joins a trial's tasks to its base in memory, and gives the check's verdict on that.
func (w *Worker) merge(ctx context.Context, a assignment) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	tree, err := treeOf(ctx, repository, a.Trial.Base)
	if err != nil {
		return nil, err
	}
	result := schedule.Merged{Conflicts: map[int][]string{}}
	var steps []checkout.Step
	for _, task := range a.Batch {
		merged, err := repository.Replay(ctx, tree, workOf(task)...)
		if err != nil {
			return nil, err
		}
		if len(merged.Conflicts) > 0 {
			result.Conflicts[task.Position] = merged.Conflicts
			continue
		}
		tree = merged.Tree
		steps = append(steps, checkout.Step{Tree: tree, Message: task.Name})
	}
	if len(steps) == 0 {
		return result, nil
	}
	if !a.Trial.Lands {
		steps = steps[len(steps)-1:] // Nothing will be kept of it.
	}
	commits, err := repository.CommitSteps(ctx, a.Trial.Base, steps)
	if err != nil {
		return nil, err
	}
	if a.Trial.AloneFirst {
		if result.Red, err = w.verdictAlone(ctx, a, repository, a.Batch[0]); result.Red != nil || err != nil {
			result.RedAlone = true
			return result, err
		}
	}
	tip := candidate{repository: repository, commit: commits[len(commits)-1], tree: tree, isBlamed: a.Trial.Blames}
	if result.Red, err = w.verdict(ctx, a, tip); err != nil || result.Red != nil || !a.Trial.Lands {
		return result, err
	}
	// The stored head is this commit's ancestor, so it is held too should this result be lost.
	result.Commits = commits
	return result, repository.KeepPlan(ctx, a.PlanID, a.Start, tip.commit)
}

// workOf is what a task has to merge.
func workOf(task schedule.Task) []checkout.Change {
	if len(task.Unlanded) == 0 {
		return []checkout.Change{{From: task.Onto, To: task.Tree}}
	}
	return changesOf(task.Unlanded)
}

func changesOf(landed []schedule.Change) (changes []checkout.Change) {
	for _, change := range landed {
		changes = append(changes, checkout.Change{From: change.From, To: change.To})
	}
	return changes
}

// verdictAlone is that on a task's own files, without what has been merged since it began.
func (w *Worker) verdictAlone(
	ctx context.Context, a assignment, repository *checkout.Repository, task schedule.Task,
) (*schedule.Fault, error) {
	commit, err := repository.CommitTree(ctx, task.Tree, task.Name, task.Onto)
	if err != nil {
		return nil, err
	}
	return w.verdict(ctx, a, candidate{repository: repository, commit: commit, tree: task.Tree, isBlamed: true})
}
