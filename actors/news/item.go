package news

import (
	"fmt"
	"slices"
	"strings"

	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// maxFollowUps is how many one reply carries; the rest stay news.
const maxFollowUps = 3

// Item is one request as it stands for one listener.
type Item struct {
	Task    *Task
	Request Request
	// Told is what the listener knows of the request.
	Told persistence.Mark
	// After is the listener's position in the task's reports, and Unread what follows it.
	After  int64
	Unread []persistence.Report

	knowledge *knowledge
	// muted is set for a plan's request, of which only what needs the caller is news.
	muted bool
}

func newItem(task *Task, request Request, k *knowledge, after int64) Item {
	// A position past the last report would skip those to come. With a warning, some may only be unreadable.
	if len(task.Warnings) == 0 {
		after = min(after, task.Mailbox.LastSeq())
	}
	return Item{
		Task: task, Request: request, Told: k.known.Marks[request.Record.ID],
		After: after, Unread: task.Mailbox.After(after), knowledge: k,
	}
}

// facts name each thing about a request that is worth one wake. Marks store them, so their spelling is fixed.
func (it Item) facts() (facts []string) {
	switch request := it.Request; {
	case request.Status.Final():
		facts = append(facts, string(request.Status))
	case request.Status == status.Unknown:
		facts = append(facts, fmt.Sprintf("unknown@%d,%t", it.Task.Seq, request.HostDown))
	case request.PendingReason == status.Parked:
		facts = append(facts, fmt.Sprintf("parked@%d", it.Task.Seq))
	}
	for _, wait := range ShownAsks(it.Request.Asks) {
		facts = append(facts, fmt.Sprintf("%s,%t", waitName(wait), wait.Intercepted))
	}
	return slices.DeleteFunc(facts, it.isMuted)
}

func waitName(wait status.Ask) string { return "wait:" + command.Digest(wait.ID)[:12] }

// ShownAsks are the oldest wait, with the other approvals if it is one: a caller
// can decide those together, but answers one question call at a time.
func ShownAsks(waits []status.Ask) (shown []status.Ask) {
	for i, wait := range waits {
		if i == 0 || wait.Kind == "approval" && waits[0].Kind == "approval" {
			shown = append(shown, wait)
		}
	}
	return shown
}

func holds(mark persistence.Mark, fact string) bool {
	return slices.Contains(strings.Fields(mark.Told), fact)
}

func (it Item) untoldFacts() []string {
	return slices.DeleteFunc(it.facts(), func(fact string) bool { return holds(it.Told, fact) })
}

// Changed reports whether the request itself has news, reports aside.
func (it Item) Changed() bool {
	return len(it.untoldFacts()) > 0 || len(it.Request.FollowUps) > it.Told.FollowUps
}

// Repeated reports whether some of the item's news was in a reply that is taken to be lost.
func (it Item) Repeated() bool {
	if it.knowledge == nil || len(it.knowledge.lost) == 0 {
		return false
	}
	stored := it.knowledge.stored
	mark := stored.Marks[it.Request.Record.ID]
	return mark.FollowUps > it.Told.FollowUps ||
		len(it.Unread) > 0 && it.Unread[0].Seq <= stored.MessageSeq ||
		slices.ContainsFunc(it.untoldFacts(), func(fact string) bool { return holds(mark, fact) })
}

// urgent reports whether the news needs someone to act before the task can end.
func (it Item) urgent() bool {
	isNoOutcome := func(fact string) bool { return !status.Status(fact).Final() }
	return slices.ContainsFunc(it.untoldFacts(), isNoOutcome) || slices.ContainsFunc(it.Unread, NeedsReply)
}

// FollowUpRange bounds the follow-ups that a reply carries: those untold, or else the last.
func (it Item) FollowUpRange() (start, end int) {
	end = min(len(it.Request.FollowUps), it.Told.FollowUps+maxFollowUps)
	return max(0, min(it.Told.FollowUps, end-1)), end
}

// mark is what the listener knows once it has been given the item.
func (it Item) mark() persistence.Mark {
	_, followUps := it.FollowUpRange()
	return persistence.Mark{
		Told:      strings.Join(it.facts(), " "),
		FollowUps: followUps,
		Done:      it.muted || it.Request.Settled() && followUps == len(it.Request.FollowUps),
	}
}
