package listing

import (
	"context"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Activity is what a task is doing that its status does not say.
type Activity struct {
	Subagents, Jobs int
	Progress        status.Progress
	// Retry is set while a model call that failed is tried again.
	Retry *logtail.Retry
	// Call is a blocker or a question that the agent has reported, if neither a report nor a request has followed it.
	Call *persistence.Report
	// Waiting is what somebody has to settle first.
	Waiting *reply.Waiting
}

func activityOf(snapshot *actors.Snapshot) (activity Activity) {
	activity.Waiting = reply.WaitingOf(snapshot.OpenAsks())
	var newestAt int64
	for _, request := range snapshot.Requests {
		newestAt = max(newestAt, request.Record.CreatedAt)
		activity.Jobs += request.Jobs
		if request.Status == status.Running || request.Status == status.Waiting {
			activity.Subagents += request.Subagents
		}
		if request.Phase == "retrying" {
			activity.Retry = request.Retry
		}
	}
	if current, _ := snapshot.Current(); !current.Over() {
		activity.Progress = current.Progress
	}
	if call := lastCall(snapshot.Mailbox); call != nil && madeAt(*call) >= newestAt {
		activity.Call = call
	}
	return activity
}

// StandingCall is Activity.Call for a task that is listed from its summary. It reads no log.
func (l *Lister) StandingCall(ctx context.Context, sessionID string) (*persistence.Report, error) {
	mailbox, _ := l.store.ReadMailbox(sessionID, persistence.Mailbox{}) // the task's own page warns of a fault
	call := lastCall(mailbox)
	if call == nil {
		return nil, nil
	}
	requests, err := l.store.Requests(ctx, sessionID)
	for _, request := range requests {
		if request.CreatedAt > madeAt(*call) {
			return nil, nil
		}
	}
	return call, err
}

func lastCall(mailbox persistence.Mailbox) *persistence.Report {
	if count := len(mailbox.Reports); count > 0 && news.NeedsReply(mailbox.Reports[count-1]) {
		return new(mailbox.Reports[count-1])
	}
	return nil
}

func madeAt(report persistence.Report) int64 {
	at, _ := time.Parse(time.RFC3339, report.CreatedAt)
	return at.UnixMilli()
}

// AtWork reports whether a request, a later turn or a job of the task is under way.
func (r Row) AtWork() bool {
	unfinished := r.Status == status.Pending || r.Status == status.Running || r.Status == status.Waiting
	return unfinished || r.Running || r.Activity.Jobs > 0
}

// HasCalled reports whether an agent that is still running has reported a blocker or a question.
func (r Row) HasCalled() bool { return r.Activity.Call != nil && r.Status == status.Running }

// NeedsPerson reports whether the task is held by a question, an approval or a parked queue.
func (r Row) NeedsPerson() bool { return r.Attention != "" && r.Status != status.Unknown }

// UrgentFirst orders rows for a live board: those that need a person, those at
// work, then the rest. The first two go by age, so that they do not swap places as they work.
func UrgentFirst(rows []Row) {
	const atRest = 2
	urgency := func(r Row) int {
		switch {
		case r.NeedsPerson(), r.HasCalled():
			return 0
		case r.AtWork():
			return 1
		}
		return atRest
	}
	slices.SortStableFunc(rows, func(a, b Row) int {
		if urgency(a) != urgency(b) || urgency(a) == atRest {
			return urgency(a) - urgency(b)
		}
		return int(b.CreatedAt - a.CreatedAt)
	})
}
