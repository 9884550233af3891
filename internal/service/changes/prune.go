package changes

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/usage"
	"dshmcp/persistence/planstore"
)

// strayAfter is how long evidence may wait for its request's row before it counts as left by a crash.
const strayAfter = time.Hour

// ownRequest tells our own requests from a person's prompts, and from the other owners of evidence.
var ownRequest = regexp.MustCompile(`^` + command.RequestPrefix + `[0-9a-f]{20}(-[0-9]+)?$`)

// Pruned is an old task and what became of it. A worktree that no task has is named instead, with no SessionID.
type Pruned struct {
	SessionID string `json:"sessionId"`
	TaskName  string `json:"taskName"`
	// Kept says why the task was not removed.
	Kept string `json:"kept,omitempty"`
}

// Prune removes the records, reports, evidence and worktrees of the tasks that ended at least age ago, and what
// crashes have left. It never touches DSH's logs, the usage totals, or work that exists only in a worktree.
func (k *Keeper) Prune(ctx context.Context, age time.Duration, dryRun bool) ([]Pruned, error) {
	pruned := []Pruned{}
	rows, err := k.lister.List(ctx, listing.Filter{})
	if err != nil {
		return pruned, err
	}
	remover, err := k.newRemover(ctx, checkout.Removal{DryRun: dryRun})
	if err != nil {
		return pruned, err
	}
	book := usage.NewBook(k.store, k.actors.SessionsDir())
	cutoff := time.Now().Add(-age).UnixMilli()
	// A task that was branched from another goes before it.
	slices.SortStableFunc(rows, func(a, b listing.Row) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	for _, row := range rows {
		if row.UpdatedAt > cutoff || !row.Status.Final() && row.Status != status.Unknown {
			continue
		}
		err := k.prune(ctx, row.SessionID, remover, book)
		if ctx.Err() != nil {
			return pruned, ctx.Err()
		}
		pruned = append(pruned, Pruned{SessionID: row.SessionID, TaskName: row.TaskName, Kept: textOf(err)})
	}
	plans, plansErr := k.prunePlans(ctx, cutoff, dryRun)
	pruned = append(pruned, plans...)
	orphans, err := k.pruneOrphans(ctx, remover)
	err = errors.Join(plansErr, err)
	if !dryRun {
		k.actors.TidyWorkspaces(ctx)
		err = errors.Join(err, k.forgetStrayEvidence(ctx), k.git.Sweep(ctx))
	}
	return append(pruned, orphans...), err
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// prune takes the row last, so that whatever could not be removed is still listed.
func (k *Keeper) prune(ctx context.Context, sessionID string, remover *remover, book *usage.Book) error {
	snapshot, err := k.actors.SettledSnapshot(ctx, sessionID)
	if err != nil {
		return err
	}
	if err := cmp.Or(snapshot.CheckAtRest(), k.actors.RefuseIfInOpenPlan(ctx, sessionID)); err != nil {
		return err
	}
	var owners []string
	for _, request := range snapshot.Requests {
		if ownRequest.MatchString(request.Record.ID) {
			owners = append(owners, request.Record.ID)
		}
	}
	worktree, err := checkout.DecodeWorktree(snapshot.Task.Worktree)
	if worktree != nil {
		owners = append(owners, worktree.Name())
		err = remover.remove(ctx, actors.TaskWorktree{Worktree: *worktree, Snapshot: snapshot})
	}
	if err != nil || remover.removal.DryRun {
		return err
	}
	if err := book.Keep(ctx, snapshot.Task); err != nil {
		return err
	}
	// This fails if the task was given new work meanwhile.
	if err := k.store.DeleteTask(ctx, snapshot.Task); err != nil {
		return err
	}
	for _, owner := range owners {
		k.warn("evidence was left behind", k.git.Forget(owner))
	}
	return nil
}

// pruneOrphans removes the worktrees that no task has, unless one holds work.
func (k *Keeper) pruneOrphans(ctx context.Context, remover *remover) ([]Pruned, error) {
	// Listed before the tasks, so that any which a task has claimed has its row.
	worktrees, listErr := k.git.Owned("")
	worktrees = append(worktrees, k.git.Unrecorded(ctx, time.Now().Add(-strayAfter))...)
	tasks, err := k.store.Tasks(ctx)
	if err != nil {
		return nil, err
	}
	owned := map[string]bool{}
	for _, task := range tasks {
		worktree, err := checkout.DecodeWorktree(task.Worktree)
		if err != nil {
			return nil, err // it could be the owner of any
		}
		if worktree != nil {
			owned[worktree.Name()] = true
		}
	}
	var pruned []Pruned
	for _, worktree := range worktrees {
		if !owned[worktree.Name()] {
			err := k.pruneOrphan(ctx, worktree, remover)
			pruned = append(pruned, Pruned{TaskName: "orphan worktree " + worktree.Name(), Kept: textOf(err)})
		}
	}
	return pruned, listErr
}

func (k *Keeper) pruneOrphan(ctx context.Context, worktree checkout.Worktree, remover *remover) error {
	// One that no agent has seen may be half made, and so look like work.
	if !k.git.IsUnclaimed(worktree) {
		if err := remover.remove(ctx, actors.TaskWorktree{Worktree: worktree}); err != nil {
			return err
		}
	}
	if remover.removal.DryRun {
		return nil
	}
	return k.git.Destroy(ctx, worktree)
}

func (k *Keeper) forgetStrayEvidence(ctx context.Context) error {
	owners, err := k.git.Holders(time.Now().Add(-strayAfter))
	for _, owner := range owners {
		if !ownRequest.MatchString(owner) {
			continue
		}
		request, lookErr := k.store.Request(ctx, owner)
		if lookErr == nil && request == nil {
			lookErr = k.git.Forget(owner)
		}
		err = errors.Join(err, lookErr)
	}
	return err
}

// prunePlans forgets the plans that ended by a time, unless one holds work that was never applied.
func (k *Keeper) prunePlans(ctx context.Context, cutoff int64, dryRun bool) (pruned []Pruned, err error) {
	records, err := k.plans.All(ctx)
	for _, record := range records {
		if !record.Header.Status.Final() || record.Header.EndedAt > cutoff {
			continue
		}
		kept := k.prunePlan(ctx, record, dryRun)
		pruned = append(pruned, Pruned{SessionID: record.ID, TaskName: record.Terms.Name, Kept: textOf(kept)})
	}
	return pruned, err
}

func (k *Keeper) prunePlan(ctx context.Context, record planstore.Record, dryRun bool) error {
	err := k.discardPlan(ctx, record, checkout.Removal{DryRun: dryRun})
	if err != nil || dryRun {
		return err
	}
	return errors.Join(k.git.Forget(record.ID), k.plans.Delete(ctx, record.ID))
}
