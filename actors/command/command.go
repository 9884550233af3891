// Package command is the closed set of messages that change a task. Each is plain data for the task's actor.
package command

import (
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Send is a prompt to be delivered exactly once.
type Send struct {
	// Caller will be told the request's news.
	Caller string
	// Task has no SessionID when its session is yet to be created.
	Task persistence.Task
	// Key makes a repeat return the first receipt. Fingerprint is what a repeat must share with the first.
	Key, Fingerprint string

	Mode   string
	Text   string
	Images []bridge.Part
	// Model is nil to leave the session's as it is.
	Model    *logtail.Route
	TimeZone string
	// Delegation is nil for a plain prompt, which brings no briefing, report tool or evidence.
	Delegation *Delegation
}

// Delegation is what a delegated request has besides its prompt.
type Delegation struct {
	// AgentPreset and Worktree apply to a new task.
	AgentPreset string
	Worktree    bool
	TitlePrefix string
	// From and Link shape that worktree.
	From string
	Link []string
	// Directory is where an existing task's agent is, if that is outside the task's folder.
	Directory string
	// PlanTask is set for a plan's request, and applies to a new task.
	PlanTask *bridge.PlanTask

	// PlanBudget is set if that plan has one.
	PlanBudget *bridge.PlanBudget

	HoldMs, MaxTokens, DeadlineMs int64
	// Permissions is "read-only", "workspace-write", or empty to leave the task's as they are.
	Permissions string
}

// Sent is the result of a Send. After a failure in doubt it still names the task.
type Sent struct {
	Task    persistence.Task
	Request persistence.Request
	// Replayed is set when an earlier Send had the same key, and may have got through.
	Replayed bool
	Notes    []string
	// Directory is where the agent is, if that is outside the task's folder.
	Directory string
}

// Cancel stops a task's work. It dismisses the requests whose outcome can no longer be known.
type Cancel struct {
	SessionID  string
	ClearQueue bool
	// OnlyRequest limits it to one request, whether running or queued.
	OnlyRequest string
	// TurnOnly is for a session that is no task: its open turn stops, and nothing else changes.
	TurnOnly bool
}

// Cancelled is the result of a Cancel.
type Cancelled struct {
	bridge.Cancelled
	Dismissed int
}

// Answer answers the question that its sender was shown, and no other.
type Answer struct {
	SessionID string
	// WaitID names the question. Without it, it is the one that Caller was last told of.
	WaitID, Caller string
	Answers        []bridge.Answer
	ByPerson       bool
}

// Approve sets a task's policy, decides a pending approval, or both.
type Approve bridge.ApprovalCall
