package actors

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

const (
	// relistInterval is how often a wait on the caller's own tasks looks for those that it was not told of:
	// one delegated through another process, or a finished one that a reminder has woken.
	relistInterval = 2 * time.Second
	// yieldTime is the head start that a caller's newer connection gets.
	yieldTime = 500 * time.Millisecond
	// lastTries is how often a wait whose time has run out tries to claim news.
	lastTries = 3
)

// wait is a stored dsh_wait or dsh_poll: the pure news.Wait, and what feeds it.
type wait struct {
	*news.Wait
	ticket ticket
	// subscriptions are by session.
	subscriptions map[string]subscription
	// unlisted is set until a wait on the caller's own tasks has found them.
	unlisted bool
	relistAt time.Time
	timer    *time.Timer
	plans    planWatch

	// draft is the reply whose news is being claimed.
	draft     *draft
	abandoned bool
	// err ends the wait: its tasks could not be listed or read.
	err error
	// yieldUntil is set once the wait has given way to a newer connection, which it does only once.
	yieldUntil time.Time
	lateTries  int
	// overtakenAt is when another wait last told news of what this one only peeks at.
	overtakenAt time.Time
}

type draft struct {
	news.Handover
	updates []*reply.Update
	plans   []news.PlanItem
	expired bool
	// detached is set for the reply of a wait that would have had to hold.
	detached bool
	// reopened are the tasks that the wait has taken in since the draft was made.
	reopened map[string]bool
}

// subscription is one watch of a task by a wait. A new one replaces it when the task is to be read afresh.
type subscription struct {
	system *System
	caller *actor.PID
	wait   ticket
	number ticket
}

func (s subscription) show(snapshot *Snapshot) { s.system.send(s.caller, shown{s, snapshot}) }

// forWait is a message to a caller about one of its waits, which may have ended since.
type forWait interface{ waitTicket() ticket }

func (m abandon) waitTicket() ticket { return m.ticket }
func (m shown) waitTicket() ticket   { return m.subscription.wait }
func (m listed) waitTicket() ticket  { return m.ticket }
func (m claimed) waitTicket() ticket { return m.ticket }
func (m due) waitTicket() ticket     { return m.ticket }

func (c *caller) open(t ticket, query news.Query) {
	now := time.Now()
	if !query.Peeks {
		c.noteListening(now)
	}
	w := &wait{Wait: news.NewWait(query, c.listener, now), ticket: t, subscriptions: map[string]subscription{}}
	c.waits[t] = w
	if query.OnOwnTasks() {
		w.unlisted = true
		c.list(w)
	}
	for _, sessionID := range query.SessionIDs {
		c.subscribe(w, sessionID)
	}
	c.readPlans(w, true)
	c.markStale(w)
}

func (c *caller) takeForWait(w *wait, message forWait) {
	switch message := message.(type) {
	case abandon:
		w.abandoned = true
	case shown:
		if w.subscriptions[message.snapshot.Task.SessionID] != message.subscription {
			return
		}
		w.err = cmp.Or(w.err, message.snapshot.Err)
		w.Show(message.snapshot.News())
	case listed:
		w.unlisted, w.relistAt = false, time.Now().Add(relistInterval)
		w.err = cmp.Or(w.err, message.err)
		for _, sessionID := range message.sessionIDs {
			if _, follows := w.subscriptions[sessionID]; !follows {
				c.subscribe(w, sessionID)
			}
		}
	case plansStirred:
		c.readPlans(w, false)
	case plansRead:
		c.takePlans(w, message)
	case claimed:
		c.finishDraft(w, message.errs)
	}
	c.markStale(w)
}

func (c *caller) list(w *wait) {
	w.relistAt = time.Time{}
	system, self, listener, t := c.system, c.self, c.listener, w.ticket
	system.work(t, func(ctx context.Context) {
		system.warn("a wait did not take in the tasks that its caller inherits",
			system.options.Store.Inherit(ctx, listener.Caller))
		sessionIDs, err := system.options.Store.OpenTasks(ctx, listener.Caller, listener.Connection)
		system.send(self, listed{t, sessionIDs, err})
	})
}

// subscribe gives the wait only snapshots whose reads begin after now.
func (c *caller) subscribe(w *wait, sessionID string) {
	fresh := subscription{system: c.system, caller: c.self, wait: w.ticket, number: c.system.newTicket()}
	c.system.tell(watch{sessionID, fresh})
	if old, follows := w.subscriptions[sessionID]; follows {
		c.system.tell(unwatch{sessionID, old})
	}
	w.subscriptions[sessionID] = fresh
	w.Expect(sessionID, time.Now())
	if w.draft != nil {
		w.draft.reopened[sessionID] = true
	}
}

func (c *caller) markStale(w *wait) {
	if len(c.stale) == 0 {
		c.system.send(c.self, look{})
	}
	c.stale[w.ticket] = w
}

// lookAtStale begins with the newest wait, since a client may have given up on an older one without a word.
func (c *caller) lookAtStale() {
	tickets := slices.Sorted(maps.Keys(c.stale))
	clear(c.stale)
	for _, t := range slices.Backward(tickets) {
		if w := c.waits[t]; w != nil && w.draft == nil {
			c.look(w, time.Now())
		}
	}
}

