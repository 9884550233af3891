// Package reply has the types that callers are answered with, and fits them to a size.
package reply

import (
	"encoding/json"
	"strings"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/checkout/gitwork"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

const parkedAdvice = "the turn before it was cut short, so DSH holds the queue: dsh_cancel runs it now, " +
	"dsh_cancel with clearQueue withdraws it, and a new dsh_delegate runs after it"

// State is how one request stands, in the words of a reply.
type State struct {
	SessionID   string        `json:"sessionId"`
	TaskName    string        `json:"taskName,omitempty"`
	RequestID   string        `json:"requestId"`
	BaselineSeq int64         `json:"baselineSeq"`
	Status      status.Status `json:"status"`

	Reason        string         `json:"reason,omitempty"`
	PendingReason string         `json:"pendingReason,omitempty"`
	Next          string         `json:"next,omitempty"`
	Phase         string         `json:"phase,omitempty"`
	PendingTool   string         `json:"pendingTool,omitempty"`
	Retry         *logtail.Retry `json:"retry,omitempty"`
	Waiting       *Waiting       `json:"waiting,omitempty"`

	Ending
	Evidence
	Worktree *Checkout `json:"worktree,omitempty"`

	// Subagents and Progress are set until the work has ended, and JobsRunning and Reminders from then on.
	Subagents   int             `json:"subagentsRunning,omitempty"`
	Progress    status.Progress `json:"progress,omitzero"`
	JobsRunning int             `json:"jobsRunning,omitempty"`
	Reminders   int             `json:"reminders,omitempty"`
	FollowUps   []FollowUp      `json:"followUps,omitempty"`
	Warning     string          `json:"warning,omitempty"`
}

// Ending is how some work ended, and what it said last.
type Ending struct {
	TerminationReason string           `json:"terminationReason,omitempty"`
	Error             *logtail.Failure `json:"error,omitempty"`
	Output            *string          `json:"output,omitempty"`
	PartialOutput     *string          `json:"partialOutput,omitempty"`
	OutputTruncated   bool             `json:"outputTruncated,omitempty"`
	// NextOffset is where dsh_read goes on with an output that was cut.
	NextOffset *int `json:"nextOffset,omitempty"`
}

// FollowUp is work that a job or a reminder caused after the request's outcome.
type FollowUp struct {
	// RequestID names it to dsh_read.
	RequestID string        `json:"requestId"`
	Status    status.Status `json:"status"`
	Ending
	Evidence
}

// Waiting is what a person or the caller must settle.
type Waiting struct {
	// ID names one asking of a question, which the ids in Detail do not: an agent may use those again.
	ID          string `json:"waitId,omitempty"`
	Kind        string `json:"kind"`
	Intercepted bool   `json:"intercepted"`
	// Answerable is set on a question that has gone to DSH's GUI, and that the caller may still answer.
	Answerable bool `json:"answerable,omitempty"`
	// Late is set on a timed question that the agent has gone on without. An answer still reaches it.
	Late   bool              `json:"late,omitempty"`
	Detail []json.RawMessage `json:"detail"`
	// Truncated means that long texts in Detail were cut; DSH's GUI and dshmcp show have them whole.
	Truncated bool `json:"truncated,omitempty"`
}

// Commands counts the shell commands that the log shows.
type Commands struct {
	Run    int `json:"run"`
	Failed int `json:"failed"`
}

// Changes are the files that differ since the request was delegated.
type Changes struct {
	Files []gitwork.FileChange `json:"files"`
	// MoreFiles counts those cut from the list; dsh_read has the whole diff.
	MoreFiles int    `json:"moreFiles,omitempty"`
	Note      string `json:"note,omitempty"`
}

// Update is a poll's reply: a request's state and a page of its task's reports.
type Update struct {
	State
	Messages        []persistence.Report `json:"messages"`
	NextMessageSeq  int64                `json:"nextMessageSeq"`
	HasMoreMessages bool                 `json:"hasMoreMessages"`
	// Repeated means that some of this was in an earlier reply, which the client never confirmed.
	Repeated bool `json:"repeated,omitempty"`
}

// StateOf describes a request in full, with no limit on size.
func StateOf(task *news.Task, request news.Request) State {
	state := State{
		SessionID:     task.Record.SessionID,
		RequestID:     request.Record.ID,
		BaselineSeq:   request.Record.BaselineSeq,
		Status:        request.Status,
		Reason:        Clip(request.Reason, 600),
		PendingReason: request.PendingReason,
		Phase:         request.Phase,
		PendingTool:   Clip(request.PendingTool, 100),
		Waiting:       WaitingOf(request.Asks),
		Subagents:     request.Subagents,
		Warning:       Clip(strings.Join(task.Warnings, "; "), 400),
	}
	state.Worktree = CheckoutOf(task.Record.Worktree)
	if request.PendingReason == status.Parked {
		state.Next = parkedAdvice
	}
	if request.Retry != nil {
		retry := *request.Retry
		retry.Error = *clipFailure(&retry.Error, 200)
		state.Retry = &retry
	}
	if !request.Status.Final() {
		if request.Status == status.Unknown {
			state.Subagents = 0 // the log shows them, but no DSH vouches for them
		}
		state.Progress = request.Progress
		state.Progress.Todos.Current = Clip(request.Progress.Todos.Current, 200)
		return state
	}
	state.Ending = endingOf(request.View)
	state.Evidence = evidenceOf(task, request)
	state.JobsRunning, state.Reminders = request.Jobs, request.Reminders
	for i := range request.FollowUps {
		followUp := task.FollowUp(request, i)
		state.FollowUps = append(state.FollowUps, FollowUp{
			RequestID: followUp.Record.ID,
			Status:    followUp.Status,
			Ending:    endingOf(followUp.View),
			Evidence:  evidenceOf(task, followUp),
		})
	}
	return state
}

// changesOf returns nil when a request changed nothing.
func changesOf(request news.Request) *Changes {
	record := request.Record
	if record.Changes == "" && record.TreeBefore != "" && request.Work.ToolCalls > 0 {
		return &Changes{Files: []gitwork.FileChange{}, Note: "not measured yet; look again in a moment"}
	}
	measured, err := checkout.DecodeMeasurement(record.Changes)
	if err != nil {
		measured = &checkout.Measurement{Note: Clip(err.Error(), 200)}
	}
	if measured == nil || len(measured.Files) == 0 && measured.Note == "" {
		return nil
	}
	return &Changes{Files: OrEmpty(measured.Files), Note: Clip(measured.Note, 600)}
}

// Text is the output, or as much of it as there was.
func (e Ending) Text() string {
	for _, text := range []*string{e.Output, e.PartialOutput} {
		if text != nil {
			return *text
		}
	}
	return ""
}

func endingOf(view status.View) Ending {
	ending := Ending{TerminationReason: Clip(view.TerminationReason, 100), Error: clipFailure(view.Error, 800)}
	if view.Status == status.Completed {
		ending.Output = &view.Text
	} else if view.Text != "" {
		ending.PartialOutput = &view.Text
	}
	return ending
}

func clipFailure(failure *logtail.Failure, room int) *logtail.Failure {
	if failure == nil {
		return nil
	}
	return &logtail.Failure{Code: Clip(failure.Code, 60), Message: Clip(failure.Message, room)}
}

// WaitingOf shows the waits that can be settled now, and is nil if there are none.
func WaitingOf(waits []status.Ask) *Waiting {
	if len(waits) == 0 {
		return nil
	}
	waiting := &Waiting{Kind: waits[0].Kind, Intercepted: waits[0].Intercepted, Late: waits[0].Late}
	waiting.Answerable = waits[0].Answerable && !waits[0].Intercepted
	if waiting.Kind != ApprovalWait {
		waiting.ID = waits[0].ID
	}
	for _, wait := range news.ShownAsks(waits) {
		waiting.Detail = append(waiting.Detail, wait.Detail...)
	}
	return waiting
}
