package persistence

import (
	"context"

	"dshmcp/persistence/internal/database"
)

// KeptUsage is the model calls of a task, kept so that totals do not shrink when the task is removed.
type KeptUsage struct {
	SessionID, Name, Workspace string
	// Whole is false if a log was missing or partly unreadable.
	Whole bool
	// Calls is a JSON list.
	Calls string
}

// KeepUsage is safe to repeat. A second count that finds fewer calls has lost a log, so the first stands.
func (s *Store) KeepUsage(ctx context.Context, usage KeptUsage) error {
	return s.db.Exec(ctx, database.Synced, `INSERT INTO kept_usage (session_id, name, workspace, whole, calls)
		VALUES (?, ?, ?, ?, ?)
		ON CONFLICT (session_id) DO UPDATE SET name = excluded.name, whole = excluded.whole, calls = excluded.calls
		WHERE length(excluded.calls) >= length(calls)`,
		usage.SessionID, usage.Name, usage.Workspace, usage.Whole, usage.Calls)
}

// UsageOfRemovedTasks returns what was kept of the tasks that are no longer stored.
func (s *Store) UsageOfRemovedTasks(ctx context.Context) ([]KeptUsage, error) {
	columns := func(u *KeptUsage) []any { return []any{&u.SessionID, &u.Name, &u.Workspace, &u.Whole, &u.Calls} }
	return database.Query(ctx, s.db, columns, `SELECT session_id, name, workspace, whole, calls
		FROM kept_usage WHERE session_id NOT IN (SELECT session_id FROM tasks)`)
}
