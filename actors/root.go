package actors

import (
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/command"
	"dshmcp/actors/plans"
)

type kind int

const (
	taskKind kind = iota
	callerKind
	intakeKind
	residentKind
)

// address names a child of the root.
type address struct {
	kind kind
	name string
}

func callerAt(name string) address { return address{callerKind, name} }

// taskAt is the intake for a task that has no session yet.
func taskAt(sessionID string) address {
	if sessionID == "" {
		return address{kind: intakeKind}
	}
	return address{taskKind, sessionID}
}

// root supervises the link, the tasks, the callers and the plans' actors, and routes messages to them.
// It does no I/O.
type root struct {
	system   *System
	link     *actor.PID
	linked   linked
	children map[address]*child
	// tasks counts the children that need the link's streams.
	tasks int
	// orders have the channel for each result that is still to come.
	orders map[ticket]chan<- result
	// holders are the children that have been given each of those orders.
	holders map[ticket]*child
	pacer   pacer
}

// child is what must outlive an actor for its replacement to carry on.
type child struct {
	address address
	// pid is nil from a failure until the respawn, and backlog then holds what comes.
	pid     *actor.PID
	backlog []any
	// sent counts the counted messages of the current actor.
	sent      int
	observers map[observer]struct{}
	// resident is set for a child that another package defines.
	resident plans.Resident

	failures backoff
	failedAt time.Time
	failure  error
}

func newRoot(system *System) *root {
	return &root{
		system: system, children: map[address]*child{},
		orders: map[ticket]chan<- result{}, holders: map[ticket]*child{},
	}
}

func (r *root) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		r.link = ctx.Spawn(r.system.props(newLink(r.system, ctx.Self())))
	case *actor.Stopped:
		close(r.system.stopped)
	case post:
		r.post(ctx, message)
	case forward:
		r.child(ctx, message.to).send(ctx, message.message)
	case lodge:
		c := &child{address: residentAt(message.Name), resident: plans.Resident(message)}
		r.children[c.address] = c
		r.spawn(ctx, c)
	case tellResident:
		if c := r.children[residentAt(message.name)]; c != nil {
			c.send(ctx, message.message)
		}
	case release:
		r.release(ctx, r.children[residentAt(message.name)])
	case moved:
		r.entrust(ctx, taskAt(message.machine.Task.SessionID), message.ticket, message)
	case finished:
		r.finish(message.ticket, message.result)
		r.admitSends(ctx)
	case workFailed:
		r.workFailed(ctx, message)
	case leaseEnded:
		r.pacer.endLease(message.ticket)
		r.admitSends(ctx)
	case watch:
		r.watch(ctx, message)
	case unwatch:
		if task := r.children[taskAt(message.sessionID)]; task != nil {
			delete(task.observers, message.observer)
			task.notify(ctx, message)
			r.dropIfHopeless(task)
		}
	case liveChanged:
		r.children[taskAt(message.live.SessionID)].notify(ctx, message)
	case linked:
		r.linked = message
		for _, c := range r.children {
			c.notify(ctx, message)
		}
	case resting:
		if c := r.children[message.from]; c != nil && c.pid != nil && c.sent == message.received {
			r.drop(c)
		}
	case respawn:
		if c := r.children[message.child]; c != nil && c.pid == nil && !c.hopeless() {
			r.respawn(ctx, c)
		}
	}
}

func (r *root) post(ctx actor.Context, message post) {
	r.orders[message.order.ticket] = message.results
	if send, isSend := message.order.body.(command.Send); isSend {
		r.pacer.add(message.order.ticket, send)
		r.admitSends(ctx)
		return
	}
	r.entrust(ctx, message.to, message.order.ticket, message.order)
}

func (r *root) admitSends(ctx actor.Context) {
	for _, admitted := range r.pacer.admit() {
		r.system.sendAfter(slotLease, ctx.Self(), leaseEnded{admitted.ticket})
		r.entrust(ctx, taskAt(admitted.send.Task.SessionID), admitted.ticket, order{admitted.ticket, admitted.send})
	}
}

// entrust makes a child answerable for an order.
func (r *root) entrust(ctx actor.Context, to address, t ticket, message any) {
	holder := r.child(ctx, to)
	if holder.hopeless() {
		ctx.Send(ctx.Self(), finished{t, result{err: holder.failure}})
		return
	}
	r.holders[t] = holder
	holder.send(ctx, message)
}

func (r *root) finish(t ticket, outcome result) {
	results, open := r.orders[t]
	if !open {
		return
	}
	delete(r.orders, t)
	delete(r.holders, t)
	results <- outcome
	for _, stranded := range r.pacer.finish(t, outcome.err) {
		r.finish(stranded, result{err: errNoTurn})
	}
}

func (r *root) watch(ctx actor.Context, message watch) {
	task := r.child(ctx, taskAt(message.sessionID))
	task.observers[message.observer] = struct{}{}
	switch {
	case task.hopeless():
		message.observer.show(failedSnapshot(message.sessionID, task.failure))
	case task.pid != nil:
		task.send(ctx, message)
	}
}

// child returns the child at an address, which it starts if there is none.
func (r *root) child(ctx actor.Context, at address) *child {
	if c := r.children[at]; c != nil {
		return c
	}
	c := &child{address: at, observers: map[observer]struct{}{}}
	r.children[at] = c
	r.spawn(ctx, c)
	if at.kind == taskKind {
		r.tasks++
		if r.tasks == 1 {
			ctx.Send(r.link, demand(true))
		}
	}
	return c
}

func (r *root) spawn(ctx actor.Context, c *child) {
	var instance actor.Actor
	switch c.address.kind {
	case callerKind:
		instance = newCaller(r.system, c.address.name)
	case intakeKind:
		instance = newIntake(r.system)
	case residentKind:
		instance = residentActor{c.resident.New()}
	case taskKind:
		task := newTask(r.system, c.address.name, r.linked)
		if c.failures >= childPatience {
			task.abandonedLog = c.failure
		}
		instance = task
	}
	c.pid, c.sent = ctx.Spawn(r.system.props(instance)), 0
}

func (r *root) drop(c *child) {
	if c.pid != nil {
		r.system.actors.Root.Stop(c.pid)
	}
	delete(r.children, c.address)
	if c.address.kind == taskKind {
		r.tasks--
		if r.tasks == 0 {
			r.system.send(r.link, demand(false))
		}
	}
}

// send keeps a message for the next actor if the last one has failed.
func (c *child) send(ctx actor.Context, message any) {
	if c.pid == nil {
		c.backlog = append(c.backlog, message)
		return
	}
	c.sent++
	ctx.Send(c.pid, counted{message})
}

// notify is for a message that a new actor would have no use for. The child may be nil.
func (c *child) notify(ctx actor.Context, message any) {
	if c != nil && c.pid != nil {
		ctx.Send(c.pid, message)
	}
}
