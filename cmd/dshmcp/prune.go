package main

import (
	"time"

	"github.com/spf13/cobra"

	"dshmcp/internal/service"
)

func (a *app) pruneCommand() *cobra.Command {
	var asJSON, dryRun bool
	age := ageFlag(30 * 24 * time.Hour)
	cmd := &cobra.Command{
		Use:   "prune",
		Short: "Remove the records, reports and clean worktrees of old finished tasks",
		Long:  "Remove the records, reports and clean worktrees of old finished tasks.\nDSH's own logs stay, and so does a task whose worktree holds work that you have not applied.",
		Example: `  dshmcp prune --dry-run
  dshmcp prune --older-than 7   # days
  dshmcp prune --older-than 12h`,
		Args: cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			pruned, err := svc.Changes.Prune(cmd.Context(), time.Duration(age), dryRun)
			switch {
			case asJSON && err == nil:
				return a.out.JSON(pruned)
			case len(pruned) > 0:
				a.out.Pruned(pruned, dryRun)
			case err == nil:
				a.notes.Say("No finished task is that old.")
			}
			return err
		}),
	}
	cmd.Flags().Var(&age, "older-than", "time since a task's last activity, in days or as a duration")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "say what would go, and remove nothing")
	jsonFlag(cmd, &asJSON)
	return cmd
}
