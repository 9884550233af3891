package actors

import (
	"dshmcp/actors/outbox"
	"dshmcp/actors/plans"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// Every message of the tree is here, but for a task's talk with its tailer (reading.go)
// and the commands that callers give a task (package command).

// ticket numbers an order. The root keeps it until the order has its result.
type ticket int64

// result answers an order. Its value's type follows from the order's.
type result struct {
	value any
	err   error
}

// To the root.
type (
	// post gives an order to a child. Exactly one result comes, even if the child fails.
	post struct {
		to      address
		order   order
		results chan<- result
	}
	// forward passes a message to a child, and starts the child if need be.
	forward struct {
		to      address
		message any
	}
	// finished is a child's result for an order.
	finished struct {
		ticket ticket
		result result
	}
	// moved passes a send on to the actor of the session that it has turned out to be for.
	moved struct {
		ticket  ticket
		machine outbox.Machine
		effects []outbox.Effect
	}
	// workFailed says that a goroutine of an order has panicked, which counts as a failure of its actor.
	workFailed struct {
		ticket ticket
		reason any
	}
	// leaseEnded frees the slot of a send that is taking long.
	leaseEnded struct{ ticket ticket }
	// resting offers a child for dropping. It is void unless the child has seen all that the root has sent it.
	resting struct {
		from     address
		received int
	}
	respawn struct{ child address }
	// lodge starts a resident, which stays until release. A message for one that has gone is dropped.
	lodge        plans.Resident
	tellResident struct {
		name    string
		message any
	}
	release struct{ name string }
)

// To a task or a caller.
type (
	// order has a body from package command, or an ack, or a news.Query.
	order struct {
		ticket ticket
		body   any
	}
	// counted wraps a message that must not be lost to the dropping of its child.
	counted struct{ message any }
	// wake says that something may have changed: a file, or the time.
	wake struct{}
)

// To a task, by way of the root.
type (
	watch struct {
		sessionID string
		observer  observer
	}
	unwatch watch
	// ack moves a caller's cursor before a reply is written, and unack takes that back.
	ack         persistence.Claim
	unack       persistence.Telling
	liveChanged struct{ live *bridge.Live }
	// linked numbers the open stream to each plugin instance. It is never changed once sent.
	linked map[string]int
)

// To a task, from its own goroutines and timers.
type (
	respawnTailer struct{}
	// attachDone brings the state in the reply, whose copy by way of the root may come later.
	attachDone struct {
		live *bridge.Live
		err  error
	}
	// stepDone ends the effects of one step of a send. It has no event after the last step.
	stepDone struct {
		ticket ticket
		event  outbox.Event
	}
	cancelDone struct {
		ticket    ticket
		cancelled bridge.Cancelled
		err       error
	}
	cursorWritten struct{ err error }
	fenceDone     struct {
		attempt attempt
		err     error
	}
	measureDone struct{ requestID string }
)

// To a caller.
type (
	// abandon ends a wait whose client has gone.
	abandon struct{ ticket ticket }
	// sendBegan and sendEnded bracket a request of the caller's, from the tool call to its receipt.
	sendBegan struct {
		ticket ticket
		// continues is set when the request is for a task that exists.
		continues bool
	}
	sendEnded struct {
		ticket ticket
		// sessionID is empty if nothing was sent.
		sessionID string
	}
	// disown says that a reply did not reach the client.
	disown struct{ tellings []persistence.Telling }
	// unacked says that a task has stored that.
	unacked struct{ sessionID string }
	// shown brings a snapshot for one of the caller's waits.
	shown struct {
		subscription subscription
		snapshot     *Snapshot
	}
	// listed brings the caller's open tasks, for a wait that names none.
	listed struct {
		ticket     ticket
		sessionIDs []string
		err        error
	}
	// claimed brings the result of each claim of a wait's draft, in order.
	claimed struct {
		ticket ticket
		errs   []error
	}
	// due says that a wait's time to look again has come.
	due struct{ ticket ticket }
	// look follows a run of changes, so that each wait looks once for them all.
	look struct{}
)

// awaited is the result of a wait.
type awaited struct {
	updates  reply.Updates
	tellings []persistence.Telling
}

// To the link.
type (
	// demand says whether any task needs the liveness streams.
	demand       bool
	rescan       struct{}
	hostsListed  struct{ instances []string }
	streamOpened struct{ instance string }
	streamClosed struct{ instance string }
)
