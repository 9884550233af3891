package web

import (
	"errors"
	"net/http"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
)

// stop is a way to cancel that a task offers. One and the same cancel runs a parked queue, ends a request
// or kills jobs, by how the task stands. So the page sends back the offer, and it holds only while it is still made.
type stop struct {
	Label string `json:"label"`
	// RequestID is the request that it is about: the one to end, or else the newest.
	RequestID   string `json:"requestId"`
	OnlyRequest bool   `json:"onlyRequest,omitempty"`
	ClearQueue  bool   `json:"clearQueue,omitempty"`
}

func stopsOf(snapshot *actors.Snapshot) []stop {
	current, found := snapshot.Current()
	if !found {
		return []stop{}
	}
	row, newest := listing.RowOf(snapshot), snapshot.Requests[len(snapshot.Requests)-1].Record.ID
	unfinished := slices.DeleteFunc(slices.Clone(snapshot.Requests), actors.Request.Over)
	switch {
	case row.Status == status.Unknown:
	case row.Attention == status.Parked:
		return []stop{
			{Label: "Run the queue", RequestID: newest},
			{Label: "Withdraw the queue", RequestID: newest, ClearQueue: true},
		}
	case len(unfinished) > 1:
		return []stop{
			{Label: "Cancel this request", RequestID: current.Record.ID, OnlyRequest: true},
			{Label: "Cancel all requests", RequestID: newest, ClearQueue: true},
		}
	case len(unfinished) == 1 || row.Running:
		return []stop{{Label: "Cancel task", RequestID: newest, ClearQueue: true}}
	case listing.IsAlive(snapshot):
		return []stop{{Label: "Stop jobs and reminders", RequestID: newest}}
	}
	return []stop{}
}

func (s *Server) stop(r *http.Request, asked stop) (any, error) {
	s.stopping.Lock()
	defer s.stopping.Unlock()
	snapshot, err := s.service.Look(r.Context(), r.PathValue("id"))
	if err != nil {
		return nil, err
	}
	if !slices.Contains(stopsOf(snapshot), asked) {
		return nil, errors.New("The task has moved on since that button was shown, so nothing was done.")
	}
	cancellation := service.Cancellation{SessionID: snapshot.Task.SessionID, ClearQueue: asked.ClearQueue}
	if asked.OnlyRequest {
		cancellation.OnlyRequest = asked.RequestID
	}
	return s.service.Cancel(r.Context(), cancellation)
}
