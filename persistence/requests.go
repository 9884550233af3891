package persistence

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"

	"dshmcp/persistence/internal/database"
)

// How far a request's prompt is known to have got.
const (
	// Sending means that a sender has recorded it and has no receipt yet.
	Sending = "sending"
	// Sent means that DSH has it on disk.
	Sent = "sent"
	// Unsent means that DSH does not have it and will drop the attempts made so far.
	Unsent = "unsent"
)

// Request is one prompt of a task. Its text is only in DSH's log.
type Request struct {
	ID              string
	SessionID       string
	BaselineSeq     int64
	AfterMessageSeq int64
	// Fingerprint tells a repeat under the same idempotency key from a different request.
	Fingerprint string
	// Preface is set on the task's first delegated request, whose prompt carries the title and the briefing.
	Preface bool
	State   string
	Attempt int
	// AttemptedAt is 0 once the sender has given up.
	AttemptedAt int64
	CreatedAt   int64
	DeadlineAt  int64
	// Shared means that another task was running in the same directory when it was sent.
	Shared bool
	// TreeBefore and Changes are the JSON of its Git evidence, or empty.
	TreeBefore, Changes string
}

const selectRequests = `SELECT request_id, session_id, baseline_seq, after_message_seq, fingerprint, preface, state,
	attempt, attempted_at, created_at, deadline_at, shared, tree_before, changes FROM requests `

func requestColumns(r *Request) []any {
	return []any{
		&r.ID, &r.SessionID, &r.BaselineSeq, &r.AfterMessageSeq, &r.Fingerprint, &r.Preface, &r.State,
		&r.Attempt, &r.AttemptedAt, &r.CreatedAt, &r.DeadlineAt, &r.Shared, &r.TreeBefore, &r.Changes,
	}
}

// Requests returns a task's requests, oldest first.
func (s *Store) Requests(ctx context.Context, sessionID string) ([]Request, error) {
	return database.Query(ctx, s.db, requestColumns, selectRequests+`WHERE session_id = ? ORDER BY baseline_seq`,
		sessionID)
}

// RequestsOf is Requests for many tasks in one query. They are by session id.
func (s *Store) RequestsOf(ctx context.Context, tasks []Task) (map[string][]Request, error) {
	ids := make([]string, len(tasks))
	for i, task := range tasks {
		ids[i] = task.SessionID
	}
	wanted, err := json.Marshal(ids)
	if err != nil {
		return nil, err
	}
	requests := make(map[string][]Request, len(tasks))
	add := func(request Request) { requests[request.SessionID] = append(requests[request.SessionID], request) }
	return requests, database.Each(ctx, s.db, requestColumns, add,
		selectRequests+`WHERE session_id IN (SELECT value FROM json_each(?)) ORDER BY session_id, baseline_seq`,
		string(wanted))
}

// Request returns the request with this id, or nil.
func (s *Store) Request(ctx context.Context, id string) (*Request, error) {
	requests, err := database.Query(ctx, s.db, requestColumns, selectRequests+`WHERE request_id = ?`, id)
	if len(requests) == 0 {
		return nil, err
	}
	return &requests[0], nil
}

// RequestUnder returns the request that an idempotency key stands for, or nil. keyID is the id of the key's first use.
func (s *Store) RequestUnder(ctx context.Context, keyID string) (*Request, error) {
	// A later use of a key adds a hyphen and a number, and a full stop sorts just after a hyphen.
	requests, err := database.Query(ctx, s.db, requestColumns,
		selectRequests+`WHERE request_id >= ?1 AND request_id < ?1 || '.' LIMIT 1`, keyID)
	if len(requests) == 0 {
		return nil, err
	}
	return &requests[0], nil
}

// BeginAttempt records, before a prompt is sent, that it is about to be. It adds
// the task and the request if they are new, and makes them the caller's. If the id
// is taken, it returns that request instead, untouched when its fingerprint differs.
func (s *Store) BeginAttempt(
	ctx context.Context, caller string, task Task, request Request,
) (stored Request, err error) {
	err = s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		load := func() error {
			return tx.QueryRow(selectRequests+`WHERE request_id = ?`, request.ID).Scan(requestColumns(&stored)...)
		}
		err := load()
		switch {
		case errors.Is(err, sql.ErrNoRows):
			err = insertRequest(tx, caller, task, request)
		case err == nil && stored.Fingerprint != request.Fingerprint:
			return nil
		case err == nil && stored.State != Sent:
			err = beginAgain(tx, stored.SessionID, request)
		}
		if err == nil {
			err = load()
		}
		if err == nil {
			_, err = tx.Exec(`INSERT INTO marks VALUES (?, ?, ?, '', 0, 0) ON CONFLICT DO NOTHING`,
				stored.SessionID, caller, stored.ID)
		}
		return err
	})
	return stored, err
}

