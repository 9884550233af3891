package cursors

import (
	"context"
	"database/sql"
	"errors"
	"strings"

	"dshmcp/persistence/database"
)

// A plan's news is numbered like a task's reports, so a caller's cursor on it is a MessageSeq.
// Its tellings and claims have the plan's id for a SessionID.

// PlanPrefix starts the id of every plan.
const PlanPrefix = "plan-"

// IsPlan reports whether an id, or a caller, is a plan's.
func IsPlan(name string) bool { return strings.HasPrefix(name, PlanPrefix) }

// PlanCaller is the caller under which a plan sends its prompts. It never waits.
func PlanCaller(planID string) string { return planID }

// planIsOver is SQL for a row of plans whose news is complete.
const planIsOver = `header ->> 'status' IN ('completed', 'failed', 'cancelled')`

// FollowPlan makes a plan one of a caller's own. Unless fromStart, its news so far is not told.
func FollowPlan(tx database.Tx, planID, caller string, fromStart bool) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO plan_cursors
		SELECT plan_id, ?2, iif(?3, 0, max(coalesce(header ->> 'news', 0) - (`+planIsOver+`), 0))
		FROM plans WHERE plan_id = ?1`,
		planID, caller, fromStart)
	return err
}

// OpenPlans returns the plans of a caller that may have news for a connection, oldest first.
func OpenPlans(ctx context.Context, db *database.DB, caller string, connection Connection) ([]string, error) {
	return database.Query(ctx, db, database.One[string],
		`SELECT plan_id FROM plan_cursors JOIN plans USING (plan_id) WHERE caller = ?1 AND (
			NOT `+planIsOver+` OR news < header ->> 'news'
			OR plan_id IN (SELECT plan_id FROM plan_tellings WHERE caller = ?1 AND (lost OR connection < ?2)))
		ORDER BY created_at`, caller, connection)
}

// CountUndonePlans counts a caller's plans whose end it has not been told.
func CountUndonePlans(ctx context.Context, db *database.DB, caller string) (int, error) {
	counts, err := database.Query(ctx, db, database.One[int],
		`SELECT count(*) FROM plan_cursors JOIN plans USING (plan_id)
		WHERE caller = ? AND (NOT `+planIsOver+` OR news < header ->> 'news')`, caller)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// PlanCursor is a caller's place in a plan's news, and the replies behind it that no client has confirmed.
type PlanCursor struct {
	// Follows is false for a caller that has not had to do with the plan.
	Follows  bool
	News     int64
	Tellings []Telling
}

// ReadPlanCursor reads in one statement, so that the tellings go with the place.
func ReadPlanCursor(ctx context.Context, db *database.DB, planID, caller string) (cursor PlanCursor, err error) {
	type row struct {
		news int64
		Telling
	}
	columns := func(r *row) []any {
		return []any{&r.news, &r.ID, &r.Connection, &r.ToldAt, &r.Lost, &r.Previous.MessageSeq}
	}
	rows, err := database.Query(ctx, db, columns, `SELECT news, coalesce(telling_id, ''), coalesce(connection, 0),
			coalesce(told_at, 0), coalesce(lost, 0), coalesce(previous, 0)
		FROM plan_cursors LEFT JOIN plan_tellings USING (plan_id, caller)
		WHERE plan_id = ? AND caller = ? ORDER BY told_at`, planID, caller)
	for _, r := range rows {
		cursor.Follows, cursor.News = true, r.news
		if r.ID != "" {
			r.SessionID, r.Caller = planID, caller
			cursor.Tellings = append(cursor.Tellings, r.Telling)
		}
	}
	return cursor, err
}

func (c Claim) checkPlan(tx database.Tx) error {
	planID, caller := c.Telling.SessionID, c.Telling.Caller
	var news int64
	var outranked bool
	err := tx.QueryRow(`SELECT coalesce((SELECT news FROM plan_cursors WHERE plan_id = ?1 AND caller = ?2), 0),
		EXISTS (SELECT 1 FROM listeners WHERE caller = ?2 AND connection > ?3 AND waited_at > ?4)
		FROM plans WHERE plan_id = ?1`,
		planID, caller, c.Telling.Connection, c.Telling.ToldAt-listenerLife.Microseconds(),
	).Scan(&news, &outranked)
	switch {
	case err != nil:
		return err
	case news != c.Stored.MessageSeq:
		return ErrTaken
	case outranked && c.Yields:
		return ErrOutranked
	}
	for _, tellingID := range c.Replaces {
		err := tx.QueryRow(`SELECT 1 FROM plan_tellings WHERE plan_id = ? AND telling_id = ?`,
			planID, tellingID).Scan(new(int))
		if errors.Is(err, sql.ErrNoRows) {
			return ErrTaken
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c Claim) applyToPlan(tx database.Tx) error {
	planID := c.Telling.SessionID
	_, err := tx.Exec(`REPLACE INTO plan_cursors VALUES (?, ?, ?)`, planID, c.Telling.Caller, c.Next.MessageSeq)
	errs := []error{err}
	for _, tellingID := range c.Replaces {
		_, err := tx.Exec(`DELETE FROM plan_tellings WHERE plan_id = ? AND telling_id = ?`, planID, tellingID)
		errs = append(errs, err)
	}
	if c.Telling.ID != "" {
		errs = append(errs, savePlanTelling(tx, c.Telling))
	}
	return errors.Join(errs...)
}

func confirmPlanTelling(tx database.Tx, t Telling) error {
	_, err := tx.Exec(`DELETE FROM plan_tellings WHERE plan_id = ? AND telling_id = ? AND NOT lost`, t.SessionID, t.ID)
	return err
}

// savePlanTelling passes over a plan that was discarded meanwhile.
func savePlanTelling(tx database.Tx, t Telling) error {
	_, err := tx.Exec(`REPLACE INTO plan_tellings SELECT plan_id, ?, ?, ?, ?, ?, ? FROM plans WHERE plan_id = ?`,
		t.ID, t.Caller, t.Connection, t.ToldAt, t.Lost, t.Previous.MessageSeq, t.SessionID)
	return err
}

// PlansElsewhere returns the plans that a caller does not follow, and of whose end nobody has heard.
func PlansElsewhere(ctx context.Context, db *database.DB, caller string) ([]Untold, error) {
	columns := func(u *Untold) []any { return []any{&u.SessionID, &u.Caller, &u.Workspace, &u.Status} }
	return database.Query(ctx, db, columns,
		`SELECT plan_id, caller, terms ->> 'workspace', header ->> 'status' FROM plans JOIN plan_cursors USING (plan_id)
		WHERE NOT EXISTS (SELECT 1 FROM plan_cursors AS anyone WHERE plan_id = plans.plan_id AND (caller = ?1
			OR `+planIsOver+` AND news >= header ->> 'news' AND NOT EXISTS (
				SELECT 1 FROM plan_tellings
				WHERE plan_id = plans.plan_id AND caller = anyone.caller AND lost)))`, caller)
}
