package planning

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// maxListed bounds the plans in a list of tasks.
const maxListed = 10

// ListedPlan is a plan in a list.
type ListedPlan struct {
	*reply.Plan
	Workspace string `json:"workspace"`
	CreatedAt int64  `json:"createdAt"`
	Tokens    int64  `json:"tokens"`
}

// Latest lists the first few of some plans that fit in room bytes.
func Latest(records []planstore.Record, room int) []ListedPlan {
	listed := ListingOf(records[:min(len(records), maxListed)])
	for len(listed) > 0 && len(reply.Encode(listed)) > room {
		listed = listed[:len(listed)-1]
	}
	return listed
}

// ListingOf is never nil.
func ListingOf(records []planstore.Record) []ListedPlan {
	listed := make([]ListedPlan, len(records))
	for i, record := range records {
		listed[i] = ListedPlan{SummaryOf(record), record.Terms.Workspace, record.CreatedAt, record.Header.Tokens}
	}
	return listed
}

// SummaryOf is a plan's status and counts alone.
func SummaryOf(record planstore.Record) *reply.Plan {
	header := record.Header
	summary := &reply.Plan{PlanID: record.ID, Name: record.Terms.Name, Status: header.Status, Counts: header.Counts}
	summary.Reason = reply.Clip(cmp.Or(header.Pause, header.Trouble, header.Halt.Reason), reasonBytes)
	switch {
	case header.Status == schedule.Completed:
		summary.Reason = ""
	case header.Final != nil && summary.Reason == "":
		summary.Reason = reply.Clip(header.Final.Reason, reasonBytes)
	}
	if header.Cost > 0 {
		summary.Cost = new(prices.Cost{}.Plus(prices.Cost{USD: header.Cost}))
	}
	return summary
}

// Text returns the whole of a plan's rows, of its diff, or of what an apply would take now.
func (p *Planner) Text(ctx context.Context, record planstore.Record, what string) (string, error) {
	switch what {
	case "diff", "unapplied":
		return p.Changes.PlanDiff(ctx, record, what == "unapplied")
	case "", "output":
		var lines strings.Builder
		err := p.eachRow(ctx, record, func(row reply.PlanRow) {
			lines.Write(reply.Encode(row))
			lines.WriteByte('\n')
		})
		return lines.String(), err
	}
	return "", fmt.Errorf("a plan has no %s; its output names each task's sessionId, to read that of", what)
}
