package service

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"time"

	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/service/usage"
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
func (s *Service) Prune(ctx context.Context, age time.Duration, dryRun bool) ([]Pruned, error) {
	pruned := []Pruned{}
	rows, err := s.List(ctx, Filter{})
	if err != nil {
		return pruned, err
	}
	remover, err := s.newRemover(ctx, checkout.Removal{DryRun: dryRun})
	if err != nil {
		return pruned, err
	}
	book := usage.NewBook(s.store, s.SessionsDir())
	cutoff := time.Now().Add(-age).UnixMilli()
	// A task that was branched from another goes before it.
	slices.SortStableFunc(rows, func(a, b Row) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	for _, row := range rows {
		if row.UpdatedAt > cutoff || !row.Status.Final() && row.Status != status.Unknown {
			continue
		}
		err := s.prune(ctx, row.SessionID, remover, book)
		if ctx.Err() != nil {
			return pruned, ctx.Err()
		}
		pruned = append(pruned, Pruned{SessionID: row.SessionID, TaskName: row.TaskName, Kept: textOf(err)})
	}
	plans, plansErr := s.prunePlans(ctx, cutoff, dryRun)
	pruned = append(pruned, plans...)
	orphans, err := s.pruneOrphans(ctx, remover)
	err = errors.Join(plansErr, err)
	if !dryRun {
		s.tidyWorkspaces(ctx)
		err = errors.Join(err, s.forgetStrayEvidence(ctx), s.git.Sweep(ctx))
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
func (s *Service) prune(ctx context.Context, sessionID string, remover *remover, book *usage.Book) error {
	snapshot, err := s.Snapshot(ctx, sessionID)
	if err != nil {
		return err
	}
	if err := cmp.Or(atRest(snapshot), s.refuseIfInOpenPlan(ctx, sessionID)); err != nil {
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
		err = remover.remove(ctx, taskWorktree{*worktree, snapshot})
	}
	if err != nil || remover.removal.DryRun {
		return err
	}
	if err := book.Keep(ctx, snapshot.Task); err != nil {
		return err
	}
	// This fails if the task was given new work meanwhile.
	if err := s.store.DeleteTask(ctx, snapshot.Task); err != nil {
		return err
	}
	for _, owner := range owners {
		s.warn("evidence was left behind", s.git.Forget(owner))
	}
	return nil
}

// pruneOrphans removes the worktrees that no task has, unless one holds work.
func (s *Service) pruneOrphans(ctx context.Context, remover *remover) ([]Pruned, error) {
	// Listed before the tasks, so that any which a task has claimed has its row.
	worktrees, listErr := s.git.Owned("")
	worktrees = append(worktrees, s.git.Unrecorded(ctx, time.Now().Add(-strayAfter))...)
	tasks, err := s.store.Tasks(ctx)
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
			err := s.pruneOrphan(ctx, worktree, remover)
			pruned = append(pruned, Pruned{TaskName: "orphan worktree " + worktree.Name(), Kept: textOf(err)})
		}
	}
	return pruned, listErr
}

func (s *Service) pruneOrphan(ctx context.Context, worktree checkout.Worktree, remover *remover) error {
	// One that no agent has seen may be half made, and so look like work.
	if !s.git.IsUnclaimed(worktree) {
		if err := remover.remove(ctx, taskWorktree{Worktree: worktree}); err != nil {
			return err
		}
	}
	if remover.removal.DryRun {
		return nil
	}
	return s.git.Destroy(ctx, worktree)
}

func (s *Service) forgetStrayEvidence(ctx context.Context) error {
	owners, err := s.git.Holders(time.Now().Add(-strayAfter))
	for _, owner := range owners {
		if !ownRequest.MatchString(owner) {
			continue
		}
		request, lookErr := s.store.Request(ctx, owner)
		if lookErr == nil && request == nil {
			lookErr = s.git.Forget(owner)
		}
		err = errors.Join(err, lookErr)
	}
	return err
}
