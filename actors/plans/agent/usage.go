package agent

import (
	"context"

	"dshmcp/actors"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// spendOf counts all that a request's budget does.
func (r *round) spendOf(snapshot *actors.Snapshot) schedule.Spend {
	tokens := snapshot.Usage.Total + snapshot.SubagentUsage.Total + snapshot.CompactionTokens
	return schedule.Spend{Tokens: tokens, Cost: UsageOf(snapshot, r.a.Terms.Prices).Cost.USD}
}

func (r *round) progressOf(snapshot *actors.Snapshot) schedule.Progressed {
	return schedule.Progressed{SessionID: r.sessionID, OfReviewer: r.isReviewer, Spend: r.spendOf(snapshot)}
}

func (r *round) session() planstore.Session {
	return planstore.Session{ID: r.sessionID, Position: r.a.Position, Reviews: r.isReviewer, Losses: len(r.a.Task.Losses)}
}

func (r *round) saveUsage(ctx context.Context, snapshot *actors.Snapshot) error {
	session := r.session()
	session.Usage = UsageOf(snapshot, r.a.Terms.Prices)
	return r.Plans.SaveSession(ctx, r.a.PlanID, session)
}

// UsageOf is all that a session has used so far.
func UsageOf(snapshot *actors.Snapshot, own prices.Table) planstore.Usage {
	cost := prices.With(own).Cost(snapshot.Billed...)
	return planstore.Usage{Own: snapshot.Usage, Subagents: snapshot.SubagentUsage, Cost: &cost}
}
