package main

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
	"dshmcp/persistence"
)

// How many of a command's arguments name tasks or plans.
const (
	firstArgument = 1
	allArguments  = math.MaxInt
)

// withIDs is withService for a command whose first arguments are ids. Any that is a name is replaced by its id.
func (a *app) withIDs(
	count int, run func(*cobra.Command, []string, *service.Service) error,
) func(*cobra.Command, []string) error {
	return a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) (err error) {
		for i, given := range args[:min(count, len(args))] {
			if args[i], err = svc.IDOf(cmd.Context(), given); err != nil {
				return err
			}
		}
		return run(cmd, args, svc)
	})
}

// someTasks checks for one id or more.
func someTasks(cmd *cobra.Command, args []string) error {
	return oneTask(cmd, args[:min(1, len(args))])
}

// oneTask accepts a task's id and nothing else.
func oneTask(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("give one task's id, the start of it, or its name; dshmcp tasks lists them")
	}
	return nil
}

// completeTask offers the newest stored ids with their names. It reads no log and asks no DSH.
func (a *app) completeTask(
	cmd *cobra.Command, args []string, typed string,
) (ids []cobra.Completion, directive cobra.ShellCompDirective) {
	const most = 100
	if takesMany := strings.HasSuffix(cmd.Use, "ID..."); len(args) > 0 && !takesMany {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	complete := a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
		tasks, err := svc.Store().Tasks(cmd.Context())
		slices.SortFunc(tasks, func(a, b persistence.Task) int { return int(b.ActiveAt - a.ActiveAt) })
		for _, task := range tasks {
			id := strings.TrimPrefix(task.SessionID, persistence.IDPrefix)
			if strings.HasPrefix(id, typed) && len(ids) < most {
				ids = append(ids, cobra.CompletionWithDesc(display.Line(id), display.Line(task.Name)))
			}
		}
		return err
	})
	if complete(cmd, nil) != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	// show takes a path too.
	if len(ids) == 0 && cmd.Name() == "show" {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}
