package planstore

import (
	"context"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// Answer is what a task's agent last said.
type Answer struct {
	Output string
	// Result is JSON that fits the task's schema. It is empty without one.
	Result string
}

// SaveAnswer keeps an earlier result if this answer has none.
func (s *Store) SaveAnswer(ctx context.Context, planID string, position int, answer Answer) error {
	return s.db.Exec(ctx, database.Unsynced, `INSERT INTO plan_answers (plan_id, position, output, result)
		VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET output = ?3, result = iif(?4 = '', result, ?4)`,
		planID, position, answer.Output, answer.Result)
}

// SetAnswerAside keeps a task's answer from being lost to its reply to a question of ours.
func (s *Store) SetAnswerAside(ctx context.Context, planID string, position int) error {
	return s.db.Exec(ctx, database.Unsynced,
		`UPDATE plan_answers SET set_aside = output WHERE plan_id = ? AND position = ?`, planID, position)
}

// RestoreAnswer brings back the answer that was set aside, if there is one.
func (s *Store) RestoreAnswer(ctx context.Context, planID string, position int) error {
	return s.db.Exec(ctx, database.Unsynced,
		`UPDATE plan_answers SET output = set_aside WHERE plan_id = ? AND position = ? AND set_aside != ''`, planID, position)
}

// Unchanged returns the tasks that completed with no change, each with the start of its answer.
func (s *Store) Unchanged(ctx context.Context, planID string) ([]Row, error) {
	return database.Query(ctx, s.db, (*Row).columns, `SELECT state, substr(coalesce(output, ''), 1, 400), ''
		FROM plan_tasks LEFT JOIN plan_answers USING (plan_id, position)
		WHERE plan_id = ? AND status = 'completed' AND state ->> 'unchanged' ORDER BY position`, planID)
}

// Answer is empty for a task that has given none.
func (s *Store) Answer(ctx context.Context, planID string, position int) (Answer, error) {
	columns := func(a *Answer) []any { return []any{&a.Output, &a.Result} }
	found, err := database.Query(ctx, s.db, columns,
		`SELECT output, result FROM plan_answers WHERE plan_id = ? AND position = ?`, planID, position)
	if len(found) == 0 {
		return Answer{}, err
	}
	return found[0], err
}

// Row is a task with its answer.
type Row struct {
	Task schedule.Task
	Answer
}

func (r *Row) columns() []any { return []any{database.JSON(&r.Task), &r.Output, &r.Result} }

// EachRow visits a plan's tasks in order, without the replaced ones. The visitor must not use the database.
func (s *Store) EachRow(ctx context.Context, planID string, visit func(Row)) error {
	return database.Each(ctx, s.db, (*Row).columns, visit, `SELECT state, coalesce(output, ''), coalesce(result, '')
		FROM plan_tasks LEFT JOIN plan_answers USING (plan_id, position)
		WHERE plan_id = ? AND NOT replaced ORDER BY position`, planID)
}

// Results returns the completed tasks' results, unless they take more than room bytes. count is their number.
// Those that other tasks have their items from are only counted, since the plan has acted on them.
func (s *Store) Results(ctx context.Context, planID string, room int) (rows []Row, count int, err error) {
	const completed = ` FROM plan_tasks JOIN plan_answers USING (plan_id, position)
		WHERE plan_id = ?1 AND status = 'completed' AND result != ''`
	const sources = `(SELECT state ->> 'source' FROM plan_groups WHERE plan_id = ?1 AND state ->> 'source' IS NOT NULL)`
	const isSource = `(state ->> 'name' IN ` + sources + ` OR state ->> 'family' IN ` + sources + `)`
	type size struct{ count, bytes int }
	columns := func(s *size) []any { return []any{&s.count, &s.bytes} }
	sizes, err := database.Query(ctx, s.db, columns,
		`SELECT count(*), coalesce(sum(octet_length(result)) FILTER (WHERE NOT `+isSource+`), 0)`+completed, planID)
	if err != nil {
		return nil, 0, err
	}
	if sizes[0].count > 0 && sizes[0].bytes <= room {
		rows, err = database.Query(ctx, s.db, (*Row).columns,
			`SELECT state, '', result`+completed+` AND NOT `+isSource+` ORDER BY position`, planID)
	}
	return rows, sizes[0].count, err
}
