package status

import (
	"slices"

	"dshmcp/logtail"
)

// This file has the ways in which background work ends before its time.

// interrupt ends all that lived in DSH's memory. Reminders are stored, and go on.
func (h *History) interrupt() {
	for _, a := range slices.Clone(h.alive) {
		if a.kind != setReminder {
			h.cutOff(a, logtail.TurnEnd{Kind: "interrupted"})
		}
	}
}

// cutOff ends an activity and, with it, the works that it held.
func (h *History) cutOff(a *activity, end logtail.TurnEnd) {
	if a.holds() {
		for _, w := range a.works {
			if w.cut == nil {
				w.cut = &end
			}
		}
	}
	h.release(a)
}

func (h *History) applyNote(note logtail.Note) {
	switch note.Kind {
	case logtail.NoteStopping:
		h.beginStop(note)
	case logtail.NoteStopped:
		h.finishStop(note)
	case logtail.NoteIdle:
		h.giveUpWaiting()
	case logtail.NoteSubagent:
		works, nested := h.owners[note.Parent]
		if !nested {
			works = h.launchers()
		}
		for _, id := range note.IDs {
			h.discover(id, works)
		}
	}
}

func stopEnding(note logtail.Note) logtail.TurnEnd {
	end := logtail.TurnEnd{Kind: "aborted"}
	if note.Reason != "" {
		end.Note = budgetNote + note.Reason
	}
	return end
}

// stopID names the activity that keeps a prompt's work open until its stop is complete.
func stopID(promptID string) string { return "stop " + promptID }

func (h *History) beginStop(note logtail.Note) {
	end := stopEnding(note)
	for _, id := range note.Prompts {
		p := h.prompts[id]
		if p == nil || p.work == nil {
			continue
		}
		w := h.openPart(p.work)
		if w == nil {
			continue
		}
		h.start(stopUnderWay, stopID(id), []*work{w})
		if w.cut == nil {
			w.cut = &end
		}
	}
}

func (h *History) finishStop(note logtail.Note) {
	for _, id := range note.IDs {
		if a := h.findAny(id); a != nil {
			h.cutOff(a, stopEnding(note))
		}
		h.own(id, nil)
	}
	for _, id := range note.Prompts {
		stop := h.find(stopUnderWay, stopID(id))
		if stop == nil {
			continue
		}
		stopped := slices.Clone(stop.works)
		for _, w := range stopped {
			w.unstopped = note.Unstopped
		}
		for _, a := range slices.Clone(h.alive) {
			// A job or a reminder that has survived is still counted.
			if a.holds() || !slices.Contains(note.Unstopped, a.id) {
				h.detach(a, stopped)
			}
		}
		if t := h.open(); t != nil {
			t.works = slices.DeleteFunc(t.works, func(w *work) bool { return slices.Contains(stopped, w) })
		}
	}
}

// giveUpWaiting takes the plugin's word that what the log still waits for will not come.
func (h *History) giveUpWaiting() {
	h.endGoal(&logtail.Failure{Code: "disarmed", Message: "DSH stopped running the goal before it was complete"})
	for _, a := range slices.Clone(h.alive) {
		if !a.holds() {
			continue
		}
		for _, w := range a.works {
			switch {
			case a.kind == unreadResult:
				w.unfinished = &shortfall{reason: resultUnread, failure: logtail.Failure{
					Code:    "UNREAD",
					Message: "DSH started no turn to read the result of a subagent or workflow; send a follow-up",
				}}
			case a.kind == runningSubagent && !slices.Contains(w.excused, a.id):
				w.unfinished = &shortfall{reason: subagentUnfinished, failure: logtail.Failure{
					Code:    "STALLED",
					Message: "a subagent stopped without giving its result, as when someone else interrupts it",
				}}
			}
		}
		h.release(a)
	}
}
