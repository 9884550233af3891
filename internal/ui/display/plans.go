package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// countOrder lists the statuses of a plan's tasks from the furthest on.
var countOrder = []schedule.Status{
	schedule.Completed, schedule.Failed, schedule.Cancelled, schedule.Skipped, schedule.Dropped,
	schedule.Merging, schedule.Checking, schedule.Running, schedule.Queued, schedule.Blocked,
}

func countsOf(counts map[schedule.Status]int) string {
	var parts []string
	for _, status := range countOrder {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}

func planStyle(s schedule.Status) style {
	if s == schedule.Blocked {
		return dim // unlike a request, a plan's task is blocked in the ordinary course
	}
	return styleOf(status.Status(s))
}

// Plans lists plans, one a line.
func (s *Screen) Plans(records []planstore.Record, now time.Time) {
	var rows [][]cell
	for _, record := range records {
		rows = append(rows, []cell{
			{text: record.ID},
			{string(record.Header.Status), planStyle(record.Header.Status)},
			{text: span(now.Sub(time.UnixMilli(record.CreatedAt)))},
			{text: count(record.Header.Tokens)},
			{text: countsOf(record.Header.Counts)},
			{text: record.Terms.Name},
			{record.Terms.Workspace, dim},
		})
	}
	s.table([]column{
		{title: "ID"}, {title: "STATUS"}, {title: "AGE", right: true}, {title: "TOKENS", right: true},
		{title: "TASKS", narrowest: 20}, {title: "NAME", narrowest: 10},
		{title: "WORKSPACE", narrowest: 15, keepEnd: true},
	}, rows)
}

// PlanRows lists a plan's tasks.
func (s *Screen) PlanRows(tasks []reply.PlanRow) {
	var rows [][]cell
	for _, task := range tasks {
		said, _, _ := strings.Cut(cmp.Or(task.Reason, string(task.Result), strings.TrimSpace(task.Output)), "\n")
		if task.Review != nil && task.Review.Approve {
			said = "(approved) " + said
		}
		if task.Escalated {
			said = "(escalated) " + said
		}
		rows = append(rows, []cell{
			{text: task.Name}, {string(task.Status), planStyle(task.Status)}, {text: ShortID(task.SessionID)},
			{text: strconv.Itoa(task.Repairs)}, {text: strconv.Itoa(len(task.Files) + task.MoreFiles)},
			{text: dollars(task.Cost)}, {reply.Clip(said, 200), dim},
		})
	}
	columns := []column{
		{title: "TASK", narrowest: 20}, {title: "STATUS"}, {title: "ID"}, {title: "REPAIRS", right: true},
		{title: "FILES", right: true}, {title: "COST", right: true},
		{title: "ANSWER OR REASON", narrowest: 20},
	}
	if slices.ContainsFunc(tasks, func(task reply.PlanRow) bool { return task.Machine != "" }) {
		const afterID = 3
		columns = slices.Insert(columns, afterID, column{title: "MACHINE"})
		for i, task := range tasks {
			rows[i] = slices.Insert(rows[i], afterID, cell{text: task.Machine})
		}
	}
	s.table(columns, rows)
}

// DryRun lists what a plan would run.
func (s *Screen) DryRun(tasks []PlannedTask) {
	var rows [][]cell
	for _, task := range tasks {
		place := "the workspace"
		if task.Worktree {
			place = "a worktree"
		}
		if task.FindsItems {
			task.Name += "/(each item that it finds)"
		}
		rows = append(rows, []cell{{text: task.Name}, {text: place}, {strings.Join(task.Needs, ", "), dim}})
	}
	s.table([]column{{title: "TASK", narrowest: 20}, {title: "IN"}, {title: "NEEDS", narrowest: 20}}, rows)
}

// PlannedTask is a task of a plan that was only tried.
type PlannedTask struct {
	Name       string   `json:"name"`
	Needs      []string `json:"needs,omitempty"`
	Worktree   bool     `json:"worktree"`
	FindsItems bool     `json:"findsItems,omitempty"`
}

// PlanReceipt says that a plan is stored.
func (s *Screen) PlanReceipt(receipt reply.PlanReceipt) {
	s.heading(dim, receipt.Status, receipt.PlanID, plural(receipt.Count, "task"))
	for _, name := range receipt.AlsoDropped {
		s.heading(yellow, "also dropped", name, "it needs a task that was dropped")
	}
	if receipt.MoreDropped > 0 {
		s.Say("%d more were dropped with them.", receipt.MoreDropped)
	}
	for _, note := range receipt.Notes {
		s.heading(yellow, "note", note)
	}
}

// Plan says how a plan stands.
func (s *Screen) Plan(plan *reply.Plan) {
	s.heading(planStyle(plan.Status), string(plan.Status), plan.PlanID, plan.Name, countsOf(plan.Counts))
	if plan.Reason != "" {
		s.Say("  %s", Line(plan.Reason))
	}
	switch check := plan.Check; {
	case check == nil:
	case check.Passed && check.Runs > 0:
		s.Say("  The plan's check passes on its result, after %s.", plural(check.Runs, "run"))
	case check.Tail != "":
		s.quote(check.Tail)
	}
	if plan.Check != nil && plan.Check.Flaky > 0 {
		s.heading(yellow, "flaky", plural(plan.Check.Flaky, "check")+" failed, and passed when repeated")
	}
	s.verdict("finalCheck", plan.FinalCheck)
	s.verdict("with your files", plan.ApplyCheck)
	s.verdict("not dropped or synced", plan.NotRebuilt)
	for _, entry := range plan.Found {
		s.heading(yellow, "items", entry.Name, entry.Note)
	}
	for _, cause := range plan.Causes {
		if plan.Counts[schedule.Failed] > 1 {
			s.heading(red, "cause", plural(cause.Count, "task"), cause.Reason)
		}
	}
	s.runningChecks(plan.Checking)
	s.stalledMachines(plan.Machines)
	for _, changed := range plan.TestsChanged {
		s.heading(yellow, "tests changed", changed.Name, "fails with these as they were: "+strings.Join(changed.Files, ", "))
	}
	if plan.MoreTestsChanged > 0 {
		s.Say("%d more changed tests.", plan.MoreTestsChanged)
	}
	for _, problem := range plan.Problems {
		s.problem(problem)
	}
	if plan.MoreProblems > 0 {
		s.Say("%d more did not complete.", plan.MoreProblems)
	}
	for _, task := range plan.Unchanged {
		s.heading(yellow, "unchanged", task.Name, task.Output)
	}
	if plan.MoreUnchanged > 0 {
		s.Say("%d more changed nothing.", plan.MoreUnchanged)
	}
	for _, kept := range plan.Artifacts {
		s.heading(plain, "artifacts", kept.Name, strings.Join(kept.Files, ", ")+" in "+kept.Path, kept.Note)
	}
	if plan.MoreArtifacts > 0 {
		s.Say("%d more left artifacts.", plan.MoreArtifacts)
	}
	s.changes(plan.Changes)
	if plan.Usage != nil {
		s.heading(plain, "tokens", tokens(plan.Usage.Plus(plan.SubagentUsage)))
	}
	if plan.Cost != nil {
		s.heading(plain, "cost", dollars(plan.Cost), noteOnCost(*plan.Cost))
	}
}

func (s *Screen) verdict(name string, verdict *reply.Verdict) {
	switch {
	case verdict == nil:
	case verdict.Passed:
		s.heading(green, name, "passed")
	default:
		s.heading(red, name, verdict.Reason)
		if verdict.Tail != "" {
			s.quote(verdict.Tail)
		}
	}
}

// runningChecks gives each one line, which ends with the last that it printed.
func (s *Screen) runningChecks(checks []reply.RunningCheck) {
	for _, check := range checks {
		output := strings.TrimSpace(check.Tail)
		lastLine := output[strings.LastIndexAny(output, "\r\n")+1:]
		age := span(time.Duration(check.Ms) * time.Millisecond)
		s.heading(dim, s.fitted(Line(fmt.Sprintf("checking  %s  %s  %s", age, check.Command, lastLine))))
	}
}

func (s *Screen) problem(problem reply.Problem) {
	s.heading(planStyle(problem.Status), string(problem.Status),
		problem.Name, ShortID(problem.SessionID), problem.Reason)
	if problem.Tail != "" {
		s.quote(problem.Tail)
	}
}
