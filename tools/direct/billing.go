package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/service/usage"
)

const (
	maxReportRows = 100
	maxSubagents  = 50
	maxNamed      = 2 * maxReportRows
)

// The scopes of a usage report, as dsh-as-mcp names them.
const (
	scopeSession   = "session"
	scopeSessions  = "sessionIds"
	scopeDirectory = "workspace"
	scopeAll       = "allSessions"
	scopeOwned     = "pluginSessions"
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

func (q UsageQuery) scope() (string, error) {
	namesSeveral := len(q.SessionIDs) > 0
	namesAny := q.SessionID != "" || namesSeveral
	switch {
	case namesSeveral && (q.SessionID != "" || q.All), q.Cwd != "" && (namesAny || q.All):
		return "", errors.New("give only one of sessionId, sessionIds, cwd and all")
	case len(q.SessionIDs) > maxNamed:
		return "", fmt.Errorf("sessionIds has over %d ids", maxNamed)
	case q.SessionID != "":
		return scopeSession, nil
	case namesSeveral:
		return scopeSessions, nil
	case q.Cwd != "":
		return scopeDirectory, nil
	case q.All:
		return scopeAll, nil
	}
	return scopeOwned, nil
}

// part is nil when the query asks for whole sessions.
func (q UsageQuery) part() usage.Part {
	if q.SinceSeq == 0 && q.TurnRange == (TurnRange{}) {
		return nil
	}
	return func(seq int64, turn int) bool { return seq >= q.SinceSeq && q.holds(turn) }
}

// ReportUsage reads the logs. Sessions that are named need no running DSH, though their subagents do.
func (d *Driver) ReportUsage(ctx context.Context, q UsageQuery) (usage.Report, error) {
	report := usage.NewReport(timestamp(time.Now().UnixMilli()))
	scope, err := q.scope()
	if err := errors.Join(q.check(), err); err != nil {
		return report, err
	}
	report.Scope = scope
	known, err := d.summaries(ctx)
	if err != nil {
		if scope == scopeDirectory || scope == scopeAll {
			return report, err
		}
		report.Note("Subagents may be missing, because sessions could not be listed: %v", err)
	}
	chosen, err := d.chosenBy(ctx, q, known, &report)
	if err != nil {
		return report, err
	}
	for _, session := range withSubagents(chosen, known, unlessFalse(q.IncludeSubagents), &report) {
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		report.Sessions = append(report.Sessions, d.usageRow(ctx, q, session))
	}
	report.AddUp()
	return report, nil
}

// chosenBy returns the sessions of the report's scope.
func (d *Driver) chosenBy(ctx context.Context, q UsageQuery, known []summary, report *usage.Report) ([]summary, error) {
	limit := cmp.Or(q.Limit, defaultListLimit)
	switch report.Scope {
	case scopeSession:
		return d.named(ctx, known, []string{q.SessionID})
	case scopeSessions:
		return d.named(ctx, known, q.SessionIDs)
	case scopeOwned:
		ids, err := d.owned(ctx)
		if err != nil {
			return nil, err
		}
		slices.Reverse(ids)
		return d.named(ctx, known, latest(ids, limit, report))
	}
	sessions, err := inDirectory(slices.Clone(known), q.Cwd)
	if !unlessFalse(q.IncludeSubagents) {
		sessions = slices.DeleteFunc(sessions, isSubagent)
	}
	return latest(sessions, limit, report), err
}

// latest keeps the first of some sessions, and notes what that leaves out.
func latest[Session any](sessions []Session, limit int, report *usage.Report) []Session {
	if len(sessions) == 0 {
		report.Note("No session matches; name one with sessionId, or pass all.")
	}
	if len(sessions) <= limit {
		return sessions
	}
	report.Note("Only the latest %d of %d sessions were read; raise limit for more.", limit, len(sessions))
	return sessions[:limit]
}

// named returns what is known of some sessions, which may be only their ids.
func (d *Driver) named(ctx context.Context, known []summary, ids []string) (sessions []summary, err error) {
	for _, given := range ids {
		id, err := d.service.SessionID(ctx, given)
		if err != nil {
			return nil, err
		}
		session := summary{SessionID: id}
		if i := slices.IndexFunc(known, func(s summary) bool { return s.SessionID == id }); i >= 0 {
			session = known[i]
		}
		sessions = append(sessions, session)
	}
	return sessions, nil
}

// withSubagents puts each session's subagents after it, and no session in twice.
func withSubagents(chosen, known []summary, include bool, report *usage.Report) (rows []summary) {
	listed, leftOut := map[string]bool{}, 0
	for _, parent := range chosen {
		children := descendants(known, parent.SessionID)
		switch {
		case !include:
			leftOut, children = leftOut+len(children), nil
		case len(children) > maxSubagents:
			report.TruncatedSubagents, children = true, children[:maxSubagents]
		}
		for _, session := range append([]summary{parent}, children...) {
			if !listed[session.SessionID] {
				listed[session.SessionID] = true
				rows = append(rows, session)
			}
		}
	}
	if leftOut > 0 {
		const note = "%d subagent session(s) are left out by includeSubagents; they were billed to the same account."
		report.Note(note, leftOut)
	}
	if report.TruncatedSubagents {
		report.Note("Only %d subagents of a session were read.", maxSubagents)
	}
	if len(rows) > maxReportRows {
		report.TruncatedRows, rows = true, rows[:maxReportRows]
		report.Note("Only %d rows were read; narrow the request.", maxReportRows)
	}
	return rows
}

func (d *Driver) usageRow(ctx context.Context, q UsageQuery, session summary) usage.Row {
	row := usage.Row{Bill: usage.Bill{SessionID: session.SessionID}, Origin: "self"}
	if isSubagent(session) {
		row.Origin, row.ParentSessionID = usage.Subagent, session.ParentSessionID
	}
	log, err := d.readUsage(ctx, session.SessionID, session.Cwd, q.part())
	if err != nil {
		row.Error = err.Error()
		return row
	}
	row.Cwd, row.Usage = log.Header.Cwd, log.Session(session.TokenUsage)
	row.Usage.Partial = row.Usage.Partial || session.Running
	if !q.IncludeTurns {
		row.Usage.ByTurn = []usage.Turn{}
	}
	switch {
	case !unlessFalse(q.IncludeCost):
		row.Cost.Reason = "includeCost is false"
	case q.part() != nil:
		row.Cost.Reason = usage.CostSource + " prices whole sessions, and this is a part of one"
	default:
		row.Cost = costOf(d.plugin.Price(ctx, session.SessionID))
	}
	return row
}

func (d *Driver) readUsage(ctx context.Context, id, cwd string, part usage.Part) (*usage.Log, error) {
	path, err := d.logOf(ctx, id, cwd)
	if err != nil {
		return nil, err
	}
	return usage.Read(path, part)
}

func costOf(price bridge.Price, err error) usage.Cost {
	own := price.Own
	switch {
	case err != nil:
		return usage.Cost{Reason: "no price source: " + err.Error()}
	case !price.Found || own.Cost == nil:
		return usage.Cost{Reason: usage.CostSource + " has no entry for this session"}
	}
	return usage.Cost{
		Available: true, Source: usage.CostSource, Estimate: true, Calls: own.Calls,
		CostUSD: cmp.Or(own.APICost, own.Cost), CostEstimateUSD: own.Cost, CostCNY: own.CostCNY, CostEUR: own.CostEUR,
	}
}

// addBill gives a prompt's reply the session's running total, and its turn's share.
func (d *Driver) addBill(ctx context.Context, id string, reply *Prompted) {
	host, _ := d.plugin.SessionState(ctx, id) // without it the total is only not verified
	log, err := d.readUsage(ctx, id, "", nil)
	if err != nil {
		reply.UsageUnavailable, reply.Reason = true, err.Error()
		return
	}
	total, turn := log.Session(host.TokenUsage), reply.Turn
	unfinished := turn == nil || turn.TurnEndReason == nil && !turn.Aborted
	total.Partial = total.Partial || unfinished
	if turn != nil {
		turn.addUsage(total.ByTurn)
	}
	total.ByTurn = nil
	reply.Session = &usage.Bill{SessionID: id, Usage: total, Cost: costOf(d.plugin.Price(ctx, id))}
}
