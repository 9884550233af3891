package hub

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"dshmcp/actors/command"
	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// This file has a task's work done on its machine.

// maxDamaged is how often a machine may send a parcel that is refused, before its task goes elsewhere.
const maxDamaged = 3

func (h *Hub) doThere(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	m, err := h.memberNamed(ctx, a.Task.Machine)
	if err != nil {
		return nil, plans.MachineFault{Cause: err}
	}
	// The machine lacks those edits, so the task goes on in the copy.
	if m == nil || a.Kind != schedule.Tidy && h.HasEditedCopy(a.Task) {
		return h.lose(ctx, a)
	}
	t := &taskErrand{Hub: h, m: m, a: a, progress: progress}
	err = t.send(ctx)
	for tries := 1; errors.Is(err, checkout.ErrDamaged); tries++ {
		if tries == maxDamaged {
			err = unfit{errors.New(err.Error())}
		} else {
			err = t.send(ctx)
		}
	}
	if unable, isUnfit := errors.AsType[unfit](err); isUnfit {
		h.parts.Log.Warn("a machine cannot do a plan's work",
			zap.String("machine", m.name), zap.String("plan", a.PlanID), zap.String("task", a.Task.Name), zap.Error(err))
		h.noteUnfit(m, a.PlanID, unable.Error())
		return h.lose(ctx, a)
	}
	if errors.Is(err, errGone) {
		return h.lose(ctx, a)
	}
	return t.event, err
}

// lose leaves a session behind. Its machine stops it when it next hears of that.
func (h *Hub) lose(ctx context.Context, a assignment) (schedule.Event, error) {
	// The task's SessionID is as old as this piece of work.
	task, err := h.plans.Task(ctx, a.PlanID, a.Position)
	if err == nil && task.SessionID != "" && task.Status != schedule.Completed {
		// This also dismisses what may never be seen to end, so that no wait and no prune hangs on it.
		cancel := command.Cancel{SessionID: task.SessionID, ClearQueue: true}
		go func() { _, _ = h.parts.Tasks.Cancel(context.WithoutCancel(ctx), cancel) }()
	}
	if a.Kind == schedule.Tidy {
		return h.TidyCopy(ctx, a, worker.Delivery{})
	}
	return schedule.Lost{}, nil
}

// taskErrand is one piece of a remote task's work.
type taskErrand struct {
	*Hub
	m        *member
	a        assignment
	progress func(schedule.Progressed)
	// event is set once it has ended.
	event schedule.Event
}

func (t *taskErrand) send(ctx context.Context) error {
	e := errand.Errand{Assignment: t.a}
	e.Assignment.Head, e.Assignment.Task.Worktree = t.a.Task.Onto, t.a.Task.RemoteWorktree
	var err error
	if e.Origin, err = t.originOf(ctx, t.a); err == nil {
		e.Dossier, err = t.dossierFor(ctx, t.a)
	}
	if err != nil {
		return t.ofHub(err)
	}
	t.mu.Lock()
	e.Assignment.AlwaysInstalls, e.Shares = t.alwaysInstalls(t.m, t.a), t.shares()
	d := newDispatch(e)
	t.m.add(d)
	t.mu.Unlock()
	return t.follow(ctx, t.m, d, func(l *line, update errand.Update) error { return t.take(ctx, l, update) })
}

// ofHub makes the work wait for the hub's disk or repository. A cancelled plan must still be able to end.
func (t *taskErrand) ofHub(err error) error {
	if err == nil || t.a.Kind == schedule.Tidy || isOfLink(err) || errors.As(err, new(unfit)) {
		return err
	}
	return plans.MachineFault{Cause: err}
}

// take mirrors a session before the plan hears of it, so that whoever is told news can read what it is about.
func (t *taskErrand) take(ctx context.Context, l *line, update errand.Update) error {
	attempt := errand.Attempt{PlanID: t.a.PlanID, Position: t.a.Position, Losses: len(t.a.Task.Losses)}
	if err := t.mirrorAll(ctx, t.m, attempt, update.Progress); err != nil {
		return t.ofHub(err)
	}
	for _, progress := range update.Progress {
		t.progress(progress)
	}
	if update.Ending == nil {
		return nil
	}
	event, err := update.Ending.Event.For(t.a)
	if err != nil {
		return unfit{err}
	}
	if err := t.judgeMachine(event, len(update.Progress) > 0); err != nil {
		return err
	}
	if err := t.saveFindings(ctx, *update.Ending); err != nil {
		return t.ofHub(err)
	}
	delivery, done, err := t.collect(ctx, l, update)
	if err != nil {
		return err
	}
	defer done()
	t.event, err = t.conclude(ctx, event, delivery)
	return err
}

// judgeMachine looks for what an ending says of the machine, and not of the task.
func (t *taskErrand) judgeMachine(event schedule.Event, hasSession bool) error {
	switch event := event.(type) {
	case schedule.CutOff:
		if t.a.Task.WouldPause(event) {
			t.layOff(t.m, event.Pause)
		}
	case schedule.Broke:
		// No agent has been at work, so this is its setup, or a model that its DSH lacks.
		if !hasSession && t.a.Task.SessionID == "" && !event.Cancelled && t.a.Kind != schedule.Tidy {
			return unfit{errors.New(event.Reason)}
		}
	}
	return nil
}

func (t *taskErrand) saveFindings(ctx context.Context, ending errand.Ending) error {
	if t.a.Kind == schedule.Run || t.a.Kind == schedule.Judge {
		if err := t.plans.ReplaceAnswer(ctx, t.a.PlanID, t.a.Position, ending.Answer); err != nil {
			return err
		}
	}
	return t.addCounts(ctx, t.a.PlanID, ending)
}

func (h *Hub) addCounts(ctx context.Context, planID string, ending errand.Ending) error {
	if ending.Checks == (planstore.CheckCounts{}) {
		return nil
	}
	return h.plans.AddCheckCounts(ctx, planID, ending.Checks)
}

func (t *taskErrand) conclude(ctx context.Context, event schedule.Event, delivery worker.Delivery) (schedule.Event, error) {
	if claimed, isPassed := event.(schedule.Passed); isPassed {
		if claimed.Tree != "" && claimed.Tree != delivery.Tree {
			return nil, fmt.Errorf("%w: it is not of the work that was judged", checkout.ErrDamaged)
		}
		return t.JudgeAgain(ctx, t.a, claimed, delivery)
	}
	if t.a.Kind != schedule.Tidy {
		return event, nil
	}
	event, err := t.TidyCopy(ctx, t.a, delivery)
	if tidied, _ := event.(schedule.Tidied); err == nil && tidied.Copy.Worktree != "" {
		// So that the task can be applied, or started from, like any other.
		err = t.parts.Store.SaveWorktree(ctx, t.a.Task.SessionID, tidied.Copy.Worktree)
	}
	return event, err
}
