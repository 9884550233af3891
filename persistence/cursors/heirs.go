package cursors

import (
	"context"
	"database/sql"
	"time"

	"dshmcp/persistence"
	"dshmcp/persistence/database"
)

// A caller's heirs get copies of its cursors, so none of them takes news from another, or from that caller.

// sharedEstateLife is how long after a caller's first heir a further one is still told what others have been.
const sharedEstateLife = 24 * time.Hour

// NameHeir has an heir's waits also cover whatever a caller has yet to be told, now or later.
func NameHeir(ctx context.Context, db *database.DB, heir, caller string) error {
	return db.Exec(ctx, database.Unsynced, `INSERT OR IGNORE INTO heirs VALUES (?, ?, ?)`,
		heir, caller, time.Now().UnixMilli())
}

// IsKnown reports whether a caller has ever had a task or a plan that is still stored.
func IsKnown(ctx context.Context, db *database.DB, caller string) (bool, error) {
	known, err := database.Query(ctx, db, database.One[bool], `SELECT EXISTS (SELECT 1 FROM marks WHERE caller = ?1)
		OR EXISTS (SELECT 1 FROM plan_cursors WHERE caller = ?1)`, caller)
	return err == nil && known[0], err
}

// estate is what one caller leaves to an heir.
type estate struct {
	heir, caller string
	// isLate is set for an heir that came long after the first. It gets only what nobody has heard the end of.
	isLate bool
}

// Inherit gives an heir a cursor on each task and plan that may have news for a caller whose heir it is.
func Inherit(ctx context.Context, store *persistence.Store, heir string) error {
	columns := func(e *estate) []any { return []any{&e.heir, &e.caller, &e.isLate} }
	estates, err := database.Query(ctx, store.DB(), columns, `SELECT heir, caller,
			since > ?2 + (SELECT min(since) FROM heirs WHERE caller = mine.caller)
		FROM heirs AS mine WHERE heir = ?1`, heir, sharedEstateLife.Milliseconds())
	if err != nil {
		return err
	}
	// A reply that is unconfirmed may only be recent, so an heir gets just those that are known to be lost.
	const connection = 0
	for _, e := range estates {
		sessionIDs, err := Open(ctx, store, e.caller, connection)
		if err != nil {
			return err
		}
		planIDs, err := OpenPlans(ctx, store.DB(), e.caller, connection)
		if err != nil {
			return err
		}
		for _, id := range append(sessionIDs, planIDs...) {
			if err := e.pass(ctx, store.DB(), id); err != nil {
				return err
			}
		}
	}
	return nil
}

// bequest is the SQL that passes on one task or plan. Its parameters are the id, the caller and the heir.
type bequest struct {
	// isNew is whether the heir lacks a cursor, and isHeard whether anyone but the caller has heard the end.
	isNew, isHeard string
	copies         []string
}

var taskBequest = bequest{
	isNew: `EXISTS (SELECT request_id FROM marks WHERE session_id = ?1 AND caller = ?2
		EXCEPT SELECT request_id FROM marks WHERE session_id = ?1 AND caller = ?3)`,
	isHeard: `EXISTS (SELECT 1 FROM marks WHERE session_id = ?1 AND caller != ?2 GROUP BY caller HAVING min(done))`,
	copies: []string{
		`INSERT OR IGNORE INTO tellings SELECT session_id, telling_id || ?3, ?3, connection, told_at, lost, previous
			FROM tellings WHERE session_id = ?1 AND caller = ?2 AND lost
			AND NOT EXISTS (SELECT 1 FROM marks WHERE session_id = ?1 AND caller = ?3)`,
		`INSERT OR IGNORE INTO cursors SELECT session_id, ?3, message_seq FROM cursors
			WHERE session_id = ?1 AND caller = ?2`,
		`INSERT OR IGNORE INTO marks SELECT session_id, ?3, request_id, told, follow_ups, done FROM marks
			WHERE session_id = ?1 AND caller = ?2`,
	},
}

var planBequest = bequest{
	isNew: `NOT EXISTS (SELECT 1 FROM plan_cursors WHERE plan_id = ?1 AND caller = ?3)`,
	isHeard: `EXISTS (SELECT 1 FROM plan_cursors JOIN plans USING (plan_id)
		WHERE plan_id = ?1 AND caller != ?2 AND ` + planIsOver + ` AND news >= header ->> 'news')`,
	copies: []string{
		`INSERT OR IGNORE INTO plan_tellings SELECT plan_id, telling_id || ?3, ?3, connection, told_at, lost, previous
			FROM plan_tellings WHERE plan_id = ?1 AND caller = ?2 AND lost`,
		`INSERT OR IGNORE INTO plan_cursors SELECT plan_id, ?3, news FROM plan_cursors
			WHERE plan_id = ?1 AND caller = ?2`,
	},
}

// pass reads before it writes, since an open wait asks every few seconds and there is seldom anything new.
func (e estate) pass(ctx context.Context, db *database.DB, id string) error {
	b := taskBequest
	if IsPlan(id) {
		b = planBequest
	}
	isDue := `SELECT ` + b.isNew + ` AND NOT (?4 AND ` + b.isHeard + `)`
	due, err := database.Query(ctx, db, database.One[bool], isDue, id, e.caller, e.heir, e.isLate)
	if err != nil || !due[0] {
		return err
	}
	return db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		var stillDue bool
		if err := tx.QueryRow(isDue, id, e.caller, e.heir, e.isLate).Scan(&stillDue); err != nil || !stillDue {
			return err
		}
		for _, statement := range b.copies {
			if _, err := tx.Exec(statement, id, e.caller, e.heir); err != nil {
				return err
			}
		}
		return nil
	})
}
