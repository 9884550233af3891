package actors

import (
	"cmp"
	"context"

	"dshmcp/actors/news"
	"dshmcp/persistence"
)

// plans is where waits learn of plans. A supervisor in another process runs them, so all of it is in rows.
type plans interface {
	// Exist is false in a home that has never had one. It costs no more than a stat.
	Exist() bool
	// Read returns the named plans or, for a wait on the caller's own, those of them that may have news.
	Read(ctx context.Context, listener news.Listener, query news.Query) ([]news.Plan, error)
	// Listen calls stirred whenever a plan may have news, and every few seconds.
	Listen(stirred func()) (stop func())
}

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
	source := c.system.options.Plans
	if source == nil || !w.OnOwnTasks() && len(w.PlanIDs) == 0 || !source.Exist() {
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
		plans, err := source.Read(ctx, listener, query)
		system.send(self, plansRead{t, plans, err})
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
		w.plans.stopListening = system.options.Plans.Listen(func() { system.send(self, plansStirred{t}) })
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
