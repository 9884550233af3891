package planstore

import (
	"context"
	"fmt"
	"strings"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// IsID reports whether an id is meant as a plan's.
func IsID(id string) bool { return strings.HasPrefix(strings.ToLower(strings.TrimSpace(id)), IDPrefix) }

// Resolve finds a plan by its id or a unique prefix of that.
func (s *Store) Resolve(ctx context.Context, id string) (Record, error) {
	prefix := strings.ToLower(strings.TrimSpace(id))
	found, err := database.Query(ctx, s.db, (*Record).columns,
		`SELECT `+recordColumns+` FROM plans WHERE plan_id >= ?1 AND plan_id < ?1 || '~' LIMIT 2`, prefix)
	switch {
	case err != nil:
		return Record{}, err
	case len(found) == 0 || len(prefix) <= len(IDPrefix):
		return Record{}, fmt.Errorf("%.100q: %w; dshmcp plans lists them", id, ErrNoPlan)
	case len(found) > 1:
		return Record{}, fmt.Errorf("%q is the start of several plans' ids; give more of it", id)
	}
	return found[0], nil
}

// All returns every plan, the newest first.
func (s *Store) All(ctx context.Context) ([]Record, error) {
	return database.Query(ctx, s.db, (*Record).columns, `SELECT `+recordColumns+` FROM plans ORDER BY created_at DESC`)
}

// Version is a plan at one revision.
type Version struct {
	PlanID   string
	Revision int64
}

// Busy returns the plans that need a supervisor, the oldest first.
func (s *Store) Busy(ctx context.Context) ([]Version, error) {
	columns := func(v *Version) []any { return []any{&v.PlanID, &v.Revision} }
	return database.Query(ctx, s.db, columns, `SELECT plan_id, revision FROM plans WHERE busy ORDER BY created_at`)
}

// Submitted returns a group as it was submitted, without its items and needs.
func (s *Store) Submitted(ctx context.Context, planID string, group int) (plan.Task, error) {
	columns := func(task *plan.Task) []any { return []any{database.JSON(task)} }
	found, err := database.Query(ctx, s.db, columns,
		`SELECT task FROM plan_groups WHERE plan_id = ? AND position = ?`, planID, group)
	if len(found) == 0 {
		return plan.Task{}, missing(err)
	}
	return found[0], err
}

// AllSubmitted is Submitted for each group, in order.
func (s *Store) AllSubmitted(ctx context.Context, planID string) ([]plan.Task, error) {
	columns := func(task *plan.Task) []any { return []any{database.JSON(task)} }
	return database.Query(ctx, s.db, columns, `SELECT task FROM plan_groups WHERE plan_id = ? ORDER BY position`, planID)
}

func missing(err error) error {
	if err == nil {
		return ErrNoPlan
	}
	return err
}

func taskColumns(task *schedule.Task) []any { return []any{database.JSON(task)} }

// Tasks returns all the tasks of a plan, replaced ones too.
func (s *Store) Tasks(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		`SELECT state FROM plan_tasks WHERE plan_id = ? ORDER BY position`, planID)
}

// TasksWithNews returns the tasks that failed or fell silent in a stretch of the plan's news.
func (s *Store) TasksWithNews(ctx context.Context, planID string, after, upTo int) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND news > 0 AND news > ? AND news <= ? AND NOT replaced ORDER BY news`, planID, after, upTo)
}

// Problems returns the first tasks that ended without completing, those that failed first.
func (s *Store) Problems(ctx context.Context, planID string, limit int) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND status IN ('failed', 'cancelled', 'skipped') AND NOT replaced
		ORDER BY status != 'failed', session_id = '', position LIMIT ?`, planID, limit)
}

// Failures returns the tasks that have failed.
func (s *Store) Failures(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		`SELECT state FROM plan_tasks WHERE plan_id = ? AND status = 'failed' AND NOT replaced ORDER BY position`, planID)
}

// OwnerOf returns the plan that a session is a task of, and that task. planID is empty for any other session.
func (s *Store) OwnerOf(ctx context.Context, sessionID string) (planID string, task schedule.Task, err error) {
	type owner struct {
		planID string
		task   schedule.Task
	}
	columns := func(o *owner) []any { return []any{&o.planID, database.JSON(&o.task)} }
	found, err := database.Query(ctx, s.db, columns, `SELECT plan_id, state FROM plan_sessions
		JOIN plan_tasks USING (plan_id, position) WHERE plan_sessions.session_id = ? AND `+isTasksOwn, sessionID)
	if len(found) == 0 {
		return "", task, err
	}
	return found[0].planID, found[0].task, err
}

// Task returns one of a plan's tasks.
func (s *Store) Task(ctx context.Context, planID string, position int) (schedule.Task, error) {
	found, err := database.Query(ctx, s.db, taskColumns,
		`SELECT state FROM plan_tasks WHERE plan_id = ? AND position = ?`, planID, position)
	if len(found) == 0 {
		return schedule.Task{}, missing(err)
	}
	return found[0], err
}

// Verdict is how a task stands in its plan, and why.
type Verdict struct {
	Status schedule.Status
	Reason string
}

// VerdictOn is for a session that a plan has made. Until the plan has stored it as a task's, it is running.
// A reviewer's has none, nor has one that its task has lost.
func (s *Store) VerdictOn(ctx context.Context, planID, sessionID string) (Verdict, error) {
	columns := func(v *Verdict) []any { return []any{&v.Status, &v.Reason} }
	found, err := database.Query(ctx, s.db, columns, `SELECT status, coalesce(state ->> '$.fault.reason', '')
			FROM plan_tasks WHERE session_id != '' AND session_id = ?2
		UNION ALL SELECT 'running', '' FROM plans WHERE plan_id = ?1 AND NOT `+IsOver+`
			AND NOT EXISTS (SELECT 1 FROM plan_sessions JOIN plan_tasks USING (plan_id, position)
				WHERE plan_sessions.session_id = ?2 AND NOT `+isTasksOwn+`) LIMIT 1`, planID, sessionID)
	if len(found) == 0 {
		return Verdict{}, err
	}
	return found[0], err
}

// WithArtifacts returns the completed tasks that left ignored files.
func (s *Store) WithArtifacts(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND status = 'completed' AND state ->> 'artifacts' IS NOT NULL ORDER BY position`, planID)
}

// maxCalling bounds the tasks of one plan that a wait follows.
const maxCalling = 200

// Calling returns the sessions whose agents have called for the plan's caller after a point, the latest first.
func (s *Store) Calling(ctx context.Context, planID string, after int) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string],
		`SELECT session_id FROM plan_tasks WHERE plan_id = ? AND calls > 0 AND calls > ? ORDER BY calls DESC LIMIT ?`,
		planID, after, maxCalling)
}

// LeftOut returns the completed tasks that did work which could not be merged.
func (s *Store) LeftOut(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND status = 'completed' AND state ->> 'leftOut' IS NOT NULL`, planID)
}
