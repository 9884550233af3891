package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"dshmcp/actors/news"
	"dshmcp/internal/base/brief"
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
	if body.Setup != "" {
		if err := s.needPerson(r); err != nil {
			return nil, err
		}
	}
	spec := planspec.Spec{PlanID: r.PathValue("id")}
	spec.Setup = body.Setup
	_, err := s.service.Planner.Submit(lasting(r), news.TerminalCaller, spec)
	return said{"The plan was resumed. It pauses again if the cause is still there."}, err
}

type dropping struct {
	Name string
	// DryRun asks what the drop would take along.
	DryRun bool
}

func (s *Server) drop(r *http.Request, asked dropping) (any, error) {
	spec := planspec.Spec{PlanID: r.PathValue("id"), Drop: []string{asked.Name}}
	if asked.DryRun {
		return s.foreseeDrop(r.Context(), spec)
	}
	_, err := s.service.Planner.Submit(lasting(r), news.TerminalCaller, spec)
	return said{"The plan is taking " + asked.Name + " out."}, err
}

func (s *Server) foreseeDrop(ctx context.Context, spec planspec.Spec) (any, error) {
	record, err := s.service.Store().Plans().Resolve(ctx, spec.PlanID)
	if err != nil {
		return nil, err
	}
	before, err := s.read(ctx, record)
	if err != nil {
		return nil, err
	}
	after, _, err := s.service.Planner.Try(ctx, spec)
	if err != nil {
		return nil, err
	}
	var others []string
	for i, j := range before.state.Tasks {
		if j.Status != schedule.Dropped && after.Tasks[i].Status == schedule.Dropped && j.Name != spec.Drop[0] {
			others = append(others, j.Name)
		}
	}
	text := "The work of " + spec.Drop[0] + " will be taken out of the plan, and the rest checked again."
	if len(others) > 0 {
		text += "\n\nThese go with it, since they need it or are its items: " + brief.List(others) + "."
	}
	if applied, _ := s.service.Changes.Fate(record); applied {
		text += "\n\nYour checkout keeps that work until you apply the plan again."
	}
	return said{text}, nil
}

// correction is a request to a plan's task. Key makes a second click harmless.
type correction struct{ Text, Key string }

func (s *Server) correct(r *http.Request, sent correction) (any, error) {
	if strings.TrimSpace(sent.Text) == "" {
		return nil, errors.New("Say what the task should do differently.")
	}
	if err := s.needPerson(r); err != nil {
		return nil, err
	}
	_, err := s.request(lasting(r), r.PathValue("id"), sent.Text, sent.Key)
	return said{"The task has your correction. Its plan will check and merge what comes of it."}, err
}
