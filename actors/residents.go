package actors

import (
	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/plans"
)

// A resident is an actor of package plans. The root replaces one that fails as it does a task.

func residentAt(name string) address { return address{residentKind, name} }

// Lodge starts a resident under the root.
func (s *System) Lodge(resident plans.Resident) { s.tell(lodge(resident)) }

// Tell sends a resident a message, which waits for the replacement of one that has failed.
func (s *System) Tell(name string, message any) { s.tell(tellResident{name, message}) }

// Release stops a resident once it has had the messages that were sent before.
func (s *System) Release(name string) { s.tell(release{name}) }

// release takes nil for a resident that was given up on.
func (r *root) release(ctx actor.Context, c *child) {
	if c == nil {
		return
	}
	if c.pid != nil {
		ctx.Poison(c.pid)
	}
	delete(r.children, c.address)
}

// residentActor fits a resident into the tree.
type residentActor struct{ plans.Actor }

func (a residentActor) Receive(ctx actor.Context) {
	message, _ := unwrap(ctx.Message())
	a.Handle(ctx, message)
}

// HandleFailure makes a child's failure the resident's own, so that the two are replaced together.
func (residentActor) HandleFailure(
	_ *actor.ActorSystem, supervisor actor.Supervisor, _ *actor.PID, _ *actor.RestartStatistics, reason, message any,
) {
	supervisor.EscalateFailure(reason, message)
}
