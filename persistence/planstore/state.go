package planstore

import (
	"context"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// State reads a whole plan, to be looked at. It takes no lock, so the tasks may be a step ahead of the record.
func (s *Store) State(ctx context.Context, record Record) (*schedule.Plan, error) {
	stored, err := s.Tasks(ctx, record.ID)
	if err != nil {
		return nil, err
	}
	tasks := make([]*schedule.Task, len(stored))
	for i := range stored {
		tasks[i] = &stored[i]
	}
	// Groups are only ever added, so read after the tasks they include the group of each.
	columns := func(group *schedule.Group) []any { return []any{database.JSON(group)} }
	groups, err := database.Query(ctx, s.db, columns,
		`SELECT state FROM plan_groups WHERE plan_id = ? ORDER BY position`, record.ID)
	if err != nil {
		return nil, err
	}
	return schedule.Load(record.Header, groups, tasks), nil
}
