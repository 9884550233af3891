package changes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/actors"
	"dshmcp/internal/base/advice"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// applyPlan brings a plan's head into the checkout, if the plan's check passes on the two together.
func (c *applying) applyPlan(
	ctx context.Context, id string, options checkout.Options,
) (planID string, result checkout.Result, err error) {
	record, err := c.plans.Resolve(ctx, id)
	if err != nil {
		return id, result, err
	}
	if err := c.checkPlan(ctx, record); err != nil {
		return record.ID, result, err
	}
	result.Root = record.Terms.Workspace
	if hasMerged(record) {
		err = c.withHead(ctx, record, func(repository *checkout.Repository, work checkout.Delivery) error {
			result, err = c.deliverPlan(ctx, repository, record, work, options)
			return err
		})
	}
	if err == nil && c.Force && !c.DryRun && record.Header.Joined.IsPending() {
		c.warn("a check that nobody needs goes on", c.plans.ForgetJoined(ctx, record.ID, time.Now().UnixMilli()))
	}
	if err == nil && !c.DryRun {
		c.actors.NoteRead(ctx, record.ID)
	}
	if err == nil && len(result.Conflicts) == 0 {
		result.Notes = append(result.Notes, notesOnPart(record.Header)...)
	}
	return record.ID, result, err
}

// checkPlan says why none of a plan's work may be delivered now.
func (c *applying) checkPlan(ctx context.Context, record planstore.Record) error {
	header := record.Header
	switch {
	case header.Rebuild != nil:
		return advice.Add(errors.New("the plan's head is being made again, after a drop or for a sync"), "; wait for it")
	case !header.IsResting() && !c.Force:
		return advice.Add(fmt.Errorf("the plan is %s", header.Status), "; wait for it, cancel it, or force what it has merged so far")
	}
	if !c.AcceptTests {
		if err := c.refuseChangedTests(ctx, record.ID, ""); err != nil {
			return err
		}
	}
	if header.Pinned && !c.Force {
		return c.refuseUnappliedStart(ctx, record.Terms.From)
	}
	return nil
}

func notesOnPart(header schedule.Header) (notes []string) {
	status := header.Status
	if header.IsResting() {
		status = header.Outcome()
	}
	if wanted := header.TaskCount() - header.Counts[schedule.Dropped]; header.Counts[schedule.Completed] < wanted {
		notes = append(notes, fmt.Sprintf("the plan is %s, so this is the work of only the %d of its %d tasks that completed",
			status, header.Counts[schedule.Completed], wanted))
	}
	if header.HasFinalCheck && (header.Final == nil || !header.Final.Passed) {
		notes = append(notes, fmt.Sprintf("the plan is %s, and its finalCheck has not passed on this work", status))
	}
	return notes
}

func (c *applying) deliverPlan(
	ctx context.Context, repository *checkout.Repository, record planstore.Record, work checkout.Delivery,
	options checkout.Options,
) (result checkout.Result, err error) {
	if !options.Again && c.isMergedByHand(ctx, repository, record) {
		return checkout.Result{Root: repository.Root(), Already: true}, nil
	}
	options.Sync = false // no agent has the head as its worktree
	gate := &gate{applying: c, repository: repository, record: record, headTree: work.Tree}
	options.Admit = func(tree string) error { return gate.admit(ctx, tree) }
	err = gate.around(ctx, func() error {
		ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
		defer cancel()
		result, err = repository.Apply(ctx, work, options)
		return err
	})
	switch _, isRed := errors.AsType[redTogether](err); {
	case (isRed || result.MaySync) && c.OnConflict == "sync" && !c.DryRun:
		return result, errors.Join(err, c.sync(ctx, repository, record, checkout.FromCheckout))
	case result.MaySync:
		result.Notes = append(result.Notes, adviceOnConflict(repository, record.ID))
	case err == nil && len(result.Files) > 0:
		notes, _ := repository.BranchNotes(ctx, "plan", record.Terms.Branch)
		result.Notes = append(append(result.Notes, notes...), gate.notes...)
	}
	return result, err
}

// sync opens a plan again on the checkout's files or, for a branch, on its HEAD.
func (c *applying) sync(ctx context.Context, repository *checkout.Repository, record planstore.Record, from string) error {
	start, err := repository.Start(ctx, from)
	if err != nil {
		return err
	}
	onto := schedule.Rebuilding{Start: start.Commit}
	mark, isDelivered := c.git.Delivered(record.ID)
	if from == checkout.FromCheckout && isDelivered && mark.Start == record.Header.Syncs && mark.Head != "" {
		if !repository.IsIn(ctx, mark.Head, record.Header.Head) {
			return errors.New("the checkout has work that was dropped after it was applied, which a sync would keep; " +
				"take that out by hand")
		}
		onto.Applied = mark.Landings
	}
	if err := c.plans.Sync(ctx, record.ID, c.Caller, onto, time.Now().UnixMilli()); err != nil {
		return err
	}
	c.outcome.Syncing = append(c.outcome.Syncing, record.ID)
	c.outcome.Notes = append(c.outcome.Notes, record.ID+": the plan has opened again on your files, and the tasks "+
		"that do not fit go back to their authors. Wait for it, then apply again")
	return c.summoner.Summon(ctx)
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
	const changed = "the checkout has changed in those files since the plan began. A sync has their authors settle that"
	if repository.IsPrivatePlan(planID) {
		return changed
	}
	return changed + "; or commit yours, and git merge " + checkout.PlanRef(planID)
}
