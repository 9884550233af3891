package planstore

import (
	"context"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// Place is where a session belongs in a plan.
type Place struct {
	PlanID, Name string
	Status       schedule.Status
	// Reviews is set for the session of a reviewer of that task. It has no Status, nor has one that the task has lost.
	Reviews bool
}

// Places returns the place of every session that a plan has made, by its id.
func (s *Store) Places(ctx context.Context) (map[string]Place, error) {
	type row struct {
		sessionID string
		Place
	}
	columns := func(r *row) []any { return []any{&r.sessionID, &r.PlanID, &r.Name, &r.Status, &r.Reviews} }
	places := map[string]Place{}
	return places, database.Each(ctx, s.db, columns, func(r row) { places[r.sessionID] = r.Place },
		`SELECT plan_sessions.session_id, plan_id, state ->> 'name', iif(`+isTasksOwn+`, status, ''), reviews
		FROM plan_sessions JOIN plan_tasks USING (plan_id, position)`)
}

// TasksAtWork returns the tasks that are running, being checked or being merged.
func (s *Store) TasksAtWork(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND status IN ('running', 'checking', 'merging') AND NOT replaced ORDER BY position`, planID)
}

// CompletedNames returns the names of the tasks that have completed, by position, apart from those that are known.
func (s *Store) CompletedNames(ctx context.Context, planID string, known []int) (map[int]string, error) {
	type row struct {
		position int
		name     string
	}
	columns := func(r *row) []any { return []any{&r.position, &r.name} }
	names := map[int]string{}
	return names, database.Each(ctx, s.db, columns, func(r row) { names[r.position] = r.name },
		`SELECT position, state ->> 'name' FROM plan_tasks WHERE plan_id = ? AND status = 'completed' AND NOT replaced
		AND position NOT IN (SELECT value FROM json_each(?) WHERE value IS NOT NULL)`,
		planID, database.JSON(&known))
}

// AskingSessions returns the sessions of the tasks that were last seen waiting for an answer or an approval.
func (s *Store) AskingSessions(ctx context.Context, planID string) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string], `SELECT session_id FROM plan_tasks
		WHERE plan_id = ? AND calls > 0 AND state ->> 'asking' ORDER BY position`, planID)
}
