package actors

import (
	"cmp"
	"context"
	"errors"

	"dshmcp/actors/news"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// A supervisor in another process runs the plans, so all that a wait learns of them is in rows.

// To a caller.
type (
	plansStirred struct{ ticket ticket }
	plansRead    struct {
		ticket ticket
		plans  []news.Plan
		err    error
	}
)

func (m plansStirred) waitTicket() ticket { return m.ticket }
func (m plansRead) waitTicket() ticket    { return m.ticket }

// planWatch is how a wait keeps up with its plans.
type planWatch struct {
	// reading is set while a read is under way, and outdated if its result may miss a change.
	reading, outdated bool
	// blind keeps the wait from answering until a read has come back that is not outdated.
	blind         bool
	stopListening func()
}

// readPlans has a wait read its plans afresh. With blind, it says nothing before then.
func (c *caller) readPlans(w *wait, blind bool) {
	if !w.OnOwnTasks() && len(w.PlanIDs) == 0 {
		return
	}
	w.plans.blind = w.plans.blind || blind
	w.plans.outdated = w.plans.reading
	if w.plans.reading {
		return
	}
	w.plans.reading = true
	system, self, listener, query, t := c.system, c.self, c.listener, w.Query, w.ticket
	system.work(t, func(ctx context.Context) {
		found, err := system.readPlanNews(ctx, listener, query)
		system.send(self, plansRead{t, found, err})
	})
}

// readAgain has a wait read a task, or the plan with that id, afresh.
func (c *caller) readAgain(w *wait, id string) {
	if !persistence.IsPlan(id) {
		c.subscribe(w, id)
		return
	}
	c.readPlans(w, true)
	if w.draft != nil {
		w.draft.reopened[id] = true
	}
}

func (c *caller) takePlans(w *wait, read plansRead) {
	w.err = cmp.Or(w.err, read.err)
	w.ShowPlans(read.plans)
	for _, plan := range read.plans {
		for _, sessionID := range plan.Calling {
			if _, follows := w.subscriptions[sessionID]; !follows {
				c.subscribe(w, sessionID)
			}
		}
	}
	if len(read.plans) > 0 && w.plans.stopListening == nil {
		system, self, t := c.system, c.self, w.ticket
		w.plans.stopListening = system.options.Store.Plans().News.Listen(func() { system.send(self, plansStirred{t}) })
	}
	w.plans.reading = false
	w.plans.blind = w.plans.blind && w.plans.outdated
	if w.plans.outdated {
		c.readPlans(w, false)
	}
}

// postClaim gives a claim to its task's actor. A plan has no actor in this process.
func (s *System) postClaim(claim persistence.Claim) <-chan result {
	if !persistence.IsPlan(claim.Telling.Subject) {
		return s.post(taskAt(claim.Telling.Subject), s.newTicket(), ack(claim))
	}
	return s.inBackground(func(ctx context.Context) error { return s.options.Store.TakeNews(ctx, claim) })
}

// postLoss is postClaim for taking a telling back.
func (s *System) postLoss(telling persistence.Telling) <-chan result {
	if !persistence.IsPlan(telling.Subject) {
		return s.post(taskAt(telling.Subject), s.newTicket(), unack(telling))
	}
	return s.inBackground(func(ctx context.Context) error { return s.options.Store.LoseTelling(ctx, telling) })
}

func (s *System) inBackground(work func(context.Context) error) <-chan result {
	results := make(chan result, 1)
	s.spawn(func(ctx context.Context) { results <- result{err: work(ctx)} })
	return results
}

// readPlanNews returns the named plans or, for a wait on the caller's own, those of them that may have news.
func (s *System) readPlanNews(ctx context.Context, listener news.Listener, query news.Query) ([]news.Plan, error) {
	planIDs := query.PlanIDs
	if query.OnOwnTasks() {
		var err error
		if planIDs, err = s.options.Store.OpenPlans(ctx, listener.Caller, listener.Connection); err != nil {
			return nil, err
		}
	}
	var found []news.Plan
	for _, planID := range planIDs {
		plan, err := s.readPlanFor(ctx, planID, listener.Caller)
		if errors.Is(err, planstore.ErrNoPlan) && !query.PollsPlan {
			continue // it was pruned
		}
		if err != nil {
			return nil, err
		}
		found = append(found, plan)
	}
	if len(found) > 0 {
		s.keepSupervised(ctx)
	}
	return found, nil
}

// readPlanFor reads the cursor first. It is then never ahead of the plan.
func (s *System) readPlanFor(ctx context.Context, planID, caller string) (news.Plan, error) {
	store := s.options.Store
	place, err := store.Place(ctx, planID, caller)
	if err != nil {
		return news.Plan{}, err
	}
	record, err := store.Plans().Resolve(ctx, planID)
	if err != nil {
		return news.Plan{}, err
	}
	plan := news.Plan{ID: planID, Header: record.Header, Cursor: place}
	if record.Header.Calls > 0 {
		plan.Calling, err = store.Plans().Calling(ctx, planID, 0)
	}
	return plan, err
}

func (s *System) keepSupervised(ctx context.Context) {
	s.warn("no supervisor runs the plans", s.options.Summoner.SummonNowAndThen(ctx))
}
