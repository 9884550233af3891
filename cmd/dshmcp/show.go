package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/actors"
	"dshmcp/internal/display"
	"dshmcp/internal/editor"
	"dshmcp/internal/gitwork"
	"dshmcp/internal/paths"
	"dshmcp/internal/service"
	"dshmcp/logtail"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON, markdown, open, diff bool
	cmd := &cobra.Command{
		Use:   "show ID|LOGFILE",
		Short: "Show a task, or any DSH session log",
		Long:  "Show a task's status, requests, reports, changes and tokens.\nGiven a session log or its folder, read that alone; DSH need not be running.",
		Example: `  dshmcp show 3f9a
  dshmcp show 3f9a --markdown   # what was said, without tool calls or reasoning
  dshmcp show ./session.jsonl.zstd --json`,
		Args:              oneTask,
		ValidArgsFunction: a.completeTask,
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) error {
			snapshot, err := taskOrLog(cmd, svc, args[0])
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.JSON(service.DetailOf(snapshot))
			case !markdown && !open && !diff:
				a.out.Detail(service.DetailOf(snapshot))
				return nil
			}
			what := "transcript"
			if diff {
				what = "diff"
			}
			newest, _ := service.FindRequest(snapshot, "", nil)
			text, err := svc.Text(cmd.Context(), snapshot, newest, what)
			if err == nil && open {
				return editor.Open(display.Escape(text))
			}
			fmt.Print(display.Escape(text))
			return err
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print the communications record")
	cmd.Flags().BoolVar(&open, "open", false, "open that record in $VISUAL, $EDITOR or VS Code")
	cmd.Flags().BoolVar(&diff, "diff", false, "print what the newest request changed")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown", "diff")
	cmd.MarkFlagsMutuallyExclusive("json", "open", "diff")
	return cmd
}

// taskOrLog takes a bare word as a task's id first, so that a file of that name cannot hide the task.
func taskOrLog(cmd *cobra.Command, svc *service.Service, given string) (*actors.Snapshot, error) {
	path, err := paths.Expand(given)
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if !strings.ContainsAny(given, `/\`) && !strings.Contains(given, ".jsonl") {
		if snapshot, lookErr := svc.Look(cmd.Context(), strings.TrimSpace(given)); lookErr == nil || err != nil {
			return snapshot, lookErr
		}
	}
	if err == nil && info.IsDir() {
		path, err = logtail.Newest(path)
	}
	if err != nil {
		return nil, err
	}
	return actors.FoldFile(path)
}

func (a *app) applyCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:               "apply ID",
		Short:             "Bring a finished task's changes from its worktree into your checkout",
		Long:              "Bring a finished task's changes from its worktree into your checkout.\nNothing is staged or committed, and on a conflict nothing is changed.",
		Example:           "  dshmcp show 3f9a --diff\n  dshmcp apply 3f9a",
		Args:              oneTask,
		ValidArgsFunction: a.completeTask,
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) error {
			worktree, files, err := svc.Apply(cmd.Context(), args[0])
			already := errors.Is(err, gitwork.ErrAlreadyApplied)
			switch {
			case err != nil && !already:
				return err
			case asJSON:
				return a.out.JSON(append([]gitwork.FileChange{}, files...))
			case already:
				a.out.Say("%s already has these changes.", worktree.RepositoryRoot)
			case len(files) == 0:
				a.out.Say("The task changed nothing.")
			default:
				a.out.Say("Applied to %s, unstaged:", worktree.RepositoryRoot)
				a.out.Files(files)
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}
