package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// This file lets go of what the hub no longer wants: the sessions of tasks that were given up, and the folders of
// plans that are over.

// reviewTicks is the time between two reviews that nothing has called for.
const reviewTicks = 10

func (m *Machine) keepReviewing(ctx context.Context, conn *nats.Conn) {
	for {
		if err := m.review(ctx, conn); ctx.Err() == nil && !errors.Is(err, bridge.ErrInDoubt) {
			m.warn("what the hub no longer wants was not cleared away", err)
		}
		select {
		case <-m.reviewDue:
		case <-time.After(reviewTicks * m.Tick):
		case <-ctx.Done():
			return
		}
	}
}

func (m *Machine) review(ctx context.Context, conn *nats.Conn) error {
	m.mu.Lock()
	isWell := m.trouble == ""
	m.mu.Unlock()
	if !isWell {
		return nil // No session can be stopped.
	}
	records, holdings, err := m.holdings(ctx)
	if err != nil || len(records) == 0 {
		return err
	}
	bounded, cancel := context.WithTimeout(ctx, errand.CallPatience)
	defer cancel()
	release, err := errand.Review.Ask(bounded, conn, holdings)
	if err != nil {
		return err
	}
	if err := m.abandonAll(ctx, release.Abandoned, true); err != nil {
		return err
	}
	for _, record := range records {
		isOfPlan := func(attempt errand.Attempt) bool { return attempt.PlanID == record.ID }
		switch {
		case slices.Contains(release.Discarded, record.ID):
			err = errors.Join(err, m.forget(ctx, record.ID))
		case slices.Contains(release.Ended, record.ID) && !slices.ContainsFunc(holdings.Attempts, isOfPlan):
			err = errors.Join(err, m.close(ctx, record))
		}
	}
	return err
}

// holdings leaves out the attempts that the hub has an errand for.
func (m *Machine) holdings(ctx context.Context) (records []planstore.Record, holdings errand.Holdings, err error) {
	if records, err = m.Plans.All(ctx); err != nil {
		return nil, holdings, err
	}
	for _, record := range records {
		holdings.PlanIDs = append(holdings.PlanIDs, record.ID)
		if m.isClosed(record) {
			continue
		}
		tasks, err := m.Plans.UntidyTasks(ctx, record.ID)
		if err != nil {
			return nil, holdings, err
		}
		for _, task := range tasks {
			if !m.places.isHeld(place{record.ID, task.Position}) {
				holdings.Attempts = append(holdings.Attempts, errand.Attempt{PlanID: record.ID, Position: task.Position, Losses: len(task.Losses)})
			}
		}
	}
	return records, holdings, nil
}

func (m *Machine) abandonAll(ctx context.Context, attempts []errand.Attempt, tellsHub bool) (err error) {
	for _, attempt := range attempts {
		leave, enterErr := m.places.enter(ctx, place{attempt.PlanID, attempt.Position})
		if enterErr != nil {
			return enterErr
		}
		err = errors.Join(err, m.abandon(ctx, attempt, tellsHub))
		leave()
	}
	return err
}

// abandonEarlier is for a task that was given up here, and has come back before a review.
func (m *Machine) abandonEarlier(ctx context.Context, a plans.Assignment) (err error) {
	for losses := range len(a.Task.Losses) {
		err = errors.Join(err, m.abandon(ctx, errand.Attempt{PlanID: a.PlanID, Position: a.Position, Losses: losses}, true))
	}
	return err
}

// abandon stops an attempt's sessions, tells the hub what they have used, and removes its folder. Hold its place.
func (m *Machine) abandon(ctx context.Context, attempt errand.Attempt, tellsHub bool) error {
	task, err := m.Plans.Task(ctx, attempt.PlanID, attempt.Position)
	if errors.Is(err, planstore.ErrNoPlan) || err == nil && (!task.Untidy || len(task.Losses) != attempt.Losses) {
		return nil
	}
	record, recordErr := m.Plans.Resolve(ctx, attempt.PlanID)
	if err := errors.Join(err, recordErr); err != nil {
		return err
	}
	task.Status = schedule.Cancelled
	a := assignmentOf(record, schedule.Work{Kind: schedule.Tidy, Position: task.Position})
	a.Task = task
	stopped := errand.Stopped{Attempt: attempt}
	_, err = m.Worker.Do(ctx, a, func(progress schedule.Progressed) { stopped.Progress = withProgress(stopped.Progress, progress) })
	if err != nil {
		return err
	}
	if !tellsHub {
		return m.Plans.NoteTidy(ctx, attempt.PlanID, attempt.Position)
	}
	bounded, cancel := context.WithTimeout(ctx, errand.CallPatience)
	defer cancel()
	if _, err := errand.Count.Ask(bounded, m.code.conn.Load(), stopped); err != nil {
		return err
	}
	if worktree, _ := checkout.DecodeWorktree(task.Worktree); worktree != nil {
		err = m.Git.Destroy(ctx, *worktree)
	}
	m.Say("Stopped %s of %s, which the hub had given up here.", task.Name, attempt.PlanID)
	return errors.Join(err, m.Plans.NoteTidy(ctx, attempt.PlanID, attempt.Position))
}

func assignmentOf(record planstore.Record, work schedule.Work) plans.Assignment {
	return plans.Assignment{Work: work, PlanID: record.ID, Terms: record.Terms, Header: record.Header}
}

func (m *Machine) isClosed(record planstore.Record) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	step, isClosed := m.closed[record.ID]
	return isClosed && step == record.Header.Step
}

// close removes an ended plan's benches. The worker does nothing if an errand has opened the plan again meanwhile.
func (m *Machine) close(ctx context.Context, record planstore.Record) error {
	if m.isClosed(record) {
		return nil
	}
	_, err := m.Worker.Do(ctx, assignmentOf(record, schedule.Work{Kind: schedule.Close, Position: schedule.OfPlan, Step: record.Header.Step}), nil)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed[record.ID] = record.Header.Step // What is left goes with the plan.
	return err
}

// forget removes all that is here of a plan. Its sessions stay, as ordinary tasks.
func (m *Machine) forget(ctx context.Context, planID string) error {
	worktrees, err := m.Git.Owned(planID)
	for _, worktree := range worktrees {
		err = errors.Join(err, m.Git.Destroy(ctx, worktree))
	}
	if err != nil {
		return err
	}
	leave, err := m.code.updating.enter(ctx, place{})
	if err != nil {
		return err
	}
	defer leave()
	m.code.note(planID, nil)
	if err := m.Git.DropClone(ctx, m.Folder, planID); err != nil {
		return err
	}
	return m.Plans.Delete(ctx, planID)
}

// leave is for a machine that has been removed. It stops every session, and drops the plans' rows with their
// variables. The folders stay, since they may hold the only copy of some work.
func (m *Machine) leave(ctx context.Context) error {
	m.dropDuties(nil)
	records, err := m.Plans.All(ctx)
	for _, record := range records {
		tasks, listErr := m.Plans.UntidyTasks(ctx, record.ID)
		var attempts []errand.Attempt
		for _, task := range tasks {
			attempts = append(attempts, errand.Attempt{PlanID: record.ID, Position: task.Position, Losses: len(task.Losses)})
		}
		if stopErr := errors.Join(listErr, m.abandonAll(ctx, attempts, false)); stopErr != nil {
			err = errors.Join(err, fmt.Errorf("its tasks of %s were not stopped: %w", record.ID, stopErr))
			continue
		}
		err = errors.Join(err, m.Plans.Delete(ctx, record.ID))
	}
	m.Say("The hub's code is still in %s. Delete that when you no longer need it.", m.Folder)
	return err
}
