package planstore

import (
	"context"
	"database/sql"
	"errors"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// A pool's machine keeps, in a database of its own, those rows of the hub's plans that its work needs. So its worker
// reads and writes them as the hub's does.

// Dossier is the rows that one piece of work may read.
type Dossier struct {
	// Submitted is by group, and Answers by position.
	Submitted map[int]plan.Task  `json:",omitempty"`
	Answers   map[int]FullAnswer `json:",omitempty"`
	Detail    string             `json:",omitempty"`
	Messages  []string           `json:",omitempty"`
}

// FullAnswer has the answer that was set aside too.
type FullAnswer struct {
	Answer
	SetAside string `json:",omitempty"`
}

// FullAnswer is empty for a task that has given none.
func (s *Store) FullAnswer(ctx context.Context, planID string, position int) (answer FullAnswer, err error) {
	columns := func(*FullAnswer) []any { return []any{&answer.Output, &answer.Result, &answer.SetAside} }
	_, err = database.Query(ctx, s.db, columns,
		`SELECT output, result, set_aside FROM plan_answers WHERE plan_id = ? AND position = ?`, planID, position)
	return answer, err
}

const replaceAnswer = `REPLACE INTO plan_answers (plan_id, position, output, result, set_aside) VALUES (?, ?, ?, ?, ?)`

// ReplaceAnswer stores what another machine's worker has made of a task's answer.
func (s *Store) ReplaceAnswer(ctx context.Context, planID string, position int, answer FullAnswer) error {
	return s.db.Exec(ctx, database.Unsynced, replaceAnswer, planID, position, answer.Output, answer.Result, answer.SetAside)
}

// TakeDossier stores a hub's rows. task is nil for the plan's own work.
func (s *Store) TakeDossier(ctx context.Context, record Record, task *schedule.Task, dossier Dossier) error {
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) (err error) {
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, append([]any{record.ID}, args...)...)
			}
		}
		// A REPLACE would delete the plan's other rows with it.
		exec(`INSERT INTO plans (`+recordColumns+`) VALUES (?1, 0, ?2, 0, 0, ?3) ON CONFLICT DO UPDATE SET terms = ?2, header = ?3`,
			database.JSON(&record.Terms), database.JSON(&record.Header))
		if task == nil {
			return err
		}
		exec(saveTaskStatement, taskValues(record.ID, task)[1:]...)
		for group, submitted := range dossier.Submitted {
			exec(`REPLACE INTO plan_groups VALUES (?, ?, '{}', ?)`, group, database.JSON(&submitted))
		}
		for position, answer := range dossier.Answers {
			exec(replaceAnswer, position, answer.Output, answer.Result, answer.SetAside)
		}
		for i, message := range dossier.Messages {
			exec(`REPLACE INTO plan_requests VALUES (?, ?, ?, NULL, '', ?)`, task.Position, i+1, message)
		}
		if dossier.Detail != "" {
			exec(`REPLACE INTO plan_details VALUES (?, ?, ?)`, task.Detail, dossier.Detail)
		}
		return err
	})
}

// TakeCheckCounts returns a plan's counts, and starts them again from nothing.
func (s *Store) TakeCheckCounts(ctx context.Context, planID string) (counts CheckCounts, err error) {
	err = s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		return tx.QueryRow(`DELETE FROM plan_check_counts WHERE plan_id = ? RETURNING runs, flaky`, planID).
			Scan(&counts.Runs, &counts.Flaky)
	})
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return counts, err
}

// UntidyTasks returns those whose sessions have not been put away.
func (s *Store) UntidyTasks(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		`SELECT state FROM plan_tasks WHERE plan_id = ? AND state ->> 'untidy'`, planID)
}

// NoteTidy records that a machine has put a task's session away.
func (s *Store) NoteTidy(ctx context.Context, planID string, position int) error {
	return s.db.Exec(ctx, database.Unsynced,
		`UPDATE plan_tasks SET state = json_remove(state, '$.untidy') WHERE plan_id = ? AND position = ?`, planID, position)
}

// Change makes a step of a plan's outside its actor, and tells the supervisor.
func (s *Store) Change(ctx context.Context, planID string, change func(*schedule.Plan)) error {
	return s.order(ctx, planID, "", func(p *schedule.Plan) error {
		change(p)
		return nil
	})
}

// TasksByMachine counts the unfinished tasks that each other machine has: those of one plan or, with "", of all.
func (s *Store) TasksByMachine(ctx context.Context, planID string) (map[string]int, error) {
	var machine string
	counts := map[string]int{}
	columns := func(count *int) []any { return []any{&machine, count} }
	return counts, database.Each(ctx, s.db, columns, func(count int) { counts[machine] = count },
		`SELECT machine, count(*) FROM plans CROSS JOIN plan_tasks USING (plan_id)
		WHERE busy AND ?1 IN ('', plan_id) AND machine != '' AND (holds_slot OR status IN ('queued', 'running', 'checking'))
		GROUP BY machine`, planID)
}
