package persistence

import (
	"context"
	"database/sql"
	"os"

	"dshmcp/persistence/internal/database"
	"dshmcp/persistence/planstore"
)

// notClosed stands for a log's size in a cursor that has reports left to tell.
const notClosed = -1

const (
	// planEndIsTold is SQL for a cursor, joined with its plan, that has had all the news that will ever come.
	planEndIsTold = `(` + planstore.IsOver + ` AND position >= coalesce(header ->> 'news', 0))`
	// mayBeLost is SQL for the subjects whose news may not have reached the caller ?1 on the connection ?2.
	mayBeLost = `(SELECT subject FROM tellings WHERE caller = ?1 AND (lost OR connection < ?2))`
)

// standing is one caller's rows for one task.
type standing struct {
	sessionID, logPath string
	done, unconfirmed  bool
	messageSeq         int64
	// closedAt is missing until a claim has noted the log's size, as in an heir's copy.
	closedAt sql.NullInt64
}

// OpenTasks returns the tasks of a caller that may have news for a connection, oldest first.
// A task that has been told to its end costs a stat of its log.
func (s *Store) OpenTasks(ctx context.Context, caller string, connection Connection) (open []string, err error) {
	columns := func(s *standing) []any {
		return []any{&s.sessionID, &s.logPath, &s.done, &s.messageSeq, &s.closedAt, &s.unconfirmed}
	}
	standings, err := database.Query(ctx, s.db, columns,
		`SELECT session_id, log_path, min(done), coalesce(position, 0), closed_at, session_id IN `+mayBeLost+`
		FROM marks JOIN tasks USING (session_id)
		LEFT JOIN news_cursors ON subject = session_id AND news_cursors.caller = ?1
		WHERE marks.caller = ?1 GROUP BY session_id ORDER BY created_at`, caller, connection)
	for _, task := range standings {
		if !task.done || task.unconfirmed || s.grewSinceClosing(task) {
			open = append(open, task.sessionID)
		}
	}
	return open, err
}

// grewSinceClosing rests on the log, which has a line for whatever an agent does, its reports included.
func (s *Store) grewSinceClosing(task standing) bool {
	if !task.closedAt.Valid {
		mailbox, _ := s.ReadMailbox(task.sessionID, Mailbox{})
		return mailbox.LastSeq() > task.messageSeq
	}
	if task.closedAt.Int64 == notClosed {
		return true
	}
	log, err := os.Stat(task.logPath)
	return err == nil && log.Size() != task.closedAt.Int64
}

// OpenPlans returns the plans of a caller that may have news for a connection, oldest first.
func (s *Store) OpenPlans(ctx context.Context, caller string, connection Connection) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string],
		`SELECT plan_id FROM plans CROSS JOIN news_cursors ON subject = plan_id AND caller = ?1
		WHERE NOT `+planEndIsTold+` OR plan_id IN `+mayBeLost+` ORDER BY created_at`, caller, connection)
}

// CountUndone counts a caller's tasks and plans whose end it has not been told.
func (s *Store) CountUndone(ctx context.Context, caller string) (int, error) {
	return database.Value[int](ctx, s.db, `SELECT
		(SELECT count(DISTINCT session_id) FROM marks WHERE caller = ?1 AND NOT done) +
		(SELECT count(*) FROM plans CROSS JOIN news_cursors ON subject = plan_id AND caller = ?1
			WHERE NOT `+planEndIsTold+`)`, caller)
}

// Untold is a subject of which some caller has yet to hear.
type Untold struct {
	Subject, Caller string
	Workspace       string
	// Status is the stored one.
	Status string
}

// Elsewhere returns the other callers' tasks and plans that nobody has had the end of.
func (s *Store) Elsewhere(ctx context.Context, caller string) ([]Untold, error) {
	columns := func(u *Untold) []any { return []any{&u.Subject, &u.Caller, &u.Workspace, &u.Status} }
	return database.Query(ctx, s.db, columns,
		`SELECT session_id, caller, workspace, status FROM marks AS theirs JOIN tasks USING (session_id)
		WHERE caller != ?1 AND caller NOT LIKE '`+planstore.IDPrefix+`%'
			AND (NOT done OR session_id IN (SELECT subject FROM tellings WHERE lost AND caller = theirs.caller))
			AND NOT EXISTS (SELECT 1 FROM marks WHERE session_id = theirs.session_id
				AND request_id = theirs.request_id AND caller != theirs.caller AND done)
		UNION
		SELECT plan_id, caller, terms ->> 'workspace', header ->> 'status'
		FROM plans CROSS JOIN news_cursors ON subject = plan_id
		WHERE NOT EXISTS (SELECT 1 FROM news_cursors AS anyone WHERE subject = plan_id AND (caller = ?1
			OR `+planEndIsTold+`
			AND NOT EXISTS (SELECT 1 FROM tellings WHERE subject = plan_id AND caller = anyone.caller AND lost)))`, caller)
}
