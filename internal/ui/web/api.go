package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"dshmcp/actors"
	"dshmcp/internal/base/advice"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

const maxBodyBytes = 1 << 20

func (s *Server) api() http.Handler {
	mux := http.NewServeMux()
	route := func(pattern string, answer handler) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			r.Body = http.MaxBytesReader(w, r.Body, maxBodyBytes)
			switch value, err := answer(r); {
			case errors.Is(err, persistence.ErrNoTask):
				http.Error(w, "There is no such task. It may have been pruned.", http.StatusNotFound)
			case errors.Is(err, planstore.ErrNoPlan):
				http.Error(w, "There is no such plan. It may have been pruned.", http.StatusNotFound)
			case err != nil:
				http.Error(w, advice.Without(err), http.StatusUnprocessableEntity)
			default:
				w.Header().Set("Content-Type", "application/json")
				_, _ = w.Write(reply.Encode(value)) // fails only when the browser has gone
			}
		})
	}
	route("GET /api/dsh", func(r *http.Request) (any, error) { return s.dsh(r.Context()), nil })
	route("GET /api/board", s.board)

	route("GET /api/tasks/{id}", s.looking(s.task))
	route("GET /api/tasks/{id}/conversation", s.looking(conversation))
	route("GET /api/tasks/{id}/diff", s.looking(s.diff))
	route("GET /api/tasks/{id}/changes", s.looking(s.taskChanges))
	route("POST /api/tasks/{id}/stop", taking(s.stop))
	route("POST /api/answer", taking(s.answer))
	route("POST /api/approval", taking(s.decide))
	route("POST /api/code", s.showCode)
	route("POST /api/key", taking(s.tradeCode))

	route("GET /api/plans/{id}", s.reading(s.plan))
	route("GET /api/plans/{id}/changes", s.reading(s.planChanges))
	route("GET /api/plans/{id}/tasks/{position}", s.withTask(s.planTask))
	route("GET /api/plans/{id}/tasks/{position}/changes", s.withTask(s.planTaskChanges))
	route("POST /api/plans/{id}/cancel", s.reading(s.cancelPlan))
	route("POST /api/plans/{id}/resume", taking(s.resume))
	route("POST /api/plans/{id}/drop", taking(s.drop))
	route("POST /api/tasks/{id}/correction", taking(s.correct))

	route("POST /api/deliver", taking(s.deliver))
	route("POST /api/remove", taking(s.discard))

	// The page does not call these three, which answer as the MCP tools do.
	route("POST /api/cancel", calling(s.service.Cancel))
	route("POST /api/apply", calling(s.service.Changes.Apply))
	route("POST /api/discard", calling(s.service.Changes.Discard))

	route("GET /api/settings", s.settings)
	route("GET /api/models", func(r *http.Request) (any, error) { return s.service.Models.Catalog(r.Context()) })
	route("POST /api/model", calling(s.service.Models.SetPreference))
	return mux
}

type handler = func(*http.Request) (any, error)

// looking reads the task that the path names.
func (s *Server) looking(answer func(*http.Request, *actors.Snapshot) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		snapshot, err := s.service.Look(r.Context(), r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return answer(r, snapshot)
	}
}

// reading reads the plan that the path names.
func (s *Server) reading(answer func(*http.Request, planstore.Record) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		record, err := s.service.Store().Plans().Resolve(r.Context(), r.PathValue("id"))
		if err != nil {
			return nil, err
		}
		return answer(r, record)
	}
}

// taking reads the request's body.
func taking[Body any](answer func(*http.Request, Body) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		var body Body
		decoder := json.NewDecoder(r.Body)
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&body); err != nil {
			return nil, fmt.Errorf("the request's body: %w", err)
		}
		return answer(r, body)
	}
}

// calling hands the request's body to the service.
func calling[Body, Reply any](call func(context.Context, Body) (Reply, error)) handler {
	return taking(func(r *http.Request, body Body) (any, error) {
		return call(lasting(r), body)
	})
}
