package main

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/actors"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
	"dshmcp/internal/ui/editor"
	"dshmcp/logtail"
	"dshmcp/persistence/planstore"
)

func (a *app) showCommand() *cobra.Command {
	var asJSON, markdown, open, diff, unapplied, commands, spec bool
	cmd := &cobra.Command{
		Use:   "show ID|LOGFILE",
		Short: "Show a task, or any DSH session log",
		Long: "Show a task's status, requests, questions, commands, reports, changes and tokens.\n" +
			"Given a session log or its folder, read that alone; DSH need not be running.",
		Example: `  dshmcp show 3f9a
  dshmcp show 3f9a --markdown   # what was said, without tool calls or reasoning
  dshmcp show ./session.jsonl.zstd --json`,
		Args:              oneTask,
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(firstArgument, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			var what string
			switch {
			case diff:
				what = "diff"
			case unapplied:
				what = "unapplied"
			case commands:
				what = "commands"
			case spec:
				what = "spec"
			case markdown, open:
				what = "transcript"
			}
			if planstore.IsID(args[0]) && !strings.ContainsAny(args[0], `./\`) {
				return a.showPlanText(cmd.Context(), svc, args[0], what, asJSON)
			}
			if spec {
				return errors.New("--spec is for a plan; dshmcp plans lists them")
			}
			snapshot, err := taskOrLog(cmd, svc, args[0])
			if err != nil {
				return err
			}
			if isTask := snapshot.Task.Origin != ""; isTask {
				svc.Actors().NoteRead(cmd.Context(), snapshot.Task.SessionID)
			}
			switch {
			case asJSON:
				return a.out.JSON(svc.RecordOf(snapshot))
			case what == "":
				a.out.Detail(svc.RecordOf(snapshot))
				return nil
			}
			newest, _ := snapshot.Find("")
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
	cmd.Flags().BoolVar(&unapplied, "unapplied", false, "print what apply would bring now")
	cmd.Flags().BoolVar(&commands, "commands", false, "print the newest request's commands, and how each ended")
	cmd.Flags().BoolVar(&spec, "spec", false, "print a plan as a file that dshmcp plan takes, without its secrets")
	cmd.MarkFlagsMutuallyExclusive("json", "markdown", "diff", "unapplied", "commands", "spec")
	cmd.MarkFlagsMutuallyExclusive("json", "open", "diff", "unapplied", "commands", "spec")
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
