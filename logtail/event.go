// Package logtail finds DSH session logs and follows them as typed events.
// It reads formats v0 to v4, compressed or plain, and never writes to them.
package logtail

// NewestFormat is the highest log format whose events are all understood.
const NewestFormat = 4

// Header is a log's first line.
type Header struct {
	Version       int    `json:"version"`
	ID            string `json:"id"`
	CreatedAt     int64  `json:"createdAt"`
	Cwd           string `json:"cwd"`
	ParentSession string `json:"parentSession"`
	Origin        string `json:"origin"`
	AgentPreset   string `json:"agentPreset"`
	// SeedLength counts the events that a v0 or v1 fork inherited.
	SeedLength int64 `json:"seedLength"`
}

// Event is a row that bears on status, usage or the transcript. Other rows,
// unknown ones and history rewrites among them, yield no event.
type Event struct {
	Seq        int64
	Time       int64 // Unix milliseconds
	Turn, Step int   // zero where the row names none
	// Data is one of the types below, or in work.go.
	Data any
}

// Message is something put before the model: a prompt or injected context.
type Message struct {
	ID     string
	RPCID  string
	Source string // "user" for a prompt
	Text   string // only with Full
	Images int    // only with Full
	// From is set for a message from background work, and Note for one that only carries a note.
	From Sender `json:",omitzero"`
	Note *Note  `json:",omitzero"`
}

// PromptID identifies a prompt, and is empty for injected context.
func (m Message) PromptID() string {
	if m.RPCID == "" && m.Source == "user" {
		return m.ID
	}
	return m.RPCID
}

// Splice edits one of the inbox's two queues. A removal that is not Canceled
// is a claim by the open turn.
type Splice struct {
	Target         string // "next-turn" or "next-step"
	Start, Removed int
	Inserted       []Message
	Canceled       bool
}

// TurnStart opens a turn.
type TurnStart struct{}

// StepStart opens one model call of a turn.
type StepStart struct{}

// TurnEnd closes a turn.
type TurnEnd struct {
	Kind string
	// Cause says who aborted the turn, and Note is a hook's own reason.
	Cause, Note string
	Error       *Failure
}

// Failure is a model or runtime error.
type Failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// Route is the provider and model that serve a session's calls.
type Route struct {
	Provider        string `json:"provider"`
	Model           string `json:"model"`
	ReasoningEffort string `json:"reasoningEffort,omitempty"`
}

// Reply is a settled assistant message.
type Reply struct {
	ID    string
	Text  string
	Route Route
	Usage *Usage
}

// Usage is a provider's count for one model call.
type Usage struct {
	Tokens
	// Unreadable is set when the counts were missing or not whole numbers.
	Unreadable bool
}

// Compaction is the model call that summarised the history.
type Compaction struct{ Usage *Usage }

// ToolCall is a call by the model, or by its program.
type ToolCall struct {
	ID, Name  string
	Arguments string // only with Full
	// JobID is the job that a job tool is asked about.
	JobID string `json:",omitzero"`
}

// ToolResult answers a ToolCall.
type ToolResult struct {
	CallID  string
	IsError bool
	// BadExit is Exit.Failed().
	BadExit bool
	Text    string // only with Full
	// Exit is a shell tool's exit marker, and JobExit a job tool's status line.
	Exit    Exit   `json:",omitzero"`
	JobExit Exit   `json:",omitzero"`
	Effect  Effect `json:",omitzero"`
}

// Retry announces that a failed model call will be tried again.
type Retry struct {
	Attempt    int     `json:"attempt"`
	MaxRetries int     `json:"maxRetries,omitempty"`
	DelayMs    int64   `json:"delayMs,omitempty"`
	Error      Failure `json:"error"`
}

// RetryStart is the start of that next try.
type RetryStart struct{}

// Title is the session's new title.
type Title string

// SeedEnd means that every earlier event was inherited from a fork's parent.
type SeedEnd struct{}
