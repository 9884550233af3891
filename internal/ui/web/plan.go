package web

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/transcript"
	"dshmcp/persistence/planstore"
)

const (
	// planPageRows is how many of a plan's tasks the page gets at a time.
	planPageRows = 50
	namedNeeds   = 3
)

// plan is what a plan's panel shows.
type plan struct {
	row
	Check      string               `json:"check,omitempty"`
	CheckRuns  int                  `json:"checkRuns"`
	Flaky      int                  `json:"flaky,omitempty"`
	Checking   []reply.RunningCheck `json:"checking,omitempty"`
	NeedsSetup bool                 `json:"needsSetup,omitempty"`
	// Opened is set once the check has passed on the start. Tail is the end of its output, or of setup's, if not.
	Opened    bool   `json:"opened"`
	Tail      string `json:"tail,omitempty"`
	MaxTokens int64  `json:"maxTokens,omitempty"`
	// Head is empty outside Git.
	Head      string `json:"head,omitempty"`
	Discarded bool   `json:"discarded"`
	Graph     graph  `json:"graph"`

	// Tasks is the page that starts at Offset, of the Matches that fit the query.
	Tasks    []planTask `json:"tasks"`
	Offset   int        `json:"offset"`
	PageSize int        `json:"pageSize"`
	Matches  int        `json:"matches"`
}

// planTask is one row of a plan.
type planTask struct {
	Position  int             `json:"position"`
	Name      string          `json:"name"`
	Status    schedule.Status `json:"status"`
	Standing  standing        `json:"standing"`
	SessionID string          `json:"sessionId,omitempty"`
	Repairs   int             `json:"repairs"`
	Tokens    int64           `json:"tokens"`
	// Tail is the end of the output of the check that it failed last.
	Tail string `json:"tail,omitempty"`
}

// planCache keeps the plan that was read last, since the page asks every second and a plan may have 10,000 tasks.
type planCache struct {
	mu      sync.Mutex
	version planstore.Version
	state   *schedule.Plan
	graph   graph
}

func (c *planCache) read(ctx context.Context, plans *planstore.Store, record planstore.Record) (*schedule.Plan, graph, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if version := (planstore.Version{PlanID: record.ID, Revision: record.Revision}); version != c.version {
		state, err := plans.State(ctx, record)
		if err != nil {
			return nil, graph{}, err
		}
		drawn, err := graphOf(state)
		if err != nil {
			return nil, graph{}, err
		}
		c.version, c.state, c.graph = version, state, drawn
	}
	return c.state, c.graph, nil
}

func (s *Server) plan(r *http.Request, record planstore.Record) (any, error) {
	state, drawn, err := s.lastPlan.read(r.Context(), s.service.Store().Plans(), record)
	if err != nil {
		return nil, err
	}
	header := record.Header
	shown := plan{
		row:   planIndex{record.ID: record}.describe(rowOfPlan(record)),
		Check: record.Terms.Check, Opened: header.Opened, Tail: header.Halt.Tail, MaxTokens: header.MaxTokens,
		Head: header.Head, Discarded: isDiscarded(record), Graph: drawn, Tasks: []planTask{}, PageSize: planPageRows,
	}
	matches := tasksThatFit(r, state, drawn)
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	lastPage := max(len(matches)-1, 0) / planPageRows * planPageRows
	shown.Matches, shown.Offset = len(matches), min(max(offset, 0), lastPage)
	for _, match := range matches[shown.Offset:min(shown.Offset+planPageRows, len(matches))] {
		shown.Tasks = append(shown.Tasks, taskOf(state, match))
	}
	s.addActivity(r.Context(), shown.Tasks)
	if !header.Status.Final() {
		shown.Checking, shown.NeedsSetup = s.service.Planner.RunningChecks(r.Context(), record.ID), header.NeedsSetup
	}
	counts, err := s.service.Store().Plans().CheckCounts(r.Context(), record.ID)
	shown.CheckRuns, shown.Flaky = counts.Runs, counts.Flaky
	return shown, err
}

// addActivity notes what the agents of running tasks are doing, in the words of their own rows.
func (s *Server) addActivity(ctx context.Context, tasks []planTask) {
	running := map[string]*standing{}
	for i, j := range tasks {
		if j.Status == schedule.Running && j.SessionID != "" {
			running[j.SessionID] = &tasks[i].Standing
		}
	}
	for _, snapshot := range s.service.Actors().Glance(ctx, slices.Collect(maps.Keys(running))) {
		shown := running[snapshot.Task.SessionID]
		shown.Note = joined(shown.Note, noteOnActivity(listing.RowOf(snapshot).Activity))
	}
}

