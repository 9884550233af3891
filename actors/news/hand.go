package news

import (
	"maps"
	"slices"
	"time"

	"dshmcp/persistence"
)

// Given is an item that has a place in a reply, with its task's reports up to LastReport.
type Given struct {
	SessionID, RequestID string
	LastReport           int64
}

// Handover is what a reply does to the caller's cursors.
type Handover struct {
	Claims []persistence.Claim
	// Open are the tasks that a later wait can still report.
	Open map[string]bool
}

// Hand works out the claims for a reply that holds some of the last look's news.
func (w *Wait) Hand(given []Given, tellingID string, now time.Time) Handover {
	bySession := map[string][]Given{}
	for _, g := range given {
		bySession[g.SessionID] = append(bySession[g.SessionID], g)
	}
	handover := Handover{Open: map[string]bool{}}
	for _, s := range w.subjects {
		if s.task == nil {
			handover.Open[s.sessionID] = true
			continue
		}
		claim, open := s.claim(bySession[s.sessionID])
		if open {
			handover.Open[s.sessionID] = true
		}
		moves := len(claim.Next.Marks) > 0 || claim.Next.MessageSeq != claim.Stored.MessageSeq || len(claim.Replaces) > 0
		// An own task with nothing to tell was found by a log that has grown, whose new length is to be noted.
		closes := w.OnOwnTasks() && !open
		if !moves && !closes {
			continue
		}
		claim.Telling.Caller, claim.Telling.Connection = w.listener.Caller, w.listener.Connection
		claim.Telling.ToldAt = now.UnixMicro()
		if moves && len(bySession[s.sessionID]) > 0 {
			claim.Telling.ID = tellingID
		}
		handover.Claims = append(handover.Claims, claim)
	}
	return handover
}

// Remaining counts the open tasks, and the requests that are yet to become some.
func (w *Wait) Remaining(open map[string]bool, sends Sends) int {
	remaining := len(open)
	if w.OnOwnTasks() {
		remaining += sends.Starting
	}
	return max(remaining, min(w.sendsThatCount(sends), 1))
}

func (s *subject) claim(given []Given) (claim persistence.Claim, open bool) {
	stored, known := s.knowledge.stored, s.knowledge.known
	next := persistence.Cursor{MessageSeq: known.MessageSeq, Marks: map[string]persistence.Mark{}}
	maps.Copy(next.Marks, known.Marks)
	inReply := map[string]bool{}
	for i, g := range given {
		inReply[g.RequestID] = true
		if i == 0 || g.LastReport > next.MessageSeq {
			next.MessageSeq = g.LastReport
		}
	}
	for _, item := range s.items {
		id := item.Request.Record.ID
		next.Marks[id] = item.Told
		if inReply[id] || !item.Changed() {
			next.Marks[id] = item.mark()
		}
		open = open || !next.Marks[id].Done && !item.muted
	}
	maps.DeleteFunc(next.Marks, func(id string, mark persistence.Mark) bool {
		storedMark, isStored := stored.Marks[id]
		return isStored && mark == storedMark && mark == known.Marks[id]
	})

	claim = persistence.Claim{
		Telling:   persistence.Telling{Subject: s.sessionID, Previous: narrowed(known, next)},
		Task:      s.task.Record,
		Stored:    narrowed(stored, next),
		Next:      next,
		Attempts:  map[string]int{},
		HasUnread: s.hasUnread(next.MessageSeq),
	}
	for _, request := range s.task.Requests {
		claim.Attempts[request.Record.ID] = request.Record.Attempt
	}
	for _, telling := range s.knowledge.lost {
		claim.Replaces = append(claim.Replaces, telling.ID)
	}
	return claim, open || claim.HasUnread && len(s.items) > 0 || !s.knowledge.doubtUntil.IsZero()
}

// hasUnread reports whether reports after a position are news. Most of a plan's task's are not.
func (s *subject) hasUnread(position int64) bool {
	isLoud := func(item Item) bool { return !item.muted }
	if len(s.items) > 0 && !slices.ContainsFunc(s.items, isLoud) {
		return slices.ContainsFunc(s.task.Mailbox.After(position), NeedsReply)
	}
	return position < s.task.Mailbox.LastSeq()
}

// narrowed is a cursor with only the marks that next has.
func narrowed(cursor, next persistence.Cursor) persistence.Cursor {
	marks := map[string]persistence.Mark{}
	for id := range next.Marks {
		marks[id] = cursor.Marks[id]
	}
	return persistence.Cursor{MessageSeq: cursor.MessageSeq, Marks: marks}
}
