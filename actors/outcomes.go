package actors

import (
	"context"
	"database/sql"
	"encoding/json"

	"dshmcp/actors/status"
	"dshmcp/persistence/database"
)

// storedOutcomes stand in for a log that no longer shows how requests ended. They are by request id.
type storedOutcomes map[string]status.View

// fillIn returns the stored outcome of a request that is otherwise unknown.
func (o storedOutcomes) fillIn(requestID string, judged status.View) status.View {
	stored, found := o[requestID]
	if found && judged.Status == status.Unknown {
		return stored
	}
	return judged
}

// readOutcomes returns a task's dismissals, and its other outcomes only if the log has failed, since those are long.
// An outcome that cannot be read leaves its request unknown.
func (s *System) readOutcomes(sessionID string, logFailed bool) storedOutcomes {
	type row struct{ requestID, view string }
	columns := func(r *row) []any { return []any{&r.requestID, &r.view} }
	rows, _ := database.Query(context.Background(), s.options.Store.DB(), columns,
		`SELECT request_id, view FROM requests JOIN outcomes USING (request_id)
		WHERE session_id = ? AND (dismissed OR ?)`, sessionID, logFailed)
	outcomes := storedOutcomes{}
	for _, r := range rows {
		var view status.View
		if json.Unmarshal([]byte(r.view), &view) == nil {
			outcomes[r.requestID] = view
		}
	}
	return outcomes
}

// storeOutcome keeps how a request ended. A dismissal never takes the place of a real outcome.
func (s *System) storeOutcome(ctx context.Context, requestID string, view status.View) error {
	view.Waits = nil // only DSH can say that a question is still open
	encoded, err := json.Marshal(view)
	if err != nil {
		return err
	}
	return s.options.Store.DB().Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		_, err := tx.Exec(`INSERT INTO outcomes SELECT request_id, ?1, ?2 FROM requests WHERE request_id = ?3
			ON CONFLICT DO UPDATE SET dismissed = ?1, view = ?2 WHERE NOT ?1`,
			!view.Status.Final(), string(encoded), requestID)
		return err
	})
}
