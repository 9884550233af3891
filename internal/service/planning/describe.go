package planning

import (
	"context"
	"encoding/json"
	"errors"

	"dshmcp/actors/news"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

const (
	maxProblems = 20
	// maxPlanFiles keeps the reply of a plan that went well short; dsh_read has the diff.
	maxPlanFiles = 10
	reasonBytes  = 400
	tailBytes    = 600
)

// Describe says how a plan stands, with all its problems, and moves no caller's cursor.
func (p *Planner) Describe(ctx context.Context, record planstore.Record) (*reply.Plan, error) {
	item := news.PlanItem{Plan: news.Plan{ID: record.ID, Header: record.Header}}
	return p.DescribeNews(ctx, item, p.Config.MaxReplyBytes)
}

// DescribeNews tells a plan's news, or its outcome, in room bytes.
func (p *Planner) DescribeNews(ctx context.Context, item news.PlanItem, room int) (*reply.Plan, error) {
	record, err := p.Store.Resolve(ctx, item.ID)
	if err != nil {
		return nil, err
	}
	record.Header = item.Header
	d := planDescriber{planner: p, record: record, reply: SummaryOf(record), room: room}
	d.reply.Repeated = item.Repeated
	switch {
	case record.Header.Status.Final():
		err = d.addOutcome(ctx)
	case record.Header.NeedsSetup:
		d.reply.Next = "call dsh_plan with planId and a setup command that installs the project's dependencies"
		err = d.addNews(ctx, item.After)
	case record.Header.Pause != "":
		d.reply.Next = "tell the user; once it is mended, dsh_plan with only planId goes on"
		err = errors.Join(d.addCauses(ctx), d.addNews(ctx, item.After))
	default:
		err = d.addNews(ctx, item.After)
		d.addChecking(ctx)
	}
	return d.reply, err
}

// planDescriber fills in a plan's reply, the parts that matter most first, for as long as they fit.
type planDescriber struct {
	planner *Planner
	record  planstore.Record
	reply   *reply.Plan
	room    int
}

// countsRoom is kept free for the counts of what did not fit.
const countsRoom = len(`,"moreProblems":00000,"resultsToRead":00000,"moreFiles":0000000,"moreUnchanged":00000,"moreArtifacts":00000`)

func (d *planDescriber) roomLeft() int { return d.room - countsRoom - len(reply.Encode(d.reply)) }

func (d *planDescriber) addNews(ctx context.Context, after int) error {
	tasks, err := d.planner.Store.TasksWithNews(ctx, d.record.ID, after, d.record.Header.News)
	tasks = d.addProblems(tasks)
	d.reply.MoreProblems = len(tasks)
	return err
}

// addProblems returns the tasks that did not fit.
func (d *planDescriber) addProblems(tasks []schedule.Task) (unlisted []schedule.Task) {
	for i, task := range tasks {
		problem := reply.Problem{
			Name: reply.Clip(task.Name, 200), SessionID: task.SessionID, Status: task.Status,
			Reason: reply.Clip(reasonOf(task), reasonBytes),
		}
		if task.Status.Final() {
			problem.Tail = reply.ClipStart(task.Fault.Tail, tailBytes)
		}
		if len(d.reply.Problems) == maxProblems || len(reply.Encode(problem))+len(`,"problems":[]`) > d.roomLeft() {
			return tasks[i:]
		}
		d.reply.Problems = append(d.reply.Problems, problem)
	}
	return nil
}

func reasonOf(task schedule.Task) string {
	switch {
	case task.Status == schedule.Completed && task.LeftOut != "":
		return task.LeftOut
	case task.Status.Final() && task.Status != schedule.Completed && task.Status != schedule.Dropped && len(task.Landed) > 0:
		return task.Fault.Reason + "; what it had merged before stays"
	case task.Silent && (!task.Status.Final() || task.Status == schedule.Completed):
		return "its log did not grow for 15 minutes; it was not stopped"
	}
	return task.Fault.Reason
}

func (d *planDescriber) addOutcome(ctx context.Context) error {
	plans, header := d.planner.Store, d.record.Header
	usage, err := plans.Usage(ctx, d.record.ID)
	if err != nil {
		return err
	}
	d.reply.Usage, d.reply.SubagentUsage, d.reply.Cost = &usage.Own, usage.Subagents, usage.Cost
	counts, err := plans.CheckCounts(ctx, d.record.ID)
	if err := errors.Join(err, d.addTestsChanged(ctx)); err != nil {
		return err
	}
	if d.record.Terms.Check != "" || header.Halt.Tail != "" || counts.Flaky > 0 {
		tail := reply.ClipStart(header.Halt.Tail, min(3*tailBytes, d.roomLeft()/2))
		d.reply.Check = &reply.PlanCheck{Passed: header.Opened, Runs: counts.Runs, Flaky: counts.Flaky, Tail: tail}
	}
	d.addVerdicts()
	err = errors.Join(d.addFound(ctx), d.addCauses(ctx))
	d.addChanges(ctx)
	return errors.Join(err, d.addAllProblems(ctx), d.addUnchanged(ctx), d.addArtifacts(ctx), d.addResults(ctx))
}

func (d *planDescriber) addAllProblems(ctx context.Context) error {
	counts := d.record.Header.Counts
	incomplete := counts[schedule.Failed] + counts[schedule.Cancelled] + counts[schedule.Skipped]
	if !d.record.Header.Opened {
		return nil // the plan's reason is that of every task
	}
	tasks, err := d.planner.Store.Problems(ctx, d.record.ID, maxProblems)
	if err != nil {
		return err
	}
	leftOut, err := d.planner.Store.LeftOut(ctx, d.record.ID)
	d.addProblems(append(tasks, leftOut...))
	d.reply.MoreProblems = max(incomplete+len(leftOut)-len(d.reply.Problems), 0)
	return err
}

func (d *planDescriber) addChanges(ctx context.Context) {
	files, err := d.planner.Changes.PlanChanges(ctx, d.record)
	if err == nil && len(files) == 0 {
		return
	}
	changes := &reply.Changes{Files: files[:0:0]}
	d.reply.Changes = changes
	if err != nil {
		changes.Files = reply.OrEmpty(changes.Files)
		changes.Note = reply.Clip("not measured: "+err.Error(), reasonBytes)
	}
	room := d.roomLeft() / 3
	for _, file := range files[:min(len(files), maxPlanFiles)] {
		room -= len(reply.Encode(file)) + 1
		if room >= 0 {
			changes.Files = append(changes.Files, file)
		}
	}
	changes.MoreFiles = len(files) - len(changes.Files)
}

// addResults gives all the results or none, since some of them would be taken for all.
func (d *planDescriber) addResults(ctx context.Context) error {
	rows, count, err := d.planner.Store.Results(ctx, d.record.ID, d.roomLeft())
	for _, row := range rows {
		d.reply.Results = append(d.reply.Results, reply.Result{Name: row.Task.Name, Result: json.RawMessage(row.Result)})
	}
	if len(rows) < count || d.roomLeft() < 0 {
		d.reply.Results, d.reply.ResultsToRead = nil, count
	}
	return err
}
