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
	Usage   Usage
}

// SaveSession records all that a session has used so far.
func (s *Store) SaveSession(ctx context.Context, planID string, session Session) error {
	return s.db.Exec(ctx, database.Unsynced, `REPLACE INTO plan_sessions VALUES (?, ?, ?, ?, ?)`,
		session.ID, planID, session.Position, session.Reviews, database.JSON(&session.Usage))
}

// NoteSession makes a session known as the plan's, unless it is.
func (s *Store) NoteSession(ctx context.Context, planID string, session Session) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT OR IGNORE INTO plan_sessions VALUES (?, ?, ?, ?, '{}')`,
		session.ID, planID, session.Position, session.Reviews)
}

// Sessions returns all of a plan's, those of replaced tasks too.
func (s *Store) Sessions(ctx context.Context, planID string) ([]Session, error) {
	columns := func(s *Session) []any { return []any{&s.ID, &s.Position, &s.Reviews, database.JSON(&s.Usage)} }
	return database.Query(ctx, s.db, columns,
		`SELECT session_id, position, reviews, usage FROM plan_sessions WHERE plan_id = ?`, planID)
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
