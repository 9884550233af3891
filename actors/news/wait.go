package news

import (
	"errors"
	"slices"
	"time"

	"dshmcp/actors/alarm"
	"dshmcp/persistence"
)

const (
	// ReadPatience bounds the first reading of a task, which folds its whole log.
	ReadPatience = 30 * time.Second
	// gatherPatience is how long news waits for the other tasks to be read.
	gatherPatience = time.Second
	// sendGrace is how long a wait holds before it says that nothing remains. A model may ask for a
	// delegation and a wait in one reply, and its client then sends them in either order.
	sendGrace = 250 * time.Millisecond
)

// ErrStillReading ends a wait that could read none of its tasks in time.
var ErrStillReading = errors.New("the session log is still being read; try again")

// Query is what a wait is for.
type Query struct {
	Caller string
	// SessionIDs are distinct, and no aliases. With none of them or of PlanIDs, the wait is on the caller's own.
	SessionIDs, PlanIDs []string
	// PollsPlan is set for a wait on one plan that is to say how it stands, with or without news.
	PollsPlan bool
	// Poll is set for a wait on one request of one task.
	Poll *Poll
	// UntilAll holds the wait until every task has ended, or one needs the caller.
	UntilAll bool
	// Detaches ends the wait with no news as soon as it would have to hold.
	Detaches bool
	// Peeks leaves the news untold: the wait only finds out when it would have returned.
	Peeks   bool
	Timeout time.Duration
	// Room is how many bytes the updates may take.
	Room int
}

// OnOwnTasks reports whether the wait finds its tasks by itself.
func (q Query) OnOwnTasks() bool { return len(q.SessionIDs)+len(q.PlanIDs) == 0 }

// Poll picks a request as Task.Find does.
type Poll struct {
	RequestID   string
	BaselineSeq *int64
	// AfterMessageSeq takes the place of the caller's position in the reports.
	AfterMessageSeq *int64
}

// Sends counts the caller's requests that have no receipt yet.
type Sends struct{ Starting, Continuing int }

// Wait is one bounded wait.
type Wait struct {
	Query
	listener        Listener
	began, deadline time.Time
	// subjects are in the order in which they were taken in.
	subjects []*subject
	byID     map[string]*subject
	outages  Outages
	plans    []PlanItem
}

// subject is one task of a wait.
type subject struct {
	sessionID string
	// named is set if the query names the task. Any other is the caller's own, or its plan's.
	named bool
	// task is nil until it has been read, which began at askedAt.
	task    *Task
	askedAt time.Time
	// followed are the requests that have concerned the caller at some time in this wait.
	followed map[string]bool

	// The rest is as of the last look.
	knowledge knowledge
	items     []Item
}

// NewWait has no tasks until it is told to Expect them.
func NewWait(query Query, listener Listener, now time.Time) *Wait {
	if query.Poll != nil {
		query.Poll = new(*query.Poll)
	}
	return &Wait{
		Query: query, listener: listener, began: now, deadline: now.Add(query.Timeout),
		byID: map[string]*subject{}, outages: Outages{},
	}
}

// Expect takes in a task that is about to be read, and forgets any earlier reading of it.
func (w *Wait) Expect(sessionID string, now time.Time) {
	s := w.byID[sessionID]
	if s == nil {
		s = &subject{sessionID: sessionID, named: slices.Contains(w.SessionIDs, sessionID)}
		w.byID[sessionID] = s
		w.subjects = append(w.subjects, s)
	}
	s.task, s.items, s.askedAt = nil, nil, now
}

// Show gives the wait the newest reading of a task that it expects.
func (w *Wait) Show(task *Task) { w.byID[task.Record.SessionID].task = task }

// Verdict is the result of a look.
type Verdict struct {
	// Ready means that the wait should answer now, with News or else with Err.
	Ready bool
	// News has what needs the caller first, since the end of the list may not fit in a reply.
	News  []Item
	Plans []PlanItem
	Err   error
	// Expired is set once the timeout has passed.
	Expired bool
	// Detached is set when the wait is Ready only because of Query.Detaches.
	Detached bool
	// Again is when to look again if nothing is shown first.
	Again time.Time
}

