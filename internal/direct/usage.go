package direct

import (
	"cmp"
	"context"
	"slices"

	"dshmcp/logtail"
)

// ModelUsage is what one route was billed.
type ModelUsage struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Samples  int    `json:"samples"`
	logtail.Tokens
}

// TurnUsage is what one turn was billed.
type TurnUsage struct {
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

// Usage is one session's own model calls.
type Usage struct {
	Totals  logtail.Tokens `json:"totals"`
	ByModel []ModelUsage   `json:"byModel"`
	ByTurn  []TurnUsage    `json:"byTurn,omitzero"`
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

// usage is checked against DSH's own total, if there is one and the whole log was billed.
func (j *journal) usage(projection *logtail.Tokens) *Usage {
	meter := j.meter
	u := &Usage{
		Totals: meter.Own, ByModel: []ModelUsage{}, ByTurn: []TurnUsage{}, Inherited: meter.Inherited, IgnoredSamples: meter.IgnoredSamples,
		Compaction: Compaction{meter.Compaction, meter.Summaries, meter.IgnoredSummaries}, Partial: j.openTurn != 0,
	}
	for i, sample := range meter.Samples {
		u.ByModel = addModel(u.ByModel, ModelUsage{sample.Route.Provider, sample.Route.Model, 1, sample.Tokens})
		newTurn := i == 0 || sample.Turn != meter.Samples[i-1].Turn
		if newTurn {
			u.ByTurn = append(u.ByTurn, TurnUsage{Turn: sample.Turn})
		}
		turn := &u.ByTurn[len(u.ByTurn)-1]
		if turn.Tokens = turn.Plus(sample.Tokens); newTurn || sample.Step != meter.Samples[i-1].Step {
			turn.Steps++
			u.Steps++
		}
	}
	u.Turns, u.Samples = len(u.ByTurn), len(meter.Samples)
	if projection != nil && j.billed == nil {
		// Adding nothing works out the sum.
		theirs := projection.Plus(logtail.Tokens{})
		if u.VerifiedAgainstProjection = theirs == meter.Own.Plus(meter.Inherited); !u.VerifiedAgainstProjection {
			u.ProjectionTotals = theirs
		}
	}
	return u
}

// addModel keeps the routes that were billed anything, the largest first.
func addModel(rows []ModelUsage, more ModelUsage) []ModelUsage {
	if i := slices.IndexFunc(rows, func(row ModelUsage) bool { return row.Provider == more.Provider && row.Model == more.Model }); i >= 0 {
		rows[i].Samples, rows[i].Tokens = rows[i].Samples+more.Samples, rows[i].Plus(more.Tokens)
	} else if more.Total > 0 {
		rows = append(rows, more)
	}
	slices.SortStableFunc(rows, func(a, b ModelUsage) int { return cmp.Compare(b.Total, a.Total) })
	return rows
}

// Cost is an estimate from the dsh-cost-meter plugin, or why there is none.
type Cost struct {
	Available bool   `json:"available"`
	Source    string `json:"source,omitempty"`
	Estimate  bool   `json:"estimate,omitempty"`
	// CostUSD is money paid, and CostEstimateUSD the list price, which a subscription may have covered.
	CostUSD         *float64 `json:"costUsd,omitempty"`
	CostEstimateUSD *float64 `json:"costEstimateUsd,omitempty"`
	CostCNY         *float64 `json:"costCny,omitempty"`
	CostEUR         *float64 `json:"costEur,omitempty"`
	Calls           int      `json:"calls,omitempty"`
	Partial         bool     `json:"partial,omitempty"`
	Reason          string   `json:"reason,omitempty"`
}

const costSource = "dsh-cost-meter"

func (d *Driver) cost(ctx context.Context, id string) Cost {
	var ledger struct {
		Found bool
		Own   struct {
			Calls                           int
			Cost, APICost, CostCNY, CostEUR *float64
		}
	}
	if err := d.call(ctx, "cost", SessionRef{id}, &ledger); err != nil {
		return Cost{Reason: "no price source: " + err.Error()}
	}
	own := ledger.Own
	if !ledger.Found || own.Cost == nil {
		return Cost{Reason: costSource + " has no entry for this session"}
	}
	return Cost{
		Available: true, Source: costSource, Estimate: true, Calls: own.Calls,
		CostUSD: cmp.Or(own.APICost, own.Cost), CostEstimateUSD: own.Cost, CostCNY: own.CostCNY, CostEUR: own.CostEUR,
	}
}

// Bill is a session's running total.
type Bill struct {
	SessionID string `json:"sessionId"`
	Usage     *Usage `json:"usage,omitempty"`
	Cost      Cost   `json:"cost,omitzero"`
}

func (d *Driver) addBill(ctx context.Context, id string, reply *Prompted) {
	host, _ := d.view(ctx, id)
	var log journal
	if err := d.fold(ctx, id, "", &log); err != nil {
		reply.UsageUnavailable, reply.Reason = true, err.Error()
		return
	}
	usage, turn := log.usage(host.TokenUsage), reply.Turn
	usage.Partial = usage.Partial || turn == nil || turn.TurnEndReason == nil && !turn.Aborted
	for _, billed := range usage.ByTurn {
		if turn != nil && turn.Turn != nil && *turn.Turn == billed.Turn {
			turn.Usage = &billed
		}
	}
	usage.ByTurn = nil
	reply.Session = &Bill{id, usage, d.cost(ctx, id)}
}
