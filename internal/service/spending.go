package service

import (
	"context"
	"time"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/usage"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Spending sums the model calls since a time: of a plan's tasks and reviews, of a workspace's, or of all.
func (s *Service) Spending(ctx context.Context, by, workspace, planID string, since time.Time) (usage.Spending, error) {
	query := usage.Query{By: by, Since: since, Prices: prices.With(s.config.Prices)}
	inWorkspace, err := listing.WorkspaceFilter(workspace)
	if err != nil {
		return usage.Spending{}, err
	}
	plans, err := s.plansBySession(ctx)
	if err != nil {
		return usage.Spending{}, err
	}
	query.Wanted = func(task persistence.Task) bool {
		plan, isInPlan := plans[task.SessionID]
		if isInPlan {
			task.Workspace = plan.Terms.Workspace // A reviewer's own is a worktree.
		}
		return inWorkspace(task) && (planID == "" || isInPlan && plan.ID == planID)
	}
	return usage.NewBook(s.store, s.actors.SessionsDir()).Spending(ctx, query)
}

func (s *Service) plansBySession(ctx context.Context) (map[string]*planstore.Record, error) {
	store, plans := s.store.Plans(), map[string]*planstore.Record{}
	records, err := store.All(ctx)
	for _, record := range records {
		sessions, err := store.Sessions(ctx, record.ID)
		if err != nil {
			return nil, err
		}
		for _, session := range sessions {
			plans[session.ID] = &record
		}
	}
	return plans, err
}
