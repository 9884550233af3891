package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/logtail"
)

const (
	maxReportRows = 100
	maxSubagents  = 50
)

// UsageQuery chooses the sessions of a report, and the part of each.
type UsageQuery struct {
	SessionID        string   `json:"sessionId" trim:"yes" doc:"With none of sessionId, sessionIds, cwd and all: the sessions that dshmcp created."`
	SessionIDs       []string `json:"sessionIds" trim:"yes" split:"yes"`
	Cwd              string   `json:"cwd" trim:"yes" doc:"Every session of this directory."`
	All              bool     `json:"all" doc:"Every session of this DSH."`
	Limit            int      `json:"limit" min:"1" max:"200" doc:"How many of the latest, when none is named. Default 20."`
	IncludeSubagents *bool    `json:"includeSubagents" doc:"true (default): as rows of their own."`
	IncludeTurns     bool     `json:"includeTurns"`
	IncludeCost      *bool    `json:"includeCost" doc:"Default true."`
	SinceSeq         int64    `json:"sinceSeq" doc:"Only from this event on."`
	TurnRange
}

// UsageRow is one session of a report.
type UsageRow struct {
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
	GeneratedAt        string       `json:"generatedAt"`
	Scope              string       `json:"scope"`
	Sessions           []UsageRow   `json:"sessions"`
	Totals             Totals       `json:"totals"`
	ByModel            []ModelUsage `json:"byModel"`
	Partial            bool         `json:"partial,omitempty"`
	SubagentsIncluded  bool         `json:"subagentsIncluded"`
	TruncatedSubagents bool         `json:"truncatedSubagents,omitempty"`
	TruncatedRows      bool         `json:"truncatedRows,omitempty"`
	IgnoredSamples     int          `json:"ignoredSamples,omitempty"`
	Cost               Cost         `json:"cost"`
	Notes              []string     `json:"notes"`
}

func (r *Report) noteIf(applies bool, format string, values ...any) {
	if applies {
		r.Notes = append(r.Notes, fmt.Sprintf(format, values...))
	}
}

// ReportUsage reads the logs. Sessions that are named need no running DSH, though their subagents do.
func (d *Driver) ReportUsage(ctx context.Context, q UsageQuery) (Report, error) {
	report := Report{GeneratedAt: timestamp(time.Now().UnixMilli()), Sessions: []UsageRow{}, ByModel: []ModelUsage{}, Notes: []string{}}
	if err := q.check(); err != nil {
		return report, err
	}
	known, listErr := d.summaries(ctx)
	targets, err := d.targets(ctx, q, known, &report)
	if err != nil {
		return report, err
	}
	if listErr != nil && (report.Scope == "workspace" || report.Scope == "allSessions") {
		return report, listErr
	}
	report.noteIf(listErr != nil, "Subagents may be missing, because sessions could not be listed: %v", listErr)
	for _, s := range withSubagents(targets, known, unlessFalse(q.IncludeSubagents), &report) {
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		report.Sessions = append(report.Sessions, d.usageRow(ctx, q, s))
	}
	report.addUp()
	return report, nil
}

// targets returns the sessions that a query selects, and sets the report's scope.
func (d *Driver) targets(ctx context.Context, q UsageQuery, known []summary, report *Report) (targets []summary, err error) {
	var ids []string
	named := q.SessionID != "" || len(q.SessionIDs) > 0
	switch {
	case len(q.SessionIDs) > 0 && (q.SessionID != "" || q.All) || q.Cwd != "" && (named || q.All):
		return nil, errors.New("give only one of sessionId, sessionIds, cwd and all")
	case len(q.SessionIDs) > 2*maxReportRows:
		return nil, fmt.Errorf("sessionIds has over %d ids", 2*maxReportRows)
	case q.SessionID != "":
		report.Scope, ids = "session", []string{q.SessionID}
	case named:
		report.Scope, ids = "sessionIds", q.SessionIDs
	case q.Cwd != "":
		report.Scope = "workspace"
		targets, err = inDirectory(known, q.Cwd)
	case q.All:
		report.Scope, targets = "allSessions", slices.Clone(known)
	default:
		report.Scope = "pluginSessions"
		ids, err = d.owned(ctx)
		slices.Reverse(ids)
	}
	if !unlessFalse(q.IncludeSubagents) {
		targets = slices.DeleteFunc(targets, func(s summary) bool { return s.Origin == subagent })
	}
	if limit := cmp.Or(q.Limit, defaultListLimit); !named {
		found := len(ids) + len(targets)
		report.noteIf(found == 0, "No session matches; name one with sessionId, or pass all.")
		report.noteIf(found > limit, "Only the latest %d of %d sessions were read; raise limit for more.", limit, found)
		ids, targets = ids[:min(limit, len(ids))], targets[:min(limit, len(targets))]
	}
	for _, given := range ids {
		id, err := d.resolve(ctx, given)
		if err != nil {
			return nil, err
		}
		target := summary{SessionID: id}
		if i := slices.IndexFunc(known, func(s summary) bool { return s.SessionID == id }); i >= 0 {
			target = known[i]
		}
		targets = append(targets, target)
	}
	return targets, err
}

