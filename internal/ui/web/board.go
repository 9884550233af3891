package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// boardRows is how many rows the page draws; a search reaches the others.
const boardRows = 200

// row is a task or, with a plan's id as its SessionID, a plan.
type row struct {
	listing.Row
	Standing standing `json:"standing"`
	// Counts has a plan's tasks by status.
	Counts map[schedule.Status]int `json:"counts,omitempty"`
	// Cost is a plan's, as an estimate in US dollars.
	Cost float64 `json:"cost,omitempty"`
	// PlanName is that of the plan which a task belongs to.
	PlanName string `json:"planName,omitempty"`
	// Position is set on a plan's task that has no session. Its SessionID is then the plan's.
	Position *int `json:"position,omitempty"`
}

type board struct {
	Tasks []row `json:"tasks"`
	// Matches counts the rows that fit the search. The other figures cover all tasks, those of plans too.
	Matches int   `json:"matches"`
	Total   int   `json:"total"`
	Held    int   `json:"held"`
	Running int   `json:"running"`
	Tokens  int64 `json:"tokens"`
	// Warning says why the rows cannot be believed.
	Warning string `json:"warning,omitempty"`
	// Machines are those of the home's pool.
	Machines []reply.Machine `json:"machines,omitempty"`
	dshState
}

// planIndex has plans by id.
type planIndex map[string]listedPlan

type listedPlan struct {
	planstore.Record
	standing standing
}

func (s *Server) listed(record planstore.Record) listedPlan {
	shown := standingOfPlan(record)
	if !shown.Live {
		shown.Fate = s.fateOf(record)
	}
	return listedPlan{record, shown}
}

func (s *Server) fateOf(record planstore.Record) listing.Fate {
	switch applied, branch := s.service.Changes.Fate(record); {
	case applied:
		return listing.Applied
	case branch != "":
		return listing.OnBranch(branch)
	case isDiscarded(record):
		return listing.Discarded
	case record.Header.Head != record.Header.Start:
		return listing.NotApplied
	}
	return ""
}

func (s *Server) board(r *http.Request) (any, error) {
	ctx := r.Context()
	rows, err := s.service.Lister.List(ctx, listing.Filter{})
	if err != nil {
		return nil, err
	}
	if err := s.calls.fillIn(ctx, s.service, rows); err != nil {
		return nil, err
	}
	plans, err := s.plans(ctx)
	if err != nil {
		return nil, err
	}
	b := figuresOf(rows, plans)
	b.dshState = s.dsh(ctx)
	// With no supervisor, an open plan would be shown as running for ever.
	if err := s.service.Summoner.Summon(ctx); err != nil {
		b.Warning = "No plan is moving: " + err.Error() + "."
	}

	if b.Machines, err = s.service.Machines.List(ctx, ""); err != nil {
		return nil, err
	}
	shown, err := s.rowsFor(ctx, searchFor(r.FormValue("search")), rows, plans)
	b.Matches, b.Tasks = len(shown), reply.OrEmpty(shown[:min(len(shown), boardRows)])
	return b, err
}

// rowsFor lets a plan stand for its tasks, but for those that need a person or that a search finds.
func (s *Server) rowsFor(ctx context.Context, words search, tasks []listing.Row, plans planIndex) ([]row, error) {
	if len(words) == 0 {
		tasks = slices.DeleteFunc(tasks, func(task listing.Row) bool {
			_, inPlan := plans[task.PlanID]
			return inPlan && !task.NeedsPerson() && !task.HasCalled()
		})
	}
	all := withPlans(tasks, plans)
	listing.UrgentFirst(all)
	rows := make([]row, len(all))
	for i, listed := range all {
		rows[i] = plans.describe(listed)
	}
	if len(words) == 0 {
		return rows, nil
	}
	entries, err := s.entries.of(ctx, s.service.Store().Plans(), plans)
	return words.among(rows, entries), err
}

func (s *Server) plans(ctx context.Context) (planIndex, error) {
	records, err := s.service.Lister.PlansOf(ctx, nil, listing.Filter{})
	plans := planIndex{}
	for _, record := range records {
		plans[record.ID] = s.listed(record)
	}
	return plans, err
}

func figuresOf(rows []listing.Row, plans planIndex) (b board) {
	for _, task := range rows {
		if _, inPlan := plans[task.PlanID]; !inPlan {
			b.Total++
			b.Tokens += task.Tokens
		}
		if task.NeedsPerson() || task.HasCalled() {
			b.Held++
		} else if task.AtWork() && task.Status != status.Pending {
			b.Running++
		}
	}
	for _, plan := range plans {
		b.Total += plan.Header.TaskCount()
		b.Tokens += plan.Header.Tokens
		if plan.Header.Pause != "" {
			b.Held++
		}
	}
	return b
}

// withPlans adds a row for each plan, and keeps the most recently active first.
func withPlans(rows []listing.Row, plans planIndex) []listing.Row {
	if len(plans) == 0 {
		return rows
	}
	for _, plan := range plans {
		rows = append(rows, rowOfPlan(plan.Record))
	}
	slices.SortFunc(rows, func(a, b listing.Row) int {
		return cmp.Or(cmp.Compare(b.UpdatedAt, a.UpdatedAt), cmp.Compare(a.SessionID, b.SessionID))
	})
	return rows
}

func rowOfPlan(record planstore.Record) listing.Row {
	header := record.Header
	plan := listing.Row{
		SessionID: record.ID, TaskName: nameOfPlan(record), Workspace: record.Terms.Workspace,
		Status: status.Status(header.Status), Tokens: header.Tokens, Model: record.Terms.Model,
		CreatedAt: record.CreatedAt, UpdatedAt: max(record.CreatedAt, header.StartedAt, header.EndedAt),
	}
	if header.Pause != "" {
		plan.Attention = "paused"
	}
	return plan
}

func nameOfPlan(record planstore.Record) string { return cmp.Or(record.Terms.Name, "Unnamed plan") }

func (plans planIndex) describe(listed listing.Row) row {
	if plan, isPlan := plans[listed.SessionID]; isPlan {
		return row{Row: listed, Standing: plan.standing, Counts: plan.Header.Counts, Cost: plan.Header.Cost}
	}
	shown := row{Row: listed, Standing: standingOf(listed)}
	if plan, inPlan := plans[listed.PlanID]; inPlan {
		shown.PlanName = nameOfPlan(plan.Record)
		if strings.HasPrefix(listed.PlanTask, listed.TaskName) {
			shown.TaskName = listed.PlanTask // the session has only the start of it
		}
	}
	return shown
}

// standingCalls remembers which finished tasks left a blocker or a question, so that their reports are read once.
type standingCalls struct {
	mu    sync.Mutex
	known map[string]standingCall
}

type standingCall struct {
	activeAt int64
	report   *persistence.Report
}

func (c *standingCalls) fillIn(ctx context.Context, svc *service.Service, rows []listing.Row) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[string]standingCall{}
	}
	for i, task := range rows {
		if !task.Status.Final() {
			continue
		}
		if known, found := c.known[task.SessionID]; !found || known.activeAt != task.UpdatedAt {
			report, err := svc.Lister.StandingCall(ctx, task.SessionID)
			if err != nil {
				return err
			}
			c.known[task.SessionID] = standingCall{task.UpdatedAt, report}
		}
		rows[i].Activity.Call = c.known[task.SessionID].report
	}
	return nil
}
