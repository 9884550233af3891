package persistence

import (
	"context"
	"database/sql"
	"time"

	"dshmcp/persistence/internal/database"
)

// A caller's heirs get copies of its cursors, so none of them takes news from another, or from that caller.

// lateHeirAfter is how long after a caller's first heir a further one is still told what others have been.
const lateHeirAfter = 24 * time.Hour

// NameHeir has an heir's waits also cover whatever a caller has yet to be told, now or later.
func (s *Store) NameHeir(ctx context.Context, heir, caller string) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT OR IGNORE INTO heirs VALUES (?, ?, ?)`,
		heir, caller, time.Now().UnixMilli())
}

// KnowsCaller reports whether a caller has ever had a task or a plan that is still stored.
func (s *Store) KnowsCaller(ctx context.Context, caller string) (bool, error) {
	return database.Value[bool](ctx, s.db, `SELECT EXISTS (SELECT 1 FROM marks WHERE caller = ?1)
		OR EXISTS (SELECT 1 FROM news_cursors WHERE caller = ?1)`, caller)
}

// inheritance is one heir of one caller.
type inheritance struct {
	heir, caller string
	// isLate is set for an heir that came long after the first. It gets only what nobody has heard the end of.
	isLate bool
}

// Inherit gives an heir a cursor on each subject that may have news for a caller whose heir it is.
func (s *Store) Inherit(ctx context.Context, heir string) error {
	columns := func(i *inheritance) []any { return []any{&i.heir, &i.caller, &i.isLate} }
	inheritances, err := database.Query(ctx, s.db, columns, `SELECT heir, caller,
			since > ?2 + (SELECT min(since) FROM heirs WHERE caller = mine.caller)
		FROM heirs AS mine WHERE heir = ?1`, heir, lateHeirAfter.Milliseconds())
	if err != nil {
		return err
	}
	// A reply that is unconfirmed may only be recent, so an heir gets just those that are known to be lost.
	const connection = 0
	for _, inheritance := range inheritances {
		sessionIDs, err := s.OpenTasks(ctx, inheritance.caller, connection)
		if err != nil {
			return err
		}
		planIDs, err := s.OpenPlans(ctx, inheritance.caller, connection)
		if err != nil {
			return err
		}
		for _, subject := range append(sessionIDs, planIDs...) {
			if err := s.copyCursor(ctx, subject, inheritance); err != nil {
				return err
			}
		}
	}
	return nil
}

// The parameters of these are the subject, the caller, the heir, and whether that is late.
const (
	heirHasNoMarks = `NOT EXISTS (SELECT 1 FROM marks WHERE session_id = ?1 AND caller = ?3)`
	heirLacksSome  = `(EXISTS (SELECT request_id FROM marks WHERE session_id = ?1 AND caller = ?2
			EXCEPT SELECT request_id FROM marks WHERE session_id = ?1 AND caller = ?3)
		OR ` + heirHasNoMarks + ` AND NOT EXISTS (SELECT 1 FROM news_cursors WHERE subject = ?1 AND caller = ?3))`
	anotherHeardTheEnd = `(EXISTS (SELECT 1 FROM marks WHERE session_id = ?1 AND caller != ?2
			GROUP BY caller HAVING min(done))
		OR EXISTS (SELECT 1 FROM news_cursors JOIN plans ON plan_id = subject
			WHERE subject = ?1 AND caller != ?2 AND ` + planEndIsTold + `))`

	copyIsDue = `SELECT ` + heirLacksSome + ` AND NOT (?4 AND ` + anotherHeardTheEnd + `)`
	copyRows  = `INSERT OR IGNORE INTO tellings SELECT subject, telling_id || ?3, ?3, connection, told_at, lost, previous
			FROM tellings WHERE subject = ?1 AND caller = ?2 AND lost AND ` + heirHasNoMarks + `;
		INSERT OR IGNORE INTO news_cursors SELECT subject, ?3, position, NULL FROM news_cursors
			WHERE subject = ?1 AND caller = ?2;
		INSERT OR IGNORE INTO marks SELECT session_id, ?3, request_id, told, follow_ups, done FROM marks
			WHERE session_id = ?1 AND caller = ?2`
)

// copyCursor reads before it writes, since an open wait asks every few seconds and there is seldom anything new.
func (s *Store) copyCursor(ctx context.Context, subject string, to inheritance) error {
	isDue, err := database.Value[bool](ctx, s.db, copyIsDue, subject, to.caller, to.heir, to.isLate)
	if err != nil || !isDue {
		return err
	}
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		err := tx.QueryRow(copyIsDue, subject, to.caller, to.heir, to.isLate).Scan(&isDue)
		if err != nil || !isDue {
			return err
		}
		_, err = tx.Exec(copyRows, subject, to.caller, to.heir)
		return err
	})
}
