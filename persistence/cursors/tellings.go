// Package cursors stores what each caller has been told, so that news is told once
// although several processes may serve one caller and any reply may be lost.
package cursors

import (
	"context"
	"encoding/json"

	"dshmcp/persistence"
	"dshmcp/persistence/database"
)

// Connection names a client's connection by when it was opened, in Unix microseconds. A higher one is newer.
type Connection int64

// Telling is the news of one task in one reply. It is stored until the client shows that the reply arrived.
type Telling struct {
	// ID is shared by all the tasks of the reply.
	ID         string
	SessionID  string
	Caller     string
	Connection Connection
	// ToldAt is in Unix microseconds.
	ToldAt int64
	// Lost is set when the reply is known not to have arrived.
	Lost bool
	// Previous is the caller's cursor before the reply, with only the marks that moved.
	Previous persistence.Cursor
}

// Delivery is the news in one reply.
type Delivery struct {
	Tellings []Telling
	// Repeats is set when some of it has been in a reply before.
	Repeats bool
}

// Unconfirmed returns a task's tellings, oldest first.
func Unconfirmed(ctx context.Context, db *database.DB, sessionID string) ([]Telling, error) {
	type row struct {
		Telling
		previous []byte
	}
	columns := func(r *row) []any {
		return []any{&r.ID, &r.SessionID, &r.Caller, &r.Connection, &r.ToldAt, &r.Lost, &r.previous}
	}
	rows, err := database.Query(ctx, db, columns,
		`SELECT telling_id, session_id, caller, connection, told_at, lost, previous
		FROM tellings WHERE session_id = ? ORDER BY told_at`, sessionID)
	tellings := make([]Telling, len(rows))
	for i, r := range rows {
		tellings[i] = r.Telling
		if err := json.Unmarshal(r.previous, &tellings[i].Previous); err != nil {
			return nil, err
		}
	}
	return tellings, err
}

// Confirm forgets the tellings of replies that have arrived, but for those that their client has disowned.
func Confirm(ctx context.Context, db *database.DB, tellings []Telling) error {
	return db.WriteOften(ctx, func(tx database.Tx) error {
		for _, telling := range tellings {
			if err := confirm(tx, telling); err != nil {
				return err
			}
		}
		return nil
	})
}

func confirm(tx database.Tx, t Telling) error {
	if IsPlan(t.SessionID) {
		return confirmPlanTelling(tx, t)
	}
	_, err := tx.Exec(`DELETE FROM tellings WHERE session_id = ? AND telling_id = ? AND NOT lost`, t.SessionID, t.ID)
	return err
}

// Lose makes a telling's news untold again, even if it was confirmed: a cancellation can come after that.
func Lose(ctx context.Context, db *database.DB, telling Telling) error {
	telling.Lost = true
	return db.WriteOften(ctx, func(tx database.Tx) error { return saveTelling(tx, telling) })
}

// saveTelling passes over a task that was pruned meanwhile.
func saveTelling(tx database.Tx, t Telling) error {
	if IsPlan(t.SessionID) {
		return savePlanTelling(tx, t)
	}
	previous, err := json.Marshal(t.Previous)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`REPLACE INTO tellings SELECT session_id, ?, ?, ?, ?, ?, ? FROM tasks WHERE session_id = ?`,
		t.ID, t.Caller, t.Connection, t.ToldAt, t.Lost, string(previous), t.SessionID)
	return err
}
