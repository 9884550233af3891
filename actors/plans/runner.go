package plans

import (
	"context"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/internal/plan/schedule"
)

// runner does one piece of work at a time for a task, or for the plan itself. New work starts only
// when the old has stopped, so that a prompt which was on its way is never left running by its own cancel.
type runner struct {
	*tree
	position int
	next     *Assignment
	// stopWork is set while work is under way.
	stopWork func()
}

func runnerProps(t *tree, position int) *actor.Props {
	return actor.PropsFromProducer(func() actor.Actor { return &runner{tree: t, position: position} })
}

func (r *runner) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Stopping:
		if r.stopWork != nil {
			r.stopWork()
		}
		return
	case assign:
		r.next = message.Assignment
		if r.stopWork != nil {
			r.stopWork()
			return
		}
	case workEnded:
		r.stopWork()
		r.stopWork = nil
	default:
		return
	}
	if r.next == nil {
		ctx.Send(ctx.Parent(), rested{r.position})
		return
	}
	r.start(ctx, *r.next)
	r.next = nil
}

func (r *runner) start(ctx actor.Context, assignment Assignment) {
	working, stop := context.WithCancel(r.ctx)
	r.stopWork = stop
	tellSelf, tellPlan := mailTo(ctx, ctx.Self()), mailTo(ctx, ctx.Parent())
	attempts := Attempts{
		Worker: r.Worker, Log: r.Log, Assignment: assignment,
		Progress: func(progress schedule.Progressed) { tellPlan(report{assignment.Work, progress}) },
		Trouble:  func(reason string) { tellPlan(troubled{source: assignment.Position, reason: reason}) },
	}
	go r.whileRunning(func() {
		defer tellSelf(workEnded{})
		event := attempts.UntilEnded(working)
		if working.Err() == nil {
			tellPlan(report{assignment.Work, event})
		}
	})
}
