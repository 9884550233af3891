package usage

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"sync"

	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Book counts tasks, each with its subagents. It looks for subagents once, so make a new one for each job.
type Book struct {
	store       *persistence.Store
	sessionsDir string

	mu sync.Mutex
	// families has the subagents under each root of logs that has been searched.
	families map[string]family
}

// NewBook reads the logs where each task last had its own, or else under DSH's default folder for them.
func NewBook(store *persistence.Store, sessionsDir string) *Book {
	return &Book{store: store, sessionsDir: sessionsDir, families: map[string]family{}}
}

// call is one billed model call. Its JSON is stored.
type call struct {
	At     int64          `json:"at"`
	Model  string         `json:"model"`
	Tokens logtail.Tokens `json:"tokens"`
	// Summary marks a call that compacted a history.
	Summary  bool `json:"summary,omitempty"`
	Subagent bool `json:"subagent,omitempty"`
}

// account is all the calls of one task.
type account struct {
	task  persistence.Task
	calls []call
	// whole is false when a log is missing or partly unreadable.
	whole bool
}

func (b *Book) count(task persistence.Task) account {
	counted := account{task: task, whole: true}
	path, err := logtail.Newest(filepath.Dir(task.LogPath))
	if err != nil || task.LogPath == "" {
		path, err = logtail.Find(b.sessionsDir, task.SessionID, task.Workspace)
	}
	if err != nil {
		return account{task: task}
	}
	counted.addLog(path, false)
	for _, subagentLog := range b.familyAround(path).below(task.SessionID) {
		counted.addLog(subagentLog, true)
	}
	return counted
}

func (a *account) addLog(path string, ofSubagent bool) {
	log, err := Read(path, nil)
	a.whole = a.whole && err == nil && log.meter.IgnoredSamples+log.meter.IgnoredSummaries == 0
	add := func(samples []logtail.Sample, summary bool) {
		for _, sample := range samples {
			model := sample.Route.Provider + "/" + sample.Route.Model
			a.calls = append(a.calls, call{sample.Time, model, sample.Tokens, summary, ofSubagent})
		}
	}
	add(log.meter.Samples, false)
	add(log.summaries, true)
}

func (b *Book) familyAround(logPath string) family {
	// A log lies at <root>/<project>/<session>/<file>.
	root := filepath.Dir(filepath.Dir(filepath.Dir(logPath)))
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.families[root] == nil {
		b.families[root] = findFamily(root)
	}
	return b.families[root]
}

// Keep stores a task's calls, so that they are still counted when its record is gone.
// Call it before the task is deleted. It is safe to repeat, and harmless if the task then stays.
func (b *Book) Keep(ctx context.Context, task persistence.Task) error {
	counted := b.count(task)
	calls, err := json.Marshal(counted.calls)
	if err != nil {
		return err
	}
	return b.store.KeepUsage(ctx, persistence.KeptUsage{
		SessionID: task.SessionID, Name: task.Name, Workspace: task.Workspace, Whole: counted.whole, Calls: string(calls),
	})
}

// kept returns the accounts of the tasks that have been removed.
func (b *Book) kept(ctx context.Context) ([]account, error) {
	rows, err := b.store.UsageOfRemovedTasks(ctx)
	if err != nil {
		return nil, err
	}
	accounts := make([]account, len(rows))
	for i, stored := range rows {
		task := persistence.Task{SessionID: stored.SessionID, Name: stored.Name, Workspace: stored.Workspace}
		accounts[i] = account{task: task, whole: stored.Whole}
		if err := json.Unmarshal([]byte(stored.Calls), &accounts[i].calls); err != nil {
			return nil, fmt.Errorf("the stored usage of task %s: %w", stored.SessionID, err)
		}
	}
	return accounts, nil
}
