package reply

import "dshmcp/actors/status"

// Receipt says that a request is durable.
type Receipt struct {
	SessionID       string        `json:"sessionId"`
	RequestID       string        `json:"requestId"`
	Status          status.Status `json:"status"`
	BaselineSeq     int64         `json:"baselineSeq"`
	AfterMessageSeq int64         `json:"afterMessageSeq"`
	// Replayed means that the key was seen before, so this call started nothing new.
	// CurrentStatus is then how that request stands.
	Replayed      bool          `json:"replayed,omitempty"`
	CurrentStatus status.Status `json:"currentStatus,omitempty"`
	Worktree      *Checkout     `json:"worktree,omitempty"`
	// Directory is where the agent is, if that is outside the task's folder.
	Directory string   `json:"directory,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

// Checkout names a task's worktree.
type Checkout struct {
	Path string `json:"path"`
	// Branch is empty for a plan's task, and for one that began from uncommitted work.
	Branch string `json:"branch"`
	// Applied says whether apply has taken all of its work. A receipt leaves it out.
	Applied *bool `json:"applied,omitempty"`
	// Error is set instead when its record cannot be read.
	Error string `json:"error,omitempty"`
}
