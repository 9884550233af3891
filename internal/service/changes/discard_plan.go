package changes

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/internal/base/advice"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// discardTries bounds how often a discard starts over. An ended plan still changes when a machine returns to it.
const discardTries = 5

func (k *Keeper) discardPlanByID(ctx context.Context, id string, removal checkout.Removal) (planID string, err error) {
	for try := 1; ; try++ {
		record, err := k.plans.Resolve(ctx, id)
		if err != nil {
			return id, err
		}
		err = k.discardPlan(ctx, record, removal)
		if !errors.Is(err, planstore.ErrChanged) || try == discardTries {
			return record.ID, err
		}
	}
}

// discardPlan removes an ended plan's reference and worktrees. Its record, usage and diff stay.
func (k *Keeper) discardPlan(ctx context.Context, record planstore.Record, removal checkout.Removal) error {
	if !record.Header.Status.Final() {
		return advice.Add(fmt.Errorf("the plan is %s", record.Header.Status), "; cancel it first")
	}
	if record.Header.Start == "" {
		return nil
	}
	record, err := k.awaitIdle(ctx, record.ID)
	if err != nil {
		return err
	}
	worktrees, err := k.git.Owned(record.ID)
	if err != nil {
		return err
	}
	if !removal.DropArtifacts && slices.ContainsFunc(worktrees, k.git.HasArtifacts) {
		return errors.New("the plan has artifacts, which only a discard removes")
	}
	worktrees = slices.DeleteFunc(worktrees, func(w checkout.Worktree) bool { return k.git.Removed(w) && !k.git.HasArtifacts(w) })
	err = k.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		err := k.checkDiscardable(ctx, record, repository, work, worktrees, removal)
		if err != nil || removal.DryRun {
			return err
		}
		removal.Force = true // What would be lost has just been looked at.
		if record.Header.Discarded.HeadTree != "" {
			return errors.Join(repository.DropPlan(ctx, record.ID), k.removeAll(ctx, worktrees, removal))
		}
		if err := repository.Hold(ctx, record.ID, work.Base, work.Tree); err != nil {
			return err
		}
		// From here on the plan cannot be amended, so nothing starts in what is being removed.
		kept := schedule.Discarded{StartTree: work.Base, HeadTree: work.Tree}
		if err := k.plans.MarkDiscarded(ctx, record, kept); err != nil {
			return err
		}
		return errors.Join(repository.DropPlan(ctx, record.ID), k.removeAll(ctx, worktrees, removal))
	})
	if errors.Is(err, errWorkGone) {
		return k.discardStranded(ctx, record, worktrees, removal, err)
	}
	return err
}

// discardStranded is for a plan whose repository was deleted, moved or cloned afresh.
func (k *Keeper) discardStranded(
	ctx context.Context, record planstore.Record, worktrees []checkout.Worktree, removal checkout.Removal, why error,
) error {
	wasDiscarded := record.Header.Discarded.HeadTree != ""
	if !removal.Force && !wasDiscarded && (hasMerged(record) || len(worktrees) > 0) {
		return fmt.Errorf("the plan perhaps %w: %w", checkout.ErrHoldsWork, why)
	}
	if removal.DryRun {
		return nil
	}
	if !wasDiscarded {
		gone := schedule.Discarded{StartTree: record.Header.Start, HeadTree: record.Header.Head}
		if err := k.plans.MarkDiscarded(ctx, record, gone); err != nil {
			return err
		}
	}
	removal.Force = true
	return k.removeAll(ctx, worktrees, removal)
}

func (k *Keeper) removeAll(ctx context.Context, worktrees []checkout.Worktree, removal checkout.Removal) (err error) {
	for _, worktree := range worktrees {
		err = errors.Join(err, k.git.Remove(ctx, worktree, removal))
	}
	return err
}

func (k *Keeper) checkDiscardable(
	ctx context.Context, record planstore.Record, repository *checkout.Repository, work checkout.Delivery,
	worktrees []checkout.Worktree, removal checkout.Removal,
) error {
	var losses []error
	if !removal.Force && hasMerged(record) && record.Header.Discarded.HeadTree == "" {
		isDelivered, err := k.isDelivered(ctx, record, repository, work)
		if err != nil {
			return err
		}
		if !isDelivered {
			losses = append(losses, fmt.Errorf("the plan %w that was never applied", checkout.ErrHoldsWork))
		}
	}
	tasks, err := k.plans.Tasks(ctx, record.ID)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		worktree, _ := checkout.DecodeWorktree(task.Worktree)
		isKept := func(kept checkout.Worktree) bool { return kept.Name() == worktree.Name() }
		if worktree == nil || task.SessionID == "" || !slices.ContainsFunc(worktrees, isKept) {
			continue
		}
		// Whoever discards the plan has already chosen another task's work over this one's.
		isGivenUp := removal.DropArtifacts && (task.Replaced || task.Status == schedule.Dropped)
		err := k.refuseUnlessQuiet(ctx, task.SessionID)
		if err == nil {
			err = k.git.Remove(ctx, *worktree, checkout.Removal{Force: removal.Force || isGivenUp, DryRun: true, DropArtifacts: true})
		}
		if err != nil {
			losses = append(losses, fmt.Errorf("task %q: %w", task.Name, err))
		}
		if err != nil && !errors.Is(err, checkout.ErrHoldsWork) {
			return losses[len(losses)-1]
		}
	}
	return errors.Join(losses...)
}

// isDelivered reports whether the checkout, or a branch that was made for the user, has all of a plan's head.
func (k *Keeper) isDelivered(
	ctx context.Context, record planstore.Record, repository *checkout.Repository, work checkout.Delivery,
) (bool, error) {
	if repository.HasBranch(ctx, record.ID, record.Header.Head) || k.isMergedByHand(ctx, repository, record) {
		return true, nil
	}
	result, err := repository.Apply(ctx, work, checkout.Options{DryRun: true})
	return len(result.Files)+len(result.Conflicts) == 0, err
}

func (k *Keeper) refuseUnlessQuiet(ctx context.Context, sessionID string) error {
	snapshot, err := k.actors.SettledSnapshot(ctx, sessionID)
	if err != nil || snapshot.Task.Origin == "" {
		return err // it was pruned
	}
	return snapshot.CheckAtRest()
}

// tidyPatience is how long a discard waits for the supervisor to finish with a plan that has just ended.
const tidyPatience = 30 * time.Second

func (k *Keeper) awaitIdle(ctx context.Context, planID string) (planstore.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, tidyPatience)
	defer cancel()
	record, err := k.actors.ObservePlan(ctx, planID, func(record planstore.Record) (done bool) { return !record.Busy })
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the supervisor is still putting the plan's tasks away, which needs DSH; try again")
	}
	return record, err
}
