package persistence

import (
	"context"

	"dshmcp/persistence/internal/database"
)

// Connection names a client's connection by when it was opened, in Unix microseconds. A higher one is newer.
type Connection int64

// Telling is the news of one subject in one reply. It is stored until the client shows that the reply arrived.
type Telling struct {
	// ID is shared by all the subjects of the reply.
	ID         string
	Subject    string
	Caller     string
	Connection Connection
	// ToldAt is in Unix microseconds.
	ToldAt int64
	// Lost is set when the reply is known not to have arrived.
	Lost bool
	// Previous is the caller's cursor before the reply, with only the marks that moved.
	Previous Cursor
}

// Told is the news in one reply.
type Told struct {
	Tellings []Telling
	// Repeats is set when some of it has been in a reply before.
	Repeats bool
}

// Unconfirmed returns a subject's tellings, oldest first.
func (s *Store) Unconfirmed(ctx context.Context, subject string) ([]Telling, error) {
	columns := func(t *Telling) []any {
		return []any{&t.ID, &t.Subject, &t.Caller, &t.Connection, &t.ToldAt, &t.Lost, database.JSON(&t.Previous)}
	}
	return database.Query(ctx, s.db, columns, `SELECT telling_id, subject, caller, connection, told_at, lost, previous
		FROM tellings WHERE subject = ? ORDER BY told_at`, subject)
}

// ConfirmTellings forgets the tellings of replies that have arrived, but for those that their client has disowned.
func (s *Store) ConfirmTellings(ctx context.Context, tellings []Telling) error {
	return s.db.WriteOften(ctx, func(tx database.Tx) error {
		for _, t := range tellings {
			_, err := tx.Exec(`DELETE FROM tellings WHERE subject = ? AND telling_id = ? AND NOT lost`, t.Subject, t.ID)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// LoseTelling makes a telling's news untold again, even if it was confirmed: a cancellation can come after that.
func (s *Store) LoseTelling(ctx context.Context, telling Telling) error {
	telling.Lost = true
	return s.db.WriteOften(ctx, func(tx database.Tx) error { return saveTelling(tx, telling) })
}

// saveTelling passes over a subject that was pruned meanwhile.
func saveTelling(tx database.Tx, t Telling) error {
	_, err := tx.Exec(`REPLACE INTO tellings SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7 WHERE `+subjectExists,
		t.Subject, t.ID, t.Caller, t.Connection, t.ToldAt, t.Lost, database.JSON(&t.Previous))
	return err
}
