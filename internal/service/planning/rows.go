package planning

import (
	"context"
	"encoding/json"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// Rows returns a plan's tasks in order.
func (p *Planner) Rows(ctx context.Context, record planstore.Record) (rows []reply.PlanRow, err error) {
	err = p.eachRow(ctx, record, func(row reply.PlanRow) { rows = append(rows, row) })
	return rows, err
}

func (p *Planner) eachRow(ctx context.Context, record planstore.Record, visit func(reply.PlanRow)) error {
	usages, err := p.UsageByTask(ctx, record.ID)
	if err != nil {
		return err
	}
	isPooled := p.Machines.IsInUse(ctx)
	return p.Store.EachRow(ctx, record.ID, func(row planstore.Row) {
		if task := &row.Task; len(task.Files) == 0 && len(task.Landed) > 0 {
			task.Files, _ = p.Changes.FilesOf(ctx, record, *task) // a row is of use without them too
		}
		described := RowOf(row, usages[row.Task.Position])
		described.Machine = MachineOf(row.Task, isPooled)
		visit(described)
	})
}

// UsageByTask gives, by position, what each task has used with its reviews and its earlier attempts.
func (p *Planner) UsageByTask(ctx context.Context, planID string) (map[int]planstore.Usage, error) {
	sessions, err := p.Store.Sessions(ctx, planID)
	if err != nil {
		return nil, err
	}
	usages := map[int]planstore.Usage{}
	for _, session := range sessions {
		usages[session.Position] = usages[session.Position].Plus(session.Usage)
	}
	retries, err := p.Store.Retries(ctx, planID)
	for _, task := range retries {
		usages[task.Position] = usages[task.Position].Plus(usages[task.Earlier.Position])
	}
	return usages, err
}

// RowOf describes a task as dsh_read lists it.
func RowOf(row planstore.Row, usage planstore.Usage) reply.PlanRow {
	task := row.Task
	described := reply.PlanRow{
		Name: task.Name, Status: task.Status, SessionID: task.SessionID, Repairs: task.Mends + task.Clashes,
		Reason: task.Fault.Reason, Tail: task.Fault.Tail, Output: row.Output,
		Files: reply.OrEmpty(task.Files), MoreFiles: task.MoreFiles, Review: task.Review, Escalated: task.Escalated,
		Usage: usage.Own.Plus(usage.Subagents), Cost: usage.Cost,
	}
	for _, loss := range task.Losses {
		described.LostOn = append(described.LostOn, loss.Machine)
	}
	if task.Earlier != nil {
		described.Earlier = reply.Clip(task.Earlier.Fault.Reason, reasonBytes)
	}
	if described.Cost == nil && described.Usage.Total == 0 {
		described.Cost = &prices.Cost{Estimate: true}
	}
	switch {
	case task.Finds && task.Status == schedule.Completed:
		described.Output = noteOn(task)
	case task.Status == schedule.Completed:
		described.Reason, described.Artifacts = task.LeftOut, ArtifactsOf(task)
		described.TestsChanged = task.TestsChanged
	case task.Status.Final() && len(task.Landed) > 0:
		described.Reason, described.TestsChanged = reasonOf(task), task.TestsChanged
	}
	if row.Result != "" && task.Status == schedule.Completed {
		described.Output, described.Result = "", json.RawMessage(row.Result)
	}
	return described
}
