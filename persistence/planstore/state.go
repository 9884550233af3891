package planstore

import (
	"context"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// State reads a whole plan, to be looked at. It takes no lock, so the jobs may be a step ahead of the record.
func (s *Store) State(ctx context.Context, record Record) (*schedule.Plan, error) {
	stored, err := s.Jobs(ctx, record.ID)
	if err != nil {
		return nil, err
	}
	jobs := make([]*schedule.Job, len(stored))
	for i := range stored {
		jobs[i] = &stored[i]
	}
	// Groups are only ever added, so read after the jobs they include the group of each.
	columns := func(group *schedule.Group) []any { return []any{database.JSON(group)} }
	groups, err := database.Query(ctx, s.db, columns,
		`SELECT state FROM plan_groups WHERE plan_id = ? ORDER BY position`, record.ID)
	if err != nil {
		return nil, err
	}
	return schedule.Load(record.Header, groups, jobs), nil
}
