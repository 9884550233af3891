package main

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"dshmcp/actors/status"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
)

func (a *app) tasksCommand() *cobra.Command {
	var filter listing.Filter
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
				if err := svc.Lister.WatchList(cmd.Context(), filter, board.Draw); cmd.Context().Err() == nil {
					return err
				}
				return nil
			}
			return a.listTasks(cmd.Context(), svc, filter, asJSON)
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

func (a *app) listTasks(ctx context.Context, svc *service.Service, filter listing.Filter, asJSON bool) error {
	// Nearly all that a listing allocates is needed until it exits, so collecting is time lost.
	debug.SetGCPercent(400)
	reading := a.notes.Counter("Reading the logs that have changed")
	rows, err := svc.Lister.ListWithProgress(ctx, filter, reading.Show)
	reading.Close()
	if err != nil {
		return err
	}
	if asJSON {
		return a.out.JSON(rows)
	}
	plans, err := svc.Lister.PlansOf(ctx, rows, filter)
	switch {
	case err != nil:
		return err
	case len(rows)+len(plans) > 0:
		a.out.Tasks(rows, plans, time.Now())
		a.notes.WhyUnknown(rows)
	case filter.Workspace != "" || filter.Status != nil:
		a.notes.Say("No task matches.")
	default:
		a.notes.Say("No tasks yet. Start one with: dshmcp run INSTRUCTION")
	}
	return nil
}
