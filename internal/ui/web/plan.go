package web

import (
	"context"
	"net/http"
	"sync"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// plan is what a plan's panel shows.
type plan struct {
	row
	Check      string               `json:"check,omitempty"`
	CheckRuns  int                  `json:"checkRuns"`
	Checking   []reply.RunningCheck `json:"checking,omitempty"`
	Pause      string               `json:"pause,omitempty"`
	NeedsSetup bool                 `json:"needsSetup,omitempty"`
	// Opened is set once the check has passed on the start.
	Opened    bool  `json:"opened"`
	MaxTokens int64 `json:"maxTokens,omitempty"`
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
	if !header.Status.Final() {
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
