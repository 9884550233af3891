package plans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/internal/base/pause"
	"dshmcp/internal/base/stall"
	"dshmcp/internal/plan/schedule"
)

const (
	// maxTries is how often in a row work may fail while the host is well, before it is given up.
	maxTries = 5
	// firstRetry doubles with each of those tries.
	firstRetry = 250 * time.Millisecond
	// probeInterval is how often work that a host fault holds up asks whether it has passed.
	probeInterval = 500 * time.Millisecond
	// longestRetry is where the pause between tries stops growing, while the machine refuses.
	longestRetry = 8 * time.Second
	// stallPatience, with a trouble's grace, makes a minute.
	stallPatience = time.Minute - troubleGrace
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
	tellSelf := mailTo(ctx, ctx.Self())
	attempt := attempts{tree: r.tree, assignment: assignment, tell: mailTo(ctx, ctx.Parent())}
	go r.whileRunning(func() {
		defer tellSelf(workEnded{})
		event := attempt.untilEnded(working)
		if working.Err() == nil {
			attempt.tell(report{assignment.Work, event})
		}
	})
}

// attempts are the tries at one piece of work, outside the actors' message loops.
type attempts struct {
	*tree
	assignment Assignment
	// tell sends the plan's actor a message.
	tell func(message any)
}

// untilEnded waits out faults of the host, and tries any other error a few times.
func (a attempts) untilEnded(ctx context.Context) schedule.Event {
	ctx = stall.Listen(ctx, stallPatience, a.noteStall)
	for tries := 1; ; tries++ {
		event, err := a.whileRefused(ctx)
		if err == nil || ctx.Err() != nil {
			return event
		}
		a.Log.Warn("a plan's work failed", zap.String("plan", a.assignment.PlanID),
			zap.String("work", string(a.assignment.Kind)), zap.String("task", a.assignment.Task.Name), zap.Error(err))
		if tries == maxTries {
			return schedule.Broke{Fault: schedule.Fault{Reason: fmt.Sprintf("%s: %.600v", a.assignment.Kind, err)}}
		}
		pause.For(ctx, firstRetry<<(tries-1))
	}
}

// whileRefused tries again for as long as the machine or the host is at fault, and gives the plan's caller the
// reason meanwhile.
func (a attempts) whileRefused(ctx context.Context) (schedule.Event, error) {
	isRefusal := func(err error) bool { return errors.As(err, new(MachineFault)) || errors.As(err, new(HostFault)) }
	event, err := a.once(ctx)
	for delay := firstRetry; isRefusal(err); delay = min(2*delay, longestRetry) {
		if fault, isHosts := errors.AsType[HostFault](err); isHosts && a.waitOut(ctx, fault) {
			delay = firstRetry
		} else {
			a.noteTrouble(fmt.Sprintf("%.600v", err))
		}
		pause.For(ctx, delay)
		// A try that goes well may take hours, so the trouble is taken to be over a while into it.
		wellAgain := time.AfterFunc(longestRetry, func() { a.noteTrouble("") })
		event, err = a.once(ctx)
		if wellAgain.Stop() && !isRefusal(err) {
			a.noteTrouble("")
		}
	}
	return event, err
}

func (a attempts) noteTrouble(reason string) {
	a.tell(troubled{source: a.assignment.Position, reason: reason})
}

func (a attempts) noteStall(step string) {
	if step != "" {
		step = fmt.Sprintf("%s has stood still for a minute: %.400s", cmp.Or(a.assignment.Task.Name, "the plan"), step)
	}
	a.noteTrouble(step)
}

func (a attempts) once(ctx context.Context) (event schedule.Event, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			a.Log.Error("a plan's work panicked", zap.Any("reason", reason), zap.Stack("stack"))
			err = fmt.Errorf("internal error: %v", reason)
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return a.Worker.Do(ctx, a.assignment, func(progress schedule.Progressed) {
		a.tell(report{a.assignment.Work, progress})
	})
}

// waitOut returns when the host is well, and reports whether it was ever found not to be.
func (a attempts) waitOut(ctx context.Context, fault HostFault) (wasDown bool) {
	for ctx.Err() == nil {
		err := a.Worker.Recovered(ctx, fault)
		if err == nil {
			break
		}
		wasDown = true
		a.noteTrouble(err.Error())
		pause.For(ctx, probeInterval)
	}
	if wasDown {
		a.noteTrouble("")
	}
	return wasDown
}
