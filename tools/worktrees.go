package tools

import (
	"context"

	"dshmcp/internal/service/changes"
)

func (s *Server) addWorktreeTools() {
	svc := s.service
	addTool(s, "dsh_apply", "Merge tasks' worktrees into the checkout, each whole or not at all.",
		overwrites, func(ctx context.Context, c *call, args changes.Application) (any, error) {
			args.Caller = c.caller
			outcome, err := svc.Changes.Apply(ctx, args)
			return outcome.Fit(svc.Room(ctx)), err
		})
	addTool(s, "dsh_discard", "Remove worktrees.",
		overwrites, func(ctx context.Context, _ *call, args changes.Discarding) (any, error) {
			outcome, err := svc.Changes.Discard(ctx, args)
			return outcome.Fit(svc.Room(ctx)), err
		})
}