// Look decides whether the wait has its answer.
func (w *Wait) Look(now time.Time, sends Sends) Verdict {
	clock := &alarm.Alarm{Now: now}
	clock.Add(w.deadline)
	verdict := Verdict{Expired: !now.Before(w.deadline)}
	readBy := w.readBy(verdict.Expired)
	switch {
	case now.Before(readBy):
		clock.Add(readBy)
	case len(w.subjects) > 0 && !w.hasRead() && w.sendsThatCount(sends) == 0:
		verdict.Ready, verdict.Err = true, ErrStillReading
	case w.Poll != nil:
		w.lookAtRequest(&verdict, clock)
	default:
		w.lookAtTasks(&verdict, clock, sends)
	}
	verdict.Again = clock.At
	return verdict
}

func (w *Wait) hasRead() bool {
	return len(w.plans) > 0 || slices.ContainsFunc(w.subjects, func(s *subject) bool { return s.task != nil })
}

// readBy is until when the wait holds for tasks that are still being read. One that is slow is
// left out rather than hold up the others' news, but a last look should have them all.
func (w *Wait) readBy(expired bool) (latest time.Time) {
	hasRead := w.hasRead()
	for _, s := range w.subjects {
		until := s.askedAt.Add(ReadPatience)
		switch {
		case s.task != nil:
			continue
		case !hasRead:
			until = later(until, w.deadline)
		case !expired:
			until = w.began.Add(gatherPatience)
		case s.askedAt.After(later(w.deadline, w.began.Add(gatherPatience))):
			continue // a stream of new tasks must not keep the wait from ending
		}
		latest = later(latest, until)
	}
	return latest
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sendsThatCount are those that may add to the wait. A wait on named tasks gains no new ones.
func (w *Wait) sendsThatCount(sends Sends) int {
	switch {
	case w.Poll != nil, w.PollsPlan:
		return 0
	case w.OnOwnTasks():
		return sends.Starting + sends.Continuing
	}
	return sends.Continuing
}

// graceEnd notes how a request's host stands, and returns until when its unknown status is no news.
func (w *Wait) graceEnd(request Request, verdict *Verdict, now time.Time) time.Time {
	w.outages.Note(request, now)
	if verdict.Expired {
		return time.Time{}
	}
	return w.outages.GraceEnd(request)
}

func (w *Wait) lookAtRequest(verdict *Verdict, clock *alarm.Alarm) {
	s := w.subjects[0]
	request, err := s.task.Find(w.Poll.RequestID, w.Poll.BaselineSeq)
	if err != nil {
		verdict.Ready, verdict.Err = true, err
		return
	}
	// The newest request at the start stays the subject, unless it is known only from a log that may go.
	if request.Record.State != "" {
		w.Poll.RequestID, w.Poll.BaselineSeq = request.Record.ID, nil
	}
	s.knowledge = w.listener.knowledgeOf(s.task, clock.Now)
	after := s.knowledge.known.MessageSeq
	if w.Poll.AfterMessageSeq != nil {
		after = *w.Poll.AfterMessageSeq
	}
	item := newItem(s.task, request, &s.knowledge, after)
	graceEnd := w.graceEnd(request, verdict, clock.Now)
	clock.Add(graceEnd)
	clock.Add(s.knowledge.doubtUntil)

	hasOutcome := request.Settled() && !request.Lapsed
	hasNews := len(item.Unread) > 0 || item.Changed() && !clock.Now.Before(graceEnd)
	s.items, verdict.News = []Item{item}, []Item{item}
	verdict.Ready = hasOutcome || hasNews || verdict.Expired
}

func (w *Wait) lookAtTasks(verdict *Verdict, clock *alarm.Alarm, sends Sends) {
	plans := w.lookAtPlans(clock)
	unended := w.sendsThatCount(sends) > 0 || plans.unended
	unsettled := unended || plans.unsettled
	var urgent, routine []Item
	for _, s := range w.subjects {
		if s.task == nil {
			unended, unsettled = true, true
			continue
		}
		s.knowledge = w.listener.knowledgeOf(s.task, clock.Now)
		s.items = s.concerns(!s.named)
		clock.Add(s.knowledge.doubtUntil)
		unsettled = unsettled || !s.knowledge.doubtUntil.IsZero()
		for _, item := range s.items {
			unended = unended || !item.Request.Over() && !item.muted
			unsettled = unsettled || !item.Request.Settled() && !item.muted
			graceEnd := w.graceEnd(item.Request, verdict, clock.Now)
			clock.Add(graceEnd)
			hasNews := len(item.Unread) > 0 || item.Changed() && !clock.Now.Before(graceEnd)
			if hasNews && item.urgent() {
				urgent = append(urgent, item)
			} else if hasNews {
				routine = append(routine, item)
			}
		}
	}
	verdict.News, verdict.Plans = slices.Concat(urgent, routine), plans.news
	if !unsettled && !w.PollsPlan {
		clock.Add(w.began.Add(sendGrace))
		verdict.Ready = !clock.Now.Before(w.began.Add(sendGrace))
		return
	}
	hasUrgent, hasRoutine := len(urgent) > 0 || plans.urgent, len(routine) > 0 || plans.hasNews
	holdsForAll := w.UntilAll && unended
	verdict.Ready = verdict.Expired || hasUrgent || hasRoutine && !holdsForAll
	if !verdict.Ready && w.Detaches {
		*verdict = Verdict{Ready: true, Detached: true}
	}
}

// concerns returns an item for each request that the caller should hear of, and goes on following them.
func (s *subject) concerns(ownTask bool) (items []Item) {
	if s.task.Record.Origin == "" {
		return nil // it was pruned, or its only request was refused
	}
	known := s.knowledge.known
	// A caller that has had all of its own task is not drawn into what others do there later.
	engaged := !ownTask || hasUndone(known) || s.task.Mailbox.LastSeq() > known.MessageSeq
	requests := s.task.requestsOrStandIn()
	held := false
	for i, request := range requests {
		id := request.Record.ID
		told, marked := known.Marks[id]
		revived := request.MoreComing || len(request.FollowUps) > told.FollowUps
		current := !request.Over() || i == len(requests)-1
		ofPlan := ownTask && s.task.IsOfPlan(id)
		if marked && (!told.Done || revived) || (engaged || ofPlan) && current || !ownTask && s.task.orphaned(id) {
			s.follow(id)
		}
		if !s.followed[id] {
			continue
		}
		// A question holds up every request behind it, and is told once.
		if held {
			request.Asks = nil
		}
		held = held || len(request.Asks) > 0
		item := newItem(s.task, request, &s.knowledge, known.MessageSeq)
		if ofPlan {
			item.mute()
		}
		items = append(items, item)
	}
	keepReportsOnOne(items)
	return items
}

func (s *subject) follow(requestID string) {
	if s.followed == nil {
		s.followed = map[string]bool{}
	}
	s.followed[requestID] = true
}

func hasUndone(cursor persistence.Cursor) bool {
	for _, mark := range cursor.Marks {
		if !mark.Done {
			return true
		}
	}
	return false
}

// keepReportsOnOne lets a task's reports ride on its first request with news, else on the one now at work.
func keepReportsOnOne(items []Item) {
	carrier := slices.IndexFunc(items, Item.Changed)
	if carrier < 0 {
		carrier = slices.IndexFunc(items, func(it Item) bool { return !it.Request.Over() })
	}
	if carrier < 0 {
		carrier = len(items) - 1
	}
	for i := range items {
		if i != carrier {
			items[i].Unread = nil
		}
	}
}
