package persistence

import (
	"context"
	"database/sql"

	"dshmcp/persistence/database"
)

// Cursor is how far one caller has been told about one task.
type Cursor struct {
	// MessageSeq is the last report given.
	MessageSeq int64
	// Marks has an entry for each request that the caller made or asked about.
	Marks map[string]Mark
}

// Mark is what a caller was last told of a request.
type Mark struct {
	// Told names the state; it is empty when nothing worth a wake has been told.
	Told string
	// FollowUps counts the follow-up turns given.
	FollowUps int
	// Done means that the outcome was given and nothing more was expected.
	Done bool
}

// Cursors returns a task's cursors by caller.
func (s *Store) Cursors(ctx context.Context, sessionID string) (map[string]Cursor, error) {
	type row struct {
		caller, requestID string
		messageSeq        int64
		Mark
	}
	rows, err := database.Query(ctx, s.db, func(r *row) []any {
		return []any{&r.caller, &r.messageSeq, &r.requestID, &r.Told, &r.FollowUps, &r.Done}
	},
		`SELECT caller, coalesce(message_seq, 0), request_id, told, follow_ups, done
		FROM marks LEFT JOIN cursors USING (session_id, caller) WHERE session_id = ?`, sessionID)
	cursors := map[string]Cursor{}
	for _, r := range rows {
		if _, known := cursors[r.caller]; !known {
			cursors[r.caller] = Cursor{MessageSeq: r.messageSeq, Marks: map[string]Mark{}}
		}
		cursors[r.caller].Marks[r.requestID] = r.Mark
	}
	return cursors, err
}

// Advance is a move of one caller's cursor on a task, whose summary is stored with it.
type Advance struct {
	Task Task
	// Cursor holds only the marks that move.
	Cursor Cursor
}

// SaveCursors moves a caller's cursors, all or none. A task that was pruned meanwhile is passed over.
//
// Deprecated: it overwrites what another process has stored. A task's actor moves its cursors.
func (s *Store) SaveCursors(ctx context.Context, caller string, advances []Advance) error {
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		for _, advance := range advances {
			id := advance.Task.SessionID
			if _, err := tx.Exec(`REPLACE INTO cursors SELECT session_id, ?, ? FROM tasks WHERE session_id = ?`,
				caller, advance.Cursor.MessageSeq, id); err != nil {
				return err
			}
			for requestID, mark := range advance.Cursor.Marks {
				if _, err := tx.Exec(`REPLACE INTO marks SELECT session_id, ?, ?, ?, ?, ? FROM tasks WHERE session_id = ?`,
					caller, requestID, mark.Told, mark.FollowUps, mark.Done, id); err != nil {
					return err
				}
			}
			if err := saveSummary(tx, advance.Task); err != nil {
				return err
			}
		}
		return nil
	})
}

// OpenTasks returns the ids of a caller's tasks with a request that is not
// done, or with a report that the caller has not been given, oldest first.
//
// Deprecated: it reads every finished task's mailbox, and misses news that has to be told again.
func (s *Store) OpenTasks(ctx context.Context, caller string) ([]string, error) {
	type row struct {
		sessionID  string
		done       bool
		messageSeq int64
	}
	rows, err := database.Query(ctx, s.db, func(r *row) []any { return []any{&r.sessionID, &r.done, &r.messageSeq} },
		`SELECT session_id, min(done), coalesce(message_seq, 0) FROM marks LEFT JOIN cursors USING (session_id, caller)
		JOIN tasks USING (session_id) WHERE caller = ? GROUP BY session_id ORDER BY created_at`, caller)
	var open []string
	for _, r := range rows {
		if r.done {
			if mailbox, _ := s.ReadMailbox(r.sessionID, Mailbox{}); len(mailbox.After(r.messageSeq)) == 0 {
				continue
			}
		}
		open = append(open, r.sessionID)
	}
	return open, err
}
