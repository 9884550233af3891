package hub

import (
	"context"
	"errors"
	"slices"
	"time"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// review tells a machine which of the things that it holds are no longer wanted.
func (h *Hub) review(ctx context.Context, m *member, holdings errand.Holdings) (release errand.Release, err error) {
	for _, planID := range holdings.PlanIDs {
		record, err := h.plans.Resolve(ctx, planID)
		switch {
		case errors.Is(err, planstore.ErrNoPlan), record.Header.Discarded.HeadTree != "":
			release.Discarded = append(release.Discarded, planID)
		case err != nil:
			return release, err
		case record.Header.Status.Final() && !record.Busy:
			release.Ended = append(release.Ended, planID)
		}
	}
	for _, attempt := range holdings.Attempts {
		task, err := h.plans.Task(ctx, attempt.PlanID, attempt.Position)
		switch {
		case err != nil && !errors.Is(err, planstore.ErrNoPlan):
			return release, err
		case task.Machine != m.name || len(task.Losses) != attempt.Losses || slices.Contains(release.Discarded, attempt.PlanID):
			release.Abandoned = append(release.Abandoned, attempt)
		case task.Status.Final() && !task.Untidy:
			err := h.plans.Change(ctx, attempt.PlanID, func(p *schedule.Plan) { p.TidyAgain(attempt.Position, time.Now().UnixMilli()) })
			if err != nil {
				return release, err
			}
		}
	}
	return release, nil
}

// count takes in what an attempt that was given up had used in the end.
func (h *Hub) count(ctx context.Context, m *member, stopped errand.Stopped) error {
	task, err := h.plans.Task(ctx, stopped.PlanID, stopped.Position)
	if err != nil && !errors.Is(err, planstore.ErrNoPlan) {
		return err
	}
	if stopped.Losses < 0 || stopped.Losses >= len(task.Losses) || task.Losses[stopped.Losses].Machine != m.name {
		return nil // There is nothing that it could be counted to.
	}
	if err := h.mirrorAll(ctx, m, stopped.Attempt, stopped.Progress); err != nil {
		return err
	}
	var all schedule.Spend
	for _, progress := range stopped.Progress {
		all.Tokens += progress.Spend.Tokens
		all.Cost += progress.Spend.Cost
	}
	return h.plans.Change(ctx, stopped.PlanID, func(p *schedule.Plan) {
		p.CountLost(stopped.Position, stopped.Losses, all, time.Now().UnixMilli())
	})
}
