package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dshmcp/actors/news"
	"dshmcp/internal/service"
)

const (
	outcomeHelp = "Exit status: 0 completed, 3 failed, 4 cancelled, 5 interrupted or blocked, 6 unknown, 130 detached."
)

var permissions = []string{"read-only", "workspace-write"}

// running holds run's flags.
type running struct {
	service.Delegation
	detach, asJSON, steer, noStdin bool
	deadline                       time.Duration
	check                          string
}

func (a *app) runCommand() *cobra.Command {
	var r running
	// No model stands between the agent and the person, so DSH shows its questions at once.
	r.Takeover = new(false)
	cmd := &cobra.Command{
		Use:   "run [INSTRUCTION] [-]",
		Short: "Delegate a task and print its answer",
		Long: "Delegate a task, show its progress on stderr and print its answer on stdout.\n" +
			"Text that is piped in is added to the instruction, or is the instruction if none is given.\n" +
			fmt.Sprintf("A pipe that is silent for %s is left out, unless the last argument is -.\n", pipePatience) +
			"If its text comes after all, the exit status is 1.\n" +
			"Ctrl-C detaches; the task goes on.\n\n" + outcomeHelp,
		Example: `  dshmcp run "Why does the build fail?"
  git diff | dshmcp run "Review this change"
  make test 2>&1 | dshmcp run "Mend what fails" -
  dshmcp run --workspace ../api --worktree < plan.md > answer.md
  id=$(dshmcp run --detach --key nightly-0412 "Update the dependencies")
  dshmcp run --task "$id" --steer "Leave React as it is"
  dshmcp run --task "$id" "Now run the tests"`,
		Args:              r.validate,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) (err error) {
			input := instructions{stdin: os.Stdin, notes: a.notes}
			if r.Instruction, err = input.compose(cmd.Context(), args, r.noStdin); err != nil {
				return err
			}
			return input.allowForLateText(a.run(cmd.Context(), svc, r))
		}),
	}
	r.addFlags(cmd)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("task", a.completeTask))
	return cmd
}

func (r *running) validate(cmd *cobra.Command, args []string) error {
	r.Permissions = strings.ToLower(strings.TrimSpace(r.Permissions))
	r.IdempotencyKey = strings.TrimSpace(r.IdempotencyKey)
	switch {
	case len(args) == 0 && (r.noStdin || term.IsTerminal(int(os.Stdin.Fd()))):
		return errors.New("give an instruction, or pipe one in")
	case r.noStdin && args[len(args)-1] == "-":
		return errors.New("- reads stdin, which --no-stdin forbids")
	case r.deadline < 0 || r.MaxTokens < 0:
		return errors.New("--deadline and --max-tokens must not be negative")
	case r.steer && r.SessionID == "":
		return errors.New("--steer joins a task's current turn, so it needs --task")
	case r.IdempotencyKey == "" && cmd.Flags().Changed("key"):
		return errors.New("--key is empty, so it would not keep a repeat from running again")
	case r.Permissions != "" && !slices.Contains(permissions, r.Permissions):
		return fmt.Errorf("--permissions must be %s", strings.Join(permissions, " or "))
	}
	return nil
}

func (a *app) run(ctx context.Context, svc *service.Service, r running) (err error) {
	d := r.Delegation
	if d.SessionID != "" {
		d.SessionID, err = svc.IDOf(ctx, d.SessionID)
	} else if d.Workspace == "" {
		d.Workspace, err = svc.Config().PresentDirectory()
	}
	if err != nil {
		return err
	}
	d.DeadlineMs = (r.deadline + time.Millisecond - 1).Milliseconds()
	if r.steer {
		d.Mode = "steer"
	}
	if r.check != "" {
		return a.submitPlan(ctx, svc, planOfOne(d, r.check), planFlags{r.detach, r.asJSON, true})
	}
	// A continuation's earlier reports are not this request's news.
	var reported int64
	if d.SessionID != "" {
		if earlier, err := svc.Look(ctx, d.SessionID); err == nil {
			reported = earlier.Mailbox.LastSeq()
		}
	}
	receipt, err := svc.Delegate(ctx, news.TerminalCaller, d)
	if err != nil {
		return err
	}
	a.notes.Receipt(receipt)
	a.notes.Replayed(receipt.Replayed, string(receipt.CurrentStatus))
	switch {
	case r.detach && r.asJSON:
		return a.out.JSON(receipt)
	case r.detach:
		a.out.Say("%s", receipt.SessionID)
		if receipt.CurrentStatus.Final() {
			return nil
		}
		return a.detached(receipt.SessionID, exitOK)
	}
	return a.follow(ctx, svc, following{
		sessionID: receipt.SessionID, requestID: receipt.RequestID, reported: reported, asJSON: r.asJSON,
		exact: !a.out.IsTerminal(),
	})
}

func (r *running) addFlags(cmd *cobra.Command) {
	d := &r.Delegation
	workspaceFlag(cmd, &d.Workspace, "the project directory (default: this one)")
	flags := cmd.Flags()
	flags.BoolVar(&d.Worktree, "worktree", false, "work in a new Git worktree; dshmcp apply brings the changes over")
	flags.StringVar(&d.From, "from", "",
		"where the worktree starts: HEAD (default), checkout (with uncommitted work), a revision or a task")
	flags.StringArrayVar(&d.Link, "link", nil, "an ignored path to share with the worktree; may be repeated")
	flags.BoolVarP(&r.detach, "detach", "d", false, "print the task's id and return at once")
	flags.StringVar(&d.SessionID, "task", "", "continue the task with this `id` or name")
	flags.BoolVar(&r.steer, "steer", false, "with --task, join its current turn rather than queue behind it")
	flags.StringVar(&d.IdempotencyKey, "key", "", "a `word` for this request; a repeat with it never runs twice")
	flags.BoolVarP(&r.noStdin, "no-stdin", "n", false, "leave stdin alone")
	flags.StringVar(&d.TaskName, "name", "", "a short title (default: the instruction's first line)")
	flags.StringVar(&d.Model, "model", "", "id or provider/id, from dshmcp model list")
	flags.StringVar(&d.ReasoningEffort, "effort", "", "the reasoning effort")
	flags.StringVar(&d.AgentPreset, "preset", "", "DSH's agent preset")
	flags.DurationVar(&r.deadline, "deadline", 0, "cancel the request after this long, such as 20m")
	flags.Int64Var(&d.MaxTokens, "max-tokens", 0, "cancel the request once it has used this many")
	flags.StringVar(&d.Permissions, "permissions", "", "confine the task and its subagents: read-only or workspace-write")
	flags.StringVar(&r.check, "check", "", "a `command` that must pass; the agent is sent back to mend what fails")
	for _, flag := range []string{"task", "effort", "preset"} {
		cmd.MarkFlagsMutuallyExclusive("check", flag)
	}
	jsonFlag(cmd, &r.asJSON)
	completePermissions := cobra.FixedCompletions(permissions, cobra.ShellCompDirectiveNoFileComp)
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("permissions", completePermissions))
}
