package service

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// followInterval is how often a terminal that follows a plan looks at it. Its counts ring no bell.
const followInterval = 250 * time.Millisecond

// IsPlanID reports whether an id is meant as a plan's.
func IsPlanID(id string) bool { return planstore.IsID(id) }

// withHead opens a plan's repository, and gives its work as a pair of trees.
func (s *Service) withHead(
	ctx context.Context, record planstore.Record, use func(*checkout.Repository, checkout.Delivery) error,
) error {
	repository, err := s.Git().Open(ctx, record.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	header := record.Header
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
		return fmt.Errorf("%s no longer has the plan's commits; %s was deleted",
			repository.Root(), planstore.Ref(record.ID))
	}
	return use(repository, delivery)
}

func hasMerged(record planstore.Record) bool { return record.Header.Head != record.Header.Start }

// PlanChanges lists the files in which a plan's head differs from its start.
func (s *Service) PlanChanges(ctx context.Context, record planstore.Record) (files []checkout.FileChange, err error) {
	if !hasMerged(record) {
		return nil, nil
	}
	err = s.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		files, err = repository.Changes(ctx, work.Base, work.Tree)
		return err
	})
	return files, err
}

// PlanText returns the whole of a plan's rows, of its diff, or of what an apply would take now.
func (s *Service) PlanText(ctx context.Context, record planstore.Record, what string) (text string, err error) {
	if what == "" || what == "output" {
		var lines strings.Builder
		err = s.plans.EachRow(ctx, record.ID, func(row planstore.Row) {
			lines.Write(reply.Encode(rowOfPlan(row)))
			lines.WriteByte('\n')
		})
		return lines.String(), err
	}
	if what != "diff" && what != "unapplied" {
		return "", fmt.Errorf("a plan has no %s; its output names each task's sessionId, to read that of", what)
	}
	if !hasMerged(record) {
		return "", nil
	}
	err = s.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		if what == "diff" {
			text, err = repository.Diff(ctx, work.Base, work.Tree)
		} else {
			text, err = repository.Unapplied(ctx, work)
		}
		return err
	})
	return text, err
}

// PlanRows returns a plan's tasks in order.
func (s *Service) PlanRows(ctx context.Context, planID string) (rows []reply.PlanRow, err error) {
	err = s.plans.EachRow(ctx, planID, func(row planstore.Row) { rows = append(rows, rowOfPlan(row)) })
	return rows, err
}

func rowOfPlan(row planstore.Row) reply.PlanRow {
	job := row.Job
	described := reply.PlanRow{
		Name: job.Name, Status: job.Status, SessionID: job.SessionID, Repairs: job.Mends + job.Clashes,
		Reason: job.Fault.Reason, Tail: job.Fault.Tail, Output: row.Output,
	}
	if job.Status == schedule.Completed {
		described.Reason, described.TestsChanged = job.LeftOut, job.TestsChanged
	}
	if row.Result != "" && job.Status == schedule.Completed {
		described.Output, described.Result = "", json.RawMessage(row.Result)
	}
	return described
}

// CancelPlan ends every task of a plan that has not ended. What has been merged stays.
func (s *Service) CancelPlan(ctx context.Context, id string) (planstore.Record, error) {
	record, err := s.plans.Resolve(ctx, id)
	if err != nil {
		return record, err
	}
	if err := s.plans.Cancel(ctx, record.ID, time.Now().UnixMilli()); err != nil {
		return record, err
	}
	return record, s.SummonSupervisor(ctx)
}

// refuseIfInOpenPlan keeps a worktree from being applied or removed under the plan that is still using it.
func (s *Service) refuseIfInOpenPlan(ctx context.Context, sessionID string) error {
	planID, status, err := s.plans.OwnerOf(ctx, sessionID)
	if planID != "" && !status.Final() {
		return fmt.Errorf("it is a task of %s, and %s there; wait for the plan, or cancel it", planID, status)
	}
	return err
}

// applyPlan brings a plan's head into the checkout. The head has always passed the plan's check.
func (s *Service) applyPlan(
	ctx context.Context, id string, a Application, options checkout.Options,
) (planID string, result checkout.Result, err error) {
	record, err := s.plans.Resolve(ctx, id)
	if err != nil {
		return id, result, err
	}
	options.Sync = false // no agent has the head as its worktree
	ctx, cancel := context.WithTimeout(ctx, checkoutTimeout)
	defer cancel()
	header := record.Header
	if !header.Status.Final() && !a.Force {
		return record.ID, result,
			fmt.Errorf("the plan is %s; wait for it, cancel it, or force what it has merged so far", header.Status)
	}
	if !a.AcceptTests {
		if err := s.refuseChangedTests(ctx, record.ID, ""); err != nil {
			return record.ID, result, err
		}
	}
	result.Root = record.Terms.Workspace
	if hasMerged(record) {
		err = s.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
			result, err = repository.Apply(ctx, work, options)
			return err
		})
	}
	if header.Status != schedule.Completed {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"the plan is %s, so this is the work of only the %d of its %d tasks that completed",
			header.Status, header.Counts[schedule.Completed], header.TaskCount()))
	}
	if len(result.Conflicts) > 0 {
		result.Notes = append(result.Notes, fmt.Sprintf(
			"the checkout has changed in those files since the plan began. "+
				"Undo that and apply again, or commit it and git merge %s", planstore.Ref(record.ID)))
	}
	return record.ID, result, err
}

