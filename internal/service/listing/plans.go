package listing

import (
	"context"
	"slices"

	"dshmcp/actors"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// placeInPlans tells each row of a plan's task where it belongs.
func (l *Lister) placeInPlans(ctx context.Context, rows []Row) error {
	if !l.store.Plans().Exists() {
		return nil
	}
	places, err := l.store.Plans().Places(ctx)
	for n, row := range rows {
		place := places[row.SessionID]
		rows[n].PlanID, rows[n].PlanTask, rows[n].PlanStatus = place.PlanID, place.Name, place.Status
		rows[n].Status = actors.StatusInPlan(row.Status, place.Status)
	}
	return err
}

// PlansOf returns the plans that belong in a listing: those with a task among its rows, and those that pass its filter.
func (l *Lister) PlansOf(ctx context.Context, rows []Row, filter Filter) ([]planstore.Record, error) {
	wanted, err := WorkspaceFilter(filter.Workspace)
	if err != nil || !l.store.Plans().Exists() {
		return nil, err
	}
	hasRow := map[string]bool{}
	for _, row := range rows {
		hasRow[row.PlanID] = true
	}
	records, err := l.store.Plans().All(ctx)
	return slices.DeleteFunc(records, func(record planstore.Record) bool {
		hasStatus := len(filter.Status) == 0 || slices.Contains(filter.Status, string(record.Header.Status))
		passes := hasStatus && wanted(persistence.Task{Workspace: record.Terms.Workspace})
		return !passes && !hasRow[record.ID]
	}), err
}
