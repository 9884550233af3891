package worker

import (
	"context"
	"errors"
	"fmt"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// open proves that the plan can pass before a token is spent.
func (w *Worker) open(ctx context.Context, a assignment) (schedule.Event, error) {
	if a.Terms.Check == "" && a.Terms.Setup == "" && len(a.Terms.Link) == 0 {
		return schedule.Done{}, nil
	}
	repository, err := w.service.Git().Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	tree, err := treeOf(ctx, repository, a.Head)
	if err != nil {
		return nil, err
	}
	fault, err := w.verdict(ctx, a, repository, tree)
	if fault != nil {
		fault.Reason += " before any task had run" + w.lackedByBench(a.PlanID)
		return schedule.Broke{Fault: *fault}, err
	}
	return schedule.Done{}, err
}

// merge joins a batch to the head in memory, and makes a commit of it only if the plan's check passes.
func (w *Worker) merge(ctx context.Context, a assignment) (schedule.Event, error) {
	repository, err := w.service.Git().Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	candidate, err := treeOf(ctx, repository, a.Head)
	if err != nil {
		return nil, err
	}
	result := schedule.Merged{Head: a.Head, Conflicts: map[int][]string{}}
	var joined []schedule.Job
	for _, job := range a.Batch {
		merged, err := mergeJob(ctx, repository, job, candidate)
		if err != nil {
			return nil, err
		}
		if len(merged.Conflicts) > 0 {
			result.Conflicts[job.Position] = merged.Conflicts
			continue
		}
		candidate, joined = merged.Tree, append(joined, job)
	}
	if len(joined) == 0 {
		return result, nil
	}
	if a.Terms.Check != "" {
		result.Red, err = w.verdict(ctx, a, repository, candidate)
	}
	switch {
	case err != nil:
	case result.Red == nil:
		// The stored head is this commit's parent, so the reference keeps it too should this result be lost.
		result.Head, err = repository.Keep(ctx, planstore.Ref(a.PlanID), candidate, mergeMessage(joined), a.Head)
	case len(joined) == 1:
		var alone *schedule.Fault
		alone, err = w.verdict(ctx, a, repository, joined[0].Tree)
		result.RedAlone = alone != nil
	}
	return result, err
}

func mergeJob(
	ctx context.Context, repository *checkout.Repository, job schedule.Job, onto string,
) (checkout.Merged, error) {
	base, err := treeOf(ctx, repository, job.Onto)
	if err != nil {
		return checkout.Merged{}, err
	}
	return repository.Merge(ctx, base, job.Tree, onto)
}

func mergeMessage(jobs []schedule.Job) string {
	var names []string
	for _, job := range jobs {
		names = append(names, job.Name)
	}
	return fmt.Sprintf("Merge %.1000s", schedule.ListFiles(names))
}

// verdict says how the plan's check ends on a tree: nil if it passes. A tree is checked once.
func (w *Worker) verdict(
	ctx context.Context, a assignment, repository *checkout.Repository, tree string,
) (*schedule.Fault, error) {
	passed, err := w.plans.HasPassed(ctx, a.PlanID, tree)
	if err != nil || passed {
		return nil, err
	}
	fault, err := w.checkOnBench(ctx, a, repository, tree)
	if err == nil {
		err = w.plans.AddCheckCounts(ctx, a.PlanID, planstore.CheckCounts{Runs: 1})
	}
	if err != nil || fault != nil {
		return fault, err
	}
	return nil, w.plans.SavePass(ctx, a.PlanID, tree)
}

// close removes the bench, and any worktree that a crash left before its job had recorded it.
func (w *Worker) close(ctx context.Context, a assignment) error {
	w.benches.Delete(a.PlanID)
	if a.Start == "" {
		return nil
	}
	git := w.service.Git()
	owned, err := git.Owned(a.PlanID)
	if err != nil {
		return err
	}
	// Read after the listing: if the plan is still ended now, none of those was made for a job that is starting.
	record, err := w.plans.Resolve(ctx, a.PlanID)
	if err != nil || record.Header.Step != a.Step {
		return err
	}
	ofJobs, err := w.worktreesOfJobs(ctx, a.PlanID)
	if err != nil {
		return err
	}
	for _, worktree := range owned {
		if !ofJobs[worktree.Name()] {
			err = errors.Join(err, git.Destroy(ctx, worktree))
		}
	}
	return errors.Join(err, w.settleRef(ctx, a))
}

func (w *Worker) worktreesOfJobs(ctx context.Context, planID string) (map[string]bool, error) {
	jobs, err := w.plans.Jobs(ctx, planID)
	if err != nil {
		return nil, err
	}
	names := map[string]bool{}
	for _, job := range jobs {
		worktree, err := checkout.DecodeWorktree(job.Worktree)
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
	repository, err := w.service.Git().Open(ctx, a.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	return repository.SetRef(ctx, planstore.Ref(a.PlanID), a.Head)
}