// withSubagents puts each target's subagents after it, and no session in twice.
func withSubagents(targets, known []summary, include bool, report *Report) (rows []summary) {
	listed, excluded := map[string]bool{}, 0
	for _, target := range targets {
		children := descendants(known, target.SessionID)
		if !include {
			excluded, children = excluded+len(children), nil
		} else if len(children) > maxSubagents {
			report.TruncatedSubagents, children = true, children[:maxSubagents]
		}
		for _, s := range append([]summary{target}, children...) {
			if !listed[s.SessionID] {
				rows, listed[s.SessionID] = append(rows, s), true
			}
		}
	}
	report.TruncatedRows = len(rows) > maxReportRows
	report.noteIf(excluded > 0, "%d subagent session(s) are left out by includeSubagents; they were billed to the same account.", excluded)
	report.noteIf(report.TruncatedSubagents, "Only %d subagents of a session were read.", maxSubagents)
	report.noteIf(report.TruncatedRows, "Only %d rows were read; narrow the request.", maxReportRows)
	return rows[:min(len(rows), maxReportRows)]
}

func (d *Driver) usageRow(ctx context.Context, q UsageQuery, s summary) UsageRow {
	row := UsageRow{Bill: Bill{SessionID: s.SessionID}, Origin: "self"}
	if s.Origin == subagent {
		row.Origin, row.ParentSessionID = subagent, s.ParentSessionID
	}
	var log journal
	if q.SinceSeq > 0 || q.TurnRange != (TurnRange{}) {
		log.billed = func(event logtail.Event) bool { return event.Seq >= q.SinceSeq && q.holds(event.Turn) }
	}
	if err := d.fold(ctx, s.SessionID, s.Cwd, &log); err != nil {
		row.Error = err.Error()
		return row
	}
	row.Cwd, row.Usage = log.cursor.Header.Cwd, log.usage(s.TokenUsage)
	if row.Usage.Partial = row.Usage.Partial || s.Running; !q.IncludeTurns {
		row.Usage.ByTurn = row.Usage.ByTurn[:0]
	}
	switch {
	case !unlessFalse(q.IncludeCost):
		row.Cost.Reason = "includeCost is false"
	case log.billed != nil:
		row.Cost.Reason = costSource + " prices whole sessions, and this is a part of one"
	default:
		row.Cost = d.cost(ctx, s.SessionID)
	}
	return row
}

func (r *Report) addUp() {
	var paid, listPrice float64
	priced, unread, reason := 0, 0, ""
	for _, row := range r.Sessions {
		u := row.Usage
		if u == nil {
			unread++
			continue
		}
		r.Totals = Totals{r.Totals.Plus(u.Totals), Counts{r.Totals.Turns + u.Turns, r.Totals.Steps + u.Steps, r.Totals.Samples + u.Samples}}
		for _, model := range u.ByModel {
			r.ByModel = addModel(r.ByModel, model)
		}
		r.IgnoredSamples += u.IgnoredSamples
		r.Partial, r.SubagentsIncluded = r.Partial || u.Partial, r.SubagentsIncluded || row.Origin == subagent
		if reason = cmp.Or(reason, row.Cost.Reason); row.Cost.Available {
			priced, paid, listPrice = priced+1, paid+*row.Cost.CostUSD, listPrice+*row.Cost.CostEstimateUSD
		}
	}
	r.Cost = Cost{Reason: cmp.Or(reason, "no session was priced")}
	if priced > 0 {
		r.Cost = Cost{Available: true, Source: costSource, Estimate: true, CostUSD: &paid, CostEstimateUSD: &listPrice}
		if r.Cost.Partial = priced < len(r.Sessions) || r.TruncatedRows || r.TruncatedSubagents; r.Cost.Partial {
			r.Cost.Reason = "some sessions were not priced, so the total falls short"
		}
	}
	r.noteIf(r.Partial, "A turn is unfinished, so the totals can still grow.")
	r.noteIf(unread > 0, "%d session(s) could not be read, and are not in the totals.", unread)
	r.noteIf(r.IgnoredSamples > 0, "%d usage record(s) could not be read, so the totals fall short.", r.IgnoredSamples)
}
