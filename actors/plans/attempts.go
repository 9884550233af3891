package plans

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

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

// Attempts are the tries at one piece of work, outside the actors' message loops.
type Attempts struct {
	Worker     Worker
	Log        *zap.Logger
	Assignment Assignment
	Progress   func(schedule.Progressed)
	// Trouble is told why the work stands still or, with "", that it no longer does.
	Trouble func(reason string)
}

// UntilEnded waits out faults of the host, and tries any other error a few times.
func (a Attempts) UntilEnded(ctx context.Context) schedule.Event {
	ctx = stall.Listen(ctx, stallPatience, a.noteStall)
	for tries := 1; ; tries++ {
		event, err := a.whileRefused(ctx)
		if err == nil || ctx.Err() != nil {
			return event
		}
		a.Log.Warn("a plan's work failed", zap.String("plan", a.Assignment.PlanID),
			zap.String("work", string(a.Assignment.Kind)), zap.String("task", a.Assignment.Task.Name), zap.Error(err))
		if tries == maxTries {
			return schedule.Broke{Fault: schedule.Fault{Reason: fmt.Sprintf("%s: %.600v", a.Assignment.Kind, err)}}
		}
		pause.For(ctx, firstRetry<<(tries-1))
	}
}

// whileRefused tries again for as long as the machine or the host is at fault, and gives the plan's caller the
// reason meanwhile.
func (a Attempts) whileRefused(ctx context.Context) (schedule.Event, error) {
	isRefusal := func(err error) bool { return errors.As(err, new(MachineFault)) || errors.As(err, new(HostFault)) }
	event, err := a.once(ctx)
	for delay := firstRetry; isRefusal(err); delay = min(2*delay, longestRetry) {
		if fault, isHosts := errors.AsType[HostFault](err); isHosts && a.waitOut(ctx, fault) {
			delay = firstRetry
		} else {
			a.Trouble(fmt.Sprintf("%.600v", err))
		}
		pause.For(ctx, delay)
		// A try that goes well may take hours, so the trouble is taken to be over a while into it.
		wellAgain := time.AfterFunc(longestRetry, func() { a.Trouble("") })
		event, err = a.once(ctx)
		if wellAgain.Stop() && !isRefusal(err) {
			a.Trouble("")
		}
	}
	return event, err
}

func (a Attempts) noteStall(step string) {
	if step != "" {
		step = fmt.Sprintf("%s has stood still for a minute: %.400s", cmp.Or(a.Assignment.Task.Name, "the plan"), step)
	}
	a.Trouble(step)
}

func (a Attempts) once(ctx context.Context) (event schedule.Event, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			a.Log.Error("a plan's work panicked", zap.Any("reason", reason), zap.Stack("stack"))
			err = fmt.Errorf("internal error: %v", reason)
		}
	}()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return a.Worker.Do(ctx, a.Assignment, a.Progress)
}

// waitOut returns when the host is well, and reports whether it was ever found not to be.
func (a Attempts) waitOut(ctx context.Context, fault HostFault) (wasDown bool) {
	for ctx.Err() == nil {
		err := a.Worker.Recovered(ctx, fault)
		if err == nil {
			break
		}
		wasDown = true
		a.Trouble(err.Error())
		pause.For(ctx, probeInterval)
	}
	if wasDown {
		a.Trouble("")
	}
	return wasDown
}
