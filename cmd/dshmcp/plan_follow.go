package main

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"
	"time"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
	"dshmcp/persistence/planstore"
)

// followPlan shows a plan until it has ended, or cannot go on without a person.
func (a *app) followPlan(ctx context.Context, svc *service.Service, id string, p planFlags) error {
	record, err := a.watchPlan(ctx, svc, id)
	if ctx.Err() != nil {
		return a.leftPlan(cmp.Or(record.ID, id), exitDetached)
	}
	if err != nil {
		return err
	}
	if err := a.printOutcome(ctx, svc, record, p); err != nil {
		return err
	}
	described, err := svc.Planner.Describe(ctx, record)
	if err != nil {
		return err
	}
	return a.concludePlan(record, len(described.TestsChanged) > 0)
}

func (a *app) watchPlan(ctx context.Context, svc *service.Service, id string) (planstore.Record, error) {
	progress := a.notes.PlanProgress()
	defer progress.Close()
	follower := svc.Planner.NewFollower(progress.IsLive())
	return svc.Actors().ObservePlan(ctx, id, func(record planstore.Record) (done bool) {
		if record.Header.Status.Final() || record.Header.Status == schedule.Waiting {
			return true
		}
		progress.Show(follower.Step(ctx, record), time.Now())
		return false
	})
}

func (a *app) printOutcome(ctx context.Context, svc *service.Service, record planstore.Record, p planFlags) error {
	if !p.answerOnly {
		return a.showPlan(ctx, svc, record, p.asJSON)
	}
	described, rows, err := describePlan(ctx, svc, record)
	switch {
	case err != nil:
		return err
	case p.asJSON:
		return a.out.JSON(struct {
			*reply.Plan
			SessionID string `json:"sessionId,omitempty"`
			Output    string `json:"output"`
		}{described, rows[0].SessionID, rows[0].Output})
	}
	a.notes.Plan(described)
	switch answer := rows[0].Output; {
	case described.Status != schedule.Completed:
		a.notes.Partial(answer)
	case a.out.IsTerminal():
		a.out.Say("%s", strings.TrimRight(answer, "\r\n"))
	default:
		_, err = io.WriteString(os.Stdout, answer)
	}
	return err
}

func describePlan(
	ctx context.Context, svc *service.Service, record planstore.Record,
) (*reply.Plan, []reply.PlanRow, error) {
	described, err := svc.Planner.Describe(ctx, record)
	if err != nil {
		return nil, nil, err
	}
	svc.Actors().NoteRead(ctx, record.ID)
	rows, err := svc.Planner.Rows(ctx, record)
	return described, rows, err
}

func (a *app) showPlan(ctx context.Context, svc *service.Service, record planstore.Record, asJSON bool) error {
	described, rows, err := describePlan(ctx, svc, record)
	switch {
	case err != nil:
		return err
	case asJSON:
		return a.out.JSON(struct {
			*reply.Plan
			Tasks []reply.PlanRow `json:"tasks"`
		}{described, rows})
	}
	a.out.PlanRows(rows)
	a.out.Plan(described)
	return nil
}

// showPlanText is show for a plan's id. what is as in dsh_read, and empty for the plan itself.
func (a *app) showPlanText(ctx context.Context, svc *service.Service, id, what string, asJSON bool) error {
	record, err := svc.Store().Plans().Resolve(ctx, id)
	if err != nil {
		return err
	}
	switch what {
	case "":
		return a.showPlan(ctx, svc, record, asJSON)
	case "spec":
		return a.showSpec(ctx, svc, record)
	}
	text, err := svc.Planner.Text(ctx, record, what)
	if err == nil {
		_, err = io.WriteString(os.Stdout, display.Escape(text))
	}
	return err
}

func (a *app) showSpec(ctx context.Context, svc *service.Service, record planstore.Record) error {
	spec, withheld, err := svc.Planner.Spec(ctx, record)
	if err != nil {
		return err
	}
	if len(withheld) > 0 {
		a.notes.Say("These may be secrets, so their values are left out: %s", strings.Join(withheld, ", "))
	}
	return plan.WriteFile(os.Stdout, spec)
}

// concludePlan says what to do next, and picks the exit code.
func (a *app) concludePlan(record planstore.Record, testsChanged bool) error {
	header := record.Header
	applyFlags := ""
	if testsChanged {
		applyFlags = " --accept-tests"
	}
	if header.Status.Final() && header.Head != header.Start {
		a.notes.Say("Your checkout is as it was.\n"+
			"  Read the work:  dshmcp show %[1]s --diff\n  Bring it over:  dshmcp apply %[1]s%[2]s\n"+
			"  Or as commits:  dshmcp apply %[1]s%[2]s --branch NAME", record.ID, applyFlags)
	}
	switch {
	case header.Status.Final() && header.Unrebuilt.Reason != "" && header.Status != schedule.Cancelled:
		return exitFailed
	case header.Status == schedule.Completed && testsChanged:
		return exitTestsChanged
	case header.Status == schedule.Completed:
		return nil
	case header.Status == schedule.Failed:
		return exitFailed
	case header.Status == schedule.Cancelled:
		return exitCancelled
	case header.NeedsSetup:
		a.notes.Say("The plan is paused. To go on: echo 'setup: COMMAND' | dshmcp plan --resume %s -", record.ID)
		return exitCutShort
	case header.Pause != "":
		a.notes.Say("The plan is paused. Once that is mended: dshmcp plan --resume %s", record.ID)
		return exitCutShort
	}
	return a.leftPlan(record.ID, exitUnknown)
}

func (a *app) leftPlan(planID string, code exitCode) error {
	a.notes.Say("The plan goes on.\n  Come back: dshmcp follow %[1]s\n  Stop it:   dshmcp cancel %[1]s", planID)
	return code
}
