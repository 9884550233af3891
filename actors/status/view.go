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
	// Running means that its work goes on and the host is live.
	Running Status = "running"
	// Waiting means that one of its turns needs a person or the caller.
	Waiting Status = "waiting"
	// Completed means that its work has ended, and its last turn ended so.
	Completed Status = "completed"
	// Failed means that its last turn ended in an error or at the output limit, or that it was never sent.
	Failed Status = "failed"
	// Cancelled means that its work was stopped, or that it was taken off the queue.
	Cancelled Status = "cancelled"
	// Interrupted means that DSH stopped during its work.
	Interrupted Status = "interrupted"
	// Blocked means that a DSH policy refused its turn, or that its goal ended unfinished.
	Blocked Status = "blocked"
	// Dropped is only for a plan's task, whose work its caller took out.
	Dropped Status = "dropped"
	// Unknown means that there is no reliable evidence. It is not final.
	Unknown Status = "unknown"
)

// OfTasks lists the statuses that a task can have.
var OfTasks = []Status{Pending, Running, Waiting, Completed, Failed, Cancelled, Interrupted, Blocked, Dropped, Unknown}

// Final reports whether the status is an outcome.
func (s Status) Final() bool {
	return s == Completed || s == Failed || s == Cancelled || s == Interrupted || s == Blocked || s == Dropped
}

// The reasons why a request is Pending.
const (
	Queued = "queued"
	// Parked means that DSH will not run it until something wakes the queue.
	Parked = "parked"
)

// Ask is a question or an approval that nobody has settled. Unless it is Late, the open turn is held on it.
type Ask struct {
	ID   string `json:"id"`
	Kind string `json:"kind"`
	// Intercepted is set while the caller has it. A question goes to DSH's GUI after a time.
	Intercepted bool `json:"intercepted"`
	// Answerable is set when the caller can settle it, also after that.
	Answerable bool `json:"answerable,omitempty"`
	// GUIOnly is set when nothing but DSH's GUI can settle it, as in a person's own turn.
	GUIOnly bool `json:"guiOnly,omitempty"`
	// Late marks a timed question that the agent has stopped waiting for. An answer reaches it as a message.
	Late   bool              `json:"late,omitempty"`
	Detail []json.RawMessage `json:"detail"`
}

// View is all that is known of one request.
type View struct {
	Status Status
	// Reason explains Unknown. HostDown is set when it may pass in a moment.
	Reason   string
	HostDown bool
	// Lapsed is set when the request is Unknown for good: its turn is over and the log does not say how,
	// or a stop could not end its work.
	Lapsed bool

	PendingReason string
	// Phase is set while Running: "model", "tool" or "retrying" in a turn, and between
	// turns "subagents", "workflow", "goal" or "stopping".
	Phase       string
	PendingTool string
	Retry       *logtail.Retry
	// Asks hold up this request's turn, the turn ahead of it, or a follow-up. The session's
	// late questions come after those, on a request that is at work or is the newest.
	Asks []Ask

	// Text is the last thing that the assistant said in the request's turns.
	Text string
	// Unanswered is set when the model's last reply had neither text nor a tool call.
	Unanswered        bool
	TerminationReason string
	Error             *logtail.Failure

	// Turn is the first of the work's Turns, and 0 until a turn claims the request.
	Turn               int
	Turns              []int
	StartedAt, EndedAt int64
	// Usage is the session's own, and SubagentUsage the rest.
	Usage, SubagentUsage logtail.Tokens
	// Work, Commands, Deliverables and, below, Rejections cover subagents at any depth.
	Work Effort
	// Commands are in the order of their starts, and listed only with History.KeepCommands.
	Commands     []Command
	Deliverables []logtail.Deliverable
	// Rejections are the approvals that subagents asked for. DSH rejects them all.
	Rejections []Rejection
	// SubagentsUnread counts the subagents that are left out of all this, because their logs could not be read.
	SubagentsUnread int
	// Directory is where the agent was at the work's end, if it ever changed its directory.
	Directory           string
	SubagentDirectories []string
	// PersonJoined is set when a prompt that is no request had a part in the work.
	PersonJoined bool

	// Subagents counts those at work, and Progress is set, until the work ends.
	Subagents int
	Progress  Progress
	// Jobs and Reminders count those still alive when the work has ended.
	Jobs, Reminders int
	// FollowUps are the ended works that jobs and reminders caused after the outcome.
	FollowUps []View
	// MoreComing is set while a follow-up is open or expected. If MoreUntil is set, it lapses then.
	MoreComing bool
	MoreUntil  int64
}

// Effort counts what a request did.
type Effort struct {
	ToolCalls, Commands, FailedCommands int
}

// Command is one shell command.
type Command struct {
	Text      string
	StartedAt int64
	// Subagent is the session that ran it, unless that is the task's own.
	Subagent string
	// Background is set if it went on as a job. Output then has only what it had written by that time.
	Background bool
	Exit       logtail.Exit
	// Failed is also set for a command that was refused or cut short.
	Failed bool
	// Output is the end of what the agent was shown.
	Output string
}

// Rejection is an approval that was not given.
type Rejection struct {
	ToolName string `json:"toolName"`
	Reason   string `json:"reason,omitempty"`
}

// Progress is how far running work says that it has come.
type Progress struct {
	Todos     logtail.Todos `json:"todos,omitzero"`
	GoalRound int           `json:"goalRound,omitempty"`
}

// Over reports whether the request's work can no longer go on.
func (v View) Over() bool { return v.Status.Final() || v.Lapsed }
