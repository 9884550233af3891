package persistence

import (
	"context"
	"database/sql"

	"dshmcp/persistence/internal/database"
)

// SaveTreeBefore stores the state that a request's changes are measured from. The first stands, but for a placeholder.
func (s *Store) SaveTreeBefore(ctx context.Context, requestID, tree, placeholder string) error {
	return s.db.Exec(ctx, database.Unsynced,
		`UPDATE requests SET tree_before = ? WHERE request_id = ? AND tree_before IN ('', ?)`,
		tree, requestID, placeholder)
}

// SaveChanges stores a finished request's changes. The first measurement, nearest to the ending, stands.
func (s *Store) SaveChanges(ctx context.Context, requestID, changes string) error {
	return s.db.Exec(ctx, database.Unsynced, `UPDATE requests SET changes = ? WHERE request_id = ? AND changes = ''`,
		changes, requestID)
}

// Measured is a follow-up's evidence, in the form of a request's.
type Measured struct{ TreeBefore, Changes string }

// FollowUps returns the evidence of a task's follow-ups, by their ids.
func (s *Store) FollowUps(ctx context.Context, sessionID string) (map[string]Measured, error) {
	type row struct {
		id string
		Measured
	}
	columns := func(r *row) []any { return []any{&r.id, &r.TreeBefore, &r.Changes} }
	measured := map[string]Measured{}
	return measured, database.Each(ctx, s.db, columns, func(r row) { measured[r.id] = r.Measured },
		`SELECT follow_up_id, follow_ups.tree_before, follow_ups.changes
		FROM requests JOIN follow_ups USING (request_id) WHERE session_id = ?`, sessionID)
}

// SaveFollowUps stores the evidence of some of a request's follow-ups, by their ids. Of each, the first stands.
func (s *Store) SaveFollowUps(ctx context.Context, requestID string, followUps map[string]Measured) error {
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		for id, measured := range followUps {
			_, err := tx.Exec(`INSERT OR IGNORE INTO follow_ups SELECT request_id, ?, ?, ? FROM requests
				WHERE request_id = ?`, id, measured.TreeBefore, measured.Changes, requestID)
			if err != nil {
				return err
			}
		}
		return nil
	})
}
