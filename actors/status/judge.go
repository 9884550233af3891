package status

import (
	"cmp"
	"fmt"
	"strings"

	"dshmcp/logtail"
)

// budgetNote starts the abort reason that the plugin logs when it enforces a budget.
const budgetNote = "dshmcp:"

// Request is what the record says of a prompt.
type Request struct {
	ID string
	// Unconfirmed means that its sender has no receipt, and Unsent that it is known not to have arrived.
	Unconfirmed, Unsent bool
	DeadlineAt          int64
}

// Host is the word of the DSH process that has the session loaded.
type Host struct {
	Running bool `json:"running"`
	// Seq is the host's figure for History.Seq.
	Seq       int64  `json:"seq"`
	Waits     []Wait `json:"waits"`
	Subagents int    `json:"subagents"`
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
}

// Judge gives a request's status. The log decides outcomes and the host decides
// liveness, so nothing but the ending of the request's own turn gives Completed.
func Judge(h *History, request Request, evidence Evidence) View {
	p, host := h.prompts[request.ID], evidence.Host
	switch {
	case p == nil:
		return judgeUnlogged(request, evidence)
	case p.turn != nil && p.turn.end != nil:
		return h.outcome(p.turn, host)
	case p.turn == nil && p.removal != nil && !h.mayReturn(p, evidence):
		view := View{Status: Cancelled, TerminationReason: "withdrawn", EndedAt: p.removal.Time}
		if request.DeadlineAt > 0 && p.removal.Time >= request.DeadlineAt {
			view.TerminationReason = "deadline"
		}
		return view
	}

	view := p.turn.view()
	switch idle := host != nil && !host.Running && host.Seq == h.Seq(); {
	case evidence.LogFault != "":
		view.Status, view.Reason = Unknown, evidence.LogFault
	case p.turn != nil && p.turn != h.last:
		view.Status, view.Lapsed, view.Reason = Unknown, true, "the session log has no ending for this request's turn"
	case host == nil:
		view.Status, view.Reason, view.HostDown = Unknown, evidence.NoHost, true
	case evidence.Stalled:
		view.Status, view.Reason = Unknown, "the session log no longer keeps up with DSH; its disk may be full, or DSH stores sessions elsewhere"
	case p.turn == nil:
		view.Status, view.PendingReason, view.Waits = Pending, Queued, host.Waits
		if idle && h.last != nil && h.last.end != nil && h.last.end.Kind != "completed" {
			view.PendingReason = Parked
		}
	case idle:
		view.Status, view.Reason = Unknown, "DSH is idle, but the session log has no ending for this request's turn"
	case len(host.Waits) > 0 && host.Seq == h.Seq():
		view.Status, view.Waits = Waiting, host.Waits
	default:
		view.Status, view.Phase = Running, "model"
		if calls := p.turn.openCalls; len(calls) > 0 {
			view.Phase, view.PendingTool = "tool", calls[len(calls)-1].Name
		} else if view.Retry != nil {
			view.Phase = "retrying"
		}
	}
	if host != nil && host.Seq != h.Seq() {
		view.Waits = nil // they may belong to a turn that the log does not show yet
	}
	return view
}

func judgeUnlogged(request Request, evidence Evidence) View {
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
		"DSH accepted the request but its session log does not show it; the log was cut short, or DSH stores sessions in another backend")}
}

// mayReturn reports whether a removal could be the first half of an edit, a
// promotion or a wake, whose reinsertion has not been read yet.
func (h *History) mayReturn(p *prompt, evidence Evidence) bool {
	return p.removal.Seq == h.Seq() && (evidence.LogFault != "" || evidence.Host != nil && evidence.Host.Seq > h.Seq())
}

func (h *History) outcome(t *turn, host *Host) View {
	view := t.ending()
	for _, followUp := range t.followUps {
		if followUp.end != nil {
			view.FollowUps = append(view.FollowUps, followUp.ending())
		}
	}
	if host == nil {
		return view
	}
	view.Subagents = host.Subagents
	if t == h.lastPrompted {
		// A turn that is open but took no prompt is a follow-up.
		view.MoreComing = host.Subagents > 0 || h.open() != nil || host.Seq > h.Seq()
		if h.open() != nil && host.Seq == h.Seq() {
			view.Waits = host.Waits
		}
	}
	return view
}

// view has the fields that do not depend on how, or whether, the turn ended.
func (t *turn) view() View {
	if t == nil {
		return View{}
	}
	return View{Text: t.text, Retry: t.retry, Turn: t.number, StartedAt: t.startedAt, EndedAt: t.endedAt, Usage: t.usage, Work: t.work}
}

func (t *turn) ending() View {
	view := t.view()
	view.TerminationReason = t.end.Kind
	switch t.end.Kind {
	case "completed":
		view.Status, view.TerminationReason = Completed, ""
	case "error":
		view.Status, view.Error = Failed, t.end.Error
	case "max-tokens":
		view.Status, view.Error = Failed, &logtail.Failure{Code: "MAX_TOKENS", Message: "the model reached its output limit"}
	case "aborted":
		view.Status = Cancelled
		if budget, ours := strings.CutPrefix(t.end.Note, budgetNote); ours {
			view.TerminationReason = budget
		}
	case "interrupted":
		view.Status = Interrupted
	case "blocked":
		view.Status = Blocked
	default:
		view.Status, view.Lapsed, view.Reason = Unknown, true, fmt.Sprintf("the turn ended in a way that this dshmcp does not know: %q", t.end.Kind)
	}
	return view
}
