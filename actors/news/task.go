// Package news is pure: it works out what a caller has yet to be told, and when a wait should tell it.
package news

import (
	"cmp"
	"fmt"
	"slices"

	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// Task is the part of a task's snapshot that news is made of.
type Task struct {
	Record persistence.Task
	// Folder is where the session began. It is empty when the log cannot be read.
	Folder string
	// Requests are oldest first.
	Requests []Request
	// FollowUps has the evidence of those that have been measured, by FollowUpID.
	FollowUps map[string]persistence.Measured
	Mailbox   persistence.Mailbox
	// Cursors are by caller, and Tellings are the replies behind them that no client has confirmed.
	Cursors  map[string]persistence.Cursor
	Tellings []persistence.Telling
	// Seq is the log's last inbox or turn event.
	Seq      int64
	LogFault string
	Warnings []string
}

// Request is a prompt and how it stands.
type Request struct {
	// Record has no State for a prompt that is known only from the log.
	Record persistence.Request
	status.View
}

// Settled reports whether nothing more is expected of the request.
func (r Request) Settled() bool { return r.Over() && !r.MoreComing }

// requestsOrStandIn has a stand-in for a task that shows no request, such as an imported one whose log is gone.
func (t *Task) requestsOrStandIn() []Request {
	if len(t.Requests) > 0 {
		return t.Requests
	}
	reason := cmp.Or(t.LogFault, "the session has no request yet")
	return []Request{{View: status.View{Status: status.Unknown, Lapsed: true, Reason: reason}}}
}

// Find picks a request by id, else by baselineSeq, else the newest.
// A baselineSeq that was never issued means the first request after it.
func (t *Task) Find(requestID string, baselineSeq *int64) (Request, error) {
	requests := t.requestsOrStandIn()
	newest := requests[len(requests)-1]
	if len(t.Requests) == 0 || requestID == "" && baselineSeq == nil {
		return newest, nil
	}
	if requestID != "" {
		i := slices.IndexFunc(requests, func(r Request) bool { return r.Record.ID == requestID })
		if i < 0 {
			return Request{}, fmt.Errorf("requestId %.100q is not a request of this task; its newest is %s",
				requestID, newest.Record.ID)
		}
		return requests[i], nil
	}
	i := slices.IndexFunc(requests, func(r Request) bool { return r.Record.BaselineSeq >= *baselineSeq })
	if i < 0 {
		return Request{}, fmt.Errorf("no request of this task is at or after baselineSeq %d; its newest has %d. "+
			"Use the receipt's, or omit it", *baselineSeq, newest.Record.BaselineSeq)
	}
	return requests[i], nil
}

// orphaned reports whether some caller is yet to hear of a request's end, and none has.
func (t *Task) orphaned(requestID string) bool {
	awaited := false
	for _, cursor := range t.Cursors {
		mark, marked := cursor.Marks[requestID]
		if mark.Done {
			return false
		}
		awaited = awaited || marked
	}
	return awaited
}

// WasHeard reports whether callers have been told all that there is of the task. A plan answers for its own requests.
func (t *Task) WasHeard() bool {
	if slices.ContainsFunc(t.Tellings, func(telling persistence.Telling) bool { return telling.Lost }) {
		return false
	}
	for _, request := range t.Requests {
		if !t.IsOfPlan(request.Record.ID) && !t.wasHeardToItsEnd(request) {
			return false
		}
	}
	return true
}

func (t *Task) wasHeardToItsEnd(request Request) bool {
	for _, cursor := range t.Cursors {
		mark := cursor.Marks[request.Record.ID]
		if mark.Done && mark.FollowUps >= len(request.FollowUps) && cursor.MessageSeq >= t.Mailbox.LastSeq() {
			return true
		}
	}
	return false
}
