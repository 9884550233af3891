package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/changes"
	"dshmcp/internal/ui/display"
)

func (a *app) applyCommand() *cobra.Command {
	var request changes.Application
	var asJSON, again bool
	cmd := &cobra.Command{
		Use:   "apply ID...",
		Short: "Bring finished tasks' changes from their worktrees into your checkout",
		Long: "Bring finished tasks' changes from their worktrees into your checkout, each whole or not at all.\n" +
			"Nothing is staged or committed. A second apply brings only what the task has done since.\n\n" +
			"Exit status: 0 applied, 7 a task conflicts, 1 a task was refused.",
		Example: "  dshmcp show 3f9a --unapplied\n  dshmcp apply 3f9a 81c0 --on-conflict sync",
		Args: func(cmd *cobra.Command, args []string) error {
			request.OnConflict = strings.ToLower(strings.TrimSpace(request.OnConflict))
			if request.OnConflict != "refuse" && request.OnConflict != "sync" {
				return errors.New("--on-conflict must be refuse or sync")
			}
			return someTasks(cmd, args)
		},
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(allArguments, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			request.SessionIDs = args
			apply := svc.Changes.Apply
			if again {
				apply = svc.Changes.ApplyAgain
			}
			outcome, err := apply(cmd.Context(), request)
			if asJSON {
				err = errors.Join(err, a.printApplied(outcome, len(args)))
			} else {
				a.out.Applied(outcome.Applied, request.DryRun, len(args) > 1)
			}
			a.notes.NotApplied(outcome, request.OnConflict == "sync")
			switch {
			case err != nil:
				return err
			case len(outcome.Conflicts) > 0:
				return exitConflict
			case len(outcome.Refused) > 0 && cmd.Context().Err() != nil:
				return exitDetached
			case len(outcome.Refused) > 0:
				return exitError
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "say what would be applied, and change nothing")
	cmd.Flags().StringVar(&request.OnConflict, "on-conflict", "refuse",
		"refuse, or sync: mark the conflicts in the task's worktree")
	cmd.Flags().BoolVar(&request.AcceptTests, "accept-tests", false,
		"also if the work passes only because it changed existing tests")
	cmd.Flags().BoolVar(&request.Force, "force", false, "also if the task did not complete, or the plan has not ended")
	cmd.Flags().BoolVar(&again, "again", false, "also bring what was applied before and has been undone since")
	jsonFlag(cmd, &asJSON)
	return cmd
}

// printApplied gives one task's files as a plain list, which scripts rely on.
func (a *app) printApplied(outcome reply.Applied, asked int) error {
	if asked == 1 && len(outcome.Applied) == 1 {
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
