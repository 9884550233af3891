package plans

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

const (
	// troubleGrace is how long a fault of the host may last before it is news. A restart of DSH takes less.
	troubleGrace = 20 * time.Second
	// writeRetry is the pause after the database refused a write.
	writeRetry = time.Second
	// ofOffers is the source of a trouble that keeps tasks from starting.
	ofOffers = math.MinInt
)

// planActor steps one plan in the store, and keeps an actor on each piece of work that the plan wants.
// It writes inside Receive, since nothing of the plan can go on before a step is stored.
type planActor struct {
	*tree
	// resident is its name under the root.
	resident string
	held     *planstore.Held
	// unstored are the reports that the database has yet to take, oldest first.
	unstored []report
	retrying bool
	// runners are by position, with the plan's own work at schedule.OfPlan.
	runners map[int]*runnerRef
	// slots is how many its tasks held after the last step.
	slots int
	// workHasEnded is set by a step after which a task may want a slot on a machine that has one free.
	workHasEnded bool
	// poolLanes is how many of its checks other machines can run at once.
	poolLanes int
	// troubles are by source, and troubledSince is when the first of them began.
	troubles      map[int]string
	troubledSince time.Time
}

type runnerRef struct {
	pid *actor.PID
	// work is zero once the task has been told that it has none.
	work schedule.Work
}

func newPlanActor(t *tree, planID, resident string) *planActor {
	return &planActor{
		tree: t, resident: resident, held: planstore.Hold(planID), runners: map[int]*runnerRef{}, troubles: map[int]string{},
	}
}

func (p *planActor) Handle(ctx actor.Context, message any) {
	p.whileRunning(func() { p.take(ctx, message) })
}

func (p *planActor) take(ctx actor.Context, message any) {
	switch message := message.(type) {
	case *actor.Started, refresh:
		p.retrying = false
		p.step(ctx)
	case report:
		p.unstored = append(p.unstored, message)
		p.step(ctx)
	case offer:
		p.admit(ctx, message.slots)
	case troubled:
		p.noteTrouble(ctx, message)
	case reviewTrouble:
		p.step(ctx)
	case rested:
		if runner := p.runners[message.position]; runner != nil && runner.work.Kind == "" {
			ctx.Stop(runner.pid)
			delete(p.runners, message.position)
			p.afterWrite(ctx, nil)
		}
	}
}

func (p *planActor) admit(ctx actor.Context, slotsHere int) {
	room, _ := p.Pool.Room(p.held)
	isPooled := len(room) > 0
	room[schedule.Hub] = schedule.Capacity{Slots: slotsHere}
	started, err := p.Store.Admit(p.ctx, p.held, room, time.Now().UnixMilli())
	p.afterWrite(ctx, err)
	// A machine that this plan cannot use may suit the next.
	mayServeAnother := err == nil && (isPooled || room.HasFreeSlot())
	p.tellScheduler(offerAnswered{planID: p.held.ID, full: !started && !mayServeAnother, declined: !started && mayServeAnother})
}

// step stores the reports and the present trouble. With neither, it only looks for others' changes.
func (p *planActor) step(ctx actor.Context) {
	trouble := p.lastingTrouble()
	var change func(*schedule.Plan)
	if len(p.unstored) > 0 || trouble != p.held.Header.Trouble {
		change = func(plan *schedule.Plan) {
			now := time.Now().UnixMilli()
			plan.Lanes = p.MaxChecks + p.poolLanes
			for _, report := range p.unstored {
				plan.Apply(report.work, report.event, now)
			}
			plan.SetTrouble(trouble, now)
		}
	}
	err := p.Store.Update(p.ctx, p.held, p.durability(), change)
	if err == nil {
		p.workHasEnded = len(p.unstored) == 0 || slices.ContainsFunc(p.unstored, report.endsWork)
		p.unstored = nil
	}
	p.afterWrite(ctx, err)
}

// durability is highest for a merge, which is followed by the removal of worktrees.
func (p *planActor) durability() planstore.Durability {
	for _, report := range p.unstored {
		if report.work.Kind == schedule.Merge || report.work.Kind == schedule.Rebuild {
			return planstore.Synced
		}
	}
	return planstore.Unsynced
}

func (p *planActor) afterWrite(ctx actor.Context, err error) {
	if errors.Is(err, planstore.ErrNoPlan) {
		p.assignAll(ctx, nil)
		p.tellScheduler(standing{planID: p.held.ID, resident: p.resident, freedSlot: true, idle: len(p.runners) == 0})
		return
	}
	plan := p.held.Plan
	if plan == nil {
		p.retryWrite(ctx, err)
		return
	}
	room, lanes := p.Pool.Room(p.held)
	p.poolLanes = lanes
	p.assignAll(ctx, plan.Work())
	slots := plan.Slots()
	p.tellScheduler(standing{
		planID: p.held.ID, resident: p.resident, revision: p.held.Revision, wantsSlot: plan.WantsSlot(),
		freedSlot: slots < p.slots || p.workHasEnded && len(room) > 0, idle: plan.Idle() && len(p.runners) == 0,
	})
	p.slots, p.workHasEnded = slots, false
}

func (p *planActor) retryWrite(ctx actor.Context, err error) {
	if p.retrying || p.ctx.Err() != nil {
		return
	}
	if err != nil {
		p.Log.Warn("a step of a plan was not stored, and will be tried again",
			zap.String("plan", p.held.ID), zap.Error(err))
	}
	p.retrying = true
	remindAfter(ctx, writeRetry, refresh{})
}

// assignAll makes the runners do exactly this work.
func (p *planActor) assignAll(ctx actor.Context, all []schedule.Work) {
	wanted := map[int]bool{}
	for _, work := range all {
		wanted[work.Position] = true
		runner := p.runners[work.Position]
		if runner == nil {
			runner = &runnerRef{pid: ctx.Spawn(runnerProps(p.tree, work.Position))}
			p.runners[work.Position] = runner
		}
		if runner.work != work {
			runner.work = work
			ctx.Send(runner.pid, assign{new(Assign(p.held, work))})
		}
	}
	for position, runner := range p.runners {
		if !wanted[position] && runner.work.Kind != "" {
			runner.work = schedule.Work{}
			ctx.Send(runner.pid, assign{})
		}
	}
}

func (p *planActor) noteTrouble(ctx actor.Context, trouble troubled) {
	if trouble.reason == "" {
		delete(p.troubles, trouble.source)
		if len(p.troubles) == 0 && p.held.Header.Trouble != "" {
			p.step(ctx)
		}
		return
	}
	if len(p.troubles) == 0 {
		p.troubledSince = time.Now()
		remindAfter(ctx, troubleGrace, reviewTrouble{})
	}
	p.troubles[trouble.source] = trouble.reason
}

// lastingTrouble is one of the reasons, once the grace is over.
func (p *planActor) lastingTrouble() (reason string) {
	if time.Since(p.troubledSince) >= troubleGrace {
		for _, candidate := range p.troubles {
			reason = max(reason, candidate)
		}
	}
	return reason
}
