package service

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// maxFollowUps is how many one reply carries; the rest stay news.
const maxFollowUps = 3

// item is one request as it stands for one caller.
type item struct {
	snapshot *actors.Snapshot
	request  actors.Request
	// told is what the caller knows of it.
	told persistence.Mark
	// after is the caller's position in the task's reports, and unread what follows it.
	after  int64
	unread []persistence.Report
}

// facts name each thing about a request that is worth one wake.
func (it item) facts() (facts []string) {
	switch request := it.request; {
	case request.Status.Final():
		facts = append(facts, string(request.Status))
	case request.Status == status.Unknown:
		facts = append(facts, fmt.Sprintf("unknown@%d,%t", it.snapshot.Seq, request.HostDown))
	case request.PendingReason == status.Parked:
		facts = append(facts, fmt.Sprintf("parked@%d", it.snapshot.Seq))
	}
	for _, wait := range shownWaits(it.request.Waits) {
		facts = append(facts, fmt.Sprintf("wait:%s,%t", digest(wait.ID)[:12], wait.Intercepted))
	}
	return facts
}

// untold returns the facts that the caller lacks.
func (it item) untold() []string {
	return slices.DeleteFunc(it.facts(), func(fact string) bool { return slices.Contains(strings.Fields(it.told.Told), fact) })
}

// changed reports whether the request itself has news.
func (it item) changed() bool {
	return len(it.untold()) > 0 || len(it.request.FollowUps) > it.told.FollowUps
}

func (it item) hasNews() bool { return it.changed() || len(it.unread) > 0 }

// urgent reports whether the news needs someone to act before the task can end.
func (it item) urgent() bool {
	return slices.ContainsFunc(it.untold(), func(fact string) bool { return !status.Status(fact).Final() }) ||
		slices.ContainsFunc(it.unread, func(report persistence.Report) bool { return report.Kind == "blocker" || report.Kind == "question" })
}

// settled reports whether nothing more is expected of the request.
func (it item) settled() bool { return it.request.Over() && !it.request.MoreComing }

// mark is what the caller knows once it has been given the item.
func (it item) mark() persistence.Mark {
	followUps := min(len(it.request.FollowUps), it.told.FollowUps+maxFollowUps)
	return persistence.Mark{Told: strings.Join(it.facts(), " "), FollowUps: followUps, Done: it.settled() && followUps == len(it.request.FollowUps)}
}

// update describes the item with its untold follow-ups, or else the last, and no reports yet.
func (it item) update() Update {
	update := Update{State: StateOf(it.snapshot, it.request), Messages: []persistence.Report{}, NextMessageSeq: it.after, HasMoreMessages: len(it.unread) > 0}
	if end := it.mark().FollowUps; end > 0 {
		update.FollowUps = update.FollowUps[min(it.told.FollowUps, end-1):end]
	}
	return update
}

// Delivery is the news in a reply. It counts as given only once Commit is
// called, so a reply that never reaches its caller loses nothing.
type Delivery struct {
	service       *Service
	caller        string
	before, after []persistence.Advance
}

// record notes that the caller is about to know mark, and the reports up to seq.
func (d *Delivery) record(it item, mark persistence.Mark, seq int64) {
	task, id := it.snapshot.Stored(), it.request.Record.ID
	if n := len(d.after); n == 0 || d.after[n-1].Task.SessionID != task.SessionID {
		stored := it.snapshot.Cursors[d.caller].MessageSeq
		d.before = append(d.before, persistence.Advance{Task: task, Cursor: persistence.Cursor{MessageSeq: min(stored, it.after), Marks: map[string]persistence.Mark{}}})
		d.after = append(d.after, persistence.Advance{Task: task, Cursor: persistence.Cursor{Marks: map[string]persistence.Mark{}}})
	}
	before, after := &d.before[len(d.before)-1].Cursor, &d.after[len(d.after)-1].Cursor
	before.Marks[id], after.Marks[id], after.MessageSeq = it.told, mark, max(after.MessageSeq, seq)
}

// Commit moves the caller's cursors past the news. If that fails the news is only told again.
func (d *Delivery) Commit() { d.save(d.after) }

// Undo moves them back, for a caller that cancelled the call and so ignores its reply.
func (d *Delivery) Undo() { d.save(d.before) }

func (d *Delivery) save(advances []persistence.Advance) {
	if len(advances) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	d.service.warn("a caller's cursors were not stored", d.service.Store.SaveCursors(ctx, d.caller, advances))
}

// newItem keeps a position that is past the last report from skipping those to come.
func newItem(snapshot *actors.Snapshot, request actors.Request, told persistence.Mark, after int64) item {
	if len(snapshot.Warnings) == 0 {
		after = min(after, snapshot.Mailbox.LastSeq())
	}
	return item{snapshot: snapshot, request: request, told: told, after: after, unread: snapshot.Mailbox.After(after)}
}

// unlogged stands for the request of a task that shows none, such as an imported one whose log is gone.
func unlogged(snapshot *actors.Snapshot) actors.Request {
	return actors.Request{View: status.View{Status: status.Unknown, Reason: cmp.Or(snapshot.LogFault, "the session has no request yet")}}
}