// tasksThatFit are those of the query's node and status that have its words, in the plan's order.
func tasksThatFit(r *http.Request, state *schedule.Plan, drawn graph) []*schedule.Task {
	node, status, words := r.FormValue("node"), r.FormValue("status"), searchFor(r.FormValue("search"))
	return slices.DeleteFunc(slices.Clone(state.Tasks), func(j *schedule.Task) bool {
		return j.Replaced || node != "" && drawn.nodeOf[j.Group] != node || status != "" && string(j.Status) != status ||
			!words.finds(j.Name, string(j.Status), labelOfTask(j), j.Fault.Reason)
	})
}

func labelOfTask(j *schedule.Task) string {
	switch {
	case j.Asking:
		return "needs you"
	case j.Status == schedule.Running && isRepair(j):
		return "repairing"
	}
	return string(j.Status)
}

func isRepair(j *schedule.Task) bool { return j.Cause == schedule.Mend || j.Cause == schedule.Clash }

func taskOf(state *schedule.Plan, j *schedule.Task) planTask {
	note := joined(waitOf(state, j), j.Fault.Reason, j.LeftOut)
	if j.Status == schedule.Completed && len(j.TestsChanged) > 0 {
		note = joined(note, "fails with these tests as they were: "+brief.List(j.TestsChanged))
	}
	return planTask{
		Position: j.Position, Name: j.Name, Status: j.Status, SessionID: j.SessionID,
		Standing: standing{Label: labelOfTask(j), Note: note, Held: j.Asking, Live: !j.Status.Final()},
		Repairs:  j.Mends + j.Clashes, Tokens: j.Tokens, Tail: j.Fault.Tail,
	}
}

// waitOf says what a task waits for, if it does.
func waitOf(state *schedule.Plan, j *schedule.Task) string {
	switch {
	case j.Status == schedule.Blocked:
		needs := state.Unmet(j)
		if len(needs) > namedNeeds {
			return fmt.Sprintf("waits for %s and %d more", strings.Join(needs[:namedNeeds], ", "), len(needs)-namedNeeds)
		}
		return "waits for " + strings.Join(needs, ", ")
	case j.Status == schedule.Merging:
		return "waits to be merged"
	case j.Status != schedule.Queued:
		return ""
	case state.Pause != "":
		return "waits for the plan to be resumed"
	case state.Trouble != "":
		return "waits for DSH"
	case !state.Opened:
		return "waits for the plan's set-up and first check"
	}
	return "waits for its turn"
}

// taskRecord is what a person sees on opening one of a plan's tasks.
type taskRecord struct {
	Instruction string   `json:"instruction"`
	Needs       []string `json:"needs,omitempty"`
	Check       string   `json:"check,omitempty"`
	Answer      string   `json:"answer,omitempty"`
	// SentBack are the prompts that followed the instruction. Only they keep the faults that have been mended.
	SentBack []transcript.Utterance `json:"sentBack,omitempty"`
	// Gap says why SentBack could not be read.
	Gap string `json:"gap,omitempty"`
}

func (s *Server) planTask(r *http.Request, record planstore.Record) (any, error) {
	ctx, plans := r.Context(), s.service.Store().Plans()
	state, _, err := s.lastPlan.read(ctx, plans, record)
	if err != nil {
		return nil, err
	}
	position, err := strconv.Atoi(r.PathValue("position"))
	if err != nil || position < 0 || position >= len(state.Tasks) {
		return nil, fmt.Errorf("the plan has no task at position %.20q", r.PathValue("position"))
	}
	j := state.Tasks[position]
	submitted, err := plans.Submitted(ctx, record.ID, j.Group)
	if err != nil {
		return nil, err
	}
	answer, err := plans.Answer(ctx, record.ID, position)
	if err != nil {
		return nil, err
	}
	shown := taskRecord{
		Instruction: submitted.InstructionFor(j.Item), Needs: state.Groups[j.Group].Needs, Check: submitted.Check,
		Answer: cmp.Or(answer.Result, answer.Output),
	}
	if j.Round > 1 && j.SessionID != "" {
		if shown.SentBack, err = s.laterPrompts(ctx, j.SessionID); err != nil {
			shown.Gap = err.Error()
		}
	}
	return shown, nil
}

func (s *Server) laterPrompts(ctx context.Context, sessionID string) ([]transcript.Utterance, error) {
	snapshot, err := s.service.Look(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	prompts := slices.DeleteFunc(transcript.Whole(snapshot), func(said transcript.Utterance) bool {
		isFirst := len(snapshot.Requests) > 0 && said.RequestID == snapshot.Requests[0].Record.ID
		return isFirst || said.Source != transcript.Task && said.Source != transcript.Log
	})
	return prompts, nil
}
