package hub

import (
	"context"

	"dshmcp/actors/plans/agent"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// dossierFor reads the rows that a task's worker will look for on its machine.
func (h *Hub) dossierFor(ctx context.Context, a assignment) (d planstore.Dossier, err error) {
	if a.Kind != schedule.Run && a.Kind != schedule.Judge {
		return d, nil
	}
	groups, positions := []int{a.Task.Group}, []int{a.Position}
	if a.Kind == schedule.Run {
		for _, other := range a.Related[:min(len(a.Related), agent.MaxNeedsShown)] {
			if a.Task.Cause == schedule.Start {
				positions = append(positions, other.Position) // It is told what its needs answered.
			} else {
				groups = append(groups, other.Group) // It is told what those that it clashes with were asked.
			}
		}
		if d.Detail, err = h.plans.Detail(ctx, a.PlanID, a.Task); err != nil {
			return d, err
		}
		if d.Messages, err = h.plans.Messages(ctx, a.PlanID, a.Position); err != nil {
			return d, err
		}
	}
	d.Submitted, d.Answers = map[int]plan.Task{}, map[int]planstore.FullAnswer{}
	for _, group := range groups {
		if d.Submitted[group], err = h.plans.Submitted(ctx, a.PlanID, group); err != nil {
			return d, err
		}
	}
	for _, position := range positions {
		if d.Answers[position], err = h.plans.FullAnswer(ctx, a.PlanID, position); err != nil {
			return d, err
		}
	}
	if a.Task.SessionID == "" {
		d.Answers[a.Position] = planstore.FullAnswer{} // A lost session's is not this one's.
	}
	return d, nil
}
