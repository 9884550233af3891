package service

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

const (
	// maxFollowedJobs bounds how many of a plan's agents a terminal follows closely.
	maxFollowedJobs = 12
	// glancePatience keeps a busy DSH from holding up the rest of a plan's progress.
	glancePatience = time.Second
)

// PlanStep is how a running plan stands, and what has happened since the step before.
type PlanStep struct {
	Header   schedule.Header
	AtWork   []JobAtWork
	Checking []reply.RunningCheck
	// Completed has the names of tasks. Problems and Calling, a list of session ids, are news too.
	Completed []string
	Problems  []reply.Problem
	Calling   []string
}

// JobAtWork is a plan's task that is running, being checked or being merged.
type JobAtWork struct {
	schedule.Job
	// Request is how its agent's current request stands. It is nil unless that was asked for, and is known.
	Request *reply.State
}

// PlanFollower turns each look at a plan into a step, for a person who is watching. It moves no caller's cursor.
type PlanFollower struct {
	service *Service
	// closely also reads what the agents are doing.
	closely bool

	last      planstore.Record
	atWork    []schedule.Job
	completed []int
}

// NewPlanFollower starts a story whose first step leaves out the tasks that had already completed.
func (s *Service) NewPlanFollower(closely bool) *PlanFollower {
	return &PlanFollower{service: s, closely: closely}
}

// Step takes the plan as it stands now.
func (f *PlanFollower) Step(ctx context.Context, record planstore.Record) PlanStep {
	step := PlanStep{Header: record.Header}
	if record.Revision != f.last.Revision {
		err := errors.Join(f.addNews(ctx, record, &step), f.addCompleted(ctx, record, &step))
		if ctx.Err() == nil {
			f.service.warn("a plan's progress was not read", err)
		}
		f.last = record
	}
	step.Checking = f.service.RunningChecks(ctx, record.ID)
	requests := f.glance(ctx)
	for _, job := range f.atWork {
		step.AtWork = append(step.AtWork, JobAtWork{job, requests[job.SessionID]})
	}
	return step
}

func (f *PlanFollower) addNews(ctx context.Context, record planstore.Record, step *PlanStep) (err error) {
	s, earlier := f.service, f.last.Header
	d := planDescriber{service: s, record: record, reply: SummaryOf(record), room: s.config.MaxReplyBytes}
	if err := d.addNews(ctx, earlier.News); err != nil {
		return err
	}
	step.Problems = d.reply.Problems
	if step.Calling, err = s.plans.Calling(ctx, record.ID, earlier.Calls); err != nil {
		return err
	}
	f.atWork, err = s.plans.JobsAtWork(ctx, record.ID)
	return err
}

func (f *PlanFollower) addCompleted(ctx context.Context, record planstore.Record, step *PlanStep) error {
	if record.Header.Counts[schedule.Completed] <= len(f.completed) {
		return nil
	}
	names, err := f.service.plans.CompletedNames(ctx, record.ID, f.completed)
	isFirstStep := f.last.ID == ""
	for _, position := range slices.Sorted(maps.Keys(names)) {
		f.completed = append(f.completed, position)
		if !isFirstStep {
			step.Completed = append(step.Completed, names[position])
		}
	}
	return err
}

// glance reads the current request of the first few running jobs, by session id.
func (f *PlanFollower) glance(ctx context.Context) map[string]*reply.State {
	var sessionIDs []string
	for _, job := range f.atWork {
		if f.closely && job.Status == schedule.Running && job.SessionID != "" && len(sessionIDs) < maxFollowedJobs {
			sessionIDs = append(sessionIDs, job.SessionID)
		}
	}
	requests := map[string]*reply.State{}
	for _, snapshot := range f.service.Glance(ctx, sessionIDs) {
		if current, found := snapshot.Current(); found {
			requests[snapshot.Task.SessionID] = new(StateOf(snapshot, current))
		}
	}
	return requests
}

// Glance reads tasks for a display of progress. It leaves out those that were not read in time.
func (s *Service) Glance(ctx context.Context, sessionIDs []string) []*actors.Snapshot {
	ctx, cancel := context.WithTimeout(ctx, glancePatience)
	defer cancel()
	snapshots, _ := s.Observe(ctx, sessionIDs, once)
	return snapshots
}
