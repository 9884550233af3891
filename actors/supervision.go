package actors

import (
	"errors"
	"fmt"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

const (
	// childPatience is how many failures in a row make the root give up on a task's log,
	// and twice as many on the task. Failures are in a row when less than failureMemory apart.
	childPatience = 5
	failureMemory = time.Minute
)

// errActorFailed marks the result of an order whose actor failed, so that it may have been carried out in part.
var errActorFailed = errors.New("dshmcp failed inside")

// HandleFailure replaces a failed child after a backoff of that child's own. The link keeps its state.
func (r *root) HandleFailure(
	_ *actor.ActorSystem, supervisor actor.Supervisor, failed *actor.PID, _ *actor.RestartStatistics, reason, _ any,
) {
	if failed.Equal(r.link) {
		supervisor.ResumeChildren(failed)
		return
	}
	supervisor.StopChildren(failed)
	for _, c := range r.children {
		if c.pid != nil && c.pid.Equal(failed) {
			r.childFailed(c, reason)
		}
	}
}

func (r *root) workFailed(ctx actor.Context, message workFailed) {
	if holder := r.holders[message.ticket]; holder != nil && holder.pid != nil {
		ctx.Stop(holder.pid)
		r.childFailed(holder, message.reason)
	}
}

func (r *root) childFailed(c *child, reason any) {
	if time.Since(c.failedAt) > failureMemory {
		c.failures = 0
	}
	c.pid, c.failedAt = nil, time.Now()
	c.failure = fmt.Errorf("%w (%v); check the task with dsh_list_sessions before trying again", errActorFailed, reason)
	pause := c.failures.next()
	for t, holder := range r.holders {
		if holder == c {
			r.system.send(r.system.root, finished{t, result{err: c.failure}})
		}
	}
	if c.address.kind == residentKind {
		c.resident.Failed(reason, c.hopeless())
	}
	if !c.hopeless() {
		r.system.sendAfter(pause, r.system.root, respawn{c.address})
		return
	}
	for observer := range c.observers {
		observer.show(failedSnapshot(c.address.name, c.failure))
	}
	r.dropIfHopeless(c)
}

func failedSnapshot(sessionID string, failure error) *Snapshot {
	snapshot := &Snapshot{Err: fmt.Errorf("task %s cannot be followed: %w", sessionID, failure)}
	snapshot.Task.SessionID = sessionID
	return snapshot
}

// respawn gives a new actor the old one's observers. It folds the log again.
func (r *root) respawn(ctx actor.Context, c *child) {
	r.spawn(ctx, c)
	for observer := range c.observers {
		c.send(ctx, watch{c.address.name, observer})
	}
	for _, message := range c.backlog {
		c.send(ctx, message)
	}
	c.backlog = nil
	// One that has nothing to do must still come to rest.
	c.send(ctx, wake{})
}

// dropIfHopeless forgets a child's failures once nobody is left to be told of them, so that the next call tries again.
func (r *root) dropIfHopeless(c *child) {
	if c.hopeless() && len(c.observers) == 0 {
		r.drop(c)
	}
}

func (c *child) hopeless() bool { return c.failures >= 2*childPatience }
