package usage

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/internal/dsh/prices"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// The ways to group spending.
const (
	ByTask  = "task"
	ByDay   = "day"
	ByModel = "model"
)

// Query chooses the calls of a Spending, and how to group them.
type Query struct {
	By    string
	Since time.Time
	// Wanted picks the tasks.
	Wanted func(persistence.Task) bool
	Prices prices.Table
}

// Spending is the tokens that tasks were billed for, with their subagents. Tasks that have been pruned still count.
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
	// Subagents is the part of the total that subagents spent.
	Subagents int64 `json:"subagentTokens"`
	// Compaction is billed on top: like DSH's own figure, the rest leaves it out.
	Compaction int64 `json:"compactionTokens"`
	// Cost covers both.
	Cost prices.Cost `json:"cost"`
}

func (s *Spent) add(c call, table prices.Table) {
	provider, model, _ := strings.Cut(c.Model, "/")
	sample := logtail.Sample{Tokens: c.Tokens, Route: logtail.Route{Provider: provider, Model: model}, Time: c.At}
	s.Cost = s.Cost.Plus(table.Cost(sample.Billed()))
	if c.Summary {
		s.Compaction += c.Tokens.Total
		return
	}
	s.Calls++
	s.Tokens = s.Plus(c.Tokens)
	if c.Subagent {
		s.Subagents += c.Tokens.Total
	}
}

// Spending sums the model calls that a query chooses.
func (b *Book) Spending(ctx context.Context, query Query) (Spending, error) {
	accounts, err := b.accounts(ctx, query.Wanted)
	if err != nil {
		return Spending{}, err
	}
	spending := Spending{By: query.By, Groups: []Spent{}, Incomplete: []string{}}
	spending.Total.Cost.Estimate = true
	places := map[string]int{}
	for _, counted := range accounts {
		if !counted.whole {
			spending.Incomplete = append(spending.Incomplete, counted.task.SessionID)
		}
		for _, c := range counted.calls {
			if time.UnixMilli(c.At).Before(query.Since) {
				continue
			}
			group := query.groupOf(counted.task, c)
			if _, known := places[group.Key]; !known {
				places[group.Key] = len(spending.Groups)
				spending.Groups = append(spending.Groups, group)
			}
			spending.Groups[places[group.Key]].add(c, query.Prices)
			spending.Total.add(c, query.Prices)
		}
	}
	slices.SortFunc(spending.Groups, query.order)
	return spending, nil
}

// groupOf returns the empty group that a call belongs to.
func (q Query) groupOf(task persistence.Task, c call) Spent {
	switch q.By {
	case ByDay:
		return Spent{Key: time.UnixMilli(c.At).Format(time.DateOnly)}
	case ByModel:
		return Spent{Key: c.Model}
	}
	return Spent{Key: task.SessionID, TaskName: task.Name}
}

// order puts days in their own order, and other groups the largest first.
func (q Query) order(a, b Spent) int {
	if q.By == ByDay {
		return cmp.Compare(a.Key, b.Key)
	}
	return cmp.Or(cmp.Compare(b.Total, a.Total), cmp.Compare(a.Key, b.Key))
}

// accounts counts the wanted tasks, and adds the wanted ones of those that have been removed.
func (b *Book) accounts(ctx context.Context, wanted func(persistence.Task) bool) ([]account, error) {
	tasks, err := b.store.Tasks(ctx)
	if err != nil {
		return nil, err
	}
	removed, err := b.kept(ctx)
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(task persistence.Task) bool { return !wanted(task) })
	listed := map[string]bool{}
	for _, task := range tasks {
		listed[task.SessionID] = true
	}
	// A task that was pruned between the two reads is in both.
	removed = slices.DeleteFunc(removed, func(a account) bool { return !wanted(a.task) || listed[a.task.SessionID] })

	accounts := make([]account, len(tasks))
	var readers errgroup.Group
	readers.SetLimit(runtime.GOMAXPROCS(0))
	for i, task := range tasks {
		readers.Go(func() error {
			if ctx.Err() == nil {
				accounts[i] = b.count(task)
			}
			return ctx.Err()
		})
	}
	if err := readers.Wait(); err != nil {
		return nil, err
	}
	return append(accounts, removed...), nil
}
