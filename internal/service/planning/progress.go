package planning

import (
	"context"
	"errors"
	"maps"
	"slices"

	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

const (
	// maxFollowedTasks bounds how many of a plan's agents a terminal follows closely.
	maxFollowedTasks = 12
)

// Step is how a running plan stands, and what has happened since the step before.
type Step struct {
	Header   schedule.Header
	AtWork   []TaskAtWork
	Checking []reply.RunningCheck
	Stalled  []reply.Machine
	// Completed has the names of tasks. Problems and Calling, a list of session ids, are news too.
	Completed []string
	Problems  []reply.Problem
	Calling   []string
}

// TaskAtWork is a plan's task that is running, being checked or being merged.
type TaskAtWork struct {
	schedule.Task
	// Request is how its agent's current request stands. It is nil unless that was asked for, and is known.
	Request *reply.State
}

// Follower turns each look at a plan into a step, for a person who is watching. It moves no caller's cursor.
type Follower struct {
	planner *Planner
	// closely also reads what the agents are doing.
	closely bool

	last      planstore.Record
	atWork    []schedule.Task
	completed []int
}

// NewFollower starts a story whose first step leaves out the tasks that had already completed.
func (p *Planner) NewFollower(closely bool) *Follower {
	return &Follower{planner: p, closely: closely}
}

// Step takes the plan as it stands now.
func (f *Follower) Step(ctx context.Context, record planstore.Record) Step {
	step := Step{Header: record.Header}
	if record.Revision != f.last.Revision {
		err := errors.Join(f.addNews(ctx, record, &step), f.addCompleted(ctx, record, &step))
		if ctx.Err() == nil {
			f.planner.warn("a plan's progress was not read", err)
		}
		f.last = record
	}
	step.Checking = f.planner.RunningChecks(ctx, record.ID)
	step.Stalled = f.planner.StalledMachines(ctx, record.ID)
	requests := f.glance(ctx)
	for _, task := range f.atWork {
		step.AtWork = append(step.AtWork, TaskAtWork{task, requests[task.SessionID]})
	}
	return step
}

func (f *Follower) addNews(ctx context.Context, record planstore.Record, step *Step) (err error) {
	p, earlier := f.planner, f.last.Header
	d := planDescriber{planner: p, record: record, reply: SummaryOf(record), room: p.Config.MaxReplyBytes}
	if err := d.addNews(ctx, earlier.News); err != nil {
		return err
	}
	step.Problems = d.reply.Problems
	if step.Calling, err = p.Store.Calling(ctx, record.ID, earlier.Calls); err != nil {
		return err
	}
	f.atWork, err = p.Store.TasksAtWork(ctx, record.ID)
	return err
}

func (f *Follower) addCompleted(ctx context.Context, record planstore.Record, step *Step) error {
	if record.Header.Counts[schedule.Completed] <= len(f.completed) {
		return nil
	}
	names, err := f.planner.Store.CompletedNames(ctx, record.ID, f.completed)
	isFirstStep := f.last.ID == ""
	for _, position := range slices.Sorted(maps.Keys(names)) {
		f.completed = append(f.completed, position)
		if !isFirstStep {
			step.Completed = append(step.Completed, names[position])
		}
	}
	return err
}

// glance reads the current request of the first few running tasks, by session id.
func (f *Follower) glance(ctx context.Context) map[string]*reply.State {
	var sessionIDs []string
	for _, task := range f.atWork {
		if f.closely && task.Status == schedule.Running && task.SessionID != "" && len(sessionIDs) < maxFollowedTasks {
			sessionIDs = append(sessionIDs, task.SessionID)
		}
	}
	requests := map[string]*reply.State{}
	for _, snapshot := range f.planner.Actors.Glance(ctx, sessionIDs) {
		if current, found := snapshot.Current(); found {
			requests[snapshot.Task.SessionID] = new(snapshot.State(current))
		}
	}
	return requests
}
