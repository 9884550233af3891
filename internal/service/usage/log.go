// Package usage counts the tokens in DSH's logs. Read is the one count. A Report lists it
// session by session, and a Spending sums it by task, day or model.
package usage

import "dshmcp/logtail"

// Part chooses the model calls of a session by their place in its log. Nil is all of them.
type Part func(seq int64, turn int) bool

// Log is the model calls that one session was billed for.
type Log struct {
	Header logtail.Header

	meter logtail.Meter
	// summaries are the calls that compacted the history, which the meter only adds up.
	summaries []logtail.Sample
	part      Part
	// openTurn is 0 between turns.
	openTurn int
}

// Read counts a log. With an error it still holds all that came before the fault.
func Read(path string, part Part) (*Log, error) {
	log := &Log{meter: logtail.Meter{KeepSamples: true}, part: part}
	end, err := logtail.Scan(path, logtail.Brief, log.apply)
	if end.Header != nil {
		log.Header = *end.Header
	}
	return log, err
}

func (l *Log) apply(event logtail.Event) {
	switch event.Data.(type) {
	case logtail.TurnStart:
		l.openTurn = event.Turn
	case logtail.TurnEnd:
		l.openTurn = 0
	case logtail.SeedEnd:
		// A fork's prefix was billed to its parent.
		l.openTurn, l.summaries = 0, nil
	case logtail.Compaction:
		l.countSummary(event)
		return
	case logtail.Reply, logtail.Usage:
		if !l.counts(event.Seq, event.Turn) {
			return
		}
	}
	l.meter.Apply(event)
}

func (l *Log) counts(seq int64, turn int) bool { return l.part == nil || l.part(seq, turn) }

func (l *Log) countSummary(event logtail.Event) {
	if !l.counts(event.Seq, max(event.Turn, l.openTurn)) {
		return
	}
	before := l.meter.Compaction
	l.meter.Apply(event)
	if l.meter.Summaries > len(l.summaries) {
		tokens := l.meter.Compaction.Minus(before)
		l.summaries = append(l.summaries, logtail.Sample{Tokens: tokens, Route: l.meter.Route, Time: event.Time})
	}
}
