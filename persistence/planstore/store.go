// Package planstore keeps plans in the database. Every change is one step of the pure
// scheduler inside one transaction, so any number of processes may make changes.
package planstore

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// IDPrefix starts the id of every plan.
const IDPrefix = "plan-"

// IsOver is SQL for a row of plans whose news is complete.
const IsOver = `header ->> 'status' IN ('completed', 'failed', 'cancelled')`

// Durability says what a change must survive.
type Durability = database.Durability

// A Synced change survives a loss of power, and an Unsynced one only the end of the process.
const (
	Synced   = database.Synced
	Unsynced = database.Unsynced
)

// ErrNoPlan marks an id that names no plan.
var ErrNoPlan = errors.New("there is no such plan")

// Store is the plans of one home.
type Store struct {
	db *database.DB
	// Orders is rung for the supervisor when a client has changed a plan, and News for waits when there is some.
	Orders, News *Hint
}

// New touches no file.
func New(db *database.DB) *Store {
	hints := filepath.Join(filepath.Dir(db.Path()), "bells")
	return &Store{db: db, Orders: newHint(hints, "orders"), News: newHint(hints, "news")}
}

// Exists reports whether the database has been made. A reader that asks first does not make it.
func (s *Store) Exists() bool { return s.db.Exists() }

// SchemaVersion is that of the databases which this dshmcp writes.
func SchemaVersion() int { return database.SchemaVersion() }

// Terms is what a plan was submitted with. The supervisor may have been started
// by another client, so they hold the submitter's settings too.
type Terms struct {
	plan.Rules
	// HoldMs is how long a question waits for the caller before DSH's GUI gets it.
	HoldMs         int64  `json:"holdMs,omitempty"`
	CheckTimeoutMs int64  `json:"checkTimeoutMs"`
	TitlePrefix    string `json:"titlePrefix,omitempty"`
	TimeZone       string `json:"timeZone,omitempty"`
	// Toolchain has the submitter's variables that choose its tools, such as PATH and VIRTUAL_ENV.
	Toolchain map[string]string `json:"toolchain,omitempty"`
	// Prices are those of the last submitter's settings.
	Prices prices.Table `json:"prices,omitempty"`
	// Branch is the one that the checkout was on.
	Branch string `json:"branch,omitempty"`
}

// PassKey is what a pass on a tree is remembered under. A plan that has no check is judged by its finalCheck.
func (t Terms) PassKey(tree string) string {
	if t.Check == "" {
		return tree + " " + t.FinalCheck
	}
	return tree
}

// Record is a plan without its tasks.
type Record struct {
	ID        string
	CreatedAt int64
	Terms     Terms
	Revision  int64
	// Busy is set while it needs a supervisor.
	Busy   bool
	Header schedule.Header
}

const recordColumns = "plan_id, created_at, terms, revision, busy, header"

func (r *Record) columns() []any {
	return []any{&r.ID, &r.CreatedAt, database.JSON(&r.Terms), &r.Revision, &r.Busy, database.JSON(&r.Header)}
}

// Held is a process's copy of a plan. It is read again only when another process has changed the plan.
type Held struct {
	Record
	// Plan is nil until the first Update, and after one that failed.
	Plan *schedule.Plan
}

// Hold returns a copy that is yet to be read.
func Hold(planID string) *Held { return &Held{Record: Record{ID: planID}} }

// Update makes a change to the plan as it is stored now. With a nil change it only brings the copy up to date.
func (s *Store) Update(ctx context.Context, held *Held, level database.Durability, change func(*schedule.Plan)) error {
	return s.write(ctx, held, level, func(*sql.Tx) (changed bool, err error) {
		if change != nil {
			change(held.Plan)
		}
		return change != nil, nil
	})
}

// countSlots leaves out a plan that has been set aside, which would keep its slots for ever.
const countSlots = `SELECT machine, count(*) FROM plan_tasks CROSS JOIN plans USING (plan_id)
	WHERE holds_slot AND busy GROUP BY machine`