// beginAgain also forgets what anyone was told of the earlier attempt: this one has an outcome of its own.
func beginAgain(tx *sql.Tx, sessionID string, r Request) error {
	_, err := tx.Exec(`UPDATE requests SET state = ?1, attempt = attempt + 1, attempted_at = ?2, deadline_at = ?3
			WHERE request_id = ?4;
		UPDATE marks SET told = '', done = 0 WHERE session_id = ?5 AND request_id = ?4;
		DELETE FROM outcomes WHERE request_id = ?4;
		UPDATE tasks SET status = '' WHERE session_id = ?5`, Sending, r.CreatedAt, r.DeadlineAt, r.ID, sessionID)
	return err
}

func insertRequest(tx *sql.Tx, caller string, task Task, r Request) error {
	if err := insertTask(tx, task); err != nil {
		return err
	}
	var baseline int64
	err := tx.QueryRow(`UPDATE tasks
		SET last_baseline = max(last_baseline, ?) + 1, status = '', takeover = ?, active_at = ?
		WHERE session_id = ? RETURNING last_baseline`,
		task.LastBaseline, task.Takeover, r.CreatedAt, task.SessionID).Scan(&baseline)
	if err != nil {
		return err
	}
	_, err = tx.Exec(`INSERT INTO requests (request_id, session_id, baseline_seq, after_message_seq, fingerprint,
			preface, state, attempt, attempted_at, created_at, deadline_at)
		VALUES (?1, ?2, ?3, coalesce((SELECT position FROM news_cursors WHERE subject = ?2 AND caller = ?4), 0), ?5,
			?6 AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = ?2 AND preface AND state != ?10),
			?7, 1, ?8, ?8, ?9)`,
		r.ID, task.SessionID, baseline, caller, r.Fingerprint, r.Preface, Sending, r.CreatedAt, r.DeadlineAt, Unsent)
	return err
}

// ConfirmSent records DSH's receipt, and where it said the log is, if it did.
func (s *Store) ConfirmSent(ctx context.Context, r Request, logPath string) error {
	return s.db.Exec(ctx, database.Unsynced, `UPDATE requests SET state = ?1, shared = shared OR ?2 WHERE request_id = ?3;
		UPDATE tasks SET log_path = ?4 WHERE session_id = ?5 AND ?4 != ''`, Sent, r.Shared, r.ID, logPath, r.SessionID)
}

// ConfirmUnsent records that DSH will drop the request's attempts, unless there has been another since.
func (s *Store) ConfirmUnsent(ctx context.Context, r Request) error {
	return s.db.Exec(ctx, database.Synced,
		`UPDATE requests SET state = ? WHERE request_id = ? AND state = ? AND attempt = ?`,
		Unsent, r.ID, Sending, r.Attempt)
}

// GiveUp records that the sender does not know what became of its attempt, so that anyone may find out.
func (s *Store) GiveUp(ctx context.Context, r Request) error {
	return s.db.Exec(ctx, database.Unsynced,
		`UPDATE requests SET attempted_at = 0 WHERE request_id = ? AND attempt = ?`, r.ID, r.Attempt)
}

// Retract forgets a request whose only attempt DSH refused. With dropTask, a task left with no request goes too.
func (s *Store) Retract(ctx context.Context, r Request, dropTask bool) error {
	return s.db.Exec(ctx, database.Synced, `DELETE FROM requests WHERE request_id = ?1 AND attempt = 1 AND state != ?2;
		DELETE FROM marks WHERE session_id = ?3 AND request_id = ?1
			AND NOT EXISTS (SELECT 1 FROM requests WHERE request_id = ?1);
		DELETE FROM tasks WHERE session_id = ?3 AND ?4 AND NOT EXISTS (SELECT 1 FROM requests WHERE session_id = ?3)`,
		r.ID, Sent, r.SessionID, dropTask)
}
