package status

import (
	"cmp"
	"slices"

	"dshmcp/logtail"
)

// budgetNote starts the abort reason that the plugin logs when it enforces a budget.
const budgetNote = "dshmcp:"

// Record is what the database says of a request.
type Record struct {
	ID string
	// Unconfirmed means that its sender has no receipt, and Unsent that it is known not to have arrived.
	Unconfirmed, Unsent bool
	DeadlineAt          int64
}

// Host is the word of the DSH process that has the session loaded.
type Host struct {
	Running bool `json:"running"`
	// Seq is the host's figure for History.Seq.
	Seq       int64 `json:"seq"`
	Asks      []Ask `json:"waits"`
	Subagents int   `json:"subagents"`
}

// Evidence is everything besides the log's events.
type Evidence struct {
	// Host is nil when no DSH vouches for the session, and NoHost says why.
	Host   *Host
	NoHost string
	// LogFault is why the log could not be read to its end.
	LogFault string
	// Stalled means that log and host have disagreed for longer than a write takes.
	Stalled bool
	// Gone means that no DSH is running the session. With no Host and without it, DSH has not been heard.
	Gone bool
	// Now is the time in Unix milliseconds.
	Now int64
	// Task is nil for a log that is judged by itself.
	Task *Task
}

// Task is what is known of a session besides its own log.
type Task struct {
	// Requests has the id of each request. Any other prompt is a person's.
	Requests map[string]bool
	// Subagents has the folded logs of descendants, by session id.
	Subagents map[string]*History
}

// Judge gives a request's status. The log decides outcomes and the host decides
// liveness, so nothing but the end of the request's own work gives Completed.
func Judge(h *History, request Record, evidence Evidence) View {
	p := h.prompts[request.ID]
	switch {
	case p == nil:
		return judgeUnlogged(request, evidence)
	case p.work != nil && !h.isOpen(p.work) && p.work.finalEnd() != nil:
		return h.outcome(p.work, evidence)
	case p.work == nil && p.removal != nil && !h.mayReturn(p, evidence):
		view := View{Status: Cancelled, TerminationReason: "withdrawn", EndedAt: p.removal.Time}
		if request.DeadlineAt > 0 && p.removal.Time >= request.DeadlineAt {
			view.TerminationReason = "deadline"
		}
		return view
	}
	return h.judgeUnfinished(p.work, evidence)
}

// judgeUnfinished takes nil for a request that is still queued.
func (h *History) judgeUnfinished(w *work, evidence Evidence) View {
	var view View
	if w != nil {
		view = h.describe(w, evidence)
		view.Progress, view.EndedAt = w.progress, 0
	}
	host := evidence.Host
	idle := host != nil && !host.Running && host.Seq == h.Seq()
	switch {
	case evidence.LogFault != "":
		view.Status, view.Reason = Unknown, evidence.LogFault
	case w != nil && !h.isOpen(w):
		view.Status, view.Lapsed, view.Reason = Unknown, true, "the session log has no ending for this request's turn"
	case host == nil:
		view.Status, view.Reason, view.HostDown = Unknown, evidence.NoHost, true
	case evidence.Stalled:
		view.Status = Unknown
		view.Reason = "the session log no longer keeps up with DSH; its disk may be full, or DSH stores sessions elsewhere"
	case w == nil:
		view.Status, view.PendingReason, view.Asks = Pending, Queued, h.waits(host)
		if idle && h.last != nil && h.last.end != nil && h.last.end.Kind != "completed" {
			view.PendingReason = Parked
		}
	case w.cut != nil || w.last != h.open():
		view.Status, view.Phase = Running, phases[h.holder(w).kind]
		if !h.servesRequest(evidence) {
			view.Asks = h.waits(host) // a person's turn holds up the turns that this work needs
		}
	case idle:
		view.Status, view.Reason = Unknown, "DSH is idle, but the session log has no ending for this request's turn"
	case len(h.waits(host)) > 0:
		view.Status, view.Asks = Waiting, h.waits(host)
	default:
		view.Status, view.Phase = Running, "model"
		if calls := w.last.openCalls; len(calls) > 0 {
			view.Phase, view.PendingTool = "tool", calls[len(calls)-1].Name
		} else if view.Retry != nil {
			view.Phase = "retrying"
		}
	}
	if view.Status == Running || view.Status == Waiting {
		view.Asks = append(view.Asks, lateQuestions(host)...)
	}
	return view
}

// phases name what work is waiting for between its turns.
var phases = map[activityKind]string{
	stopUnderWay:    "stopping",
	runningSubagent: "subagents",
	runningWorkflow: "workflow",
	armedGoal:       "goal",
	unreadResult:    "subagents",
}

// waits hold up the open turn, unless they may belong to a turn that the log does not show yet.
func (h *History) waits(host *Host) []Ask {
	if host == nil || host.Seq != h.Seq() {
		return nil
	}
	return waitsThat(host, func(wait Ask) bool { return !wait.Late })
}

func lateQuestions(host *Host) []Ask {
	return waitsThat(host, func(wait Ask) bool { return wait.Late })
}

func waitsThat(host *Host, matches func(Ask) bool) (waits []Ask) {
	if host == nil {
		return nil
	}
	for _, wait := range host.Asks {
		if matches(wait) {
			waits = append(waits, wait)
		}
	}
	return waits
}

// servesRequest reports whether a request, or a follow-up of one, has a part in the open turn.
func (h *History) servesRequest(evidence Evidence) bool {
	t := h.open()
	return t != nil && slices.ContainsFunc(t.works, func(w *work) bool { return evidence.hasRequest(w.root()) })
}

func (e Evidence) isRequest(prompt logtail.Message) bool {
	return e.Task == nil || e.Task.Requests[prompt.PromptID()]
}

func (e Evidence) hasRequest(w *work) bool { return slices.ContainsFunc(w.prompts, e.isRequest) }

func (e Evidence) hasPerson(w *work) bool {
	return slices.ContainsFunc(w.prompts, func(prompt logtail.Message) bool { return !e.isRequest(prompt) })
}

func judgeUnlogged(request Record, evidence Evidence) View {
	switch {
	case request.Unsent:
		return View{Status: Failed, TerminationReason: "not-sent", Error: &logtail.Failure{
			Code: "NOT_SENT", Message: "the prompt never reached DSH, so nothing ran; it is safe to delegate it again",
		}}
	case request.Unconfirmed && evidence.Host != nil:
		return View{Status: Pending, PendingReason: Queued}
	case request.Unconfirmed:
		return View{Status: Unknown, Reason: evidence.NoHost, HostDown: true}
	}
	return View{Status: Unknown, Reason: cmp.Or(evidence.LogFault,
		"DSH accepted the request but its session log does not show it; the log was cut short, or DSH stores "+
			"sessions in another backend")}
}

// mayReturn reports whether a removal could be the first half of an edit, a
// promotion or a wake, whose reinsertion has not been read yet.
func (h *History) mayReturn(p *prompt, evidence Evidence) bool {
	return p.removal.Seq == h.Seq() && (evidence.LogFault != "" || evidence.Host != nil && evidence.Host.Seq > h.Seq())
}
