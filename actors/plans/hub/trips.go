package hub

import (
	"context"
	"fmt"
	"time"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// This file finds which machines can run a plan. Each must first pass the plan's setup and check on its start, as
// the hub has, so that no agent is blamed for a tool that its machine lacks.

const (
	// openingPatience is how long a plan that the hub has opened waits for the machines. A small one would otherwise
	// be all here before any was ready.
	openingPatience = 10 * time.Second
	openingPoll     = 50 * time.Millisecond
)

// trip is a plan's use of the pool. All of it is under the hub's lock.
type trip struct {
	// opening is what each machine has to pass. The trip is made afresh when that changes.
	opening assignment
	ctx     context.Context
	end     func()
	// origin is nil until the repository has been looked at, and isSurveying is set meanwhile.
	origin      *checkout.Origin
	isSurveying bool
	staysHere   bool
	// mayTravel is set while the plan has work that another machine could take.
	mayTravel bool
	// surveyIn counts the ticks until that is tried again.
	surveyIn int
	// fitness is by machine.
	fitness map[*member]*fitness
	budget  schedule.Budget
	spent   schedule.Spend
}

// fitness is how a machine's opening has gone. It is zero until that has ended.
type fitness struct {
	isOpened, alwaysInstalls bool
	// fault is why the machine gets none of the plan's tasks for some more ticks.
	fault string
	ticks int
}

// Room gives what the machines can take of a plan, and how many of its checks they can run at once.
func (h *Hub) Room(held *planstore.Held) (room schedule.Room, lanes int) {
	h.loaded.Do(func() { h.warn("the pool's machines could not be read", h.loadMembers(context.Background())) })
	h.mu.Lock()
	defer h.mu.Unlock()
	room = schedule.Room{}
	t := h.tripOf(held)
	for _, m := range h.members {
		if h.isLost(m) {
			continue
		}
		capacity := schedule.Capacity{Closed: true}
		if m.canWork() {
			capacity.Slots = m.beat.Slots
		}
		if t != nil && m.canWork() && h.hasOpened(t, m) && !held.Terms.Local && m.stoppage() == "" {
			capacity.Closed = false
			lanes += m.beat.Checks
		}
		room[m.name] = capacity
	}
	return room, lanes
}

// tripOf is nil for a plan that has no use for the pool.
func (h *Hub) tripOf(held *planstore.Held) *trip {
	t, header := h.trips[held.ID], held.Header
	isOver := header.Status.Final() || len(h.members) == 0
	if t != nil && (isOver || t.opening.Start != header.Start || t.opening.Terms.Setup != held.Terms.Setup) {
		t.end()
		delete(h.trips, held.ID)
		t = nil
	}
	if isOver || held.Plan == nil || header.Start == "" {
		return nil
	}
	if t == nil {
		t = &trip{opening: plans.Assign(held, schedule.Work{Kind: schedule.Open, Position: schedule.OfPlan}), fitness: map[*member]*fitness{}}
		t.opening.Head = header.Start
		t.ctx, t.end = context.WithCancel(context.Background())
		h.trips[held.ID] = t
	}
	t.budget, t.spent, t.mayTravel = header.Budget, header.Spend, held.Plan.MayTravel() && !held.Terms.Local
	if t.origin == nil && !t.isSurveying && t.surveyIn <= 0 {
		t.isSurveying = true
		go h.survey(t)
	}
	return t
}

func (h *Hub) survey(t *trip) {
	var origin *checkout.Origin
	var onlyHere string
	repository, err := h.Git.Open(t.ctx, t.opening.Terms.Workspace)
	if err == nil {
		defer repository.Close()
		origin = new(repository.Origin())
		onlyHere, err = repository.OnlyHere(t.ctx, t.opening.Start, plans.SuppliesOf(t.opening.Terms))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	t.isSurveying, t.surveyIn = false, awayTicks
	if err != nil {
		return // The hub's own work will meet the same fault, and tell of it.
	}
	t.origin, t.staysHere = origin, onlyHere != ""
	for _, m := range h.members {
		if m.canWork() && !t.staysHere && t.mayTravel {
			h.beginOpening(t, m)
		}
	}
	h.changed()
}

// hasOpened starts a machine's opening, if that is due.
func (h *Hub) hasOpened(t *trip, m *member) bool {
	if t.fitness[m] == nil && t.origin != nil && !t.staysHere && t.mayTravel {
		h.beginOpening(t, m)
	}
	return t.fitness[m] != nil && t.fitness[m].isOpened
}

func (h *Hub) beginOpening(t *trip, m *member) {
	f := new(fitness)
	t.fitness[m] = f
	d := newDispatch(errand.Errand{Assignment: t.opening, Origin: *t.origin})
	m.add(d)
	go func() {
		event, err := h.followCheck(t.ctx, m, d)
		h.mu.Lock()
		defer h.mu.Unlock()
		switch event := event.(type) {
		case schedule.Opened:
			f.isOpened, f.alwaysInstalls = true, event.Installed
		case schedule.Broke:
			f.fault, f.ticks = clip(event.Reason+": "+brief.End(event.Tail, 300)), h.patience
		case schedule.NeedsSetup:
			f.fault, f.ticks = clip(event.Reason), h.patience
		default:
			f.fault, f.ticks = clip(err.Error()), awayTicks
		}
		h.changed()
	}()
}

// followCheck is follow for the work that is no task's.
func (h *Hub) followCheck(ctx context.Context, m *member, d *dispatch) (event schedule.Event, err error) {
	a := d.errand.Assignment
	err = h.follow(ctx, m, d, func(_ *line, update errand.Update) (err error) {
		if update.Ending == nil {
			return nil
		}
		if event, err = update.Ending.Event.For(a); err != nil {
			return err
		}
		return h.addCounts(ctx, a.PlanID, *update.Ending)
	})
	if err != nil {
		return nil, err
	}
	return event, nil
}

func (h *Hub) awaitOpenings(ctx context.Context, planID string) {
	ctx, cancel := context.WithTimeout(ctx, openingPatience)
	defer cancel()
	for h.isOpening(planID) && pause.For(ctx, openingPoll) {
	}
}

func (h *Hub) isOpening(planID string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.trips[planID]
	if t == nil {
		return false
	}
	for _, f := range t.fitness {
		if *f == (fitness{}) {
			return true
		}
	}
	return t.isSurveying
}

// tickTrips reports whether something may be tried again.
func (h *Hub) tickTrips() (isDue bool) {
	for _, t := range h.trips {
		t.surveyIn--
		for m, f := range t.fitness {
			if f.fault == "" {
				continue
			}
			if f.ticks--; f.ticks <= 0 {
				delete(t.fitness, m)
				isDue = true
			}
		}
	}
	return isDue
}

func (h *Hub) noteUnfit(m *member, planID, fault string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if t := h.trips[planID]; t != nil {
		t.fitness[m] = &fitness{fault: clip(fault), ticks: h.patience}
	}
}

func (h *Hub) forgetFitness(m *member) {
	for _, t := range h.trips {
		if f := t.fitness[m]; f != nil && f.fault != "" {
			delete(t.fitness, m)
		}
	}
}

// unfitness names a plan that a machine cannot run, and why.
func (h *Hub) unfitness(m *member) (reason string) {
	for planID, t := range h.trips {
		if f := t.fitness[m]; f != nil && f.fault != "" {
			reason = max(reason, fmt.Sprintf("it cannot run %s: %s", planID, f.fault))
		}
	}
	return reason
}

func (h *Hub) alwaysInstalls(m *member, a assignment) bool {
	t := h.trips[a.PlanID]
	return a.AlwaysInstalls || t != nil && t.fitness[m] != nil && t.fitness[m].alwaysInstalls
}

// originOf also serves a plan that has no trip, as one that has ended.
func (h *Hub) originOf(ctx context.Context, a assignment) (checkout.Origin, error) {
	var origin *checkout.Origin
	h.mu.Lock()
	if t := h.trips[a.PlanID]; t != nil {
		origin = t.origin
	}
	h.mu.Unlock()
	if origin != nil {
		return *origin, nil
	}
	repository, err := h.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return checkout.Origin{}, err
	}
	defer repository.Close()
	return repository.Origin(), nil
}
