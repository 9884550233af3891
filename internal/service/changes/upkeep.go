package changes

import (
	"cmp"
	"context"
	"errors"
	"os"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/internal/checkout"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/usage"
	"dshmcp/persistence"
)

// Upkeep is what happens without being asked for. Unlike Prune, it also keeps whatever nobody has read.

const (
	day = 24 * time.Hour
	// folderLife is how long an idle worktree's folder, an unused cache and a backup of the database are kept.
	folderLife = 30 * day
	// recordLife is how long the record of a task or a plan is kept after its end.
	recordLife = 90 * day

	upkeepBatch = 100
)

// Upkeep removes what has outlived its time. What cannot go yet stays for the next run, and so does the rest if ctx ends.
func (k *Keeper) Upkeep(ctx context.Context, now time.Time) error {
	remover, err := k.newRemover(ctx, checkout.Removal{})
	if err != nil {
		return err
	}
	u := upkeep{
		Keeper: k, remover: remover, book: usage.NewBook(k.store, k.actors.SessionsDir()),
		foldersBefore: now.Add(-folderLife), recordsBefore: now.Add(-recordLife).UnixMilli(),
	}
	// A plan goes before its tasks, which stay for as long as it does.
	errs := []error{u.dropBackups(), k.git.DropIdleCaches(u.foldersBefore), u.plansInBatches(ctx), u.tasksInBatches(ctx)}
	_, orphansErr := k.pruneOrphans(ctx, remover)
	k.actors.TidyWorkspaces(ctx)
	errs = append(errs, orphansErr, k.store.ForgetIdleHeirs(ctx, u.recordsBefore))
	return errors.Join(append(errs, k.forgetStrayEvidence(ctx), k.git.Sweep(ctx))...)
}

// upkeep is one run.
type upkeep struct {
	*Keeper
	remover       *remover
	book          *usage.Book
	foldersBefore time.Time
	recordsBefore int64
}

func (u upkeep) dropBackups() (err error) {
	for _, backup := range u.store.Backups() {
		if info, statErr := os.Stat(backup); statErr == nil && info.ModTime().Before(u.foldersBefore) {
			err = errors.Join(err, os.RemoveAll(backup))
		}
	}
	return err
}

func (u upkeep) plansInBatches(ctx context.Context) error {
	for after := ""; ; {
		planIDs, err := u.store.ReadPlans(ctx, u.recordsBefore, after, upkeepBatch)
		if err != nil || len(planIDs) == 0 {
			return cmp.Or(err, ctx.Err())
		}
		for _, planID := range planIDs {
			record, err := u.plans.Resolve(ctx, planID)
			if err == nil {
				err = u.prunePlan(ctx, record, false)
			}
			u.noteKept(planID, err)
			after = planID
		}
	}
}

func (u upkeep) tasksInBatches(ctx context.Context) error {
	for after := ""; ; {
		tasks, err := u.store.IdleTasks(ctx, u.foldersBefore.UnixMilli(), after, upkeepBatch)
		if err != nil || len(tasks) == 0 {
			return cmp.Or(err, ctx.Err())
		}
		for _, task := range tasks {
			u.noteKept(task.SessionID, u.freeFolder(ctx, task))
			u.noteKept(task.SessionID, u.dropRecord(ctx, task))
			after = task.SessionID
		}
	}
}

func (u upkeep) noteKept(subject string, why error) {
	if why != nil {
		u.log.Info("upkeep left something", zap.String("of", subject), zap.Error(why))
	}
}

// freeFolder removes an idle worktree. Of one that holds unapplied work, only the folder goes.
func (u upkeep) freeFolder(ctx context.Context, task persistence.Task) error {
	stored, err := checkout.DecodeWorktree(task.Worktree)
	if stored == nil {
		return err
	}
	if !u.git.IsPresent(*stored) {
		return u.git.FinishPuttingAway(*stored)
	}
	ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
	defer cancel()
	worktree, err := u.actors.RestingWorktree(ctx, task)
	if err != nil || worktree.Snapshot.Task.ActiveAt >= u.foldersBefore.UnixMilli() {
		return err
	}
	if changed, err := u.git.ChangedSince(ctx, *stored, u.foldersBefore); err != nil || changed {
		return err
	}
	if err := u.remover.remove(ctx, worktree); !errors.Is(err, checkout.ErrHoldsWork) {
		return err
	}
	return u.git.PutAway(ctx, *stored, func() error { return u.remover.checkNothingCame(ctx, worktree) })
}

// dropRecord leaves alone the sessions that dshmcp did not start as tasks, since their records give rights to them.
func (u upkeep) dropRecord(ctx context.Context, task persistence.Task) error {
	if task.ActiveAt >= u.recordsBefore || task.Origin != persistence.Created {
		return nil
	}
	if planID, _, err := u.plans.OwnerOf(ctx, task.SessionID); err != nil || planID != "" {
		return err
	}
	snapshot, err := u.actors.Snapshot(ctx, task.SessionID)
	if err != nil || snapshot.Task.ActiveAt >= u.recordsBefore || listing.IsAlive(snapshot) {
		return err
	}
	wasRead, err := u.store.WasReadSince(ctx, task.SessionID, snapshot.EndedAt())
	if err != nil || !wasRead && !snapshot.News().WasHeard() {
		return err
	}
	// A folder that is still there was kept for a reason, such as an edit by hand.
	if worktree, err := checkout.DecodeWorktree(task.Worktree); err != nil || worktree != nil && u.git.IsPresent(*worktree) {
		return err
	}
	return u.prune(ctx, task.SessionID, u.remover, u.book)
}
