package plans

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/internal/plan/schedule"
)

// offerRetry is how often the scheduler asks DSH again while delegated tasks take up slots, or while DSH is away.
const offerRetry = time.Second

// scheduler keeps an actor for each busy plan, and offers them slots in turn, one at a time.
type scheduler struct {
	*tree
	plans map[string]*planRef
	turns schedule.Turns
	// offering is set from the count of delegated tasks until the plan's answer.
	offering bool
	// full is set while no slot is known to be free, and resting while a timer will clear that.
	full, resting bool
	// freed is set when a slot came free during the present offer.
	freed     bool
	delegated int
}

type planRef struct {
	pid      *actor.PID
	revision int64
}

func (s *scheduler) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case nudge:
		s.full = false
		s.findPlans(ctx)
	case standing:
		s.note(ctx, message)
	case counted:
		s.makeOffer(ctx, message)
	case offerAnswered:
		s.answered(ctx, message)
	case offerAgain:
		s.full, s.resting = false, false
	default:
		return
	}
	s.beginOffer(ctx)
}

func (s *scheduler) findPlans(ctx actor.Context) {
	// Checked first, since a look at the database would make the folder again.
	if s.homeIsGone() {
		s.end(errHomeGone)
		return
	}
	busy, err := s.Store.Busy(s.ctx)
	if err != nil {
		s.Log.Warn("the plans could not be listed", zap.Error(err))
		return
	}
	current := map[string]int64{}
	for _, version := range busy {
		current[version.PlanID] = version.Revision
		if s.plans[version.PlanID] == nil {
			s.plans[version.PlanID] = &planRef{pid: ctx.Spawn(s.props(newPlanActor(s.tree, version.PlanID)))}
		}
	}
	for planID, plan := range s.plans {
		if revision, isBusy := current[planID]; !isBusy || revision != plan.revision {
			ctx.Send(plan.pid, refresh{})
		}
	}
	if len(s.plans) == 0 && !s.Stay {
		s.end(errIdle)
	}
}

func (s *scheduler) note(ctx actor.Context, word standing) {
	plan := s.plans[word.planID]
	if plan == nil || !plan.pid.Equal(ctx.Sender()) {
		return
	}
	plan.revision = word.revision
	s.turns.Want(word.planID, word.wantsSlot)
	if word.freedSlot {
		s.full, s.freed = false, true
	}
	if word.idle {
		// Poison lets it answer an offer that is on its way.
		ctx.Poison(plan.pid)
		delete(s.plans, word.planID)
		s.findPlans(ctx)
	}
}

func (s *scheduler) beginOffer(ctx actor.Context) {
	if s.offering || s.full || s.turns.Next() == "" {
		return
	}
	s.offering, s.freed = true, false
	self := ctx.Self()
	s.working.Go(func() {
		delegated, err := s.Worker.CountDelegated(s.ctx)
		s.send(self, counted{delegated, err})
	})
}

func (s *scheduler) makeOffer(ctx actor.Context, count counted) {
	trouble := troubled{source: ofOffers}
	if count.err != nil {
		trouble.reason = count.err.Error()
	}
	for _, plan := range s.plans {
		ctx.Send(plan.pid, trouble)
	}
	s.delegated = count.delegated
	switch next := s.plans[s.turns.Next()]; {
	case count.err != nil:
		s.offering = false
		s.rest(ctx)
	case next == nil:
		s.offering = false
	default:
		ctx.Send(next.pid, offer{slots: s.MaxRunning() - count.delegated})
	}
}

func (s *scheduler) answered(ctx actor.Context, answer offerAnswered) {
	s.offering = false
	switch {
	case !answer.full:
		s.turns.Served(answer.planID)
	case s.freed:
	case s.delegated > 0:
		// Nothing tells us when a delegated task ends.
		s.rest(ctx)
	default:
		s.full = true
	}
}

func (s *scheduler) rest(ctx actor.Context) {
	s.full = true
	if !s.resting {
		s.resting = true
		s.sendAfter(offerRetry, ctx.Self(), offerAgain{})
	}
}
