package agent

import (
	"context"

	"dshmcp/actors"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

func (r *round) costOf(snapshot *actors.Snapshot) prices.Cost {
	return prices.With(r.a.Terms.Prices).Cost(snapshot.Billed...)
}

// spendOf counts all that a request's budget does.
func (r *round) spendOf(snapshot *actors.Snapshot) schedule.Spend {
	tokens := snapshot.Usage.Total + snapshot.SubagentUsage.Total + snapshot.CompactionTokens
	return schedule.Spend{Tokens: tokens, Cost: r.costOf(snapshot).USD}
}

func (r *round) progressOf(snapshot *actors.Snapshot) schedule.Progressed {
	return schedule.Progressed{SessionID: r.sessionID, OfReviewer: r.isReviewer, Spend: r.spendOf(snapshot)}
}

func (r *round) saveUsage(ctx context.Context, snapshot *actors.Snapshot) error {
	return r.Store.Plans().SaveSession(ctx, r.a.PlanID, planstore.Session{
		ID: r.sessionID, Position: r.a.Position, Reviews: r.isReviewer,
		Usage: planstore.Usage{Own: snapshot.Usage, Subagents: snapshot.SubagentUsage, Cost: new(r.costOf(snapshot))},
	})
}
