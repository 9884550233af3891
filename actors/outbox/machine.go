// Package outbox is the pure send machine: how one prompt reaches DSH exactly once.
// It records the request, sends it with its id, lets the plugin drop a repeat and
// flush, and only then is Accepted. An actor carries out its effects.
package outbox

import (
	"fmt"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// State says which result a machine is waiting for, or how it ended.
type State string

const (
	// LookingUp asks whether the key has been used.
	LookingUp State = "looking-up"
	// AddingWorktree and Creating make a new task's place. No row exists yet.
	AddingWorktree State = "adding-worktree"
	Creating       State = "creating"
	// Recording writes the row from which any process can find out what became of the prompt.
	Recording State = "recording"
	// Prompting has the row, and no receipt from DSH.
	Prompting State = "prompting"
	// Restarting removes a task whose session DSH lost before writing it, to make another.
	Restarting State = "restarting"

	// Accepted means that DSH has the prompt on disk.
	Accepted State = "accepted"
	// Refused means that this call sent nothing.
	Refused State = "refused"
	// InDoubt means that the prompt may have arrived. A fence finds out.
	InDoubt State = "in-doubt"
)

// Final reports whether the machine takes no more events.
func (s State) Final() bool { return s == Accepted || s == Refused || s == InDoubt }

// Machine is one Send on its way. It is a value: Step returns the next.
type Machine struct {
	Send  command.Send
	State State
	// Task and Request are as they will be recorded, and later as they were.
	Task    persistence.Task
	Request persistence.Request
	// Spare is the task as it was given a worktree, for as long as no row owns that worktree.
	Spare persistence.Task
	// FolderBriefing is what the first message adds about the task's worktree.
	FolderBriefing string
	// Receipt is DSH's, once this machine has had the prompt accepted.
	Receipt bridge.Prompted
	// Err is why it is Refused or InDoubt.
	Err error

	// earlier is the request that the key already stood for, if any.
	earlier   *persistence.Request
	capturing bool
	doubt     bridge.Doubt
}

// Start begins a Send. The request gets this id unless its key already has one.
func Start(send command.Send, requestID string, now time.Time) (Machine, []Effect) {
	request := persistence.Request{ID: requestID, Fingerprint: send.Fingerprint, Preface: send.Delegation != nil}
	m := Machine{Send: send, Task: send.Task, Request: request}
	if send.Key != "" {
		m.State = LookingUp
		return m, []Effect{LookUp}
	}
	return m.lookedUp(LookedUp{}, now)
}

// Step takes the result of the last effect.
func (m Machine) Step(event Event, now time.Time) (Machine, []Effect) {
	switch event := event.(type) {
	case LookedUp:
		return m.lookedUp(event, now)
	case WorktreeAdded:
		m.Task, m.Spare = event.Task, event.Task
		return m.create()
	case Created:
		m.Task.SessionID, m.doubt = event.SessionID, bridge.Doubt{}
		return m.record(now)
	case Recorded:
		return m.recorded(event)
	case Prompted:
		m.State, m.Receipt = Accepted, bridge.Prompted(event)
		m.Request.Shared = event.Sharing > 0
		return m, []Effect{ConfirmSent}
	case TaskDropped:
		return Start(m.Send, m.Request.ID, now)
	case Failed:
		return m.failed(event.Err, now)
	}
	panic(fmt.Sprintf("no such event: %T", event))
}

// Result is what the sender is told once the state is final.
func (m Machine) Result() (command.Sent, error) {
	if m.State == Refused {
		return command.Sent{}, m.Err
	}
	sent := command.Sent{Task: m.Task, Request: m.Request, Notes: m.Receipt.Notes}
	sent.Replayed = m.earlier != nil && m.earlier.State != persistence.Unsent
	if m.Request.Shared {
		sent.Notes = append(sent.Notes, "another running task shares this directory")
	}
	if m.Receipt.DefaultChanged {
		sent.Notes = append(sent.Notes, "choosing the model also changed the user's DSH default")
	}
	if m.Receipt.Sandbox == "danger-full-access" {
		sent.Notes = append(sent.Notes, "the task runs with full access, outside DSH's sandbox; permissions confines it")
	}
	if paths.Outside(m.Receipt.Live.Cwd, m.Receipt.Directory) {
		sent.Directory = m.Receipt.Directory
	}
	return sent, m.Err
}

func (m Machine) lookedUp(found LookedUp, now time.Time) (Machine, []Effect) {
	m.earlier = found.Request
	switch {
	case m.earlier != nil && m.earlier.Fingerprint != m.Send.Fingerprint:
		return m.refuse(keyTaken(m.earlier.SessionID))
	case m.earlier != nil:
		m.Request.ID, m.Task.SessionID = m.earlier.ID, m.earlier.SessionID
		return m.record(now)
	case m.Task.SessionID != "":
		m.capturing = m.Send.Delegation != nil
		next, effects := m.record(now)
		if m.capturing {
			effects = append([]Effect{BeginCapture}, effects...)
		}
		return next, effects
	case m.Send.Delegation.Worktree:
		m.State = AddingWorktree
		return m, []Effect{AddWorktree}
	}
	return m.create()
}

func (m Machine) create() (Machine, []Effect) {
	m.State, m.capturing = Creating, true
	return m, []Effect{BeginCapture, Create}
}

func (m Machine) record(now time.Time) (Machine, []Effect) {
	m.State = Recording
	m.Request.CreatedAt = now.UnixMilli()
	if delegation := m.Send.Delegation; delegation != nil && delegation.DeadlineMs > 0 {
		m.Request.DeadlineAt = m.Request.CreatedAt + delegation.DeadlineMs
	}
	return m, []Effect{Record}
}

// recorded may find that another process has recorded the same key since the look-up.
func (m Machine) recorded(row Recorded) (Machine, []Effect) {
	if row.Request.Fingerprint != m.Send.Fingerprint {
		return m.refuse(keyTaken(row.Request.SessionID))
	}
	var effects []Effect
	if m.Spare.Worktree != "" && m.Spare.Worktree != row.Task.Worktree {
		effects = append(effects, DiscardSpare)
	}
	overtaken := m.earlier == nil && (row.Request.Attempt > 1 || row.Request.State == persistence.Sent)
	if overtaken {
		m.earlier = &row.Request
	}
	switch {
	case m.capturing && m.Task.SessionID == row.Task.SessionID && row.Request.State != persistence.Sent:
		effects = append(effects, KeepCapture)
	case m.capturing:
		effects = append(effects, DropCapture)
	}
	m.Task, m.Request = row.Task, row.Request
	if m.Request.State == persistence.Sent {
		m.State = Accepted
		return m, effects
	}
	m.State = Prompting
	return m, append(effects, Prompt)
}

func (m Machine) failed(err error, now time.Time) (Machine, []Effect) {
	m.doubt = m.doubt.After(err, now)
	resend := m.doubt.CallsForResend(err, now)
	switch {
	case m.State == Creating && resend:
		return m, []Effect{Pause, Create}
	case m.State == Prompting && resend:
		return m, []Effect{Pause, Prompt}
	case m.State == Prompting:
		return m.promptFailed(err)
	case m.State == Restarting:
		return m.doubtful(m.Err)
	}
	return m.refuse(nothingSent(err))
}

func (m Machine) promptFailed(err error) (Machine, []Effect) {
	doubted := !m.doubt.Since.IsZero()
	// An earlier attempt that has not been fenced may still have arrived.
	othersFenced := m.earlier != nil && m.earlier.State == persistence.Unsent &&
		m.Request.Attempt == m.earlier.Attempt+1
	switch {
	case m.earlier != nil && m.Send.Task.SessionID == "" && bridge.Refused(err, "session-not-found"):
		m.State, m.Err = Restarting, err
		return m, []Effect{DropTask}
	case !doubted && m.Request.Attempt == 1:
		m.Spare = persistence.Task{} // Retract removes the worktree if it removes the task
		next, effects := m.refuse(nothingSent(err))
		return next, append([]Effect{Retract}, effects...)
	case !doubted && othersFenced:
		m.State, m.Err = Refused, nothingSent(err)
		return m, []Effect{ConfirmUnsent}
	}
	return m.doubtful(err)
}

func (m Machine) refuse(err error) (Machine, []Effect) {
	m.State, m.Err = Refused, err
	var effects []Effect
	if m.capturing {
		effects = append(effects, DropCapture)
	}
	if m.Spare.Worktree != "" {
		effects = append(effects, DiscardSpare)
	}
	return m, effects
}

func (m Machine) doubtful(err error) (Machine, []Effect) {
	m.State = InDoubt
	m.Err = fmt.Errorf("the outcome of this call is in doubt (%w). The prompt may be running, so do not send it "+
		"again: poll sessionId %s with requestId %s, which says if it was not sent",
		err, m.Task.SessionID, m.Request.ID)
	return m, []Effect{GiveUp}
}

func nothingSent(err error) error { return fmt.Errorf("%w. Nothing was sent", err) }

func keyTaken(sessionID string) error {
	return fmt.Errorf("idempotencyKey was already used, in task %s, for a request with another text, workspace, "+
		"session, mode or model; nothing was sent. Use a new key", sessionID)
}
