package listing

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"sort"
	"sync"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

const statBatch = 256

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
	Attention string `json:"attention,omitempty"`
	// FollowUp is how the task's last work ended, if that was a follow-up and did not complete.
	FollowUp  status.Status   `json:"followUp,omitempty"`
	Running   bool            `json:"running"`
	CreatedAt int64           `json:"createdAt"`
	UpdatedAt int64           `json:"updatedAt"`
	Tokens    int64           `json:"tokens"`
	Model     string          `json:"model"`
	Takeover  bool            `json:"takeover"`
	Worktree  *reply.Checkout `json:"worktree,omitempty"`
	// Machine is the pool's machine that has its session.
	Machine string `json:"machine,omitempty"`
	// Fate is what became of the work in its worktree.
	Fate Fate `json:"-"`
	// A listing gives a plan's task its plan, its name there, and how it stands there.
	// That is Status, but it also tells the stages of a running task apart.
	PlanID     string          `json:"planId,omitempty"`
	PlanTask   string          `json:"planTask,omitempty"`
	PlanStatus schedule.Status `json:"planStatus,omitempty"`
	// Activity is empty in a row that comes from a stored summary.
	Activity Activity `json:"-"`
}

// List returns the tasks as they stand now, the most recently active first.
// A finished task whose log has not changed is listed from its stored summary.
func (l *Lister) List(ctx context.Context, filter Filter) ([]Row, error) {
	return l.ListWithProgress(ctx, filter, func(int, int) {})
}

// ListWithProgress is List, and says now and then how many of the logs that it has to read are done.
func (l *Lister) ListWithProgress(ctx context.Context, filter Filter, progress func(done, total int)) ([]Row, error) {
	rows, stale, err := l.storedRows(ctx, filter.Workspace)
	if err != nil {
		return nil, err
	}
	fresh, err := l.readRows(ctx, stale, progress)
	if err != nil {
		return nil, err
	}
	rows = append(rows, fresh...)
	if err := l.placeInPlans(ctx, rows); err != nil {
		return nil, err
	}
	rows = slices.DeleteFunc(rows, func(row Row) bool {
		return len(filter.Status) > 0 && !slices.Contains(filter.Status, string(row.Status))
	})
	for n := range rows {
		l.Locate(&rows[n])
	}
	// Rows are large, and slices.SortFunc would copy two for each comparison.
	sort.Slice(rows, func(i, j int) bool {
		a, b := &rows[i], &rows[j]
		return cmp.Or(cmp.Compare(b.UpdatedAt, a.UpdatedAt), cmp.Compare(a.SessionID, b.SessionID)) < 0
	})
	return rows, nil
}

// storedRows returns the rows that stored summaries give, and the tasks that have to be read.
// The stat of each log is much of a long listing's time, so it runs beside the query.
func (l *Lister) storedRows(ctx context.Context, workspace string) (rows []Row, stale []persistence.Task, err error) {
	wanted, err := WorkspaceFilter(workspace)
	if err != nil {
		return nil, nil, err
	}
	var checking sync.WaitGroup
	var mu sync.Mutex
	var upToDate [][]persistence.Task
	check := func(tasks []persistence.Task) {
		checking.Go(func() {
			var changed []persistence.Task
			unchanged := tasks[:0]
			for _, task := range tasks {
				if summaryHolds(task) {
					unchanged = append(unchanged, task)
				} else {
					changed = append(changed, task)
				}
			}
			mu.Lock()
			defer mu.Unlock()
			upToDate = append(upToDate, unchanged)
			stale = append(stale, changed...)
		})
	}
	count := 0
	batch := make([]persistence.Task, 0, statBatch)
	err = l.store.EachTask(ctx, func(task persistence.Task) {
		if wanted(task) {
			count++
			batch = append(batch, task)
			if len(batch) == statBatch {
				check(batch)
				batch = make([]persistence.Task, 0, statBatch)
			}
		}
	})
	check(batch)
	checking.Wait()
	// Rows are large, so there is room for all of them from the start, those still to be read included.
	rows = make([]Row, 0, count)
	for _, tasks := range upToDate {
		for _, task := range tasks {
			rows = append(rows, rowOf(task))
		}
	}
	return rows, stale, err
}

// WorkspaceFilter picks the tasks of a directory however it is spelled, or with none given all.
func WorkspaceFilter(given string) (func(persistence.Task) bool, error) {
	if given == "" {
		return func(persistence.Task) bool { return true }, nil
	}
	workspace, err := paths.Absolute("workspace", given)
	if real, err := filepath.EvalSymlinks(workspace); err == nil {
		workspace = real
	}
	same := map[string]bool{}
	return func(task persistence.Task) bool {
		if _, known := same[task.Workspace]; !known {
			same[task.Workspace] = paths.Same(task.Workspace, workspace)
		}
		return same[task.Workspace]
	}, err
}

func summaryHolds(task persistence.Task) bool {
	if task.Partial || !status.Status(task.Status).Final() {
		return false
	}
	log, err := os.Stat(task.LogPath)
	return err == nil && log.Size() == task.LogSize
}

func rowOf(task persistence.Task) Row {
	row := Row{
		SessionID: task.SessionID, TaskName: task.Name, Workspace: task.Workspace, Status: status.Status(task.Status),
		CreatedAt: task.CreatedAt, UpdatedAt: task.ActiveAt, Tokens: task.Tokens, Model: task.Model,
		Takeover: task.Takeover, Machine: task.Machine(),
	}
	row.Worktree = reply.CheckoutOf(task.Worktree)
	return row
}

// RowOf describes a task from a fresh snapshot.
func RowOf(snapshot *actors.Snapshot) Row {
	row := rowOf(snapshot.Task)
	row.Running = snapshot.Live != nil && snapshot.Live.Running || row.Status == status.Running
	row.Activity = activityOf(snapshot)
	if followUp := snapshot.BadFollowUp(); followUp != nil && row.Status.Final() {
		row.FollowUp = followUp.Status
	}
	switch current, _ := snapshot.Current(); {
	case row.Activity.Waiting != nil && row.Status != status.Unknown:
		row.Attention = row.Activity.Waiting.Kind
	case current.PendingReason == status.Parked:
		row.Attention = status.Parked
	case row.Status == status.Unknown:
		row.Attention = reply.Clip(cmp.Or(current.Reason, snapshot.LogFault), 200)
	}
	return row
}
