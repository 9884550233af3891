package outbox

import (
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// Effect is work for the actor, on the machine's fields. A step's effects are carried out
// in order. Unless the state is final, the last one gives the next Event.
type Effect string

// These give an event: the one named here, or Failed.
const (
	LookUp      Effect = "look-up"      // LookedUp
	AddWorktree Effect = "add-worktree" // WorktreeAdded
	Create      Effect = "create"       // Created
	Record      Effect = "record"       // Recorded
	Prompt      Effect = "prompt"       // Prompted
	DropTask    Effect = "drop-task"    // TaskDropped
)

// These give none. If one fails, the log and a later fence still tell the truth.
const (
	// Pause waits before a resend.
	Pause Effect = "pause"
	// BeginCapture starts recording the working tree, which KeepCapture stores and DropCapture throws away.
	BeginCapture Effect = "begin-capture"
	KeepCapture  Effect = "keep-capture"
	DropCapture  Effect = "drop-capture"
	// DiscardSpare removes a worktree that no agent has seen.
	DiscardSpare Effect = "discard-spare"
	// ConfirmSent and ConfirmUnsent note in the row what became of the prompt.
	ConfirmSent   Effect = "confirm-sent"
	ConfirmUnsent Effect = "confirm-unsent"
	// Retract removes the row, and the task too if this request made it one.
	Retract Effect = "retract"
	// GiveUp lets any process fence the request at once.
	GiveUp Effect = "give-up"
)

// Event is the result of an effect.
type Event interface{ event() }

// The events.
type (
	// LookedUp has no Request if the key is unused.
	LookedUp      struct{ Request *persistence.Request }
	WorktreeAdded struct{ Task persistence.Task }
	Created       struct{ SessionID string }
	// Recorded has the rows as they now stand.
	Recorded struct {
		Task    persistence.Task
		Request persistence.Request
	}
	Prompted    bridge.Prompted
	TaskDropped struct{}
	Failed      struct{ Err error }
)

func (LookedUp) event()      {}
func (WorktreeAdded) event() {}
func (Created) event()       {}
func (Recorded) event()      {}
func (Prompted) event()      {}
func (TaskDropped) event()   {}
func (Failed) event()        {}
