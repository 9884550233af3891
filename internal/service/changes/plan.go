package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"dshmcp/internal/base/advice"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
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
	delivery.Mark = checkout.Mark{Start: header.Syncs, Landings: header.Landings, Head: header.Head}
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

// PlanDiff returns a plan's whole work as a patch or, with onlyUnapplied, what an apply would take now.
func (k *Keeper) PlanDiff(ctx context.Context, record planstore.Record, onlyUnapplied bool) (patch string, err error) {
	if !hasMerged(record) {
		return "", nil
	}
	err = k.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		if onlyUnapplied {
			if !k.isMergedByHand(ctx, repository, record) {
				patch, err = repository.Unapplied(ctx, work)
			}
		} else {
			patch, err = repository.Diff(ctx, work.Base, work.Tree)
		}
		return err
	})
	return patch, err
}

// TaskDiff returns the patch of one of a plan's tasks: what it has on the head or else what it last did.
func (k *Keeper) TaskDiff(ctx context.Context, record planstore.Record, task schedule.Task) (patch string, err error) {
	changes, err := k.changesOf(ctx, record, task)
	if len(changes) == 0 {
		return "", err
	}
	err = k.withHead(ctx, record, func(repository *checkout.Repository, _ checkout.Delivery) error {
		for _, change := range changes {
			part, err := repository.Diff(ctx, change.From, change.To)
			if err != nil {
				return err
			}
			patch += part
		}
		return nil
	})
	return patch, err
}

func (k *Keeper) changesOf(ctx context.Context, record planstore.Record, task schedule.Task) ([]schedule.Change, error) {
	// A discarded plan's commits may be gone, while what was judged is held for its task.
	changes := task.Landed
	if record.Header.Discarded.HeadTree != "" {
		changes = nil
	}
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	switch {
	case worktree != nil && k.git.IsPresent(*worktree) && !task.NothingNew && task.Status.Final() && task.Status != schedule.Completed:
		work, err := k.git.Snapshot(ctx, *worktree)
		return append(slices.Clip(changes), schedule.Change{From: work.Base, To: work.Tree}), err
	case task.Judged.To != "" && (len(changes) == 0 || !task.NothingNew):
		changes = append(slices.Clip(changes), task.Judged)
	}
	return changes, err
}

// FilesOf lists what a merged task has changed, for one that was stored without that.
func (k *Keeper) FilesOf(ctx context.Context, record planstore.Record, task schedule.Task) (names []string, err error) {
	err = k.withHead(ctx, record, func(repository *checkout.Repository, _ checkout.Delivery) error {
		edits, err := repository.Edits(ctx, task.Judged.From, task.Judged.To)
		names = checkout.Names(edits)
		return err
	})
	return names, err
}

// Fate says whether the checkout has been given a plan's head, and which branch was made of it. It runs no Git.
func (k *Keeper) Fate(record planstore.Record) (applied bool, branch string) {
	head := record.Header.Head
	if !hasMerged(record) {
		return false, ""
	}
	if made := k.git.BranchOf(record.ID); made.Version == head {
		branch = made.Name
	}
	mark, isDelivered := k.git.Delivered(record.ID)
	return isDelivered && cmp.Or(mark.Head, head) == head || k.git.MergedHead(record.ID) == head, branch
}

// isMergedByHand reports whether the user's HEAD rests on the plan's head, or on the branch that was made of it.
func (k *Keeper) isMergedByHand(ctx context.Context, repository *checkout.Repository, record planstore.Record) bool {
	head, made := record.Header.Head, k.git.BranchOf(record.ID)
	isMerged := repository.IsIn(ctx, head, "HEAD") || made.Version == head && repository.IsIn(ctx, made.Tips[0], "HEAD")
	if !isMerged {
		head = ""
	}
	k.warn("a merged plan was not noted", k.git.NoteMerged(record.ID, head))
	return isMerged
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
	return advice.Add(
		fmt.Errorf("the check fails with the tests as they were before these tasks changed them: %s", brief.List(changes)),
		". Read the diff; acceptTests (--accept-tests) applies it, or drop those tasks")
}

func (k *Keeper) refuseChangedTestsOf(ctx context.Context, sessionID string) error {
	planID, _, err := k.plans.OwnerOf(ctx, sessionID)
	if planID == "" {
		return err
	}
	return k.refuseChangedTests(ctx, planID, sessionID)
}
