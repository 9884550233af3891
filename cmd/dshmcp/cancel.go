package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/ui/display"
	"dshmcp/persistence/planstore"
)

// cancellations is what cancel prints as JSON.
type cancellations struct {
	Cancelled []stopped       `json:"cancelled"`
	Refused   []reply.Refusal `json:"refused"`
}

// stopped is a task or a plan that was told to stop.
type stopped struct {
	service.Cancelled
	// AlreadyEnded is how it had ended, if there was nothing to stop.
	AlreadyEnded string `json:"alreadyEnded,omitempty"`
}

func (a *app) cancelCommand() *cobra.Command {
	var all, clearQueue, asJSON bool
	var workspace string
	cmd := &cobra.Command{
		Use:   "cancel ID...",
		Short: "Stop tasks' work, with their subagents and jobs",
		Long: "Stop the work of tasks or plans, with their subagents and jobs.\n" +
			"--all stops every one that is open, whoever started it, and withdraws queued requests too.",
		Example: `  dshmcp cancel 3f9a                 # queued requests still run
  dshmcp cancel 3f9a --clear-queue
  dshmcp cancel --all --workspace .`,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case all && len(args) > 0:
				return errors.New("give ids or --all, not both")
			case all && cmd.Flags().Changed("workspace") && workspace == "":
				return errors.New("--workspace is empty; leave it out to cancel in every workspace")
			case all:
				return nil
			case workspace != "":
				return errors.New("--workspace goes with --all")
			}
			return someTasks(cmd, args)
		},
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(allArguments, func(cmd *cobra.Command, ids []string, svc *service.Service) (err error) {
			if all {
				if ids, err = svc.Lister.Stoppable(cmd.Context(), workspace); err != nil {
					return err
				}
			}
			return a.cancelEach(cmd.Context(), svc, ids, clearQueue || all, asJSON)
		}),
	}
	cmd.Flags().BoolVar(&clearQueue, "clear-queue", false, "also withdraw queued requests")
	cmd.Flags().BoolVar(&all, "all", false, "stop every open task and plan")
	workspaceFlag(cmd, &workspace, "with --all, only those in this directory")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) cancelEach(ctx context.Context, svc *service.Service, ids []string, clearQueue, asJSON bool) error {
	outcome := cancellations{Cancelled: []stopped{}, Refused: []reply.Refusal{}}
	for _, id := range distinct(ctx, svc, ids) {
		one, err := cancelOne(ctx, svc, id, clearQueue)
		if err != nil {
			outcome.Refused = append(outcome.Refused, reply.Refusal{SessionID: id, Reason: err.Error()})
			continue
		}
		outcome.Cancelled = append(outcome.Cancelled, one)
		if !asJSON {
			a.sayStopped(one)
		}
	}
	a.notes.Refused(outcome.Refused)
	if len(ids) == 0 {
		a.notes.Say("No task or plan is open.")
	}
	if asJSON {
		if err := a.out.JSON(outcome); err != nil {
			return err
		}
	}
	if len(outcome.Refused) > 0 {
		return exitError
	}
	return nil
}

// distinct keeps a task that is named twice from being cancelled twice, which would stop its next request.
func distinct(ctx context.Context, svc *service.Service, given []string) (ids []string) {
	seen := map[string]bool{}
	for _, id := range given {
		if task, err := svc.Store().Resolve(ctx, id); err == nil {
			id = task.SessionID
		}
		if !seen[id] {
			ids, seen[id] = append(ids, id), true
		}
	}
	return ids
}

func cancelOne(ctx context.Context, svc *service.Service, id string, clearQueue bool) (one stopped, err error) {
	if planstore.IsID(id) {
		before, err := svc.Planner.Cancel(ctx, id)
		one.SessionID, one.Accepted = before.ID, true
		if before.Header.Status.Final() {
			one.AlreadyEnded = string(before.Header.Status)
		}
		return one, err
	}
	before, err := svc.Look(ctx, id)
	if err != nil {
		return one, err
	}
	if row := listing.RowOf(before); row.Status.Final() && !row.Running && !listing.IsAlive(before) {
		one.AlreadyEnded = string(row.Status)
	}
	one.Cancelled, err = svc.Cancel(ctx, service.Cancellation{SessionID: id, ClearQueue: clearQueue})
	return one, err
}

func (a *app) sayStopped(one stopped) {
	switch isPlan := planstore.IsID(one.SessionID); {
	case isPlan && one.AlreadyEnded != "":
		a.out.Say("Nothing was running in %s; the plan is %s.", one.SessionID, one.AlreadyEnded)
	case isPlan:
		a.out.Say("The tasks of %s are being stopped. What it has merged stays.", one.SessionID)
	case one.AlreadyEnded != "":
		a.out.Say("Nothing was running in %s; the task is %s.", display.ShortID(one.SessionID), one.AlreadyEnded)
	default:
		a.out.Say("DSH is stopping task %s.", display.ShortID(one.SessionID))
	}
	if one.Withdrawn > 0 {
		a.out.Say("Queued requests withdrawn: %d.", one.Withdrawn)
	}
	if len(one.Queued) > 0 {
		a.out.Say("Queued requests that will still run: %d. --clear-queue withdraws them.", len(one.Queued))
	}
	a.out.Leftovers(one.SessionID, one.JobsRunning, one.Reminders)
}
