package service

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/paths"
	"dshmcp/persistence"
)

// refreshBatch bounds how many logs a listing reads at once.
const refreshBatch = 64

// Filter narrows a listing.
type Filter struct {
	Workspace string   `json:"workspace" trim:"yes" doc:"Only tasks in this absolute directory."`
	Status    []string `json:"status" split:"yes" enum:"pending,running,waiting,completed,failed,cancelled,interrupted,blocked,unknown"`
}

// Row is one task in a listing. Times are Unix milliseconds.
type Row struct {
	SessionID string        `json:"sessionId"`
	TaskName  string        `json:"taskName"`
	Workspace string        `json:"workspace"`
	Status    status.Status `json:"status"`
	// Attention says what a person or the caller must do: user-question, approval, parked, or the reason for unknown.
	Attention string    `json:"attention,omitempty"`
	Running   bool      `json:"running"`
	CreatedAt int64     `json:"createdAt"`
	UpdatedAt int64     `json:"updatedAt"`
	Tokens    int64     `json:"tokens"`
	Model     string    `json:"model"`
	Takeover  bool      `json:"takeover"`
	Worktree  *Checkout `json:"worktree,omitempty"`
}

// List returns the tasks as they stand now, the most recently active first.
// A finished task whose log has not changed is listed from its stored summary.
func (s *Service) List(ctx context.Context, filter Filter) ([]Row, error) {
	tasks, err := s.Store.Tasks(ctx)
	if err == nil && filter.Workspace != "" {
		tasks, err = inWorkspace(tasks, filter.Workspace)
	}
	if err != nil {
		return nil, err
	}
	rows := make([]Row, len(tasks))
	var stale []int
	for i, task := range tasks {
		if rows[i] = rowOf(task); !summaryHolds(task) {
			stale = append(stale, i)
		}
	}
	for batch := range slices.Chunk(stale, refreshBatch) {
		if err := s.refresh(ctx, tasks, rows, batch); err != nil {
			return nil, err
		}
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool {
		return len(filter.Status) > 0 && !slices.Contains(filter.Status, string(row.Status))
	})
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(b.UpdatedAt, a.UpdatedAt), cmp.Compare(a.SessionID, b.SessionID))
	})
	return rows, nil
}

func inWorkspace(tasks []persistence.Task, given string) ([]persistence.Task, error) {
	workspace, err := paths.Absolute("workspace", given)
	if err != nil {
		return nil, err
	}
	if real, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = real
	}
	same := map[string]bool{}
	return slices.DeleteFunc(tasks, func(task persistence.Task) bool {
		if _, known := same[task.Workspace]; !known {
			same[task.Workspace] = paths.Same(task.Workspace, workspace)
		}
		return !same[task.Workspace]
	}), nil
}

func summaryHolds(task persistence.Task) bool {
	if !status.Status(task.Status).Final() {
		return false
	}
	log, err := os.Stat(task.LogPath)
	return err == nil && log.Size() == task.LogSize
}

func rowOf(task persistence.Task) Row {
	row := Row{
		SessionID: task.SessionID, TaskName: task.Name, Workspace: task.Workspace, Status: status.Status(task.Status),
		CreatedAt: task.CreatedAt, UpdatedAt: task.ActiveAt, Tokens: task.Tokens, Model: task.Model, Takeover: task.Takeover,
	}
	if task.Worktree != "" {
		worktree, _ := WorktreeOf(task)
		row.Worktree = &Checkout{Path: worktree.Path, Branch: worktree.Branch}
	}
	return row
}

// RowOf describes a task from a fresh snapshot.
func RowOf(snapshot *actors.Snapshot) Row {
	row := rowOf(snapshot.Task)
	row.Running = snapshot.Live != nil && snapshot.Live.Running
	switch current, _ := snapshot.Current(); {
	case len(current.Waits) > 0:
		row.Attention = current.Waits[0].Kind
	case current.PendingReason == status.Parked:
		row.Attention = status.Parked
	case row.Status == status.Unknown:
		row.Attention = clip(cmp.Or(current.Reason, snapshot.LogFault), 200)
	}
	return row
}

// refresh asks the actors of the tasks at these indexes, and stores the summaries that have changed.
func (s *Service) refresh(ctx context.Context, tasks []persistence.Task, rows []Row, indexes []int) error {
	ids, indexOf := make([]string, len(indexes)), map[string]int{}
	for n, i := range indexes {
		ids[n], indexOf[tasks[i].SessionID] = tasks[i].SessionID, i
		rows[i].Status, rows[i].Attention = status.Unknown, errStillReading.Error()
	}
	snapshots, err := s.snapshots(ctx, ids...)
	if err != nil && !errors.Is(err, errStillReading) {
		return err
	}
	var changed []persistence.Task
	for _, snapshot := range snapshots {
		i := indexOf[snapshot.Task.SessionID]
		rows[i] = RowOf(snapshot)
		if task := snapshot.Stored(); task.Summary != tasks[i].Summary {
			changed = append(changed, task)
		}
	}
	if len(changed) > 0 {
		s.warn("task summaries were not stored", s.Store.SaveSummaries(ctx, changed))
	}
	return nil
}
