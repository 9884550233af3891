package service

import (
	"context"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence/planstore"
)

// Watch is a person's wait on some tasks and plans. Unlike Wait, it tells no news and moves no caller's cursor.
type Watch struct {
	IDs []string
	// Any ends it at the first ending, and not the last.
	Any bool
	// Timeout is nil for none. With zero it looks once.
	Timeout *time.Duration
}

// Watched is how everything stood when a Watch ended.
type Watched struct {
	Tasks []WatchedTask `json:"tasks"`
	Plans []WatchedPlan `json:"plans"`
	// NeedsYou and TimedOut say why it ended, if that was not for the endings that it awaited.
	NeedsYou bool `json:"needsYou"`
	TimedOut bool `json:"timedOut"`
}

// Prospect says whether a wait has anything more to expect of a task or a plan.
type Prospect struct {
	// Over is set when it has ended, or DSH has stayed away so that it cannot be followed.
	Over     bool `json:"over"`
	NeedsYou bool `json:"needsYou"`
}

// WatchedTask is the request of a task that is under way, else its newest.
type WatchedTask struct {
	reply.State
	Prospect
}

// WatchedPlan is a plan, with those of its tasks that need a person.
type WatchedPlan struct {
	*reply.Plan
	Prospect
	Asking []WatchedTask `json:"asking,omitempty"`
}

// Watch waits until the tasks and plans have ended, one of them needs a person, or time runs out.
func (s *Service) Watch(ctx context.Context, w Watch) (Watched, error) {
	sessionIDs, planIDs, err := s.resolveAll(ctx, w.IDs)
	if err != nil {
		return Watched{}, err
	}
	var deadline time.Time
	if w.Timeout != nil {
		deadline = time.Now().Add(*w.Timeout)
	}
	var watched Watched
	var plansErr error
	outages := news.Outages{}
	_, err = s.actors.ObserveSubjects(ctx, sessionIDs, planIDs, func(clock *alarm.Alarm, sight actors.Sight) (done bool) {
		watched = Watched{Tasks: make([]WatchedTask, len(sight.Tasks)), Plans: make([]WatchedPlan, len(sight.Plans))}
		for i, snapshot := range sight.Tasks {
			watched.Tasks[i] = watchedTask(snapshot, outages, clock)
		}
		for i, record := range sight.Plans {
			if watched.Plans[i], plansErr = s.watchedPlan(ctx, record); plansErr != nil {
				return true
			}
		}
		clock.Add(deadline)
		return watched.conclude(w.Any, !deadline.IsZero() && !clock.Now.Before(deadline))
	})
	if plansErr != nil {
		return Watched{}, plansErr
	}
	for i, task := range watched.Tasks {
		watched.Tasks[i].Worktree = s.Lister.Standing(task.Worktree)
	}
	return watched, err
}

// conclude reports whether the wait is over, and notes why.
func (w *Watched) conclude(anyWillDo, expired bool) (done bool) {
	var prospects []Prospect
	for _, task := range w.Tasks {
		prospects = append(prospects, task.Prospect)
	}
	for _, plan := range w.Plans {
		prospects = append(prospects, plan.Prospect)
	}
	someOver := slices.ContainsFunc(prospects, func(p Prospect) bool { return p.Over })
	someOpen := slices.ContainsFunc(prospects, func(p Prospect) bool { return !p.Over })
	ended := !someOpen || anyWillDo && someOver
	w.NeedsYou = slices.ContainsFunc(prospects, func(p Prospect) bool { return p.NeedsYou })
	w.TimedOut = expired && !ended && !w.NeedsYou
	return ended || w.NeedsYou || w.TimedOut
}

func watchedTask(snapshot *actors.Snapshot, outages news.Outages, clock *alarm.Alarm) WatchedTask {
	request, _ := snapshot.Find("")
	unsettled := func(r actors.Request) bool { return !r.Settled() }
	if i := slices.IndexFunc(snapshot.Requests, holdsForPerson); i >= 0 {
		request = snapshot.Requests[i]
	} else if current, found := snapshot.Current(); found {
		request = current
	}
	lost := outages.IsLost(request, clock)

	task := WatchedTask{State: snapshot.State(request)}
	task.TaskName = snapshot.Task.Name
	task.Over = lost || !slices.ContainsFunc(snapshot.Requests, unsettled)
	task.NeedsYou = holdsForPerson(request)
	return task
}

// holdsForPerson leaves out a timed question that the agent has gone on without.
func holdsForPerson(request actors.Request) bool {
	holdsUp := func(wait status.Ask) bool { return !wait.Late }
	return request.PendingReason == status.Parked || slices.ContainsFunc(request.Asks, holdsUp)
}

func (s *Service) watchedPlan(ctx context.Context, record planstore.Record) (WatchedPlan, error) {
	header := record.Header
	plan := WatchedPlan{Plan: planning.SummaryOf(record)}
	plan.NeedsYou = header.Pause != ""
	plan.Over = header.Status.Final() || header.Status == schedule.Waiting && !plan.NeedsYou
	if plan.Over || header.Calls == 0 {
		return plan, nil
	}
	sessionIDs, err := s.store.Plans().AskingSessions(ctx, record.ID)
	if err != nil {
		return plan, err
	}
	// The plan hears of an answer a moment after it is given, so each task is asked itself.
	_, err = s.actors.Observe(ctx, sessionIDs, func(clock *alarm.Alarm, snapshots []*actors.Snapshot) bool {
		for _, snapshot := range snapshots {
			if task := watchedTask(snapshot, news.Outages{}, clock); task.NeedsYou {
				plan.Asking, plan.NeedsYou = append(plan.Asking, task), true
			}
		}
		return true
	})
	return plan, err
}
