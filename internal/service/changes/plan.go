package changes

import (
	"context"
	"errors"
	"fmt"

	"dshmcp/actors"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

var errWorkGone = errors.New("the plan's repository is not where it was")

// withHead opens a plan's repository, and gives its work as a pair of trees.
func (k *Keeper) withHead(
	ctx context.Context, record planstore.Record, use func(*checkout.Repository, checkout.Delivery) error,
) error {
	repository, err := k.git.Open(ctx, record.Terms.Workspace)
	header := record.Header
	if err != nil {
		return fmt.Errorf("%w (%w). If it has moved, move it back, or get the plan's work there with: git diff %.12s %.12s",
			errWorkGone, err, header.Start, header.Head)
	}
	defer repository.Close()
	delivery := checkout.Delivery{Key: record.ID, Base: header.Discarded.StartTree, Tree: header.Discarded.HeadTree}
	if delivery.Base != "" {
		return use(repository, delivery)
	}
	if delivery.Base, err = repository.Tree(ctx, header.Start); err != nil {
		return err
	}
	if delivery.Tree, err = repository.Tree(ctx, header.Head); err != nil {
		return err
	}
	if delivery.Base == "" || delivery.Tree == "" {
		return fmt.Errorf("%w: %s lacks its commits. Where they are, the plan's work is: git diff %.12s %.12s",
			errWorkGone, repository.Root(), header.Start, header.Head)
	}
	return use(repository, delivery)
}

func hasMerged(record planstore.Record) bool { return record.Header.Head != record.Header.Start }

// PlanChanges lists the files in which a plan's head differs from its start.
func (k *Keeper) PlanChanges(ctx context.Context, record planstore.Record) (files []checkout.FileChange, err error) {
	if !hasMerged(record) {
		return nil, nil
	}
	err = k.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		files, err = repository.Changes(ctx, work.Base, work.Tree)
		return err
	})
	return files, err
}

// applyPlan brings a plan's head into the checkout. The head has always passed the plan's check.
func (k *Keeper) applyPlan(
	ctx context.Context, id string, a Application, options checkout.Options,
) (planID string, result checkout.Result, err error) {
	record, err := k.plans.Resolve(ctx, id)
	if err != nil {
		return id, result, err
	}
	options.Sync = false // no agent has the head as its worktree
	ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
	defer cancel()
	header := record.Header
	if !header.Status.Final() && !a.Force {
		return record.ID, result,
			fmt.Errorf("the plan is %s; wait for it, cancel it, or force what it has merged so far", header.Status)
	}
	if !a.AcceptTests {
		if err := k.refuseChangedTests(ctx, record.ID, ""); err != nil {
			return record.ID, result, err
		}
	}
	if header.Pinned && !a.Force {
		if err := k.refuseUnappliedStart(ctx, record.Terms.From); err != nil {
			return record.ID, result, err
		}
	}
	result.Root = record.Terms.Workspace
	if hasMerged(record) {
		err = k.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
			result, err = repository.Apply(ctx, work, options)
			if len(result.Conflicts) > 0 {
				result.Notes = append(result.Notes, adviceOnConflict(repository, record.ID))
			}
			return err
		})
	}
	if err == nil && !options.DryRun {
		k.actors.NoteRead(ctx, record.ID)
	}
	if header.Status != schedule.Completed {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"the plan is %s, so this is the work of only the %d of its %d tasks that completed",
			header.Status, header.Counts[schedule.Completed], header.TaskCount()))
	}
	return record.ID, result, err
}

// refuseUnappliedStart keeps a plan that began from a task from being applied without the work that it rests on.
func (k *Keeper) refuseUnappliedStart(ctx context.Context, from string) error {
	task, err := k.store.Resolve(ctx, from)
	if errors.Is(err, persistence.ErrNoTask) {
		return nil // It names a commit, or a task that was pruned, which only an applied one is.
	}
	if err != nil {
		return err
	}
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	if worktree == nil {
		return err
	}
	lacking, err := k.git.Apply(ctx, *worktree, checkout.Options{DryRun: true})
	if len(lacking.Files)+len(lacking.Conflicts) > 0 {
		return fmt.Errorf("the plan began from task %s, whose work the checkout lacks; apply that first", task.SessionID)
	}
	return err
}

// adviceOnConflict advises no merge that would commit the user's untracked files.
func adviceOnConflict(repository *checkout.Repository, planID string) string {
	const changed = "the checkout has changed in those files since the plan began. Undo that and apply again, or "
	if repository.IsPrivatePlan(planID) {
		return changed + "commit it, and give the patch of `dshmcp show " + planID + " --diff` to git apply --3way"
	}
	return changed + "commit it and git merge " + checkout.PlanRef(planID)
}

// PlanDiff returns a plan's whole work as a patch or, with onlyUnapplied, what an apply would take now.
func (k *Keeper) PlanDiff(ctx context.Context, record planstore.Record, onlyUnapplied bool) (patch string, err error) {
	if !hasMerged(record) {
		return "", nil
	}
	err = k.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		if onlyUnapplied {
			patch, err = repository.Unapplied(ctx, work)
		} else {
			patch, err = repository.Diff(ctx, work.Base, work.Tree)
		}
		return err
	})
	return patch, err
}

// refuseChangedTests holds back a plan's work, or with a sessionID that task's, if earlier tests fail on it.
func (k *Keeper) refuseChangedTests(ctx context.Context, planID, sessionID string) error {
	tasks, err := k.plans.TestsChanged(ctx, planID)
	var changes []string
	for _, task := range tasks {
		if sessionID == "" || sessionID == task.SessionID {
			changes = append(changes, fmt.Sprintf("%s (%s)", task.Name, brief.List(task.TestsChanged)))
		}
	}
	if len(changes) == 0 {
		return err
	}
	return fmt.Errorf("the check fails with the tests as they were before these tasks changed them: %s. "+
		"Read the diff; acceptTests (--accept-tests) applies it", brief.List(changes))
}

func (k *Keeper) refuseChangedTestsOf(ctx context.Context, sessionID string) error {
	planID, _, err := k.plans.OwnerOf(ctx, sessionID)
	if planID == "" {
		return err
	}
	return k.refuseChangedTests(ctx, planID, sessionID)
}
