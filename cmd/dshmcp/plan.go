package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"dshmcp/actors/news"
	"dshmcp/internal/config"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/planning"
	"dshmcp/internal/ui/display"
)

const planOutcomeHelp = "Exit status: 0 completed, 3 failed, 4 cancelled, 5 paused, 6 held up by DSH,\n" +
	"9 completed with changed tests, 130 detached."

// planFlags says what a command does once its plan is stored.
type planFlags struct {
	detach, asJSON bool
	// answerOnly prints the answer of the plan's one task, as run does.
	answerOnly bool
}

func (a *app) planCommand() *cobra.Command {
	var p planFlags
	var dryRun bool
	var workspace, resume, drop string
	cmd := &cobra.Command{
		Use:   "plan FILE",
		Short: "Run a plan: many tasks, checked, repaired and merged",
		Long: "Run a plan from a file in JSON or YAML, or with - from stdin. It has the fields of dsh_plan.\n" +
			"Progress goes to stderr and the outcome to stdout. Ctrl-C detaches; the plan goes on.\n\n" +
			planOutcomeHelp,
		Example: `  dshmcp plan port.yaml --dry-run
  id=$(dshmcp plan port.yaml --detach)
  dshmcp plan --resume "$id"             # after a pause
  dshmcp plan --resume "$id" more.yaml   # add or replace tasks
  dshmcp plan --drop "$id" port/pay      # take a task's work out
  dshmcp apply "$id" --branch port`,
		Args: func(_ *cobra.Command, args []string) error {
			switch {
			case drop != "" && len(args) == 0:
				return errors.New("give the names of the tasks to drop")
			case drop == "" && (len(args) > 1 || len(args) == 0 && resume == ""):
				return errors.New("give one plan file, or - for stdin")
			}
			return nil
		},
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) (err error) {
			var spec plan.Spec
			if drop != "" {
				spec.Drop, resume = args, drop
			} else if len(args) == 1 {
				if spec, err = readPlan(cmd.Context(), args[0]); err != nil {
					return err
				}
			}
			if resume != "" {
				if spec.PlanID, err = svc.IDOf(cmd.Context(), resume); err != nil {
					return err
				}
			}
			if spec.Workspace, err = planWorkspace(svc.Config(), cmp.Or(workspace, spec.Workspace), spec.PlanID); err != nil {
				return err
			}
			if dryRun {
				return a.tryPlan(cmd.Context(), svc, spec, p.asJSON)
			}
			return a.submitPlan(cmd.Context(), svc, spec, p)
		}),
	}
	workspaceFlag(cmd, &workspace, "the project directory (default: the file's workspace, else this one)")
	cmd.Flags().BoolVarP(&p.detach, "detach", "d", false, "print the plan's id and return at once")
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "check the plan and list its tasks; store and run nothing")
	cmd.Flags().StringVar(&resume, "resume", "", "go on with the plan that has this `id` or name")
	cmd.Flags().StringVar(&drop, "drop", "", "take the named tasks' work out of the plan that has this `id` or name")
	cmd.MarkFlagsMutuallyExclusive("resume", "drop")
	jsonFlag(cmd, &p.asJSON)
	return cmd
}

// planWorkspace takes a path from where the command is run. An amendment needs none.
func planWorkspace(cfg *config.Config, given, planID string) (string, error) {
	if given == "" && planID == "" {
		return cfg.PresentDirectory()
	}
	var absolute pathFlag
	err := absolute.Set(given)
	return string(absolute), err
}

// readPlan gives way to Ctrl-C, since stdin may be a terminal.
func readPlan(ctx context.Context, name string) (plan.Spec, error) {
	// A file may hold the very arguments of a dsh_plan call. The flags say whether to wait.
	var fields struct {
		plan.Spec
		Wait      bool  `json:"wait"`
		TimeoutMs int64 `json:"timeoutMs"`
	}
	file := os.Stdin
	if name != "-" {
		opened, err := os.Open(name)
		if err != nil {
			return plan.Spec{}, err
		}
		defer opened.Close()
		file = opened
	}
	read := make(chan error, 1)
	go func() { read <- plan.ReadFile(name, file, &fields) }()
	select {
	case err := <-read:
		if err != nil {
			return plan.Spec{}, fmt.Errorf("%s: %w", file.Name(), err)
		}
		return fields.Spec, nil
	case <-ctx.Done():
		return plan.Spec{}, ctx.Err()
	}
}

func (a *app) tryPlan(ctx context.Context, svc *service.Service, spec plan.Spec, asJSON bool) error {
	tried, notes, err := svc.Planner.Try(ctx, spec)
	if err != nil {
		return err
	}
	var tasks []display.PlannedTask
	for _, task := range tried.Tasks {
		if group := tried.Groups[task.Group]; task.Status == schedule.Queued || task.Status == schedule.Blocked {
			tasks = append(tasks, display.PlannedTask{Name: task.Name, Needs: group.Needs, Worktree: group.Worktree, FindsItems: task.Finds})
		}
	}
	if asJSON {
		return a.out.JSON(map[string]any{
			"count": len(tasks), "tasks": reply.OrEmpty(tasks), "notes": reply.OrEmpty(notes),
		})
	}
	a.out.DryRun(tasks)
	for _, note := range notes {
		a.notes.Say("Note: %s", note)
	}
	a.notes.Say("The plan is good. Nothing was stored or run.")
	return nil
}

func (a *app) submitPlan(ctx context.Context, svc *service.Service, spec plan.Spec, p planFlags) error {
	receipt, err := svc.Planner.Submit(ctx, news.TerminalCaller, spec)
	if err != nil {
		return err
	}
	a.notes.PlanReceipt(receipt)
	a.notes.Replayed(receipt.Replayed, string(receipt.CurrentStatus))
	switch {
	case p.detach && p.asJSON:
		return a.out.JSON(receipt)
	case p.detach:
		a.out.Say("%s", receipt.PlanID)
		return a.leftPlan(receipt.PlanID, exitOK)
	}
	return a.followPlan(ctx, svc, receipt.PlanID, p)
}

func (a *app) plansCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "plans",
		Short:   "List plans",
		Example: "  dshmcp plans\n  dshmcp show plan-51c0",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			records, err := svc.Store().Plans().All(cmd.Context())
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.JSON(planning.ListingOf(records))
			case len(records) == 0:
				a.notes.Say("There are no plans yet. dshmcp plan FILE runs one.")
			default:
				a.out.Plans(records, time.Now())
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

// planOfOne is run with --check. The check is the task's own, since it need not pass before the work.
func planOfOne(d service.Delegation, check string) plan.Spec {
	task := plan.Task{
		Instruction: d.Instruction, Check: check, Worktree: &d.Worktree,
		Permissions: d.Permissions, DeadlineMs: d.DeadlineMs, MaxTokens: d.MaxTokens,
	}
	rules := plan.Rules{Workspace: d.Workspace, Name: cmp.Or(d.TaskName, d.Instruction), Model: d.Model, ReasoningEffort: d.ReasoningEffort}
	if d.Worktree {
		rules.From, rules.Link = cmp.Or(d.From, "HEAD"), d.Link
	}
	return plan.Spec{Rules: rules, Tasks: []plan.Task{task}, IdempotencyKey: d.IdempotencyKey}
}
