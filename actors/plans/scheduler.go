package plans

import (
	"fmt"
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
	// offeredTo is the plan that has yet to answer.
	offeredTo string
	// full is set while no slot is known to be free, and resting while a timer will clear that.
	full, resting bool
	// freed is set when a slot came free during the present offer.
	freed     bool
	delegated int
	// declines counts the offers in a row that were of no use to their plans.
	declines int
}

type planRef struct {
	// resident is the name of its actor.
	resident string
	revision int64
}

func (t *tree) newScheduler() Actor { return &scheduler{tree: t, plans: map[string]*planRef{}} }

func (s *scheduler) Handle(ctx actor.Context, message any) {
	if _, isStopping := message.(*actor.Stopping); isStopping {
		for _, plan := range s.plans {
			s.Root.Release(plan.resident)
		}
	}
	s.whileRunning(func() { s.take(ctx, message) })
}

func (s *scheduler) take(ctx actor.Context, message any) {
	switch message := message.(type) {
	case *actor.Started, nudge:
		s.noteRoom()
		s.findPlans()
	case planFailed:
		s.noteFailure(message)
	case standing:
		s.note(message)
	case counted:
		s.makeOffer(ctx, message)
	case offerAnswered:
		s.answered(ctx, message)
	case offerAgain:
		s.full, s.resting, s.declines = false, false, 0
	default:
		return
	}
	s.beginOffer(ctx)
}

func (s *scheduler) findPlans() {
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
			s.plans[version.PlanID] = s.lodgePlan(version.PlanID)
		}
	}
	for planID, plan := range s.plans {
		if revision, isBusy := current[planID]; !isBusy || revision != plan.revision {
			s.Root.Tell(plan.resident, refresh{})
		}
	}
	if len(s.plans) == 0 && !s.Stay && !s.Pool.IsWanted() {
		s.end(errIdle)
	}
}

func (s *scheduler) lodgePlan(planID string) *planRef {
	t, name := s.tree, uniqueName(planID)
	t.Root.Lodge(Resident{
		Name:   name,
		New:    func() Actor { return newPlanActor(t, planID, name) },
		Failed: func(reason any, isFinal bool) { t.tellScheduler(planFailed{planID, name, reason, isFinal}) },
	})
	return &planRef{resident: name}
}

// noteFailure keeps a failed plan from holding up the others, and pauses one that keeps failing.
func (s *scheduler) noteFailure(failure planFailed) {
	planID := failure.planID
	if s.offeredTo == planID {
		s.offering, s.offeredTo = false, ""
	}
	if plan := s.plans[planID]; plan == nil || plan.resident != failure.resident {
		return
	}
	s.turns.Want(planID, false)
	if !failure.isFinal {
		return
	}
	reason := fmt.Sprintf("dshmcp keeps failing inside on this plan (%.200v); see %s",
		failure.reason, LogPath(s.StateDir))
	if err := s.Store.SetAside(s.ctx, planID, reason); err != nil {
		s.Log.Warn("a plan that keeps failing was not paused", zap.String("plan", planID), zap.Error(err))
	}
	delete(s.plans, planID)
	s.noteRoom()
	s.findPlans()
}

func (s *scheduler) noteRoom() { s.full, s.freed, s.declines = false, true, 0 }

func (s *scheduler) note(word standing) {
	plan := s.plans[word.planID]
	if plan == nil || plan.resident != word.resident {
		return
	}
	plan.revision = word.revision
	s.turns.Want(word.planID, word.wantsSlot)
	if word.freedSlot {
		s.noteRoom()
	}
	if word.idle {
		s.Root.Release(plan.resident)
		delete(s.plans, word.planID)
		s.findPlans()
	}
}

func (s *scheduler) beginOffer(ctx actor.Context) {
	if s.offering || s.full || s.turns.Next() == "" {
		return
	}
	s.offering, s.freed = true, false
	mail := mailTo(ctx, ctx.Self())
	go s.whileRunning(func() {
		delegated, err := s.Worker.CountDelegated(s.ctx)
		mail(counted{delegated, err})
	})
}

func (s *scheduler) makeOffer(ctx actor.Context, count counted) {
	trouble := troubled{source: ofOffers}
	if count.err != nil {
		trouble.reason = count.err.Error()
	}
	for _, plan := range s.plans {
		s.Root.Tell(plan.resident, trouble)
	}
	s.delegated = count.delegated
	switch next := s.plans[s.turns.Next()]; {
	case count.err != nil:
		s.offering = false
		s.rest(ctx)
	case next == nil:
		s.offering = false
	default:
		s.offeredTo = s.turns.Next()
		s.Root.Tell(next.resident, offer{slots: s.MaxRunning() - count.delegated})
	}
}

func (s *scheduler) answered(ctx actor.Context, answer offerAnswered) {
	if answer.planID != s.offeredTo {
		return // the offer was given up when its plan failed
	}
	s.offering, s.offeredTo = false, ""
	if !answer.full {
		s.turns.Served(answer.planID)
	}
	if answer.declined {
		s.declines++
	}
	switch {
	case !answer.full && !answer.declined:
		s.declines = 0
	case s.freed, answer.declined && s.declines < s.turns.Len():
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
		remindAfter(ctx, offerRetry, offerAgain{})
	}
}