func (s *Service) discardPlanByID(ctx context.Context, id string, force bool) (planID string, err error) {
	record, err := s.plans.Resolve(ctx, id)
	if err != nil {
		return id, err
	}
	return record.ID, s.discardPlan(ctx, record, checkout.Removal{Force: force})
}

// prunePlans forgets the plans that ended by a time, unless one holds work that was never applied.
func (s *Service) prunePlans(ctx context.Context, cutoff int64, dryRun bool) (pruned []Pruned, err error) {
	records, err := s.plans.All(ctx)
	for _, record := range records {
		if !record.Header.Status.Final() || record.Header.EndedAt > cutoff {
			continue
		}
		kept := s.discardPlan(ctx, record, checkout.Removal{DryRun: dryRun})
		if errors.Is(kept, checkout.ErrNotRepository) && record.Header.Discarded.HeadTree != "" {
			kept = nil
		}
		if kept == nil && !dryRun {
			kept = errors.Join(s.git.Forget(record.ID), s.plans.Delete(ctx, record.ID))
		}
		pruned = append(pruned, Pruned{SessionID: record.ID, TaskName: record.Terms.Name, Kept: textOf(kept)})
	}
	return pruned, err
}

// discardPlan removes an ended plan's reference and worktrees. Its record, usage and diff stay.
func (s *Service) discardPlan(ctx context.Context, record planstore.Record, removal checkout.Removal) error {
	if !record.Header.Status.Final() {
		return fmt.Errorf("the plan is %s; cancel it first", record.Header.Status)
	}
	if record.Header.Start == "" {
		return nil
	}
	record, err := s.awaitIdle(ctx, record.ID)
	if err != nil {
		return err
	}
	worktrees, err := s.Git().Owned(record.ID)
	if err != nil {
		return err
	}
	worktrees = slices.DeleteFunc(worktrees, s.Git().Removed)
	return s.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
		err := s.checkDiscardable(ctx, record, repository, work, worktrees, removal.Force)
		if err != nil || removal.DryRun {
			return err
		}
		if err := repository.Hold(ctx, record.ID, work.Base, work.Tree); err != nil {
			return err
		}
		// From here on the plan cannot be amended, so nothing starts in what is being removed.
		kept := schedule.Discarded{StartTree: work.Base, HeadTree: work.Tree}
		if err := s.plans.MarkDiscarded(ctx, record, kept); err != nil {
			return err
		}
		errs := []error{repository.Drop(ctx, planstore.Ref(record.ID))}
		for _, worktree := range worktrees {
			errs = append(errs, s.Git().Remove(ctx, worktree, removal))
		}
		return errors.Join(errs...)
	})
}

func (s *Service) checkDiscardable(
	ctx context.Context, record planstore.Record, repository *checkout.Repository, work checkout.Delivery,
	worktrees []checkout.Worktree, force bool,
) error {
	if !force && hasMerged(record) && record.Header.Discarded.HeadTree == "" {
		result, err := repository.Apply(ctx, work, checkout.Options{DryRun: true})
		if err != nil {
			return err
		}
		if len(result.Files)+len(result.Conflicts) > 0 {
			return fmt.Errorf("the plan %w that was never applied", checkout.ErrHoldsWork)
		}
	}
	jobs, err := s.plans.Jobs(ctx, record.ID)
	if err != nil {
		return err
	}
	for _, job := range jobs {
		worktree, _ := checkout.DecodeWorktree(job.Worktree)
		isKept := func(kept checkout.Worktree) bool { return kept.Name() == worktree.Name() }
		if worktree == nil || job.SessionID == "" || !slices.ContainsFunc(worktrees, isKept) {
			continue
		}
		err := s.refuseUnlessQuiet(ctx, job.SessionID)
		if err == nil {
			err = s.Git().Remove(ctx, *worktree, checkout.Removal{Force: force, DryRun: true})
		}
		if err != nil {
			return fmt.Errorf("task %q: %w", job.Name, err)
		}
	}
	return nil
}

func (s *Service) refuseUnlessQuiet(ctx context.Context, sessionID string) error {
	snapshot, err := s.Snapshot(ctx, sessionID)
	if err != nil || snapshot.Task.Origin == "" {
		return err // it was pruned
	}
	return atRest(snapshot)
}

// tidyPatience is how long a discard waits for the supervisor to finish with a plan that has just ended.
const tidyPatience = 30 * time.Second

func (s *Service) awaitIdle(ctx context.Context, planID string) (planstore.Record, error) {
	ctx, cancel := context.WithTimeout(ctx, tidyPatience)
	defer cancel()
	record, err := s.FollowPlan(ctx, planID, func(record planstore.Record) (done bool) { return !record.Busy })
	if errors.Is(err, context.DeadlineExceeded) {
		err = errors.New("the supervisor is still putting the plan's tasks away, which needs DSH; try again")
	}
	return record, err
}

// FollowPlan shows look a plan a few times a second, until look is done. It moves no caller's cursor.
func (s *Service) FollowPlan(
	ctx context.Context, id string, look func(planstore.Record) (done bool),
) (planstore.Record, error) {
	ticker := time.NewTicker(followInterval)
	defer ticker.Stop()
	var summonedAt time.Time
	for {
		record, err := s.plans.Resolve(ctx, id)
		if err != nil {
			return record, err
		}
		done := look(record)
		if done {
			return record, nil
		}
		if time.Since(summonedAt) >= summonInterval {
			summonedAt = time.Now()
			s.warn("no supervisor runs the plan", s.SummonSupervisor(ctx))
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return record, ctx.Err()
		}
	}
}
