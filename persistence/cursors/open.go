package cursors

import (
	"context"
	"database/sql"
	"os"

	"dshmcp/persistence"
	"dshmcp/persistence/database"
)

// notClosed is the log size of a closing that left reports untold.
const notClosed = -1

// standing is one caller's rows for one task.
type standing struct {
	sessionID, logPath string
	done, unconfirmed  bool
	messageSeq         int64
	// closedAt is missing where only a released dshmcp has told the caller.
	closedAt sql.NullInt64
}

// Open returns the tasks of a caller that may have news for a connection, oldest first.
// A task that has been told to its end costs a stat of its log.
func Open(ctx context.Context, store *persistence.Store, caller string, connection Connection) ([]string, error) {
	columns := func(s *standing) []any {
		return []any{&s.sessionID, &s.logPath, &s.done, &s.messageSeq, &s.closedAt, &s.unconfirmed}
	}
	standings, err := database.Query(ctx, store.DB(), columns,
		`SELECT session_id, log_path, min(done), coalesce(message_seq, 0), closings.log_size,
			session_id IN (SELECT session_id FROM tellings WHERE caller = ?1 AND (lost OR connection < ?2))
		FROM marks JOIN tasks USING (session_id)
		LEFT JOIN cursors USING (session_id, caller) LEFT JOIN closings USING (session_id, caller)
		WHERE caller = ?1 GROUP BY session_id ORDER BY created_at`, caller, connection)
	var open []string
	for _, s := range standings {
		if !s.done || s.unconfirmed || s.grewSinceClosing(store) {
			open = append(open, s.sessionID)
		}
	}
	return open, err
}

// grewSinceClosing rests on the log, which has a line for whatever an agent does, its reports included.
func (s standing) grewSinceClosing(store *persistence.Store) bool {
	if !s.closedAt.Valid {
		mailbox, _ := store.ReadMailbox(s.sessionID, persistence.Mailbox{})
		return mailbox.LastSeq() > s.messageSeq
	}
	if s.closedAt.Int64 == notClosed {
		return true
	}
	log, err := os.Stat(s.logPath)
	return err == nil && log.Size() != s.closedAt.Int64
}

// CountUndone counts a caller's tasks with a request whose end it has not been told.
func CountUndone(ctx context.Context, db *database.DB, caller string) (int, error) {
	counts, err := database.Query(ctx, db, database.One[int],
		`SELECT count(DISTINCT session_id) FROM marks WHERE caller = ? AND NOT done`, caller)
	if err != nil {
		return 0, err
	}
	return counts[0], nil
}

// Untold is a task of which some caller has yet to hear.
type Untold struct {
	SessionID, Caller string
	Workspace         string
	// Status is that of the stored summary.
	Status string
}

// Elsewhere returns the other callers' tasks that have a request, or a reply, that nobody has had the end of.
func Elsewhere(ctx context.Context, db *database.DB, caller string) ([]Untold, error) {
	columns := func(u *Untold) []any { return []any{&u.SessionID, &u.Caller, &u.Workspace, &u.Status} }
	return database.Query(ctx, db, columns,
		`SELECT DISTINCT session_id, caller, workspace, status FROM marks AS theirs JOIN tasks USING (session_id)
		WHERE caller != ?1 AND caller NOT LIKE '`+PlanPrefix+`%'
			AND (NOT done OR session_id IN (SELECT session_id FROM tellings WHERE lost AND caller = theirs.caller))
			AND NOT EXISTS (SELECT 1 FROM marks WHERE session_id = theirs.session_id
				AND request_id = theirs.request_id AND caller != theirs.caller AND done)`, caller)
}
