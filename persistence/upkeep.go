package persistence

import (
	"context"
	"time"

	"dshmcp/persistence/internal/database"
	"dshmcp/persistence/planstore"
)

// NoteRead records that a subject's outcome was read, applied or discarded, in a way that moved no cursor.
func (s *Store) NoteRead(ctx context.Context, subject string) error {
	return s.db.Exec(ctx, database.Unsynced, `REPLACE INTO readings SELECT ?1, ?2 WHERE `+subjectExists,
		subject, time.Now().UnixMilli())
}

// WasReadSince reports whether NoteRead has been called for a subject since a time.
func (s *Store) WasReadSince(ctx context.Context, subject string, since int64) (bool, error) {
	return database.Value[bool](ctx, s.db,
		`SELECT EXISTS (SELECT 1 FROM readings WHERE subject = ? AND read_at >= ?)`, subject, since)
}

// IdleTasks returns some of the tasks that have not been active since a time, in the order of their ids after one.
func (s *Store) IdleTasks(ctx context.Context, since int64, after string, limit int) ([]Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		selectTasks+`WHERE session_id > ? AND active_at < ? ORDER BY session_id LIMIT ?`, after, since, limit)
}

// ReadPlans returns the ids of some of the plans that ended before a time, and whose end somebody has been told or
// has read. They are in order, after a given one.
func (s *Store) ReadPlans(ctx context.Context, endedBefore int64, after string, limit int) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string], `SELECT plan_id FROM plans
		WHERE plan_id > ? AND `+planstore.IsOver+` AND header ->> 'endedAt' < ? AND (
			EXISTS (SELECT 1 FROM readings WHERE subject = plan_id AND read_at >= header ->> 'endedAt')
			OR EXISTS (SELECT 1 FROM news_cursors AS anyone WHERE subject = plan_id AND `+planEndIsTold+`
				AND NOT EXISTS (SELECT 1 FROM tellings WHERE subject = plan_id AND caller = anyone.caller AND lost)))
		ORDER BY plan_id LIMIT ?`, after, endedBefore, limit)
}

// ForgetIdleHeirs forgets the heirs that were named before a time, of callers that have nothing left to hand on.
func (s *Store) ForgetIdleHeirs(ctx context.Context, before int64) error {
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM heirs WHERE since < ?
		AND NOT EXISTS (SELECT 1 FROM marks WHERE caller = heirs.caller)
		AND NOT EXISTS (SELECT 1 FROM news_cursors WHERE caller = heirs.caller)`, before)
}
