package service

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"sync/atomic"
	"time"

	"dshmcp/actors/news"
	"dshmcp/actors/plans"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

const (
	// summonInterval is how often the waits on open plans see that a supervisor is alive.
	summonInterval = 2 * time.Second

	maxProblems    = 20
	maxListedPlans = 10
	// maxPlanFiles keeps the reply of a plan that went well short; dsh_read has the diff.
	maxPlanFiles = 10
	reasonBytes  = 400
	tailBytes    = 600
)

// Plans is the store of the home's plans.
func (s *Service) Plans() *planstore.Store { return s.plans }

// SuperviseWith gives the command that starts a supervisor. Without one, plans wait for another process.
func (s *Service) SuperviseWith(command []string) { s.supervise = command }

// SummonSupervisor starts a supervisor if a plan needs one and none runs.
func (s *Service) SummonSupervisor(ctx context.Context) error {
	if s.supervise == nil {
		return nil
	}
	return plans.Summon(ctx, s.plans, s.config.StateDir(), s.supervise)
}

// planSource gives the callers' waits their plans.
type planSource struct {
	service *Service
	// summonedAt is in Unix milliseconds.
	summonedAt atomic.Int64
}

func (p *planSource) Exist() bool { return p.service.plans.Orders.EverRung() }

func (p *planSource) Listen(stirred func()) (stop func()) {
	return p.service.plans.News.Listen(stirred)
}

func (p *planSource) Read(
	ctx context.Context, listener news.Listener, query news.Query,
) (plans []news.Plan, err error) {
	planIDs := query.PlanIDs
	if query.OnOwnTasks() {
		if planIDs, err = p.service.store.OpenPlans(ctx, listener.Caller, listener.Connection); err != nil {
			return nil, err
		}
	}
	for _, planID := range planIDs {
		plan, err := p.readOne(ctx, planID, listener.Caller)
		if errors.Is(err, planstore.ErrNoPlan) && !query.PollsPlan {
			continue // it was discarded
		}
		if err != nil {
			return nil, err
		}
		plans = append(plans, plan)
	}
	if now := time.Now(); len(plans) > 0 && now.Sub(time.UnixMilli(p.summonedAt.Load())) >= summonInterval {
		p.summonedAt.Store(now.UnixMilli())
		p.service.warn("no supervisor runs the plans", p.service.SummonSupervisor(ctx))
	}
	return plans, nil
}

// readOne reads the cursor first. It is then never ahead of the plan.
func (p *planSource) readOne(ctx context.Context, planID, caller string) (news.Plan, error) {
	cursor, err := p.service.store.Place(ctx, planID, caller)
	if err != nil {
		return news.Plan{}, err
	}
	record, err := p.service.plans.Resolve(ctx, planID)
	if err != nil {
		return news.Plan{}, err
	}
	plan := news.Plan{ID: planID, Header: record.Header, Cursor: cursor}
	if record.Header.Calls > 0 {
		plan.Calling, err = p.service.plans.Calling(ctx, planID, 0)
	}
	return plan, err
}

// PlanUpdate is a poll's reply for a plan, with its tasks that need the caller.
type PlanUpdate struct {
	*reply.Plan
	Tasks []*reply.Update `json:"tasks,omitempty"`
}

// PollPlan waits until a plan has news or has ended, one of its tasks needs the caller, or time runs out.
func (s *Service) PollPlan(
	ctx context.Context, caller, id string, timeoutMs *int64, reserve int,
) (*PlanUpdate, persistence.Told, error) {
	record, err := s.plans.Resolve(ctx, id)
	if err != nil {
		return nil, persistence.Told{}, err
	}
	updates, delivery, err := s.await(ctx, news.Query{
		Caller: caller, PlanIDs: []string{record.ID}, PollsPlan: true,
		Timeout: waitTimeout(timeoutMs), Room: s.Room(ctx) - reserve - reply.UpdatesFrame,
	})
	if err != nil {
		return nil, persistence.Told{}, err
	}
	return &PlanUpdate{updates.Plans[0], updates.Tasks}, delivery, nil
}

