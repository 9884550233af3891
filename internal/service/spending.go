package service

import (
	"context"
	"time"

	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/usage"
)

// Spending sums the model calls since a time, of a workspace's tasks or of all.
func (s *Service) Spending(ctx context.Context, by, workspace string, since time.Time) (usage.Spending, error) {
	wanted, err := listing.WorkspaceFilter(workspace)
	if err != nil {
		return usage.Spending{}, err
	}
	return usage.NewBook(s.store, s.actors.SessionsDir()).Spending(ctx, usage.Query{By: by, Since: since, Wanted: wanted})
}
