package main

import (
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
)

func (a *app) answerCommand() *cobra.Command {
	var custom, asJSON bool
	var question string
	cmd := &cobra.Command{
		Use:   "answer ID ANSWER...",
		Short: "Answer a task's open question",
		Long: "Answer a task's open questions, one argument for each, in order.\n" +
			"An answer is an option's label, labels with commas between them where several may be picked, or free text.",
		Example: `  dshmcp answer 3f9a Postgres
  dshmcp answer 3f9a yes "lint, test"   # two questions
  dshmcp answer 3f9a --custom "Neither; use SQLite"`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("give a task's id and an answer; dshmcp show ID has the question")
			}
			return nil
		},
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(firstArgument, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			snapshot, err := svc.Look(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			answers, err := service.TypedAnswers(snapshot, strings.TrimSpace(question), args[1:], custom)
			if err != nil {
				return err
			}
			answered, err := svc.Answer(cmd.Context(), news.TerminalCaller, answers)
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.JSON(answered)
			}
			a.out.Say("Answered.")
			return nil
		}),
	}
	cmd.Flags().StringVar(&question, "question", "", "answer only if the open question has this `id`, from show")
	cmd.Flags().BoolVar(&custom, "custom", false, "allow your own words where the question has options")
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) approveCommand() *cobra.Command {
	var reject, asJSON bool
	var mode string
	cmd := &cobra.Command{
		Use:   "approve ID [APPROVAL]",
		Short: "Allow or reject a task's pending approval, or set its policy",
		Long: "Allow or reject a task's pending approval, or set its policy for those to come.\n" +
			"An agent can run this command too, so allowing needs approvals.allow_client = true in config.toml.",
		Example: `  dshmcp approve 3f9a 7c01d2aa   # the approval that show or follow named
  dshmcp approve 3f9a --reject
  dshmcp approve 3f9a --mode deny`,
		Args:              cobra.RangeArgs(1, 2),
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(firstArgument, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			approval := service.Approval{SessionID: args[0], Mode: mode}
			var ask reply.Ask
			if mode == "" || reject || len(args) > 1 {
				snapshot, err := svc.Look(cmd.Context(), args[0])
				if err == nil {
					ask, err = service.PendingApproval(snapshot, append(args, "")[1])
				}
				if err != nil {
					return err
				}
				approval.ApprovalID, approval.Decision = ask.ID, "allow"
				if reject {
					approval.Decision = "reject"
				}
			}
			state, err := svc.Approve(cmd.Context(), approval)
			if err != nil {
				return err
			}
			if asJSON {
				return a.out.JSON(state)
			}
			if state.Decision != "" {
				a.out.Decided(ask, !reject)
			}
			if mode != "" {
				a.out.Say("The policy for approvals to come is %s.", state.Mode)
			}
			return nil
		}),
	}
	cmd.Flags().BoolVar(&reject, "reject", false, "reject it")
	choiceFlag{allowed: []string{"gui", "deny", "auto-approve"}, one: &mode}.addTo(cmd, "mode",
		"the policy for approvals to come")
	jsonFlag(cmd, &asJSON)
	return cmd
}
