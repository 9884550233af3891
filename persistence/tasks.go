package persistence

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"strings"

	"dshmcp/persistence/internal/database"
)

// How a session came to be a task.
const (
	Created  = "created"
	Adopted  = "adopted"
	Imported = "imported"
	// Opened is made by the session toolset, whose client gives it its title.
	Opened = "opened"
)

// Task is a DSH session that is ours by record.
type Task struct {
	SessionID string
	Name      string
	Workspace string
	Origin    string
	Takeover  bool
	// Worktree is the JSON of the task's own checkout, or empty.
	Worktree  string
	CreatedAt int64
	// LastBaseline is the newest request's baselineSeq.
	LastBaseline int64
	Summary
}

// Summary is what the log said when it was LogSize bytes long.
type Summary struct {
	LogPath  string
	LogSize  int64
	Status   string // empty when a request has been added since
	Model    string
	Tokens   int64
	ActiveAt int64
	// Partial means that it is true, but leaves out something that a listing shows. It is stored as LogSize's sign.
	Partial bool
}

// ErrNoTask marks an id that names no task.
var ErrNoTask = errors.New("no such task")

const (
	selectTasks = `SELECT session_id, name, workspace, origin, takeover, worktree, created_at, last_baseline,
		log_path, abs(log_size), status, model, tokens, active_at, log_size < 0 FROM tasks `
	// IDPrefix starts the ids that DSH makes. Listings leave it out, so an id may be typed without it.
	IDPrefix       = "session-"
	shortestPrefix = 4
)

func taskColumns(t *Task) []any {
	return []any{
		&t.SessionID, &t.Name, &t.Workspace, &t.Origin, &t.Takeover, &t.Worktree, &t.CreatedAt, &t.LastBaseline,
		&t.LogPath, &t.LogSize, &t.Status, &t.Model, &t.Tokens, &t.ActiveAt, &t.Partial,
	}
}

// Tasks returns every task.
func (s *Store) Tasks(ctx context.Context) ([]Task, error) {
	return database.Query(ctx, s.db, taskColumns, selectTasks)
}

// EachTask visits every task as it is read. The visitor must not use the store.
func (s *Store) EachTask(ctx context.Context, visit func(Task)) error {
	return database.Each(ctx, s.db, taskColumns, visit, selectTasks)
}

// TasksActiveSince returns the tasks that are not known to have been at rest since a time.
func (s *Store) TasksActiveSince(ctx context.Context, since int64) ([]Task, error) {
	return database.Query(ctx, s.db, taskColumns,
		selectTasks+`WHERE active_at >= ? OR status IN ('', 'pending', 'running', 'waiting', 'unknown')`, since)
}

// Task returns the task with this id or alias.
func (s *Store) Task(ctx context.Context, id string) (Task, error) {
	tasks, err := database.Query(ctx, s.db, taskColumns,
		selectTasks+`WHERE session_id = coalesce((SELECT session_id FROM aliases WHERE alias = ?1), ?1)`, id)
	if err != nil {
		return Task{}, err
	}
	if len(tasks) == 0 {
		return Task{}, ErrNoTask
	}
	return tasks[0], nil
}

// Resolve is Task for an id as people type it: in any letter case, or only its start.
func (s *Store) Resolve(ctx context.Context, id string) (Task, error) {
	task, err := s.resolve(ctx, id)
	if errors.Is(err, ErrNoTask) {
		err = fmt.Errorf("sessionId %.100q: %w; dsh_list_sessions or dshmcp tasks lists them", id, err)
	}
	return task, err
}

func (s *Store) resolve(ctx context.Context, id string) (Task, error) {
	task, err := s.Task(ctx, id)
	if !errors.Is(err, ErrNoTask) || len(strings.TrimPrefix(id, IDPrefix)) < shortestPrefix {
		return task, err
	}
	tasks, err := database.Query(ctx, s.db, taskColumns, selectTasks+`WHERE instr(lower(session_id), lower(?1)) = 1
		OR instr(session_id, ?2 || lower(?1)) = 1 LIMIT 2`, id, IDPrefix)
	switch {
	case err != nil:
		return Task{}, err
	case len(tasks) == 0:
		return Task{}, ErrNoTask
	case len(tasks) > 1:
		return Task{}, fmt.Errorf("id %q starts both %s and %s; give more of it", id, tasks[0].SessionID,
			tasks[1].SessionID)
	}
	return tasks[0], nil
}

// AddTask records a task unless its session is one already.
func (s *Store) AddTask(ctx context.Context, task Task) error {
	return s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error { return insertTask(tx, task) })
}

// DeleteTask removes a task's rows, its reports and the plugin's files for it,
// unless it has had a request since it was read.
func (s *Store) DeleteTask(ctx context.Context, task Task) error {
	return s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		id := task.SessionID
		err := tx.QueryRow(`DELETE FROM tasks WHERE session_id = ? AND last_baseline = ? RETURNING session_id`, id,
			task.LastBaseline).Scan(&id)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("task %s has a new request, or is gone already", id)
		} else if err != nil {
			return err
		}
		return errors.Join(os.RemoveAll(s.MailboxPath(id)), os.RemoveAll(s.sessionFile("tasks", id, ".json")),
			os.RemoveAll(s.sessionFile("open", id, ".json")), os.RemoveAll(s.MirrorDir(id, "")))
	})
}

func insertTask(tx *sql.Tx, t Task) error {
	_, err := tx.Exec(`INSERT INTO tasks
		(session_id, name, workspace, origin, takeover, worktree, created_at, last_baseline, log_path, active_at)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING`,
		t.SessionID, t.Name, t.Workspace, t.Origin, t.Takeover, t.Worktree, t.CreatedAt, t.LastBaseline,
		t.LogPath, max(t.CreatedAt, t.ActiveAt))
	return err
}

// SaveSummaries stores each task's summary, unless it has had a new request since it was read.
func (s *Store) SaveSummaries(ctx context.Context, tasks []Task) error {
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		for _, task := range tasks {
			if err := saveSummary(tx, task); err != nil {
				return err
			}
		}
		return nil
	})
}

func saveSummary(tx database.Tx, t Task) error {
	if t.Partial {
		t.LogSize = -t.LogSize
	}
	_, err := tx.Exec(`UPDATE tasks SET log_path = ?, log_size = ?, status = ?, model = ?, tokens = ?, active_at = ?
		WHERE session_id = ? AND last_baseline = ?`,
		t.LogPath, t.LogSize, t.Status, t.Model, t.Tokens, t.ActiveAt, t.SessionID, t.LastBaseline)
	return err
}