// await holds a wait, and then describes its plans in the room that its tasks have left.
func (s *Service) await(ctx context.Context, query news.Query) (reply.Updates, persistence.Told, error) {
	updates, tellings, err := s.hold(ctx, query)
	if err != nil {
		return reply.Updates{}, persistence.Told{}, err
	}
	room := query.Room - len(reply.Encode(updates.Tasks)) - len(`,"plans":[]`)
	for i, item := range updates.PlanNews {
		described, err := s.describePlan(ctx, item, room/(len(updates.PlanNews)-i))
		if err != nil {
			s.actors.Disown(tellings)
			return reply.Updates{}, persistence.Told{}, err
		}
		updates.Plans = append(updates.Plans, described)
		room -= len(reply.Encode(described)) + 1
	}
	return updates, deliveryOf(updates, tellings), nil
}

// DescribePlan says how a plan stands, with all its problems, and moves no caller's cursor.
func (s *Service) DescribePlan(ctx context.Context, record planstore.Record) (*reply.Plan, error) {
	item := news.PlanItem{Plan: news.Plan{ID: record.ID, Header: record.Header}}
	return s.describePlan(ctx, item, s.config.MaxReplyBytes)
}

// ListedPlan is a plan in a list.
type ListedPlan struct {
	*reply.Plan
	Workspace string `json:"workspace"`
	CreatedAt int64  `json:"createdAt"`
	Tokens    int64  `json:"tokens"`
}

// LatestPlans are the newest few that pass a filter, for a list of tasks.
func (s *Service) LatestPlans(ctx context.Context, filter Filter) []ListedPlan {
	records, err := s.PlansOf(ctx, nil, filter)
	s.warn("the plans were not listed", err)
	if len(records) == 0 {
		return nil
	}
	listed := ListingOf(records[:min(len(records), maxListedPlans)])
	for len(reply.Encode(listed)) > s.Room(ctx)/2 {
		listed = listed[:len(listed)-1]
	}
	return listed
}

// ListingOf is never nil.
func ListingOf(records []planstore.Record) []ListedPlan {
	listed := make([]ListedPlan, len(records))
	for i, record := range records {
		listed[i] = ListedPlan{SummaryOf(record), record.Terms.Workspace, record.CreatedAt, record.Header.Tokens}
	}
	return listed
}

// SummaryOf is a plan's status and counts alone.
func SummaryOf(record planstore.Record) *reply.Plan {
	header := record.Header
	summary := &reply.Plan{PlanID: record.ID, Name: record.Terms.Name, Status: header.Status, Counts: header.Counts}
	summary.Reason = reply.Clip(cmp.Or(header.Pause, header.Trouble, header.Halt.Reason), reasonBytes)
	if header.Status == schedule.Completed {
		summary.Reason = ""
	}
	return summary
}

func (s *Service) describePlan(ctx context.Context, item news.PlanItem, room int) (*reply.Plan, error) {
	record, err := s.plans.Resolve(ctx, item.ID)
	if err != nil {
		return nil, err
	}
	record.Header = item.Header
	d := planDescriber{service: s, record: record, reply: SummaryOf(record), room: room}
	d.reply.Repeated = item.Repeated
	switch {
	case record.Header.Status.Final():
		err = d.addOutcome(ctx)
	case record.Header.NeedsSetup:
		d.reply.Next = "call dsh_plan with planId and a setup command that installs the project's dependencies"
		err = d.addNews(ctx, item.After)
	case record.Header.Pause != "":
		d.reply.Next = "tell the user; once it is mended, dsh_plan with only planId goes on"
		err = d.addNews(ctx, item.After)
	default:
		err = d.addNews(ctx, item.After)
		d.addChecking(ctx)
	}
	return d.reply, err
}

// planDescriber fills in a plan's reply, the parts that matter most first, for as long as they fit.
type planDescriber struct {
	service *Service
	record  planstore.Record
	reply   *reply.Plan
	room    int
}

