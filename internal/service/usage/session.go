package usage

import (
	"cmp"
	"slices"

	"dshmcp/logtail"
)

// Model is what one route was billed.
type Model struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Samples  int    `json:"samples"`
	logtail.Tokens
}

// Turn is what one turn was billed.
type Turn struct {
	Turn  int `json:"turn"`
	Steps int `json:"steps"`
	logtail.Tokens
}

// Counts are how many turns, steps and model calls reported usage.
type Counts struct {
	Turns   int `json:"turns"`
	Steps   int `json:"steps"`
	Samples int `json:"samples"`
}

func (c Counts) plus(other Counts) Counts {
	return Counts{Turns: c.Turns + other.Turns, Steps: c.Steps + other.Steps, Samples: c.Samples + other.Samples}
}

// Session is one session's own model calls.
type Session struct {
	Totals  logtail.Tokens `json:"totals"`
	ByModel []Model        `json:"byModel"`
	ByTurn  []Turn         `json:"byTurn,omitzero"`
	Counts
	// Inherited is a fork's prefix, and Compaction the summaries. Neither is in Totals.
	Inherited  logtail.Tokens `json:"inherited,omitzero"`
	Compaction Compaction     `json:"compaction,omitzero"`
	// ProjectionTotals is DSH's own figure, when it differs.
	VerifiedAgainstProjection bool           `json:"verifiedAgainstProjection"`
	ProjectionTotals          logtail.Tokens `json:"projectionTotals,omitzero"`
	IgnoredSamples            int            `json:"ignoredSamples,omitempty"`
	// Partial means that the totals can still grow.
	Partial bool `json:"partial,omitempty"`
}

// Compaction is the calls that summarised a history.
type Compaction struct {
	Totals           logtail.Tokens `json:"totals"`
	Summaries        int            `json:"summaries"`
	IgnoredSummaries int            `json:"ignoredSummaries"`
}

// Session sums the log by model and by turn. A whole log is checked against DSH's own total, if there is one.
func (l *Log) Session(dshTotal *logtail.Tokens) *Session {
	meter := l.meter
	session := &Session{
		Totals:         meter.Own,
		ByModel:        []Model{},
		ByTurn:         byTurn(meter.Samples),
		Inherited:      meter.Inherited,
		Compaction:     Compaction{meter.Compaction, meter.Summaries, meter.IgnoredSummaries},
		IgnoredSamples: meter.IgnoredSamples,
		Partial:        l.openTurn != 0,
	}
	for _, sample := range meter.Samples {
		session.ByModel = withModel(session.ByModel, Model{sample.Route.Provider, sample.Route.Model, 1, sample.Tokens})
	}
	session.Counts = Counts{Turns: len(session.ByTurn), Samples: len(meter.Samples)}
	for _, turn := range session.ByTurn {
		session.Steps += turn.Steps
	}
	if dshTotal == nil || l.part != nil {
		return session
	}
	theirs := dshTotal.Plus(logtail.Tokens{}) // DSH gives the buckets alone, and adding works out their sum
	session.VerifiedAgainstProjection = theirs == meter.Own.Plus(meter.Inherited)
	if !session.VerifiedAgainstProjection {
		session.ProjectionTotals = theirs
	}
	return session
}

func byTurn(samples []logtail.Sample) []Turn {
	turns := []Turn{}
	for i, sample := range samples {
		startsTurn := i == 0 || sample.Turn != samples[i-1].Turn
		if startsTurn {
			turns = append(turns, Turn{Turn: sample.Turn})
		}
		turn := &turns[len(turns)-1]
		turn.Tokens = turn.Plus(sample.Tokens)
		if startsTurn || sample.Step != samples[i-1].Step {
			turn.Steps++
		}
	}
	return turns
}

// withModel adds to a list of the routes that were billed anything, the largest first.
func withModel(models []Model, more Model) []Model {
	i := slices.IndexFunc(models, func(m Model) bool { return m.Provider == more.Provider && m.Model == more.Model })
	switch {
	case i >= 0:
		models[i].Samples += more.Samples
		models[i].Tokens = models[i].Plus(more.Tokens)
	case more.Total > 0:
		models = append(models, more)
	}
	slices.SortStableFunc(models, func(a, b Model) int { return cmp.Compare(b.Total, a.Total) })
	return models
}
