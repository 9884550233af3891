package status

import (
	"encoding/json"

	"dshmcp/logtail"
)

// Status is where a request stands.
type Status string

const (
	// Accepted is a receipt's status: the request is durable.
	Accepted Status = "accepted"
	// Pending means that no turn has claimed the request.
	Pending Status = "pending"
	// Running means that its turn is open and the host is live.
	Running Status = "running"
	// Waiting means that its turn needs a person or the caller.
	Waiting Status = "waiting"
	// Completed means that its own turn ended so.
	Completed Status = "completed"
	// Failed means that its turn ended in an error or at the output limit, or that it was never sent.
	Failed Status = "failed"
	// Cancelled means that its turn was aborted, or that it was taken off the queue.
	Cancelled Status = "cancelled"
	// Interrupted means that DSH stopped during its turn.
	Interrupted Status = "interrupted"
	// Blocked means that a DSH policy refused its turn.
	Blocked Status = "blocked"
	// Unknown means that there is no reliable evidence. It is not final.
	Unknown Status = "unknown"
)

// OfTasks lists the statuses that a task can have.
var OfTasks = []Status{Pending, Running, Waiting, Completed, Failed, Cancelled, Interrupted, Blocked, Unknown}

// Final reports whether the status is an outcome.
func (s Status) Final() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Interrupted || s == Blocked
}

// The reasons why a request is Pending.
const (
	Queued = "queued"
	// Parked means that DSH will not run it until something wakes the queue.
	Parked = "parked"
)

// Wait is a question or an approval that the open turn is held on.
type Wait struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Intercepted is set when the caller can settle it, and not only a person in DSH.
	Intercepted bool              `json:"intercepted"`
	Detail      []json.RawMessage `json:"detail"`
}

// View is all that is known of one request.
type View struct {
	Status Status
	// Reason explains Unknown. HostDown is set when it may pass in a moment.
	Reason   string
	HostDown bool
	// Lapsed is set when the request is Unknown for good: its turn is over, and the log does not say how.
	Lapsed bool

	PendingReason string
	Phase         string // "model", "tool" or "retrying", while Running
	PendingTool   string
	Retry         *logtail.Retry
	// Waits hold up this request's turn, the turn ahead of it, or a follow-up.
	Waits []Wait

	// Text is the last thing that the assistant said in the request's turn.
	Text              string
	TerminationReason string
	Error             *logtail.Failure

	// Turn is 0 until a turn claims the request.
	Turn               int
	StartedAt, EndedAt int64
	Usage              logtail.Tokens
	Work               Work

	// Subagents counts those still at work when the request has ended.
	Subagents int
	// FollowUps are the ended turns that DSH started by itself after the request's.
	FollowUps []View
	// MoreComing is set while a follow-up is open or expected.
	MoreComing bool
}

// Over reports whether the request's turn can no longer be open.
func (v View) Over() bool { return v.Status.Final() || v.Lapsed }
