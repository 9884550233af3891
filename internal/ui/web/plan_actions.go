package web

import (
	"context"
	"fmt"
	"net/http"

	"dshmcp/actors/news"
	planspec "dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// said is the answer to an action, in the words that the page shows.
type said struct {
	Said string `json:"said"`
}

// lasting is a request's context for an action, which a tab that is closed must not cut short.
func lasting(r *http.Request) context.Context { return context.WithoutCancel(r.Context()) }

// cancelPlan says how the plan then stands, since it may have ended by itself a moment before.
func (s *Server) cancelPlan(r *http.Request, record planstore.Record) (any, error) {
	if _, err := s.service.Planner.Cancel(lasting(r), record.ID); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), stopPatience)
	defer cancel()
	now, _ := s.service.Actors().ObservePlan(ctx, record.ID, func(now planstore.Record) bool { return now.Header.Status.Final() })
	switch ending := now.Header.Status; {
	case ending == schedule.Cancelled:
		return said{"The plan was cancelled."}, nil
	case ending.Final():
		return said{fmt.Sprintf("The plan had already ended as %s, so nothing was cancelled.", ending)}, nil
	}
	return said{"The plan's tasks are being stopped."}, nil
}

// resume lifts a plan's pause. Setup is for a plan that has paused for want of one.
func (s *Server) resume(r *http.Request, body struct{ Setup string }) (any, error) {
	spec := planspec.Spec{PlanID: r.PathValue("id")}
	spec.Setup = body.Setup
	_, err := s.service.Planner.Submit(lasting(r), news.TerminalCaller, spec)
	return said{"The plan goes on."}, err
}
