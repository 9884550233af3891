package persistence

import (
	"context"
	"database/sql"
	"time"

	"dshmcp/persistence/internal/database"
)

// WakeLife is how long a wake is kept, and so how long its id can be asked about.
const WakeLife = 20 * 24 * time.Hour

// WakeState is how far a wake has come.
type WakeState string

const (
	// WakeArmed is watching for news, if any process is.
	WakeArmed WakeState = "armed"
	// WakeDue has news that its conversation has yet to fetch.
	WakeDue WakeState = "due"
	// WakeTold has its Reply.
	WakeTold WakeState = "told"
	// WakeFailed has the wait's error as its Reply.
	WakeFailed WakeState = "failed"
	// WakeDisarmed will wake nobody.
	WakeDisarmed WakeState = "disarmed"
)

// Wake is a wait that goes on after its call has returned. It is stored so that any process can answer for it.
type Wake struct {
	ID, Caller string
	// Arguments is the JSON of the wait's.
	Arguments string
	State     WakeState
	// Reply is what the wait returned.
	Reply                string
	CreatedAt, UpdatedAt int64
}

// AddWake stores a wake, and forgets those that have outlived WakeLife.
func (s *Store) AddWake(ctx context.Context, w Wake) error {
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM wakes WHERE created_at < ?6;
		INSERT INTO wakes VALUES (?1, ?2, ?3, ?4, '', ?5, ?5)`,
		w.ID, w.Caller, w.Arguments, w.State, w.CreatedAt, w.CreatedAt-WakeLife.Milliseconds())
}

// Wake returns the wake with this id, or nil.
func (s *Store) Wake(ctx context.Context, id string) (*Wake, error) {
	columns := func(w *Wake) []any {
		return []any{&w.ID, &w.Caller, &w.Arguments, &w.State, &w.Reply, &w.CreatedAt, &w.UpdatedAt}
	}
	wakes, err := database.Query(ctx, s.db, columns,
		`SELECT wake_id, caller, wait, state, reply, created_at, updated_at FROM wakes WHERE wake_id = ?`, id)
	if len(wakes) == 0 {
		return nil, err
	}
	return &wakes[0], nil
}

// OpenWakes returns the ids of a caller's wakes that are armed or due.
func (s *Store) OpenWakes(ctx context.Context, caller string) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string],
		`SELECT wake_id FROM wakes WHERE caller = ? AND state IN (?, ?)`, caller, WakeArmed, WakeDue)
}

// MoveWake changes a wake's state and reply, and reports whether it could. Only one that is armed or due can move.
func (s *Store) MoveWake(ctx context.Context, id string, to WakeState, reply string) (moved bool, err error) {
	err = s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		result, err := tx.Exec(`UPDATE wakes SET state = ?, reply = ?, updated_at = ?
			WHERE wake_id = ? AND state IN (?, ?)`, to, reply, time.Now().UnixMilli(), id, WakeArmed, WakeDue)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		moved = count > 0
		return err
	})
	return moved && err == nil, err
}
