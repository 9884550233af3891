package planstore

import (
	"context"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// HasPassed reports whether the plan's check has ever passed on a tree, which Terms.PassKey names.
// A failure is not kept: it is a fact about one attempt.
func (s *Store) HasPassed(ctx context.Context, planID, tree string) (bool, error) {
	found, err := database.Query(ctx, s.db, database.One[int],
		`SELECT 1 FROM plan_passes WHERE plan_id = ? AND tree = ?`, planID, tree)
	return len(found) > 0, err
}

// SavePass records that the plan's check has passed on a tree.
func (s *Store) SavePass(ctx context.Context, planID, tree string) error {
	return s.db.Exec(ctx, database.Unsynced, `REPLACE INTO plan_passes VALUES (?, ?)`, planID, tree)
}

// CheckCounts says how a plan's checks have gone.
type CheckCounts struct {
	// Runs counts those of the plan's own check, and Flaky the failures of any check that passed when repeated.
	Runs, Flaky int
}

// AddCheckCounts adds to a plan's counts.
func (s *Store) AddCheckCounts(ctx context.Context, planID string, more CheckCounts) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT INTO plan_check_counts VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET runs = runs + ?2, flaky = flaky + ?3`, planID, more.Runs, more.Flaky)
}

// CheckCounts is zero for a plan that has run no check.
func (s *Store) CheckCounts(ctx context.Context, planID string) (CheckCounts, error) {
	columns := func(c *CheckCounts) []any { return []any{&c.Runs, &c.Flaky} }
	found, err := database.Query(ctx, s.db, columns,
		`SELECT runs, flaky FROM plan_check_counts WHERE plan_id = ?`, planID)
	if len(found) == 0 {
		return CheckCounts{}, err
	}
	return found[0], err
}

// TestsChanged returns the tasks whose finished work does not pass the tests as they were before it.
func (s *Store) TestsChanged(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND state ->> 'testsChanged' IS NOT NULL
		AND (status = 'completed' OR state ->> 'landed' IS NOT NULL) ORDER BY position`, planID)
}
