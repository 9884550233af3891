package tools

import (
	"context"
	"fmt"

	"dshmcp/actors/news"
	"dshmcp/internal/plan"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
)

type planArgs struct {
	plan.Spec
	Wait      bool   `json:"wait"`
	TimeoutMs *int64 `json:"timeoutMs"`
}

// awaitedPlan is a receipt and a poll's reply as one flat object.
type awaitedPlan struct {
	*service.PlanUpdate
	Count       int      `json:"count"`
	AlsoDropped []string `json:"alsoDropped,omitempty"`
	MoreDropped int      `json:"moreDropped,omitempty"`
	Replayed    bool     `json:"replayed,omitempty"`
	Notes       []string `json:"notes,omitempty"`
}

func (s *Server) addPlanTool() {
	addTool(s, "dsh_plan",
		"Run many tasks: queued, checked, repaired and merged for you. Then dsh_wait and dsh_apply. "+
			"planId works as a sessionId. Other fields as in dsh_delegate.",
		drives, s.plan)
}

func (s *Server) plan(ctx context.Context, c *call, args planArgs) (any, error) {
	receipt, err := s.service.Planner.Submit(ctx, c.caller, args.Spec)
	if err == nil && !receipt.Replayed && args.PlanID == "" {
		s.service.Owe(c.caller, news.OwedOutcome{Sharing: c.sharing, Subject: receipt.PlanID})
	}
	if err != nil || !args.Wait {
		return receipt, err
	}
	awaited := awaitedPlan{
		Count: receipt.Count, AlsoDropped: receipt.AlsoDropped, MoreDropped: receipt.MoreDropped,
		Replayed: receipt.Replayed, Notes: receipt.Notes,
	}
	awaited.PlanUpdate, c.delivery, err = s.service.PollPlan(
		ctx, c.caller, receipt.PlanID, args.TimeoutMs, len(reply.Encode(awaited)))
	if err != nil {
		// An error here would invite a resubmission of a plan that is running.
		receipt.Notes = append(receipt.Notes, fmt.Sprintf("the wait failed, so poll: %v", err))
		return receipt, nil
	}
	return awaited, nil
}
