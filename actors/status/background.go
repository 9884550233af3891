package status

import (
	"slices"

	"dshmcp/logtail"
)

// background is what the session's turns have set going.
type background struct {
	// alive are the activities that have not ended.
	alive []*activity
	// owners gives, by the id of a subagent, job, reminder or the goal, the works that its messages are for.
	// An empty list means nobody's: it was stopped, or a person began it outside any turn.
	owners map[string][]*work

	children map[string]*child
	// childIDs gives the id for each name of a child.
	childIDs map[string]string
	// lateCommands are those that outlasted their calls, by job id.
	lateCommands map[string]*Command
	// endedWorkflow bridges two adjacent events: a workflow's end, and the message with its result.
	endedWorkflow *activity
}

// activity is something that goes on between turns.
type activity struct {
	kind  activityKind
	id    string
	works []*work
}

type activityKind int

// The kinds before runningJob hold their works open.
const (
	stopUnderWay activityKind = iota
	runningSubagent
	runningWorkflow
	armedGoal
	// unreadResult is a subagent's or workflow's message that no turn has taken yet.
	unreadResult

	runningJob
	setReminder
)

func (a *activity) holds() bool { return a.kind < runningJob }

// AtWork reports whether a turn, a subagent, a workflow or a goal has yet to end.
func (h *History) AtWork() bool {
	return h.TurnOpen() || slices.ContainsFunc(h.alive, (*activity).holds)
}

// AtRest reports whether the log has had a turn, and shows nothing that would make it grow.
func (h *History) AtRest() bool {
	queued := len(h.inbox["next-turn"]) + len(h.inbox["next-step"])
	return h.last != nil && !h.TurnOpen() && len(h.alive) == 0 && queued == 0
}

// Jobs counts the jobs that the log shows as running, whoever started them.
func (h *History) Jobs() int { return h.count(runningJob, func(*work) bool { return true }) }

func (h *History) count(kind activityKind, of func(*work) bool) (n int) {
	for _, a := range h.alive {
		if a.kind == kind && slices.ContainsFunc(a.works, of) {
			n++
		}
	}
	return n
}

// holder is the foremost activity that keeps a work open, or nil.
func (h *History) holder(w *work) (foremost *activity) {
	for _, a := range h.alive {
		if a.holds() && slices.Contains(a.works, w) && (foremost == nil || a.kind < foremost.kind) {
			foremost = a
		}
	}
	return foremost
}

func (h *History) find(kind activityKind, id string) *activity {
	if a := h.findAny(id); a != nil && a.kind == kind {
		return a
	}
	return nil
}

func (h *History) findAny(id string) *activity {
	for _, a := range h.alive {
		if a.id == id {
			return a
		}
	}
	return nil
}

// start begins an activity for some works, or adds them to the one that has this id.
func (h *History) start(kind activityKind, id string, works []*work) {
	a := h.find(kind, id)
	if a == nil {
		a = &activity{kind: kind, id: id}
		h.alive = append(h.alive, a)
	}
	for _, w := range works {
		if slices.Contains(a.works, w) {
			continue
		}
		for _, other := range a.works {
			w.meet(other)
		}
		a.works = append(a.works, w)
	}
	if kind != unreadResult && kind != stopUnderWay {
		h.own(id, a.works)
	}
}

func (h *History) own(id string, works []*work) {
	if h.owners == nil {
		h.owners = map[string][]*work{}
	}
	h.owners[id] = slices.Clone(works)
}

// ownersOf says which works a message is for, if it is from a sender that the log knows.
func (h *History) ownersOf(message logtail.Message) (owners []*work, known bool) {
	if message.From.ID == logtail.PluginID {
		return nil, true
	}
	if unread := h.find(unreadResult, message.ID); unread != nil {
		return unread.works, true
	}
	owners, known = h.owners[message.From.ID]
	return owners, known
}

// release ends an activity, which may be nil.
func (h *History) release(a *activity) {
	if a == nil {
		return
	}
	h.alive = slices.DeleteFunc(h.alive, func(other *activity) bool { return other == a })
	if a.holds() {
		for _, w := range a.works {
			w.endedAt = h.now
		}
	}
}

// hear takes a message from background work as it enters the inbox.
func (h *History) hear(message logtail.Message) {
	h.lateQuestions = slices.DeleteFunc(h.lateQuestions, func(id string) bool { return id == message.From.ID })
	from := message.From
	sender := h.findAny(from.ID)
	if h.endedWorkflow != nil && h.endedWorkflow.id == from.ID {
		sender = h.endedWorkflow
	}
	h.endedWorkflow = nil
	if t := h.open(); t != nil && from.Ended {
		t.noteEnded(from.ID)
	}
	if sender == nil {
		return
	}
	if sender.kind == runningSubagent || sender.kind == runningWorkflow {
		h.start(unreadResult, message.ID, sender.works)
	}
	if from.Ended {
		h.settleCommand(sender, from.Exit)
		h.release(sender)
	}
}

// parkResults follows a turn that did not complete. DSH then starts no other
// by itself, so the turn's works do not wait for the results that are queued.
func (h *History) parkResults(t *turn) {
	for _, a := range slices.Clone(h.alive) {
		if a.kind == unreadResult {
			h.detach(a, t.served)
		}
	}
}

// detach takes works off an activity, which ends if it has no other.
func (h *History) detach(a *activity, works []*work) {
	staying := slices.DeleteFunc(slices.Clone(a.works), func(w *work) bool { return slices.Contains(works, w) })
	switch len(staying) {
	case len(a.works):
	case 0:
		h.release(a)
	default:
		a.works = staying
	}
}

func (h *History) changeGoal(change logtail.Goal) {
	switch change.Operation {
	case "create", "resume":
		h.armGoal(change.Operation == "create")
	case "complete":
		h.endGoal(nil)
		h.forgiveGoal(h.openAmong(h.owners[logtail.GoalID]))
	case "block":
		h.endGoal(&change.Blocked)
	case "pause":
		h.endGoal(&logtail.Failure{Code: "paused", Message: "the goal was paused before it was complete"})
	case "clear":
		h.endGoal(&logtail.Failure{Code: "cleared", Message: "the goal was cleared before it was complete"})
	}
}

func (h *History) armGoal(created bool) {
	if t := h.open(); t != nil {
		h.start(armedGoal, logtail.GoalID, h.worksOf(t))
		h.forgiveGoal(t.works)
		return
	}
	// A person armed it, and its first round will say whose it is.
	earlier := h.owners[logtail.GoalID]
	h.start(armedGoal, logtail.GoalID, nil)
	if !created {
		h.own(logtail.GoalID, earlier)
	}
}

func (h *History) forgiveGoal(works []*work) {
	for _, w := range works {
		if w.unfinished != nil && w.unfinished.reason == goalUnfinished {
			w.unfinished = nil
		}
	}
}

// endGoal takes why the goal is unfinished, or nil if it is complete.
func (h *History) endGoal(failure *logtail.Failure) {
	goal := h.find(armedGoal, logtail.GoalID)
	if goal == nil {
		return
	}
	for _, w := range goal.works {
		if failure != nil {
			w.unfinished = &shortfall{reason: goalUnfinished, failure: *failure}
		}
		if t := h.open(); t != nil {
			for _, other := range t.works {
				w.meet(other)
			}
		}
	}
	h.release(goal)
}
