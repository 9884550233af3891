package planstore

import (
	"context"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/logtail"
	"dshmcp/persistence/internal/database"
)

// Usage is what some sessions have used themselves, and through their subagents.
type Usage struct {
	Own       logtail.Tokens `json:"own"`
	Subagents logtail.Tokens `json:"subagents,omitzero"`
	// Cost covers compaction too. It is nil for a session that was stored before costs were.
	Cost *prices.Cost `json:"cost,omitempty"`
}

// Plus is the two together.
func (u Usage) Plus(other Usage) Usage {
	sum := Usage{Own: u.Own.Plus(other.Own), Subagents: u.Subagents.Plus(other.Subagents), Cost: u.Cost}
	switch {
	case other.Cost == nil:
	case u.Cost == nil:
		sum.Cost = other.Cost
	default:
		sum.Cost = new(u.Cost.Plus(*other.Cost))
	}
	return sum
}

// Session is one that a plan has made for a task.
type Session struct {
	ID       string
	Position int
	// Reviews is set unless it is the task's own.
	Reviews bool
	// Losses counts the sessions that the task had lost before it.
	Losses int
	Usage  Usage
}

const sessionColumns = "session_id, position, reviews, losses, usage"

func (s *Session) columns() []any {
	return []any{&s.ID, &s.Position, &s.Reviews, &s.Losses, database.JSON(&s.Usage)}
}

// isTasksOwn is SQL for a row of plan_sessions, joined to its task, that is the session in which the task now works.
const isTasksOwn = `(NOT reviews AND losses = coalesce(json_array_length(state, '$.losses'), 0))`

// SaveSession records all that a session has used so far.
func (s *Store) SaveSession(ctx context.Context, planID string, session Session) error {
	return s.db.Exec(ctx, database.Unsynced, `REPLACE INTO plan_sessions VALUES (?, ?, ?, ?, ?, ?)`,
		session.ID, planID, session.Position, session.Reviews, database.JSON(&session.Usage), session.Losses)
}

// NoteSession makes a session known as the plan's, unless it is.
func (s *Store) NoteSession(ctx context.Context, planID string, session Session) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT OR IGNORE INTO plan_sessions VALUES (?, ?, ?, ?, '{}', ?)`,
		session.ID, planID, session.Position, session.Reviews, session.Losses)
}

// Sessions returns all of a plan's, those of replaced tasks too.
func (s *Store) Sessions(ctx context.Context, planID string) ([]Session, error) {
	return database.Query(ctx, s.db, (*Session).columns,
		`SELECT `+sessionColumns+` FROM plan_sessions WHERE plan_id = ?`, planID)
}

// Session returns one by its id. planID is empty if no plan has made it.
func (s *Store) Session(ctx context.Context, sessionID string) (planID string, session Session, err error) {
	columns := func(*Session) []any { return append(session.columns(), &planID) }
	_, err = database.Query(ctx, s.db, columns,
		`SELECT `+sessionColumns+`, plan_id FROM plan_sessions WHERE session_id = ?`, sessionID)
	return planID, session, err
}

// Usage sums a plan's sessions.
func (s *Store) Usage(ctx context.Context, planID string) (total Usage, err error) {
	sessions, err := s.Sessions(ctx, planID)
	for _, session := range sessions {
		total = total.Plus(session.Usage)
	}
	return total, err
}

// Retries returns the tasks that took the place of an earlier attempt, in order.
func (s *Store) Retries(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		`SELECT state FROM plan_tasks WHERE plan_id = ? AND state ->> 'earlier' IS NOT NULL ORDER BY position`, planID)
}
