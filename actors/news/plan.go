package news

import (
	"slices"
	"strings"

	"dshmcp/actors/alarm"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
)

// planRoom is the least room that a plan needs in a reply.
const planRoom = 1500

// Plan is the part of a plan that news is made of, as it was read for one caller.
type Plan struct {
	ID     string
	Header schedule.Header
	Cursor persistence.Place
	// Calling are the sessions of its tasks that have called for the caller.
	Calling []string
}

// PlanItem is one plan as it stands for one listener.
type PlanItem struct {
	Plan
	// After is the last of its news that the listener knows.
	After int
	// Repeated is set when some of what follows was in a reply that is taken to be lost.
	Repeated bool

	knowledge knowledge
}

func (it PlanItem) hasNews() bool { return it.Header.News > it.After }

// ShowPlans gives the wait the newest reading of all its plans.
func (w *Wait) ShowPlans(plans []Plan) {
	w.plans = nil
	for _, plan := range plans {
		w.plans = append(w.plans, PlanItem{Plan: plan})
	}
}

// planStanding sums up a look at a wait's plans.
type planStanding struct {
	// news has as many plans as half a reply has room for.
	news                       []PlanItem
	hasNews                    bool
	unended, unsettled, urgent bool
}

func (w *Wait) lookAtPlans(clock *alarm.Alarm) (standing planStanding) {
	caller := w.listener.Caller
	for i := range w.plans {
		item := &w.plans[i]
		told := &Task{
			Cursors:  map[string]persistence.Cursor{caller: {MessageSeq: item.Cursor.Position}},
			Tellings: item.Cursor.Tellings,
		}
		item.knowledge = w.listener.knowledgeOf(told, clock.Now)
		item.After, item.Repeated = int(item.knowledge.known.MessageSeq), len(item.knowledge.lost) > 0
		clock.Add(item.knowledge.doubtUntil)

		ended := item.Header.Status.Final()
		standing.hasNews = standing.hasNews || item.hasNews() || ended && w.PollsPlan
		standing.unended = standing.unended || !ended
		standing.unsettled = standing.unsettled || !ended || item.hasNews() || !item.knowledge.doubtUntil.IsZero()
		standing.urgent = standing.urgent || item.hasNews() && item.Header.Status == schedule.Waiting
		fits := len(standing.news) < max(w.Room/2/planRoom, 1)
		if fits && (item.hasNews() || w.PollsPlan) {
			standing.news = append(standing.news, *item)
		}
	}
	return standing
}

// HandPlans adds to a handover the claims for a reply that tells of these plans.
func (w *Wait) HandPlans(handover *Handover, told []PlanItem, telling persistence.Telling) {
	telling.Caller, telling.Connection = w.listener.Caller, w.listener.Connection
	for _, item := range w.plans {
		stored := item.knowledge.stored
		claim := persistence.Claim{Telling: telling, Stored: stored, Next: stored}
		claim.Telling.Subject, claim.Telling.Previous = item.ID, item.knowledge.known
		tells := item.hasNews() && slices.ContainsFunc(told, func(other PlanItem) bool { return other.ID == item.ID })
		if tells {
			claim.Next.MessageSeq = int64(item.Header.News)
			for _, lost := range item.knowledge.lost {
				claim.Replaces = append(claim.Replaces, lost.ID)
			}
		} else {
			claim.Telling.ID = ""
		}
		// Naming a plan takes it over, with or without news.
		if tells || !item.Cursor.Follows {
			handover.Claims = append(handover.Claims, claim)
		}
		if !item.Header.Status.Final() || item.hasNews() && !tells || !item.knowledge.doubtUntil.IsZero() {
			handover.Open[item.ID] = true
		}
	}
}

// NeedsReply reports whether an agent may be held up until a report is answered.
func NeedsReply(report persistence.Report) bool {
	return report.Kind == "blocker" || report.Kind == "question"
}

// IsOfPlan reports whether a plan sent the request.
func (t *Task) IsOfPlan(requestID string) bool {
	for caller, cursor := range t.Cursors {
		if _, marked := cursor.Marks[requestID]; marked && persistence.IsPlan(caller) {
			return true
		}
	}
	return false
}

// mute leaves of a plan's request only what needs the caller. Its plan answers for its outcome.
func (it *Item) mute() {
	it.muted = true
	it.Request.FollowUps = nil
	if !slices.ContainsFunc(it.Unread, NeedsReply) {
		it.Unread = nil
	}
}

// isMuted reports whether a fact is no news because of mute. One that has been told stays in the mark.
func (it Item) isMuted(fact string) bool {
	return it.muted && !strings.HasPrefix(fact, "wait:") && !holds(it.Told, fact)
}
