package service

import (
	"cmp"
	"context"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/logtail"
	"dshmcp/persistence"
)

// The ways to group spending.
const (
	ByTask  = "task"
	ByDay   = "day"
	ByModel = "model"
)

// Spending is the tokens that tasks' sessions were billed for.
type Spending struct {
	By     string  `json:"by"`
	Groups []Spent `json:"groups"`
	Total  Spent   `json:"total"`
	// Incomplete lists the tasks whose log is missing or partly unreadable, by which the figures fall short.
	Incomplete []string `json:"incomplete"`
}

// Spent is the sum for one task, local day or model.
type Spent struct {
	Key      string `json:"key,omitempty"`
	TaskName string `json:"taskName,omitempty"`
	Calls    int    `json:"calls"`
	logtail.Tokens
	// Compaction is billed on top: like DSH's own figure, the rest leaves it out.
	Compaction int64 `json:"compactionTokens"`
}

func (s *Spent) add(other Spent) {
	s.Calls, s.Tokens, s.Compaction = s.Calls+other.Calls, s.Plus(other.Tokens), s.Compaction+other.Compaction
}

// Spending sums the model calls since a time, from the logs of a workspace's tasks or of all.
func (s *Service) Spending(ctx context.Context, by, workspace string, since time.Time) (Spending, error) {
	tasks, err := s.Store.Tasks(ctx)
	if err == nil && workspace != "" {
		tasks, err = inWorkspace(tasks, workspace)
	}
	if err != nil {
		return Spending{}, err
	}
	sums, whole := make([]map[string]Spent, len(tasks)), make([]bool, len(tasks))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, task := range tasks {
		readers.Go(func() error {
			if ctx.Err() == nil {
				sums[i], whole[i] = s.spentBy(task, by, since)
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return Spending{}, err
	}

	spending, groups := Spending{By: by, Incomplete: []string{}}, map[string]Spent{}
	for i, task := range tasks {
		if !whole[i] {
			spending.Incomplete = append(spending.Incomplete, task.SessionID)
		}
		for key, spent := range sums[i] {
			group := groups[key]
			if group.Key = key; by == ByTask {
				group.TaskName = task.Name
			}
			group.add(spent)
			spending.Total.add(spent)
			groups[key] = group
		}
	}
	spending.Groups = orEmpty(slices.SortedFunc(maps.Values(groups), func(a, b Spent) int {
		if by == ByDay {
			return cmp.Compare(a.Key, b.Key)
		}
		return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Key, b.Key))
	}))
	return spending, nil
}

// spentBy sums one task's calls by key, and reports whether its whole log could be counted.
func (s *Service) spentBy(task persistence.Task, by string, since time.Time) (sums map[string]Spent, whole bool) {
	path, err := logtail.Newest(filepath.Dir(task.LogPath))
	if err != nil || task.LogPath == "" {
		if path, err = logtail.Find(s.SessionsDir(), task.SessionID, workingDir(task)); err != nil {
			return nil, false
		}
	}
	meter := logtail.Meter{KeepSamples: true}
	var summaries []logtail.Sample
	_, err = logtail.Scan(path, logtail.Brief, func(event logtail.Event) {
		before := meter.Compaction
		if meter.Apply(event); meter.Summaries > len(summaries) {
			summaries = append(summaries, logtail.Sample{Tokens: meter.Compaction.Minus(before), Route: meter.Route, Time: event.Time})
		}
		// The end of a fork's prefix resets the meter.
		summaries = summaries[:meter.Summaries]
	})

	sums = map[string]Spent{}
	count := func(sample logtail.Sample, spent Spent) {
		at, key := time.UnixMilli(sample.Time), task.SessionID
		switch by {
		case ByDay:
			key = at.Format(time.DateOnly)
		case ByModel:
			key = sample.Route.Provider + "/" + sample.Route.Model
		}
		if !at.Before(since) {
			spent.add(sums[key])
			sums[key] = spent
		}
	}
	for _, sample := range meter.Samples {
		count(sample, Spent{Calls: 1, Tokens: sample.Tokens})
	}
	for _, summary := range summaries {
		count(summary, Spent{Compaction: summary.Total})
	}
	return sums, err == nil && meter.IgnoredSamples+meter.IgnoredSummaries == 0
}
