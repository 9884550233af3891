// Package status is the pure status machine. History folds a session's log,
// and Judge sets it beside a request's record and the host's word.
package status

import (
	"cmp"
	"slices"
	"strings"

	"dshmcp/logtail"
)

// History is the fold of one session's own events. The zero value is an empty log.
type History struct {
	Meter logtail.Meter
	Title string

	// boundary is one more than the seq of the last inbox or turn event, so 0 before any.
	boundary int64
	inbox    map[string][]logtail.Message
	prompts  map[string]*prompt
	order    []Prompt
	// last is the newest turn, open or not.
	last *turn
	// lastPrompted is the newest turn that took a prompt.
	lastPrompted *turn
}

// Prompt is a prompt that entered the inbox, from any sender.
type Prompt struct {
	ID        string
	Seq, Time int64
}

// prompt is queued until it has a turn or is removed.
type prompt struct {
	turn *turn
	// removal is the event that took it off the queue, until a reinsertion undoes that.
	removal *logtail.Event
}

type turn struct {
	number             int
	startedAt, endedAt int64
	end                *logtail.TurnEnd
	text               string
	usage              logtail.Tokens
	retry              *logtail.Retry // set until a reply arrives
	openCalls          []logtail.ToolCall
	work               Work
	// followUps are the turns that DSH started by itself after this one, such as for a subagent's result.
	followUps []*turn
}

// Work counts what a turn did.
type Work struct {
	ToolCalls, Commands, FailedCommands int
	FirstCallAt                         int64
}

// Seq is the seq of the last inbox or turn event, or -1. The host reports the
// same figure, so the two are equal exactly when neither lags.
func (h *History) Seq() int64 { return h.boundary - 1 }

// Prompts lists every prompt in the order of arrival.
func (h *History) Prompts() []Prompt { return h.order }

// Has reports whether the log knows of a prompt.
func (h *History) Has(id string) bool { return h.prompts[id] != nil }

// TurnOpen reports whether the newest turn has no ending.
func (h *History) TurnOpen() bool { return h.open() != nil }

// Apply takes the log's next event.
func (h *History) Apply(event logtail.Event) {
	before := h.Meter.Own
	h.Meter.Apply(event)
	switch data := event.Data.(type) {
	case logtail.SeedEnd:
		// From 0.1.5 a fork keeps its parent's queue, so later splices count those entries.
		// In 0.1.0 it starts empty, and they then stay behind all that is spliced.
		*h = History{Meter: h.Meter, Title: h.Title, inbox: h.inbox}
	case logtail.Title:
		h.Title = string(data)
	case logtail.Splice:
		h.boundary = event.Seq + 1
		h.splice(event, data)
	case logtail.TurnStart:
		h.boundary = event.Seq + 1
		h.last = &turn{number: event.Turn, startedAt: event.Time}
	case logtail.TurnEnd:
		h.boundary = event.Seq + 1
		if open := h.open(); open != nil && open.number == event.Turn {
			open.end, open.endedAt, open.openCalls = &data, event.Time, nil
		}
	case logtail.Message:
		// A prompt can reach the model without passing through the inbox.
		if id := data.PromptID(); id != "" && !h.Has(id) && h.open() != nil {
			h.enter(event, id)
			h.claim(data)
		}
	default:
		if open := h.open(); open != nil {
			open.usage = open.usage.Plus(h.Meter.Own.Minus(before))
			open.apply(event)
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
	for _, message := range queue[start:end] {
		if !splice.Canceled && h.open() != nil {
			h.claim(message)
		} else if p := h.prompts[message.PromptID()]; p != nil {
			p.removal = &logtail.Event{Seq: event.Seq, Time: event.Time}
		}
	}
	h.inbox[splice.Target] = slices.Replace(queue, start, end, splice.Inserted...)
	for _, message := range splice.Inserted {
		if id := message.PromptID(); id != "" {
			h.enter(event, id)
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

// claim ties a message to the open turn. A prompt's first turn is its only one.
func (h *History) claim(message logtail.Message) {
	open, origin := h.open(), h.lastPrompted
	p := h.prompts[message.PromptID()]
	if p != nil && p.turn == nil {
		p.turn = open
	}
	if origin == nil || origin == open {
		if p != nil {
			h.lastPrompted = open
		}
		return
	}
	origin.followUps = slices.DeleteFunc(origin.followUps, func(t *turn) bool { return t == open })
	if p != nil {
		h.lastPrompted = open
	} else {
		origin.followUps = append(origin.followUps, open)
	}
}

func (t *turn) apply(event logtail.Event) {
	switch data := event.Data.(type) {
	case logtail.Reply:
		t.retry = nil
		if strings.TrimSpace(data.Text) != "" {
			t.text = data.Text
		}
	case logtail.Retry:
		t.retry = &data
	case logtail.ToolCall:
		t.openCalls = append(t.openCalls, data)
		t.work.ToolCalls++
		t.work.FirstCallAt = cmp.Or(t.work.FirstCallAt, event.Time)
	case logtail.ToolResult:
		i := slices.IndexFunc(t.openCalls, func(call logtail.ToolCall) bool { return call.ID == data.CallID })
		if i < 0 {
			return
		}
		if name := t.openCalls[i].Name; name == "bash" || name == "pwsh" {
			t.work.Commands++
			if data.IsError || data.BadExit {
				t.work.FailedCommands++
			}
		}
		t.openCalls = slices.Delete(t.openCalls, i, i+1)
	}
}
