package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"dshmcp/logtail"
)

// jobPatience is how long after an outcome a job's end is still expected. It may be a server, which has none.
const jobPatience = 10 * time.Minute

// finalEnd is how a closed work ended, or nil if the log does not say.
func (w *work) finalEnd() *logtail.TurnEnd { return cmp.Or(w.cut, w.last.end) }

// outcome describes a closed work, with what has followed it and what still may.
func (h *History) outcome(w *work, evidence Evidence) View {
	view := h.ending(w, evidence)
	endedAt := w.endedAt
	for _, followUp := range w.followUps {
		if h.isOpen(followUp) || followUp.finalEnd() == nil {
			continue
		}
		endedAt = followUp.endedAt
		// A request's own outcome already tells of a turn that the request led.
		if followUp.led || !slices.ContainsFunc(followUp.company, evidence.hasRequest) {
			view.FollowUps = append(view.FollowUps, h.ending(followUp, evidence))
		}
	}

	ofThisRequest := func(other *work) bool { return other.root() == w }
	view.Reminders = h.count(setReminder, ofThisRequest)
	if evidence.Gone {
		return view
	}
	view.Jobs = h.count(runningJob, ofThisRequest)
	followUp := h.openPart(w)
	jobsAwaitedUntil := endedAt + jobPatience.Milliseconds()
	switch {
	case followUp != nil:
		view.MoreComing = true
		if followUp.last == h.open() {
			view.Asks = h.waits(evidence.Host)
		}
	case h.aboutToWake(w, evidence.Host):
		view.MoreComing = true
	case view.Jobs > 0 && evidence.Now < jobsAwaitedUntil:
		view.MoreComing, view.MoreUntil = true, jobsAwaitedUntil
	}
	if late := lateQuestions(evidence.Host); len(late) > 0 && w == h.lastRequested(evidence) {
		view.Asks = append(view.Asks, late...)
	}
	return view
}

// lastRequested is the newest work that a request began, or nil.
func (h *History) lastRequested(evidence Evidence) *work {
	for _, w := range slices.Backward(h.works) {
		if evidence.hasRequest(w) {
			return w
		}
	}
	return nil
}

// aboutToWake reports whether a follow-up of a closed work is on its way.
func (h *History) aboutToWake(w *work, host *Host) bool {
	if host == nil {
		return false
	}
	// The log does not show every kind of subagent that a plugin may add.
	if w == h.lastPrompted && host.Subagents > 0 && host.Seq == h.Seq() && !h.AtWork() {
		return true
	}
	if !host.Running && host.Seq == h.Seq() {
		return false
	}
	for _, message := range slices.Concat(h.inbox["next-turn"], h.inbox["next-step"]) {
		owners, _ := h.ownersOf(message)
		if slices.ContainsFunc(owners, func(owner *work) bool { return owner.root() == w }) {
			return true
		}
	}
	return false
}

// describe gives the fields that do not depend on how, or whether, a work ended.
func (h *History) describe(w *work, evidence Evidence) View {
	view := View{
		Text:         w.text,
		Unanswered:   w.unanswered,
		Retry:        w.last.retry,
		Turn:         w.first.number,
		Turns:        slices.Clone(w.turns),
		StartedAt:    w.first.startedAt,
		EndedAt:      w.endedAt,
		Usage:        w.usage,
		Work:         w.counts,
		Deliverables: slices.Clone(w.deliverables),
		Directory:    w.directory,
		PersonJoined: evidence.hasPerson(w) || slices.ContainsFunc(w.company, evidence.hasPerson),
	}
	commands := w.commands
	for _, command := range w.wokenBy {
		view.Work.ToolCalls++
		view.Work.Commands++
		if command.Failed {
			view.Work.FailedCommands++
		}
	}
	if h.KeepCommands {
		commands = slices.Concat(w.wokenBy, commands)
	}
	for _, command := range commands {
		view.Commands = append(view.Commands, *command)
	}
	var logs map[string]*History
	if evidence.Task != nil {
		logs = evidence.Task.Subagents
	}
	view.addSubagents(h, w, logs)
	slices.SortStableFunc(view.Commands, func(a, b Command) int { return cmp.Compare(a.StartedAt, b.StartedAt) })
	return view
}

func (h *History) ending(w *work, evidence Evidence) View {
	view := h.describe(w, evidence)
	view.Subagents = 0
	end := w.finalEnd()
	view.TerminationReason = end.Kind
	switch {
	case len(w.unstopped) > 0:
		view.Status, view.Lapsed, view.TerminationReason = Unknown, true, ""
		view.Reason = fmt.Sprintf("DSH did not stop %s, which may still be at work; stop it in DSH, and run dshmcp doctor",
			strings.Join(w.unstopped, ", "))
	case w.unfinished != nil && (end.Kind == "completed" || end.Kind == "blocked"):
		view.Status, view.TerminationReason, view.Error = Blocked, w.unfinished.reason, &w.unfinished.failure
	case end.Kind == "completed":
		view.Status, view.TerminationReason = Completed, ""
	case end.Kind == "error":
		view.Status, view.Error = Failed, end.Error
	case end.Kind == "max-tokens":
		view.Status = Failed
		view.Error = &logtail.Failure{Code: "MAX_TOKENS", Message: "the model reached its output limit"}
	case stoppedWithDSH(*end):
		view.Status, view.TerminationReason = Interrupted, "interrupted"
	case end.Kind == "aborted":
		view.Status = Cancelled
		if budget, ours := strings.CutPrefix(end.Note, budgetNote); ours {
			view.TerminationReason = budget
		}
	case end.Kind == "blocked":
		view.Status = Blocked
	default:
		view.Status, view.Lapsed = Unknown, true
		view.Reason = fmt.Sprintf("the turn ended in a way that this dshmcp does not know: %q", end.Kind)
	}
	return view
}
