package status

import (
	"slices"

	"dshmcp/logtail"
)

// work is one run of turns, from a prompt or a late wake to its outcome. It is
// open while one of its turns is, or while an activity holds it. Once closed it never opens again.
type work struct {
	// prompts began it, or steered its first turn. A follow-up has none.
	prompts []logtail.Message
	// origin is the work that a follow-up follows, and followUps lists those, of which only the last can be open.
	origin    *work
	followUps []*work
	// company are the other works that had a part in this one.
	company []*work
	// led is set if the last turn was first of all this work's, and not another's that it had a part in.
	led bool

	first, last *turn
	// turns are the numbers of all that have served it.
	turns   []int
	endedAt int64
	// cut replaces the last turn's ending, when a stop or a restart of DSH ended the work.
	cut *logtail.TurnEnd
	// unstopped names what its stop could not end.
	unstopped []string
	// unfinished is why the work is blocked even if its last turn completed.
	unfinished *shortfall
	// excused are the subagents whose silence is no shortfall: the work interrupted them, or may have had their word.
	excused []string

	text         string
	unanswered   bool
	usage        logtail.Tokens
	counts       Effort
	commands     []*Command
	deliverables []logtail.Deliverable
	rejections   []Rejection
	progress     Progress
	directory    string
	// wokenBy are the commands of earlier work whose ends a follow-up was told of.
	wokenBy []*Command
	// children are the subagents that it started or sent more work to.
	children []*child
}

// shortfall is something that a work left undone.
type shortfall struct {
	reason  string
	failure logtail.Failure
}

// The termination reasons of work that is blocked.
const (
	goalUnfinished     = "goal-unfinished"
	resultUnread       = "result-unread"
	subagentUnfinished = "subagent-unfinished"
)

// root is the work that a follow-up follows, or else the work itself.
func (w *work) root() *work {
	if w.origin != nil {
		return w.origin
	}
	return w
}

// meet records that two works have a part in each other.
func (w *work) meet(other *work) {
	if w != other && !slices.Contains(w.company, other) {
		w.company = append(w.company, other)
		other.company = append(other.company, w)
	}
}

func (h *History) isOpen(w *work) bool {
	inTurn := w.cut == nil && w.last == h.open()
	return inTurn || h.holder(w) != nil
}

func (h *History) openAmong(works []*work) []*work {
	return slices.DeleteFunc(slices.Clone(works), func(w *work) bool { return !h.isOpen(w) })
}

// openPart is the work itself or its follow-up, whichever is open, or nil.
func (h *History) openPart(w *work) *work {
	if h.isOpen(w) {
		return w
	}
	root := w.root()
	if n := len(root.followUps); n > 0 && h.isOpen(root.followUps[n-1]) {
		return root.followUps[n-1]
	}
	return nil
}

// begin makes a work whose first turn is the open one.
func (h *History) begin(t *turn) *work {
	w := &work{first: t, last: t}
	h.works = append(h.works, w)
	return w
}

// continuation is the work that takes a turn which something of w has woken.
func (h *History) continuation(w *work, t *turn) *work {
	if open := h.openPart(w); open != nil {
		return open
	}
	followUp := h.begin(t)
	followUp.origin = w.root()
	followUp.origin.followUps = append(followUp.origin.followUps, followUp)
	return followUp
}
