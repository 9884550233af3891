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
