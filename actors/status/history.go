// Package status is the pure status machine. History folds a session's log,
// and Judge sets it beside a request's record and the host's word.
//
// A request is all the work that it causes: its turn, the subagents, workflows
// and goal that it starts, and the turns that those wake. Jobs and reminders may
// never end, so they hold no outcome back, and the turns that they wake later are follow-ups.
package status

import (
	"slices"

	"dshmcp/logtail"
)

// History is the fold of one session's own events. The zero value is an empty log.
type History struct {
	Meter logtail.Meter
	Title string
	Turns Turns
	// KeepCommands makes each View list its commands. Their texts need events with logtail.Full.
	KeepCommands bool

	// boundary is one more than the seq of the last inbox or turn event, so 0 before any.
	boundary int64
	// now is the time of the event being applied.
	now     int64
	inbox   map[string][]logtail.Message
	prompts map[string]*prompt
	order   []Prompt
	// last is the newest turn, open or not.
	last *turn
	// works are in the order of their first turns.
	works []*work
	// lastPrompted is the newest work that a prompt began.
	lastPrompted *work
	// directory is empty until the agent changes it.
	directory string
	// lateQuestions are the timed questions that the agent has gone on without, and that have no reply.
	lateQuestions []string

	background
}

// Prompt is a prompt that entered the inbox, from any sender.
type Prompt struct {
	ID        string
	Seq, Time int64
}

// prompt is queued until a turn gives it a work, or it is removed.
type prompt struct {
	work *work
	// removal is the event that took it off the queue, until a reinsertion undoes that.
	removal *logtail.Event
}

// Seq is the seq of the last inbox or turn event, or -1. The host reports the
// same figure, so the two are equal exactly when neither lags.
func (h *History) Seq() int64 { return h.boundary - 1 }

// Prompts lists every prompt in the order of arrival.
func (h *History) Prompts() []Prompt { return h.order }

// Has reports whether the log knows of a prompt.
func (h *History) Has(id string) bool { return h.prompts[id] != nil }

// HasLateQuestion reports whether a timed question may still be answered. Only DSH can say so for certain.
func (h *History) HasLateQuestion() bool { return len(h.lateQuestions) > 0 }

// TurnOpen reports whether the newest turn has no ending.
func (h *History) TurnOpen() bool { return h.open() != nil }

// Apply takes the log's next event.
func (h *History) Apply(event logtail.Event) {
	before := h.Meter.Own
	h.Meter.Apply(event)
	h.Turns.apply(event)
	h.now = event.Time
	switch data := event.Data.(type) {
	case logtail.SeedEnd:
		// From 0.1.5 a fork keeps its parent's queue, so later splices count those entries.
		// In 0.1.0 it starts empty, and they then stay behind all that is spliced.
		*h = History{
			Meter: h.Meter, Title: h.Title, Turns: h.Turns, KeepCommands: h.KeepCommands,
			inbox: h.inbox, directory: h.directory,
		}
	case logtail.Title:
		h.Title = string(data)
	case logtail.Directory:
		h.directory = string(data)
	case logtail.Splice:
		h.boundary = event.Seq + 1
		h.splice(event, data)
	case logtail.TurnStart:
		h.boundary = event.Seq + 1
		h.last = &turn{number: event.Turn, startedAt: event.Time}
	case logtail.TurnEnd:
		h.boundary = event.Seq + 1
		if open := h.open(); open != nil && open.number == event.Turn {
			h.endTurn(open, data)
		}
	case logtail.Message:
		// A prompt can reach the model without passing through the inbox.
		if id := data.PromptID(); id != "" && !h.Has(id) && h.open() != nil {
			h.enter(event, id)
			h.claimPrompt(h.open(), data)
		}
	case logtail.Reloaded:
		h.interrupt()
	case logtail.Goal:
		h.changeGoal(data)
	case logtail.Subagent:
		h.discover(data.ID, h.launchers())
		h.nameChild(data.Name, data.ID)
	case logtail.JobEnd:
		h.endJob(data)
	default:
		if open := h.open(); open != nil {
			h.applyToTurn(open, event, h.Meter.Own.Minus(before))
		}
	}
}

func (h *History) open() *turn {
	if h.last == nil || h.last.end != nil {
		return nil
	}
	return h.last
}

func (h *History) splice(event logtail.Event, splice logtail.Splice) {
	if h.inbox == nil {
		h.inbox = map[string][]logtail.Message{}
	}
	queue := h.inbox[splice.Target]
	start := min(max(splice.Start, 0), len(queue))
	end := start + min(max(splice.Removed, 0), len(queue)-start)
	if open := h.open(); open != nil && !splice.Canceled {
		h.claim(open, queue[start:end])
	} else {
		h.withdraw(event, queue[start:end])
	}
	h.inbox[splice.Target] = slices.Replace(queue, start, end, splice.Inserted...)
	for _, message := range splice.Inserted {
		switch {
		case message.PromptID() != "":
			h.enter(event, message.PromptID())
		case message.Note != nil:
			h.applyNote(*message.Note)
		case message.From.ID != "":
			h.hear(message)
		}
	}
}

func (h *History) withdraw(event logtail.Event, messages []logtail.Message) {
	for _, message := range messages {
		if p := h.prompts[message.PromptID()]; p != nil {
			p.removal = &logtail.Event{Seq: event.Seq, Time: event.Time}
		}
	}
}

func (h *History) enter(event logtail.Event, id string) {
	if p := h.prompts[id]; p != nil {
		p.removal = nil
		return
	}
	if h.prompts == nil {
		h.prompts = map[string]*prompt{}
	}
	h.prompts[id] = &prompt{}
	h.order = append(h.order, Prompt{ID: id, Seq: event.Seq, Time: event.Time})
}

// Directory is where the agent is now. It is empty if that has never changed.
func (h *History) Directory() string { return h.directory }
