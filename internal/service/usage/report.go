package usage

import (
	"cmp"
	"fmt"

	"dshmcp/logtail"
)

const (
	// CostSource is the DSH plugin that prices sessions.
	CostSource = "dsh-cost-meter"
	// Subagent is the origin of a session that another started.
	Subagent = "subagent"
)

// Cost is an estimate from the CostSource, or why there is none.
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

// Bill is a session's running total.
type Bill struct {
	SessionID string   `json:"sessionId"`
	Usage     *Session `json:"usage,omitempty"`
	Cost      Cost     `json:"cost,omitzero"`
}

// Row is one session of a report.
type Row struct {
	Bill
	Cwd             string `json:"cwd,omitempty"`
	Origin          string `json:"origin"`
	ParentSessionID string `json:"parentSessionId,omitempty"`
	// Error is why the row has no usage.
	Error string `json:"error,omitempty"`
}

// Totals add up a report's rows.
type Totals struct {
	logtail.Tokens
	Counts
}

// Report is the usage of some sessions.
type Report struct {
	GeneratedAt        string   `json:"generatedAt"`
	Scope              string   `json:"scope"`
	Sessions           []Row    `json:"sessions"`
	Totals             Totals   `json:"totals"`
	ByModel            []Model  `json:"byModel"`
	Partial            bool     `json:"partial,omitempty"`
	SubagentsIncluded  bool     `json:"subagentsIncluded"`
	TruncatedSubagents bool     `json:"truncatedSubagents,omitempty"`
	TruncatedRows      bool     `json:"truncatedRows,omitempty"`
	IgnoredSamples     int      `json:"ignoredSamples,omitempty"`
	Cost               Cost     `json:"cost"`
	Notes              []string `json:"notes"`
}

// NewReport returns a report with no rows.
func NewReport(generatedAt string) Report {
	return Report{GeneratedAt: generatedAt, Sessions: []Row{}, ByModel: []Model{}, Notes: []string{}}
}

// Note adds a sentence for the reader.
func (r *Report) Note(format string, values ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, values...))
}

// AddUp works out the totals once the report has all its rows, and notes by what they fall short.
func (r *Report) AddUp() {
	unread := 0
	for _, row := range r.Sessions {
		if row.Usage == nil {
			unread++
			continue
		}
		r.add(row.Usage)
		r.SubagentsIncluded = r.SubagentsIncluded || row.Origin == Subagent
	}
	r.Cost = r.totalCost()
	if r.Partial {
		r.Note("A turn is unfinished, so the totals can still grow.")
	}
	if unread > 0 {
		r.Note("%d session(s) could not be read, and are not in the totals.", unread)
	}
	if r.IgnoredSamples > 0 {
		r.Note("%d usage record(s) could not be read, so the totals fall short.", r.IgnoredSamples)
	}
}

func (r *Report) add(session *Session) {
	r.Totals = Totals{Tokens: r.Totals.Plus(session.Totals), Counts: r.Totals.plus(session.Counts)}
	for _, model := range session.ByModel {
		r.ByModel = withModel(r.ByModel, model)
	}
	r.IgnoredSamples += session.IgnoredSamples
	r.Partial = r.Partial || session.Partial
}

func (r *Report) totalCost() Cost {
	var paid, listPrice float64
	priced, firstReason := 0, ""
	for _, row := range r.Sessions {
		firstReason = cmp.Or(firstReason, row.Cost.Reason)
		if row.Cost.Available {
			priced++
			paid += *row.Cost.CostUSD
			listPrice += *row.Cost.CostEstimateUSD
		}
	}
	if priced == 0 {
		return Cost{Reason: cmp.Or(firstReason, "no session was priced")}
	}
	cost := Cost{Available: true, Source: CostSource, Estimate: true, CostUSD: &paid, CostEstimateUSD: &listPrice}
	if priced < len(r.Sessions) || r.TruncatedRows || r.TruncatedSubagents {
		cost.Partial, cost.Reason = true, "some sessions were not priced, so the total falls short"
	}
	return cost
}
