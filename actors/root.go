package actors

import (
	"github.com/asynkron/protoactor-go/actor"
)

// root supervises the link and the tasks, and routes messages to them. It does no I/O.
type root struct {
	system *System
	link   *actor.PID
	linked linked
	tasks  map[string]*child
}

// child is what must outlive a task's actor for a replacement to carry on.
type child struct {
	pid      *actor.PID // nil between a failure and the respawn
	watchers map[*Watcher]struct{}
	// watches counts those sent to the current actor.
	watches  int
	failures backoff
}

func newRoot(system *System) *root { return &root{system: system, tasks: map[string]*child{}} }

func (r *root) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		r.link = ctx.Spawn(r.system.props(newLink(r.system, ctx.Self())))
	case *actor.Stopped:
		close(r.system.stopped)
	case call:
		ctx.Send(r.link, message)
	case watch:
		r.watch(ctx, message)
	case unwatch:
		if task := r.tasks[message.sessionID]; task != nil {
			delete(task.watchers, message.watcher)
			task.send(ctx, message)
		}
	case liveChanged:
		r.tasks[message.live.SessionID].send(ctx, message)
	case linked:
		r.linked = message
		for _, task := range r.tasks {
			task.send(ctx, message)
		}
	case resting:
		if task := r.tasks[message.sessionID]; task != nil && task.watches == message.watches && len(task.watchers) == 0 {
			r.drop(ctx, message.sessionID)
		}
	case respawnTask:
		if task := r.tasks[message.sessionID]; task != nil && task.pid == nil {
			r.spawn(ctx, message.sessionID, task)
		}
	}
}

func (r *root) watch(ctx actor.Context, message watch) {
	task := r.tasks[message.sessionID]
	if task == nil {
		if len(r.tasks) == 0 {
			ctx.Send(r.link, demand(true))
		}
		task = &child{watchers: map[*Watcher]struct{}{}}
		r.tasks[message.sessionID] = task
		r.spawn(ctx, message.sessionID, task)
	}
	task.watchers[message.watcher] = struct{}{}
	task.watches++
	task.send(ctx, message)
}

func (r *root) spawn(ctx actor.Context, sessionID string, task *child) {
	task.pid, task.watches = ctx.Spawn(r.system.props(newTask(r.system, sessionID, r.linked))), len(task.watchers)
	for watcher := range task.watchers {
		task.send(ctx, watch{sessionID, watcher})
	}
}

func (r *root) drop(ctx actor.Context, sessionID string) {
	if pid := r.tasks[sessionID].pid; pid != nil {
		ctx.Stop(pid)
	}
	if delete(r.tasks, sessionID); len(r.tasks) == 0 {
		ctx.Send(r.link, demand(false))
	}
}

func (c *child) send(ctx actor.Context, message any) {
	if c != nil && c.pid != nil {
		ctx.Send(c.pid, message)
	}
}

// HandleFailure replaces a failed task after its own backoff; the new actor
// folds the log again and takes over the watchers. The link keeps its state.
func (r *root) HandleFailure(_ *actor.ActorSystem, supervisor actor.Supervisor, failed *actor.PID, _ *actor.RestartStatistics, _, _ any) {
	if failed.Equal(r.link) {
		supervisor.ResumeChildren(failed)
		return
	}
	supervisor.StopChildren(failed)
	for sessionID, task := range r.tasks {
		if task.pid != nil && task.pid.Equal(failed) {
			task.pid = nil
			r.system.sendAfter(task.failures.next(), r.system.root, respawnTask{sessionID})
		}
	}
}