// countsRoom is kept free for the counts of what did not fit.
const countsRoom = len(`,"moreProblems":00000,"resultsToRead":00000,"moreFiles":0000000`)

func (d *planDescriber) roomLeft() int { return d.room - countsRoom - len(reply.Encode(d.reply)) }

func (d *planDescriber) addNews(ctx context.Context, after int) error {
	jobs, err := d.service.plans.JobsWithNews(ctx, d.record.ID, after, d.record.Header.News)
	jobs = d.addProblems(jobs)
	d.reply.MoreProblems = len(jobs)
	return err
}

// addProblems returns the jobs that did not fit.
func (d *planDescriber) addProblems(jobs []schedule.Job) (unlisted []schedule.Job) {
	for i, job := range jobs {
		problem := reply.Problem{
			Name: reply.Clip(job.Name, 200), SessionID: job.SessionID, Status: job.Status,
			Reason: reply.Clip(reasonOf(job), reasonBytes),
		}
		if job.Status.Final() {
			problem.Tail = reply.ClipStart(job.Fault.Tail, tailBytes)
		}
		if len(d.reply.Problems) == maxProblems || len(reply.Encode(problem))+len(`,"problems":[]`) > d.roomLeft() {
			return jobs[i:]
		}
		d.reply.Problems = append(d.reply.Problems, problem)
	}
	return nil
}

func reasonOf(job schedule.Job) string {
	switch {
	case job.Status == schedule.Completed && job.LeftOut != "":
		return job.LeftOut
	case job.Silent && (!job.Status.Final() || job.Status == schedule.Completed):
		return "its log did not grow for 15 minutes; it was not stopped"
	}
	return job.Fault.Reason
}

func (d *planDescriber) addOutcome(ctx context.Context) error {
	plans, header := d.service.plans, d.record.Header
	usage, err := plans.Usage(ctx, d.record.ID)
	if err != nil {
		return err
	}
	d.reply.Usage, d.reply.SubagentUsage = &usage.Own, usage.Subagents
	counts, err := plans.CheckCounts(ctx, d.record.ID)
	if err := errors.Join(err, d.addTestsChanged(ctx)); err != nil {
		return err
	}
	if d.record.Terms.Check != "" || header.Halt.Tail != "" || counts.Flaky > 0 {
		tail := reply.ClipStart(header.Halt.Tail, min(3*tailBytes, d.roomLeft()/2))
		d.reply.Check = &reply.PlanCheck{Passed: header.Opened, Runs: counts.Runs, Flaky: counts.Flaky, Tail: tail}
	}
	d.addChanges(ctx)
	return errors.Join(d.addAllProblems(ctx), d.addResults(ctx))
}

func (d *planDescriber) addAllProblems(ctx context.Context) error {
	counts := d.record.Header.Counts
	incomplete := counts[schedule.Failed] + counts[schedule.Cancelled] + counts[schedule.Skipped]
	if !d.record.Header.Opened {
		return nil // the plan's reason is that of every task
	}
	jobs, err := d.service.plans.Problems(ctx, d.record.ID, maxProblems)
	if err != nil {
		return err
	}
	leftOut, err := d.service.plans.LeftOut(ctx, d.record.ID)
	d.addProblems(append(jobs, leftOut...))
	d.reply.MoreProblems = max(incomplete+len(leftOut)-len(d.reply.Problems), 0)
	return err
}

func (d *planDescriber) addChanges(ctx context.Context) {
	files, err := d.service.PlanChanges(ctx, d.record)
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
	rows, count, err := d.service.plans.Results(ctx, d.record.ID, d.roomLeft())
	for _, row := range rows {
		d.reply.Results = append(d.reply.Results, reply.Result{Name: row.Job.Name, Result: json.RawMessage(row.Result)})
	}
	if len(rows) < count || d.roomLeft() < 0 {
		d.reply.Results, d.reply.ResultsToRead = nil, count
	}
	return err
}
