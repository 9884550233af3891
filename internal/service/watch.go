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
	plans := planWatcher{service: s, planIDs: planIDs, plans: []WatchedPlan{}}
	_, err = s.Observe(ctx, sessionIDs, func(clock *alarm.Alarm, snapshots []*actors.Snapshot) (done bool) {
		if plansErr = plans.lookIfDue(ctx, clock); plansErr != nil {
			return true
		}
		watched = Watched{Tasks: make([]WatchedTask, len(snapshots)), Plans: plans.plans}
		for i, snapshot := range snapshots {
			watched.Tasks[i] = watchedTask(snapshot, outages, clock)
		}
		clock.Add(deadline)
		return watched.conclude(w.Any, !deadline.IsZero() && !clock.Now.Before(deadline))
	})
	if plansErr != nil {
		return Watched{}, plansErr
	}
	for i, task := range watched.Tasks {
		watched.Tasks[i].Worktree = s.Standing(task.Worktree)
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
	request, _ := FindRequest(snapshot, "", nil)
	unsettled := func(r actors.Request) bool { return !news.Request(r).Settled() }
	if i := slices.IndexFunc(snapshot.Requests, holdsForPerson); i >= 0 {
		request = snapshot.Requests[i]
	} else if current, found := snapshot.Current(); found {
		request = current
	}
	outages.Note(news.Request(request), clock.Now)
	graceEnd := outages.GraceEnd(news.Request(request))
	clock.Add(graceEnd)
	lost := request.Status == status.Unknown && !clock.Now.Before(graceEnd)

	task := WatchedTask{State: StateOf(snapshot, request)}
	task.TaskName = snapshot.Task.Name
	task.Over = lost || !slices.ContainsFunc(snapshot.Requests, unsettled)
	task.NeedsYou = holdsForPerson(request)
	return task
}

// holdsForPerson leaves out a timed question that the agent has gone on without.
func holdsForPerson(request actors.Request) bool {
	holdsUp := func(wait status.Wait) bool { return !wait.Late }
	return request.PendingReason == status.Parked || slices.ContainsFunc(request.Waits, holdsUp)
}

// planWatcher looks at some plans every followInterval.
type planWatcher struct {
	service              *Service
	planIDs              []string
	plans                []WatchedPlan
	lookedAt, summonedAt time.Time
}

func (w *planWatcher) lookIfDue(ctx context.Context, clock *alarm.Alarm) error {
	if len(w.planIDs) == 0 {
		return nil
	}
	defer func() { clock.Add(w.lookedAt.Add(followInterval)) }()
	if clock.Now.Sub(w.lookedAt) < followInterval {
		return nil
	}
	w.lookedAt, w.plans = clock.Now, nil
	for _, planID := range w.planIDs {
		plan, err := w.service.watchedPlan(ctx, planID)
		if err != nil {
			return err
		}
		w.plans = append(w.plans, plan)
	}
	if clock.Now.Sub(w.summonedAt) >= summonInterval {
		w.summonedAt = clock.Now
		w.service.warn("no supervisor runs the plans", w.service.SummonSupervisor(ctx))
	}
	return nil
}

func (s *Service) watchedPlan(ctx context.Context, planID string) (WatchedPlan, error) {
	record, err := s.plans.Resolve(ctx, planID)
	if err != nil {
		return WatchedPlan{}, err
	}
	header := record.Header
	plan := WatchedPlan{Plan: SummaryOf(record)}
	plan.NeedsYou = header.Pause != ""
	plan.Over = header.Status.Final() || header.Status == schedule.Waiting && !plan.NeedsYou
	if plan.Over || header.Calls == 0 {
		return plan, nil
	}
	sessionIDs, err := s.plans.AskingSessions(ctx, planID)
	if err != nil {
		return plan, err
	}
	// The plan hears of an answer a moment after it is given, so each task is asked itself.
	_, err = s.Observe(ctx, sessionIDs, func(clock *alarm.Alarm, snapshots []*actors.Snapshot) bool {
		for _, snapshot := range snapshots {
			if task := watchedTask(snapshot, news.Outages{}, clock); task.NeedsYou {
				plan.Asking, plan.NeedsYou = append(plan.Asking, task), true
			}
		}
		return true
	})
	return plan, err
}
