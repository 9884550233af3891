package persistence

import (
	"context"

	"dshmcp/persistence/internal/database"
)

// UnconvertedTasks returns the tasks whose files may still have the first release's layout.
func (s *Store) UnconvertedTasks(ctx context.Context) ([]Task, error) {
	return database.Query(ctx, s.db, taskColumns, selectTasks+`WHERE session_id IN (SELECT session_id FROM unconverted)`)
}

// ReplaceEvidence stores a request's converted TreeBefore and Changes.
func (s *Store) ReplaceEvidence(ctx context.Context, r Request) error {
	return s.db.Exec(ctx, database.Synced, `UPDATE requests SET tree_before = ?, changes = ? WHERE request_id = ?`,
		r.TreeBefore, r.Changes, r.ID)
}

// NoteConverted takes a task off the list of UnconvertedTasks.
func (s *Store) NoteConverted(ctx context.Context, sessionID string) error {
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM unconverted WHERE session_id = ?`, sessionID)
}

// HasUnconverted reports whether there are UnconvertedTasks or UnconvertedPlans.
func (s *Store) HasUnconverted(ctx context.Context) (bool, error) {
	found, err := database.Query(ctx, s.db, func(pending *bool) []any { return []any{pending} },
		`SELECT EXISTS (SELECT 1 FROM unconverted) OR EXISTS (SELECT 1 FROM unconverted_plans)`)
	return err == nil && found[0], err
}

// UnconvertedPlans returns the ids of the plans that may still have references to a snapshot of the checkout.
func (s *Store) UnconvertedPlans(ctx context.Context) ([]string, error) {
	return database.Query(ctx, s.db, func(id *string) []any { return []any{id} }, `SELECT plan_id FROM unconverted_plans`)
}

// NotePlanConverted takes a plan off that list.
func (s *Store) NotePlanConverted(ctx context.Context, planID string) error {
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM unconverted_plans WHERE plan_id = ?`, planID)
}
