package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/changes"
	"dshmcp/internal/service/planning"
	"dshmcp/internal/ui/display"
)

func (a *app) applyCommand() *cobra.Command {
	var request changes.Application
	var asJSON, again bool
	cmd := &cobra.Command{
		Use:   "apply ID...",
		Short: "Bring finished tasks' changes from their worktrees into your checkout",
		Long: "Bring finished tasks' changes from their worktrees into your checkout, each whole or not at all.\n" +
			"Nothing is staged or committed. A second apply brings only what the task has done since.\n" +
			"With --branch the checkout stays as it is, and a new branch gets one commit of yours for each task.\n" +
			"If your files have changed since a plan began, its check first runs on them with its work.\n\n" +
			"Exit status: 0 applied, 7 a task conflicts, 1 a task was refused, 6 the check is held up.",
		Example: "  dshmcp show 3f9a --unapplied\n  dshmcp apply 3f9a 81c0 --on-conflict sync\n  dshmcp apply plan-51c0 --branch lint",
		Args: func(cmd *cobra.Command, args []string) error {
			request.OnConflict = strings.ToLower(strings.TrimSpace(request.OnConflict))
			if request.OnConflict != "refuse" && request.OnConflict != "sync" {
				return errors.New("--on-conflict must be refuse or sync")
			}
			return someTasks(cmd, args)
		},
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(allArguments, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			request.SessionIDs, request.Branch = args, strings.TrimSpace(request.Branch)
			apply := svc.Changes.Apply
			if again {
				apply = svc.Changes.ApplyAgain
			}
			outcome, err := a.applyOnceChecked(cmd.Context(), svc, request, apply)
			switch {
			case asJSON:
				err = errors.Join(err, a.printApplied(outcome, len(args)))
			case outcome.Branch != nil:
				a.out.Branched(outcome, request.DryRun)
			default:
				a.out.Applied(outcome.Applied, request.DryRun, len(args) > 1)
			}
			a.notes.NotApplied(outcome, request.OnConflict == "sync")
			switch {
			case err != nil:
				return err
			case len(outcome.Conflicts)+len(outcome.Syncing) > 0:
				return exitConflict
			case len(outcome.Refused) > 0 && cmd.Context().Err() != nil:
				return exitDetached
			case len(outcome.Refused) > 0:
				return exitError
			case len(outcome.Checking) > 0:
				return exitUnknown
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&request.Branch, "branch", "", "commit the work to a new branch of this `name` instead")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would be applied, and change nothing")
	cmd.Flags().StringVar(&request.OnConflict, "on-conflict", "refuse",
		"refuse, or sync: mark the conflicts in a task's worktree, or have a plan's tasks settle them")
	cmd.Flags().BoolVar(&request.AcceptTests, "accept-tests", false,
		"also if the work passes only because it changed existing tests")
	cmd.Flags().BoolVar(&request.Force, "force", false, "also if the task did not complete, or the plan has not ended; skips the check")
	cmd.Flags().BoolVar(&again, "again", false, "also bring what was applied before and has been undone since")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// applyOnceChecked stays, and shows progress, for as long as a plan's check runs on the user's files.
func (a *app) applyOnceChecked(
	ctx context.Context, svc *service.Service, request changes.Application,
	apply func(context.Context, changes.Application) (reply.Applied, error),
) (reply.Applied, error) {
	request.Patience = 2 * time.Second
	outcome, err := apply(ctx, request)
	for err == nil && len(outcome.Checking) > 0 {
		for _, planID := range outcome.Checking {
			a.notes.Say("Your files have changed since %s began, so its check runs on them with its work.", planID)
			record, err := a.watchPlan(ctx, svc, planID)
			if err != nil || !record.Header.Status.Final() {
				a.notes.Plan(planning.SummaryOf(record))
				return outcome, err
			}
		}
		if request.Branch == "" {
			request.SessionIDs = outcome.Checking
		}
		var next reply.Applied
		next, err = apply(ctx, request)
		outcome = outcome.Then(next)
	}
	return outcome, err
}

// printApplied gives one task's files as a plain list, which scripts rely on.
func (a *app) printApplied(outcome reply.Applied, asked int) error {
	if asked == 1 && len(outcome.Applied) == 1 && outcome.Branch == nil {
		return a.out.JSON(outcome.Applied[0].Files)
	}
	return a.out.JSON(outcome)
}

func (a *app) discardCommand() *cobra.Command {
	var request changes.Discarding
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "discard ID...",
		Short: "Remove finished tasks' worktrees and branches",
		Long: "Remove finished tasks' worktrees, branches and DSH workspaces.\n" +
			"Their records, usage and diffs stay. Work that was never applied needs --force.",
		Example:           "  dshmcp discard 3f9a 81c0",
		Args:              someTasks,
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(allArguments, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			request.SessionIDs = args
			outcome, err := svc.Changes.Discard(cmd.Context(), request)
			if asJSON {
				err = errors.Join(err, a.out.JSON(outcome))
			} else {
				for _, sessionID := range outcome.Discarded {
					a.out.Say("Discarded the worktree of %s.", display.ShortID(sessionID))
				}
			}
			a.notes.Refused(outcome.Refused)
			if err == nil && len(outcome.Refused) > 0 {
				return exitError
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&request.Force, "force", false, "also remove work that was never applied")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) trustCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trust",
		Short: "Let dshmcp run this repository's Git filters as they are now",
		Long: "Let dshmcp run the Git filters of the repository that holds the current directory.\n" +
			"Read them first: they run outside the sandbox, and an agent here could have written them.",
		Example: "  git config --get-regexp '^filter\\.'\n  dshmcp trust",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			repository, err := svc.Git().Open(cmd.Context(), ".")
			if err != nil {
				return err
			}
			defer repository.Close()
			filters, err := repository.Trust()
			if err != nil {
				return err
			}
			if asJSON {
				return a.out.JSON(map[string]any{"repository": repository.Root(), "trusted": reply.OrEmpty(filters)})
			}
			for _, filter := range filters {
				a.out.Say("Trusted %s: %s", filter.Name, strings.Join(filter.Commands(), "; "))
			}
			if len(filters) == 0 {
				a.out.Say("%s has no Git filters.", repository.Root())
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
