package wake

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"time"

	"dshmcp/internal/service"
	"dshmcp/persistence/database"
)

// Life is how long a wake is kept, and so how long its id can be asked about.
const Life = 20 * 24 * time.Hour

// ErrNoWake means that an id was never issued, or has outlived Life.
var ErrNoWake = errors.New("there is no such wait; call dsh_wait again")

// State is how far a wake has come.
type State string

const (
	// Armed is watching for news, if any process is.
	Armed State = "armed"
	// Due has news that its conversation has yet to fetch.
	Due State = "due"
	// Told has its Reply.
	Told State = "told"
	// Failed has the wait's error as its Reply.
	Failed State = "failed"
	// Disarmed will wake nobody.
	Disarmed State = "disarmed"
)

// Wake is a wait that goes on after its call has returned.
type Wake struct {
	ID, Caller string
	Wait       service.Wait
	State      State
	// Reply is what the wait returned.
	Reply                string
	CreatedAt, UpdatedAt time.Time
}

// store keeps the wakes, so that any process can answer for one, or disarm it.
type store struct{ db *database.DB }

func (s store) add(ctx context.Context, w Wake) error {
	wait, err := json.Marshal(w.Wait)
	if err != nil {
		return err
	}
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM wakes WHERE created_at < ?6;
		INSERT INTO wakes VALUES (?1, ?2, ?3, ?4, '', ?5, ?5)`,
		w.ID, w.Caller, string(wait), w.State, w.CreatedAt.UnixMilli(), w.CreatedAt.Add(-Life).UnixMilli())
}

func (s store) get(ctx context.Context, id string) (Wake, error) {
	type row struct {
		Wake
		wait                 []byte
		createdAt, updatedAt int64
	}
	columns := func(r *row) []any {
		return []any{&r.ID, &r.Caller, &r.wait, &r.State, &r.Reply, &r.createdAt, &r.updatedAt}
	}
	rows, err := database.Query(ctx, s.db, columns,
		`SELECT wake_id, caller, wait, state, reply, created_at, updated_at FROM wakes WHERE wake_id = ?`, id)
	if err != nil {
		return Wake{}, err
	}
	if len(rows) == 0 {
		return Wake{}, ErrNoWake
	}
	found := rows[0]
	found.CreatedAt, found.UpdatedAt = time.UnixMilli(found.createdAt), time.UnixMilli(found.updatedAt)
	err = json.Unmarshal(found.wait, &found.Wait)
	return found.Wake, err
}

// open returns the ids of a caller's wakes that are armed or due.
func (s store) open(ctx context.Context, caller string) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string],
		`SELECT wake_id FROM wakes WHERE caller = ? AND state IN (?, ?)`, caller, Armed, Due)
}

// move changes a wake's state and reply, and reports whether it could. Only Armed and Due can be left.
func (s store) move(ctx context.Context, id string, to State, reply string) (moved bool, err error) {
	err = s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		result, err := tx.Exec(`UPDATE wakes SET state = ?, reply = ?, updated_at = ?
			WHERE wake_id = ? AND state IN (?, ?)`, to, reply, time.Now().UnixMilli(), id, Armed, Due)
		if err != nil {
			return err
		}
		count, err := result.RowsAffected()
		moved = count > 0
		return err
	})
	return moved && err == nil, err
}
