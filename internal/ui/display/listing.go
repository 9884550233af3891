package display

import (
	"fmt"
	"slices"
	"time"

	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence/planstore"
)

// entry is one line of the listing: a plan, or else a task.
type entry struct {
	plan *planstore.Record
	// For a plan, row has only its latest activity.
	row *listing.Row
	// inPlan is set for a task that stands under its plan.
	inPlan bool
}

func (e entry) atRest() bool {
	if e.plan != nil {
		return e.plan.Header.Status.Final()
	}
	return e.row.Status.Final() && !e.row.NeedsPerson() && (e.row.PlanStatus == "" || e.row.PlanStatus.Final())
}

// grouped keeps the order of the rows, but puts each plan, with all its tasks, where its first task was.
// A plan with no task among the rows comes first while it is open, and last once it has ended.
func grouped(rows []listing.Row, plans []planstore.Record) []entry {
	groups := map[string][]entry{}
	for i, plan := range plans {
		activeAt := max(plan.CreatedAt, plan.Header.EndedAt)
		groups[plan.ID] = []entry{{plan: &plans[i], row: &listing.Row{UpdatedAt: activeAt}}}
	}
	for i, row := range rows {
		if group := groups[row.PlanID]; group != nil {
			group[0].row.UpdatedAt = max(group[0].row.UpdatedAt, row.UpdatedAt)
			groups[row.PlanID] = append(group, entry{row: &rows[i], inPlan: true})
		}
	}
	var open, ended []entry
	for _, plan := range plans {
		switch group := groups[plan.ID]; {
		case len(group) > 1:
		case plan.Header.Status.Final():
			ended = append(ended, group...)
		default:
			open = append(open, group...)
		}
	}
	entries := slices.Grow(open, len(rows)+len(plans))
	for i, row := range rows {
		if group, inPlan := groups[row.PlanID]; inPlan {
			entries, groups[row.PlanID] = append(entries, group...), nil
		} else {
			entries = append(entries, entry{row: &rows[i]})
		}
	}
	return append(entries, ended...)
}

// Tasks writes the listing, with each of these plans above its tasks.
func (s *Screen) Tasks(rows []listing.Row, plans []planstore.Record, now time.Time) {
	s.listing(grouped(rows, plans), now)
}

func (s *Screen) listing(entries []entry, now time.Time) {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.row.SessionID
	}
	ago := func(at int64) cell { return cell{text: span(now.Sub(time.UnixMilli(at)))} }
	cells := make([][]cell, len(entries))
	for i, id := range shortIDs(ids) {
		row, plan := entries[i].row, entries[i].plan
		if plan != nil {
			cells[i] = []cell{
				{plan.ID, dim}, {plan.Terms.Name, bold}, planStanding(plan.Header), ago(plan.CreatedAt),
				ago(row.UpdatedAt), {text: count(plan.Header.Tokens)}, {plan.Terms.Workspace, dim},
			}
			continue
		}
		name := row.TaskName
		if entries[i].inPlan {
			id, name = "  "+id, "  "+name
		}
		cells[i] = []cell{
			{id, dim}, {text: name}, standingInPlan(*row), ago(row.CreatedAt),
			ago(row.UpdatedAt), {text: count(row.Tokens)}, {row.Workspace, dim},
		}
	}
	s.table([]column{
		{title: "ID"}, {title: "NAME", narrowest: 12}, {title: "STATUS"}, {title: "AGE", right: true},
		{title: "ACTIVE", right: true},
		{title: "TOKENS", right: true}, {title: "WORKSPACE", narrowest: 9, keepEnd: true},
	}, cells)
}

// planStanding is a plan's status, and how many of its tasks have completed.
func planStanding(header schedule.Header) cell {
	text := fmt.Sprintf("%s %d/%d", header.Status, header.Counts[schedule.Completed], header.TaskCount())
	return cell{text, planStyle(header.Status)}
}

// standingInPlan gives the plan's word once the agent has ended, since its work may yet be checked, or have failed.
func standingInPlan(row listing.Row) cell {
	planDiffers := row.PlanStatus != "" && string(row.PlanStatus) != string(row.Status)
	switch {
	case !planDiffers || !row.Status.Final() || row.NeedsPerson():
		return standing(row)
	case row.PlanStatus.Final():
		return cell{string(row.PlanStatus) + " in plan", planStyle(row.PlanStatus)}
	}
	return cell{string(row.PlanStatus), planStyle(row.PlanStatus)}
}
