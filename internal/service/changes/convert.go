package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gofrs/flock"

	"dshmcp/internal/checkout"
	"dshmcp/persistence"
)

// ConvertFiles brings the evidence and worktrees that earlier releases stored up to date, so that nothing else
// need know their layout. A task that cannot be converted now, as when its repository is away, is tried next time.
func (k *Keeper) ConvertFiles(ctx context.Context) error {
	if !k.plans.Exists() {
		return nil
	}
	if pending, err := k.store.HasUnconverted(ctx); !pending {
		return err
	}
	lock := flock.New(k.store.Path() + ".converting")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return err
	}
	defer func() { _ = lock.Close() }()
	// Another process may have been quicker.
	tasks, tasksErr := k.store.UnconvertedTasks(ctx)
	planIDs, err := k.store.UnconvertedPlans(ctx)
	err = errors.Join(tasksErr, err)
	for _, planID := range planIDs {
		if planErr := k.convertPlan(ctx, planID); planErr != nil {
			err = errors.Join(err, fmt.Errorf("plan %s: %w", planID, planErr))
		}
	}
	for _, task := range tasks {
		if taskErr := k.convertTask(ctx, task); taskErr != nil {
			err = errors.Join(err, fmt.Errorf("task %s: %w", task.SessionID, taskErr))
		}
	}
	return err
}

// convertPlan takes away the references by which a push could send the user's untracked files.
func (k *Keeper) convertPlan(ctx context.Context, planID string) error {
	record, err := k.plans.Resolve(ctx, planID)
	if err != nil {
		return err
	}
	repository, err := k.git.Open(ctx, record.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	worktrees, err := k.git.Owned(planID)
	err = errors.Join(err, repository.HidePlan(ctx, planID, record.Header.Start, record.Header.Head))
	for _, worktree := range worktrees {
		err = errors.Join(err, k.git.HideBranch(ctx, worktree))
	}
	if err != nil {
		return err
	}
	return k.store.NotePlanConverted(ctx, planID)
}

func (k *Keeper) convertTask(ctx context.Context, task persistence.Task) error {
	worktree, decodeErr := checkout.DecodeWorktree(task.Worktree)
	requests, err := k.store.Requests(ctx, task.SessionID)
	if err := errors.Join(decodeErr, err); err != nil {
		return err
	}
	conversion := checkout.Conversion{Manager: k.git, Own: worktree, BackupDir: k.store.BackupDir()}
	var lastTree string
	for _, request := range requests {
		tree, err := k.convertRequest(ctx, conversion, request)
		if err != nil {
			return err
		}
		lastTree = cmp.Or(tree, lastTree)
	}
	if worktree != nil {
		if err := conversion.Worktree(ctx, lastTree); err != nil {
			return err
		}
		if err := k.git.HideBranch(ctx, *worktree); err != nil {
			return err
		}
	}
	return k.store.NoteConverted(ctx, task.SessionID)
}

// convertRequest returns the tree that the request ended with, if it was measured.
func (k *Keeper) convertRequest(
	ctx context.Context, conversion checkout.Conversion, request persistence.Request,
) (lastTree string, err error) {
	// A damaged column is named when its diff is asked for.
	before, _ := checkout.DecodeState(request.TreeBefore)
	measured, _ := checkout.DecodeMeasurement(request.Changes)
	var after checkout.State
	if measured != nil {
		after = measured.After
	}
	if before == nil || before.Tree == "" || before.Repository != "" {
		return after.Tree, nil
	}
	return after.Tree, conversion.Evidence(ctx, request.ID, *before, after, func(before, after checkout.State) error {
		request.TreeBefore = checkout.Encode(before)
		if measured != nil {
			measured.After = after
			request.Changes = checkout.Encode(measured)
		}
		return k.store.ReplaceEvidence(ctx, request)
	})
}
