package main

import (
	"time"

	"github.com/spf13/cobra"

	"dshmcp/actors/status"
	"dshmcp/internal/service"
)

func (a *app) tasksCommand() *cobra.Command {
	var filter service.Filter
	var asJSON, watch bool
	cmd := &cobra.Command{
		Use:     "tasks",
		Aliases: []string{"ls"},
		Short:   "List tasks, the most recently active first",
		Example: `  dshmcp tasks
  dshmcp tasks --status running,waiting --workspace .
  dshmcp tasks --watch          # live, with what needs you on top`,
		Args: cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			if watch {
				board := a.out.Board(asJSON)
				defer board.Close()
				if err := svc.WatchList(cmd.Context(), filter, board.Draw); cmd.Context().Err() == nil {
					return err
				}
				return nil
			}
			rows, err := svc.List(cmd.Context(), filter)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.JSON(rows)
			case len(rows) > 0:
				a.out.Tasks(rows, time.Now())
				a.notes.WhyUnknown(rows)
			case filter.Workspace != "" || filter.Status != nil:
				a.notes.Say("No task matches.")
			default:
				a.notes.Say("No tasks yet. Start one with: dshmcp run INSTRUCTION")
			}
			return nil
		}),
	}
	statuses := choiceFlag{many: &filter.Status}
	for _, s := range status.OfTasks {
		statuses.allowed = append(statuses.allowed, string(s))
	}
	statuses.addTo(cmd, "status", "only tasks with these statuses")
	workspaceFlag(cmd, &filter.Workspace, "only tasks in this directory")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep the listing current until Ctrl-C")
	jsonFlag(cmd, &asJSON)
	return cmd
}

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
			pruned, err := svc.Prune(cmd.Context(), time.Duration(age), dryRun)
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