func (c *caller) look(w *wait, now time.Time) {
	switch {
	case w.abandoned:
		c.end(w, awaited{}, context.Canceled)
		return
	case w.err != nil:
		c.end(w, awaited{}, w.err)
		return
	case w.unlisted, w.plans.blind:
		return
	case now.Before(w.yieldUntil):
		c.lookAgain(w, w.yieldUntil)
		return
	}
	verdict := w.Look(now, c.sendsUnderWay())
	switch {
	case verdict.Err != nil:
		c.end(w, awaited{}, verdict.Err)
	case verdict.Ready && w.Peeks:
		c.endPeek(w, verdict)
	case verdict.Ready:
		c.beginDraft(w, verdict, now)
	default:
		if !w.relistAt.IsZero() && !now.Before(w.relistAt) {
			c.list(w)
			c.readPlans(w, false)
		}
		c.lookAgain(w, verdict.Again, w.relistAt)
	}
}

func (c *caller) lookAgain(w *wait, moments ...time.Time) {
	stopTimer(w.timer)
	moments = slices.DeleteFunc(moments, time.Time.IsZero)
	if len(moments) > 0 {
		earliest := slices.MinFunc(moments, time.Time.Compare)
		w.timer = c.system.sendAfter(time.Until(earliest), c.self, due{w.ticket})
	}
}

// beginDraft composes the reply, and asks each of its tasks to move the caller's cursor.
func (c *caller) beginDraft(w *wait, verdict news.Verdict, now time.Time) {
	query, tellingID := w.Query, rand.Text()
	if len(verdict.Plans) > 0 {
		query.Room /= 2
	}
	updates, given := reply.Tell(verdict.News, query)
	w.draft = &draft{
		Handover: w.Hand(given, tellingID, now), updates: updates, plans: verdict.Plans, expired: verdict.Expired,
		detached: verdict.Detached, reopened: map[string]bool{},
	}
	w.HandPlans(&w.draft.Handover, verdict.Plans, persistence.Telling{ID: tellingID, ToldAt: now.UnixMicro()})
	if len(w.draft.Claims) == 0 {
		c.finishDraft(w, nil)
		return
	}
	var pending []<-chan result
	for _, claim := range w.draft.Claims {
		claim.Yields = claim.Telling.ID != "" && w.yieldUntil.IsZero() && !verdict.Expired
		pending = append(pending, c.system.postClaim(claim))
	}
	system, self, t := c.system, c.self, w.ticket
	system.spawn(func(ctx context.Context) {
		errs := make([]error, len(pending))
		for i, results := range pending {
			errs[i] = errorOf(ctx, results)
		}
		system.send(self, claimed{t, errs})
	})
}

// finishDraft answers with the news that the wait has won. If it has won none, it goes on waiting.
func (c *caller) finishDraft(w *wait, errs []error) {
	draft := w.draft
	w.draft = nil
	var tellings []persistence.Telling
	missed := map[string]bool{}
	for i, claim := range draft.Claims {
		if errors.Is(errs[i], persistence.ErrOutranked) {
			w.yieldUntil = time.Now().Add(yieldTime)
		}
		if errors.Is(errs[i], persistence.ErrTaken) || errors.Is(errs[i], persistence.ErrOutranked) {
			missed[claim.Telling.Subject] = true
			continue
		}
		// News is told even if its cursor cannot be stored. It is then only told again.
		c.system.warn("a caller's cursor was not stored", errs[i])
		if claim.Telling.ID != "" {
			tellings = append(tellings, claim.Telling)
		}
	}
	isMissed := func(update *reply.Update) bool { return missed[update.SessionID] }
	won := slices.DeleteFunc(slices.Clone(draft.updates), isMissed)
	wonPlans := slices.DeleteFunc(slices.Clone(draft.plans), func(plan news.PlanItem) bool { return missed[plan.ID] })
	if draft.expired {
		w.lateTries++
	}
	if len(missed) > 0 && len(won)+len(wonPlans) == 0 && w.lateTries < lastTries {
		for sessionID := range missed {
			c.readAgain(w, sessionID)
		}
		return
	}
	if w.PollsPlan {
		wonPlans = draft.plans
	}
	if w.Poll != nil {
		won = draft.updates // a poll always says how its request stands
	}
	maps.Copy(draft.Open, missed)
	maps.Copy(draft.Open, draft.reopened)
	updates := reply.Updates{
		Tasks: reply.OrEmpty(won), PlanNews: wonPlans, Remaining: w.Remaining(draft.Open, c.sendsUnderWay()),
		WillWake: draft.detached,
	}
	c.end(w, awaited{updates, tellings}, nil)
}

func (c *caller) end(w *wait, value awaited, err error) {
	c.system.finish(w.ticket, value, err)
	c.release(w)
	c.refreshPeeks(value.tellings)
}

func (c *caller) release(w *wait) {
	stopTimer(w.timer)
	if w.plans.stopListening != nil {
		w.plans.stopListening()
	}
	for sessionID, subscription := range w.subscriptions {
		c.system.tell(unwatch{sessionID, subscription})
	}
	delete(c.waits, w.ticket)
}
