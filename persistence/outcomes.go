package persistence

import (
	"context"

	"dshmcp/persistence/internal/database"
)

// Outcome is how a request ended, kept for when DSH's log of it is gone.
type Outcome struct {
	RequestID string
	// Dismissed is set if the outcome was never known, and a caller gave up on it.
	Dismissed bool
	// View is the JSON of a status.View.
	View string
}

// Outcomes returns a task's dismissals and, only with all, its other outcomes, since those are long.
func (s *Store) Outcomes(ctx context.Context, sessionID string, all bool) ([]Outcome, error) {
	columns := func(o *Outcome) []any { return []any{&o.RequestID, &o.Dismissed, &o.View} }
	return database.Query(ctx, s.db, columns, `SELECT request_id, dismissed, view
		FROM requests JOIN outcomes USING (request_id) WHERE session_id = ? AND (dismissed OR ?)`, sessionID, all)
}

// SaveOutcome keeps how a request ended. A dismissal never takes the place of a real outcome.
func (s *Store) SaveOutcome(ctx context.Context, outcome Outcome) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT INTO outcomes SELECT request_id, ?1, ?2 FROM requests
		WHERE request_id = ?3 ON CONFLICT DO UPDATE SET dismissed = ?1, view = ?2 WHERE NOT ?1`,
		outcome.Dismissed, outcome.View, outcome.RequestID)
}
