package actors

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/dsh/bridge"
)

const (
	// sendSlots keeps DSH busy. It does one thing at a time, so more would only wait there, on the call's clock.
	sendSlots = 4
	// slotLease keeps a few sends that hang from holding up all the others.
	slotLease = 5 * time.Second
)

var errNoTurn = fmt.Errorf("%w: %w. Nothing was sent", bridge.ErrNoHost, bridge.ErrHung)

// pacer lets sends go to DSH a few at a time, in the order of their arrival. New tasks have
// a lane of their own, so that a burst of them does not hold up a word to a running one.
type pacer struct {
	starting, continuing lane
	underWay             map[ticket]*pacedSend
	// keys are those of the sends under way. A repeat waits for the first, and then finds its row.
	keys map[string]bool
	// answers counts the sends that DSH has answered.
	answers int
}

type lane struct {
	queue     []*pacedSend
	slotsUsed int
}

type pacedSend struct {
	ticket ticket
	send   command.Send
	// slotIn is the lane in which it holds a slot, if it still does.
	slotIn *lane
	// answersBefore is pacer.answers at its admission.
	answersBefore int
}

func (p *pacer) add(t ticket, send command.Send) {
	if p.underWay == nil {
		p.underWay, p.keys = map[ticket]*pacedSend{}, map[string]bool{}
	}
	lane := &p.continuing
	if send.Task.SessionID == "" {
		lane = &p.starting
	}
	lane.queue = append(lane.queue, &pacedSend{ticket: t, send: send})
}

// admit gives out the free slots.
func (p *pacer) admit() (admitted []*pacedSend) {
	mayGo := func(s *pacedSend) bool { return !p.keys[s.send.Key] }
	for _, lane := range []*lane{&p.continuing, &p.starting} {
		for lane.slotsUsed < sendSlots {
			i := slices.IndexFunc(lane.queue, mayGo)
			if i < 0 {
				break
			}
			next := lane.queue[i]
			lane.queue = slices.Delete(lane.queue, i, i+1)
			lane.slotsUsed++
			next.slotIn, next.answersBefore = lane, p.answers
			p.underWay[next.ticket] = next
			if next.send.Key != "" {
				p.keys[next.send.Key] = true
			}
			admitted = append(admitted, next)
		}
	}
	return admitted
}

func (p *pacer) endLease(t ticket) {
	if s := p.underWay[t]; s != nil && s.slotIn != nil {
		s.slotIn.slotsUsed--
		s.slotIn = nil
	}
}

// finish takes the end of any order. If that was a send which timed out while DSH answered
// no other, DSH hangs, and the sends that are still queued are returned to be refused.
func (p *pacer) finish(t ticket, err error) (stranded []ticket) {
	s := p.underWay[t]
	if s == nil {
		return nil
	}
	p.endLease(t)
	delete(p.underWay, t)
	delete(p.keys, s.send.Key)
	unanswered := errors.Is(err, bridge.ErrHung) || errors.Is(err, errCallTimeout)
	if !unanswered || errors.Is(err, bridge.ErrHolderHung) {
		p.answers++
		return nil
	}
	if p.answers > s.answersBefore {
		return nil
	}
	for _, queued := range slices.Concat(p.continuing.queue, p.starting.queue) {
		stranded = append(stranded, queued.ticket)
	}
	p.continuing.queue, p.starting.queue = nil, nil
	return stranded
}
