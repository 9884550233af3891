package logtail

import (
	"slices"
	"time"
)

// Tokens are four disjoint buckets and their sum. Reasoning is part of Output.
type Tokens struct {
	UncachedInput int64 `json:"uncachedInputTokens"`
	CacheRead     int64 `json:"cacheReadTokens"`
	CacheWrite    int64 `json:"cacheWriteTokens"`
	Output        int64 `json:"outputTokens"`
	Total         int64 `json:"totalTokens"`
}

func newTokens(input, cacheRead, cacheWrite, output int64) Tokens {
	return Tokens{input, cacheRead, cacheWrite, output, input + cacheRead + cacheWrite + output}
}

// Plus adds bucket by bucket.
func (t Tokens) Plus(other Tokens) Tokens {
	return newTokens(t.UncachedInput+other.UncachedInput, t.CacheRead+other.CacheRead, t.CacheWrite+other.CacheWrite, t.Output+other.Output)
}

// Minus subtracts bucket by bucket.
func (t Tokens) Minus(other Tokens) Tokens {
	return newTokens(t.UncachedInput-other.UncachedInput, t.CacheRead-other.CacheRead, t.CacheWrite-other.CacheWrite, t.Output-other.Output)
}

// Sample is one billed model call.
type Sample struct {
	Tokens
	Route      Route
	Turn, Step int
	Time       int64
}

// Billed is what one model was used for in one hour of the day, by UTC. A price may depend on either.
type Billed struct {
	Route Route
	Hour  int
	Tokens
}

// Billed is the call as a price sees it.
func (s Sample) Billed() Billed {
	return Billed{Route{Provider: s.Route.Provider, Model: s.Route.Model}, time.UnixMilli(s.Time).UTC().Hour(), s.Tokens}
}

// Meter folds events into exact usage. Every billed attempt counts, and a later
// count for the same step corrects the earlier unless a retry began between them.
type Meter struct {
	// Own is the session's own calls. Like DSH's figure, it leaves out Compaction.
	Own Tokens
	// Inherited is a fork's prefix, which was billed to its parent.
	Inherited  Tokens
	Compaction Tokens
	Summaries  int
	// Billed divides Own and Compaction.
	Billed []Billed
	// IgnoredSamples and IgnoredSummaries count unreadable records, by which the totals fall short.
	IgnoredSamples, IgnoredSummaries int
	// Route serves the session's next call, as far as the log says.
	Route Route

	// Samples lists the calls in Own, if KeepSamples is set.
	Samples     []Sample
	KeepSamples bool

	// last is the call that a further count would correct.
	last *Sample
}

// Apply takes the log's next event.
func (m *Meter) Apply(event Event) {
	switch data := event.Data.(type) {
	case Route:
		m.Route = data
	case RetryStart:
		m.last = nil
	case Usage:
		m.count(event, data, m.Route)
	case Reply:
		if data.Usage != nil {
			m.count(event, *data.Usage, data.Route)
		}
	case Compaction:
		if data.Usage == nil || data.Usage.Unreadable {
			m.IgnoredSummaries++
			return
		}
		m.Compaction = m.Compaction.Plus(data.Usage.Tokens)
		m.Summaries++
		m.bill(Sample{Tokens: data.Usage.Tokens, Route: m.Route, Time: event.Time}, Tokens.Plus)
	case SeedEnd:
		*m = Meter{Inherited: m.Inherited.Plus(m.Own), Route: m.Route, KeepSamples: m.KeepSamples}
	}
}

func (m *Meter) count(event Event, usage Usage, route Route) {
	if usage.Unreadable {
		m.IgnoredSamples++
		return
	}
	if m.last != nil && m.last.Turn == event.Turn && m.last.Step == event.Step {
		m.Own = m.Own.Minus(m.last.Tokens)
		m.bill(*m.last, Tokens.Minus)
		m.Samples = m.Samples[:max(0, len(m.Samples)-1)]
	}
	if route.Model == "" {
		route = m.Route
	}
	route.ReasoningEffort = ""
	m.last = &Sample{Tokens: usage.Tokens, Route: route, Turn: event.Turn, Step: event.Step, Time: event.Time}
	m.Own = m.Own.Plus(usage.Tokens)
	m.bill(*m.last, Tokens.Plus)
	if m.KeepSamples {
		m.Samples = append(m.Samples, *m.last)
	}
}

func (m *Meter) bill(call Sample, combine func(Tokens, Tokens) Tokens) {
	part := call.Billed()
	at := slices.IndexFunc(m.Billed, func(known Billed) bool { return known.Route == part.Route && known.Hour == part.Hour })
	if at < 0 {
		m.Billed = append(m.Billed, part)
	} else {
		m.Billed[at].Tokens = combine(m.Billed[at].Tokens, part.Tokens)
	}
}
