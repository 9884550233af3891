package web

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence/planstore"
)

const (
	// planPageRows is how many of a plan's tasks the page gets at a time.
	planPageRows = 50
	namedNeeds   = 3
)

// taskPage has the Tasks that start at Offset, of the Matches that fit the query.
type taskPage struct {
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
	// Machine is set unless it is this one.
	Machine string `json:"machine,omitempty"`
	// Tokens and Cost cover its reviews and its earlier attempts.
	Tokens int64   `json:"tokens"`
	Cost   float64 `json:"cost,omitempty"`
	Files  int     `json:"files,omitempty"`
	// Review is the last verdict on it: approved or not approved.
	Review    string `json:"review,omitempty"`
	Escalated bool   `json:"escalated,omitempty"`
	// Tail is the end of the output of the check that it failed last.
	Tail string `json:"tail,omitempty"`
}

func (s *Server) pageOfTasks(r *http.Request, reading planReading) taskPage {
	matches := tasksThatFit(r, reading)
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	lastPage := max(len(matches)-1, 0) / planPageRows * planPageRows
	page := taskPage{Tasks: []planTask{}, Offset: min(max(offset, 0), lastPage), PageSize: planPageRows, Matches: len(matches)}
	for _, j := range matches[page.Offset:min(page.Offset+planPageRows, len(matches))] {
		page.Tasks = append(page.Tasks, reading.rowOf(j))
	}
	s.addActivity(r.Context(), page.Tasks)
	return page
}

func (reading planReading) rowOf(j *schedule.Task) planTask {
	told := planning.RowOf(planstore.Row{Task: *j}, reading.usages[j.Position])
	shown := planTask{
		Position: j.Position, Name: j.Name, Status: j.Status, SessionID: j.SessionID, Machine: j.Machine,
		Standing: standingOfTask(reading.state, j), Repairs: told.Repairs, Escalated: j.Escalated,
		Files: len(j.Files) + j.MoreFiles, Review: verdictOn(j),
		Tokens: reading.tokensOf(j), Cost: j.Cost,
	}
	if told.Cost != nil {
		shown.Cost = max(told.Cost.USD, j.Cost)
	}
	if !j.Fault.OfReview {
		shown.Tail = brief.Plain(j.Fault.Tail)
	}
	return shown
}

// tokensOf takes the larger count: a session's usage is stored when its round ends, and a task's own as it goes.
func (reading planReading) tokensOf(j *schedule.Task) int64 {
	usage := reading.usages[j.Position]
	return max(usage.Own.Total+usage.Subagents.Total, j.Tokens)
}

func verdictOn(j *schedule.Task) string {
	switch {
	case j.Review == nil:
		return ""
	case j.Review.Approve:
		return "approved"
	}
	return "not approved"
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

// tasksThatFit is the task at the query's position, or else those of its node and status that have its words.
func tasksThatFit(r *http.Request, reading planReading) []*schedule.Task {
	if j, err := taskAt(reading.state, r.FormValue("position")); err == nil {
		return []*schedule.Task{j}
	}
	node, status, words := r.FormValue("node"), r.FormValue("status"), searchFor(r.FormValue("search"))
	return slices.DeleteFunc(slices.Clone(reading.state.Tasks), func(j *schedule.Task) bool {
		return j.Replaced || node != "" && reading.graph.nodeOf[j.Group] != node ||
			status != "" && string(j.Status) != status || len(words) > 0 && !words.finds(wordsOfTask(reading.state, j))
	})
}

func taskAt(state *schedule.Plan, position string) (*schedule.Task, error) {
	index, err := strconv.Atoi(position)
	if err != nil || index < 0 || index >= len(state.Tasks) {
		return nil, fmt.Errorf("the plan has no task at position %.20q", position)
	}
	return state.Tasks[index], nil
}

func standingOfTask(state *schedule.Plan, j *schedule.Task) standing {
	shown := standing{Label: string(j.Status), Held: j.Asking, Live: !j.Status.Final()}
	switch {
	case j.Asking:
		shown.Label = "needs you"
	case j.Status == schedule.Running && (j.Cause == schedule.Mend || j.Cause == schedule.Clash):
		shown.Label = "repairing"
	case j.Status == schedule.Running && j.Cause == schedule.Review:
		shown.Label = "in review"
	case j.Finds && (j.Status == schedule.Running || j.Status == schedule.Checking):
		shown.Label = "finding items"
	}
	shown.Note = joined(waitOf(state, j), j.Fault.Reason, j.LeftOut)
	switch {
	case j.Status != schedule.Completed:
	case j.Finds:
		shown.Note = noteOnFinder(j)
	case len(j.TestsChanged) > 0:
		shown.Note = joined(shown.Note, "fails with these tests as they were: "+brief.List(j.TestsChanged))
	case j.Unchanged:
		shown.Note = joined(shown.Note, "changed nothing")
	}
	return shown
}

func noteOnFinder(j *schedule.Task) string {
	return planning.RowOf(planstore.Row{Task: *j}, planstore.Usage{}).Output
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
	case j.Machine != schedule.Hub:
		return "waits for its turn on " + j.Machine
	case !state.Opened:
		return "waits for the plan's set-up and first check"
	}
	return "waits for its turn"
}
