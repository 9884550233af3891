package bridge

import "context"

// TidyWorkspaces has DSH forget the workspaces of our worktrees whose folders are gone. Their sessions stay.
func (p Plugin) TidyWorkspaces(ctx context.Context) error {
	return p.Carrier.Call(ctx, "tidyWorkspaces", nil, nil)
}
