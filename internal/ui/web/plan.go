package web

import (
	"context"
	"net/http"
	"slices"
	"sync"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// plan is what a plan's panel shows.
type plan struct {
	row
	allowing
	Check      string               `json:"check,omitempty"`
	CheckRuns  int                  `json:"checkRuns"`
	Checking   []reply.RunningCheck `json:"checking,omitempty"`
	Pause      string               `json:"pause,omitempty"`
	NeedsSetup bool                 `json:"needsSetup,omitempty"`
	// Opened is set once the check has passed on the start.
	Opened    bool    `json:"opened"`
	MaxTokens int64   `json:"maxTokens,omitempty"`
	MaxCost   float64 `json:"maxCost,omitempty"`
	// Unpriced are the models that its cost leaves out.
	Unpriced []string `json:"unpriced,omitempty"`
	Review   string   `json:"review,omitempty"`
	// FinalPassed is nil until FinalCheck has run on the head.
	FinalCheck  string `json:"finalCheck,omitempty"`
	FinalPassed *bool  `json:"finalPassed,omitempty"`
	// Head is empty outside Git.
	Head      string    `json:"head,omitempty"`
	Discarded bool      `json:"discarded"`
	Graph     graph     `json:"graph"`
	Concerns  []concern `json:"concerns"`
	// InPlace are the first tasks that could write straight in the workspace. No merge holds their changes.
	InPlace []mention `json:"inPlace,omitempty"`
	taskPage
}

// planReading is all that follows from one revision of a plan.
type planReading struct {
	state    *schedule.Plan
	graph    graph
	concerns []concern
	// usages are by position, and cover a task's reviews and earlier attempts.
	usages map[int]planstore.Usage
}

// planCache keeps the plan that was read last, since the page asks every second and a plan may have 10,000 tasks.
type planCache struct {
	mu      sync.Mutex
	version planstore.Version
	reading planReading
}

func (s *Server) read(ctx context.Context, record planstore.Record) (reading planReading, err error) {
	cache, plans := &s.lastPlan, s.service.Store().Plans()
	cache.mu.Lock()
	defer cache.mu.Unlock()
	if cache.version == versionOf(record) {
		return cache.reading, nil
	}
	if reading.state, err = plans.State(ctx, record); err != nil {
		return reading, err
	}
	if reading.graph, err = graphOf(reading.state); err != nil {
		return reading, err
	}
	if reading.usages, err = s.service.Planner.UsageByTask(ctx, record.ID); err != nil {
		return reading, err
	}
	for _, j := range reading.state.Tasks {
		if !j.Replaced {
			reading.graph.nodes[reading.graph.nodeOf[j.Group]].Tokens += reading.tokensOf(j)
		}
	}
	unchanged, err := plans.Unchanged(ctx, record.ID)
	if err != nil {
		return reading, err
	}
	reading.concerns = concernsOf(reading.state, unchanged)
	cache.version, cache.reading = versionOf(record), reading
	return reading, nil
}

func (s *Server) plan(r *http.Request, record planstore.Record) (any, error) {
	ctx, header := r.Context(), record.Header
	reading, err := s.read(ctx, record)
	if err != nil {
		return nil, err
	}
	counts, err := s.service.Store().Plans().CheckCounts(ctx, record.ID)
	shown := plan{
		row:   planIndex{record.ID: s.listed(record)}.describe(rowOfPlan(record)),
		Check: record.Terms.Check, CheckRuns: counts.Runs, Opened: header.Opened, MaxTokens: header.MaxTokens,
		Head: header.Head, Discarded: isDiscarded(record), Pause: header.Pause, NeedsSetup: header.NeedsSetup,
		Graph: reading.graph, Concerns: withFlaky(reading.concerns, counts.Flaky),
		InPlace: workedInPlace(reading.state), taskPage: s.pageOfTasks(r, reading),
	}
	shown.allowing, shown.MaxCost, shown.Unpriced = s.instructing(r), header.MaxCost, unpricedIn(reading.usages)
	shown.Review, shown.FinalCheck = record.Terms.Review, record.Terms.FinalCheck
	if header.Final != nil {
		shown.FinalPassed = &header.Final.Passed
	}
	if !header.Status.Final() || header.Joined.IsPending() {
		shown.Checking = s.service.Planner.RunningChecks(ctx, record.ID)
	}
	for i, check := range shown.Checking {
		shown.Checking[i].Tail = brief.Plain(check.Tail)
	}
	return shown, err
}

func workedInPlace(state *schedule.Plan) (tasks []mention) {
	for _, j := range state.Tasks {
		if group := state.Groups[j.Group]; !group.Worktree && !group.ReadOnly && j.SessionID != "" {
			tasks = append(tasks, mention{Position: j.Position, Name: j.Name, Text: string(j.Status)})
		}
	}
	return tasks[:min(len(tasks), planPageRows)]
}

func unpricedIn(usages map[int]planstore.Usage) (models []string) {
	for _, usage := range usages {
		if usage.Cost != nil {
			models = append(models, usage.Cost.Unpriced...)
		}
	}
	slices.Sort(models)
	return slices.Compact(models)
}
