package main

import (
	"time"

	"github.com/spf13/cobra"

	"dshmcp/internal/service"
	"dshmcp/internal/service/usage"
	"dshmcp/internal/ui/display"
)

func (a *app) usageCommand() *cobra.Command {
	var asJSON bool
	var workspace string
	var age ageFlag
	by := usage.ByTask
	cmd := &cobra.Command{
		Use:   "usage [PLAN]",
		Short: "Sum the tokens and the cost of tasks, by task, day or model",
		Long: "Sum the tokens of tasks from DSH's logs, by task, local day or model.\n" +
			"A task counts its whole session and those of its subagents, also after it has been pruned.\n" +
			"Given a plan, count only its tasks and their reviews. The cost is an estimate, in US dollars.",
		Example: "  dshmcp usage\n  dshmcp usage plan-51c0\n  dshmcp usage --by day --since 7\n  dshmcp usage --by model --workspace . --json",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withIDs(allArguments, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			var since time.Time
			if cmd.Flags().Changed("since") {
				since = time.Now().Add(-time.Duration(age))
			}
			var planID string
			if len(args) == 1 {
				record, err := svc.Store().Plans().Resolve(cmd.Context(), args[0])
				if err != nil {
					return err
				}
				planID = record.ID
			}
			spending, err := svc.Spending(cmd.Context(), by, workspace, planID, since)
			if err != nil {
				return err
			}
			if n := len(spending.Incomplete); n > 0 {
				const short = "The figures fall short: a log is missing or partly unreadable for %d of the tasks, such as %s."
				a.notes.Say(short, n, display.ShortID(spending.Incomplete[0]))
			}
			if asJSON {
				return a.out.JSON(spending)
			}
			a.out.Spending(spending)
			return nil
		}),
	}
	groupings := []string{usage.ByTask, usage.ByDay, usage.ByModel}
	choiceFlag{allowed: groupings, one: &by}.addTo(cmd, "by", "how to group")
	cmd.Flags().Var(&age, "since", "only calls this recent, in days or as a duration")
	workspaceFlag(cmd, &workspace, "only tasks in this directory")
	jsonFlag(cmd, &asJSON)
	return cmd
}
