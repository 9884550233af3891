package news

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// Conversations that nothing tells apart are one caller, so one's wait can take another's outcome. The process
// that took a delegation therefore notes that it owes the outcome, and tells it again before it says
// that nothing remains.

// Sharing is how a caller may stand for several conversations.
type Sharing int

const (
	// NotShared is one conversation.
	NotShared Sharing = iota
	// SharedByProcesses has a process for each conversation, so an outcome is owed until this process has told it.
	SharedByProcesses
	// SharedByRequests has them all in this process, so an outcome is owed to any wait that finds nothing else.
	SharedByRequests
)

const (
	// owedAfterTelling is how long after its telling an outcome is still owed to other conversations.
	owedAfterTelling = time.Hour
	tidyInterval     = time.Minute
)

// OwedOutcome is that of a request, or of a plan.
type OwedOutcome struct {
	Sharing Sharing
	// Subject is a task or a plan. A plan has none of the rest.
	Subject, RequestID string
	AfterMessageSeq    int64
}

// Key is the id of the request, or else of the plan.
func (o OwedOutcome) Key() string { return cmp.Or(o.RequestID, o.Subject) }

// Owed is what one process owes to one shared caller. Its zero value owes nothing.
type Owed struct {
	outcomes []OwedOutcome
	// toldAt is by key. An outcome can be told before its delegation has returned.
	toldAt map[string]time.Time
	// waits counts the open ones, whose replies may yet tell what is owed.
	waits    int
	tidiedAt time.Time
}

// Add notes a delegation.
func (o *Owed) Add(outcome OwedOutcome) {
	if outcome.Sharing != NotShared {
		o.outcomes = append(o.outcomes, outcome)
	}
}

// WaitBegan is to be followed by WaitEnded.
func (o *Owed) WaitBegan() { o.waits++ }

// WaitEnded takes the keys of the outcomes in the wait's reply.
func (o *Owed) WaitEnded(told []string, now time.Time) {
	o.waits--
	for _, key := range told {
		o.NoteTold(key, now)
	}
	if now.Sub(o.tidiedAt) > tidyInterval {
		o.tidy(now)
	}
}

// NoteTold keeps the time of an outcome's first telling.
func (o *Owed) NoteTold(key string, now time.Time) {
	if o.toldAt == nil {
		o.toldAt = map[string]time.Time{}
	}
	if _, isTold := o.toldAt[key]; !isTold {
		o.toldAt[key] = now
	}
}

func (o *Owed) tidy(now time.Time) {
	o.tidiedAt = now
	o.outcomes = slices.DeleteFunc(o.outcomes, func(outcome OwedOutcome) bool {
		toldAt, isTold := o.toldAt[outcome.Key()]
		return isTold && (outcome.Sharing == SharedByProcesses || now.Sub(toldAt) > owedAfterTelling)
	})
	maps.DeleteFunc(o.toldAt, func(_ string, toldAt time.Time) bool { return now.Sub(toldAt) > 2*owedAfterTelling })
}

// Due returns what a wait owes now that nothing remains for it, newest first.
func (o *Owed) Due(query Query, hasNews bool, now time.Time) (due []OwedOutcome) {
	o.tidy(now)
	named := slices.Concat(query.SessionIDs, query.PlanIDs)
	for _, outcome := range slices.Backward(o.outcomes) {
		isDue := !hasNews
		if outcome.Sharing == SharedByProcesses {
			isDue = o.waits == 0
		}
		if isDue && (query.OnOwnTasks() || slices.Contains(named, outcome.Subject)) {
			due = append(due, outcome)
		}
	}
	return due
}