// Admit starts the plan's next task that there is room for, beside the tasks of all plans. It fills in what the room
// has Taken. It counts and claims in one transaction, so two supervisors never pass a bound.
func (s *Store) Admit(ctx context.Context, held *Held, room schedule.Room, now int64) (started bool, err error) {
	err = s.write(ctx, held, database.Unsynced, func(tx *sql.Tx) (changed bool, err error) {
		if err := countTaken(tx, room); err != nil {
			return false, err
		}
		started = held.Plan.Admit(room, now) != nil
		return started, nil
	})
	return started && err == nil, err
}

func countTaken(tx *sql.Tx, room schedule.Room) error {
	rows, err := tx.Query(countSlots)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var machine string
		var taken int
		if err := rows.Scan(&machine, &taken); err != nil {
			return err
		}
		if capacity, isThere := room[machine]; isThere {
			capacity.Taken = taken
			room[machine] = capacity
		}
	}
	return rows.Err()
}

// SlotsTakenHere counts those that this home's own plans hold on this machine.
func (s *Store) SlotsTakenHere(ctx context.Context) (int, error) {
	return database.Value[int](ctx, s.db, `SELECT count(*) FROM plan_tasks CROSS JOIN plans USING (plan_id)
		WHERE holds_slot AND busy AND machine = ''`)
}

func (s *Store) write(
	ctx context.Context, held *Held, level database.Durability, change func(*sql.Tx) (changed bool, err error),
) error {
	var hasNews bool
	err := s.db.Write(ctx, level, func(tx *sql.Tx) error {
		if err := held.refresh(tx); err != nil {
			return err
		}
		changed, err := change(tx)
		if err != nil || !changed {
			return err
		}
		hasNews = held.Plan.News != held.Header.News || held.Plan.Calls != held.Header.Calls
		return held.save(tx)
	})
	if err != nil {
		held.Plan = nil
	}
	if hasNews {
		s.News.Ring()
	}
	return plainError(err)
}

// refusal is an error of the request, which the database's name and advice would only obscure.
type refusal struct{ error }

func plainError(err error) error {
	if refused := (refusal{}); errors.As(err, &refused) {
		return refused.error
	}
	return err
}

func (h *Held) refresh(tx *sql.Tx) error {
	var revision int64
	err := tx.QueryRow(`SELECT revision FROM plans WHERE plan_id = ?`, h.ID).Scan(&revision)
	if errors.Is(err, sql.ErrNoRows) {
		return refusal{ErrNoPlan}
	}
	if err != nil || h.Plan != nil && revision == h.Revision {
		return err
	}
	err = tx.QueryRow(`SELECT `+recordColumns+` FROM plans WHERE plan_id = ?`, h.ID).Scan(h.columns()...)
	if err != nil {
		return err
	}
	groups, err := states[schedule.Group](tx, "plan_groups", h.ID)
	if err != nil {
		return err
	}
	tasks, err := states[*schedule.Task](tx, "plan_tasks", h.ID)
	if err != nil {
		return err
	}
	h.Plan = schedule.Load(h.Header, groups, tasks)
	return nil
}

func states[T any](tx *sql.Tx, table, planID string) (all []T, err error) {
	rows, err := tx.Query(`SELECT state FROM `+table+` WHERE plan_id = ? ORDER BY position`, planID)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var state T
		if err := rows.Scan(database.JSON(&state)); err != nil {
			return nil, err
		}
		all = append(all, state)
	}
	return all, rows.Err()
}

func (h *Held) save(tx *sql.Tx) error {
	h.Revision++
	h.Header, h.Busy = h.Plan.Header, !h.Plan.Idle()
	_, err := tx.Exec(`UPDATE plans SET revision = ?, busy = ?, header = ? WHERE plan_id = ?`,
		h.Revision, h.Busy, database.JSON(&h.Header), h.ID)
	if err != nil {
		return err
	}
	saveTask, err := tx.Prepare(saveTaskStatement)
	if err != nil {
		return err
	}
	defer func() { _ = saveTask.Close() }()
	for _, task := range h.Plan.TakeChanged() {
		if _, err := saveTask.Exec(taskValues(h.ID, task)...); err != nil {
			return err
		}
	}
	return nil
}

const saveTaskStatement = `REPLACE INTO plan_tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`

func taskValues(planID string, task *schedule.Task) []any {
	return []any{
		planID, task.Position, database.JSON(task),
		string(task.Status), task.Replaced, task.HoldsSlot(), task.News, task.Called, task.SessionID, task.Machine,
	}
}
