package web

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/status"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
)

// stopPatience is how long a cancel waits to see how the work has ended.
const stopPatience = 5 * time.Second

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
		return nil, fmt.Errorf("The task has moved on since that button was shown, so nothing was done. It is %s.",
			snapshot.Task.Status)
	}
	cancellation := service.Cancellation{SessionID: snapshot.Task.SessionID, ClearQueue: asked.ClearQueue}
	if asked.OnlyRequest {
		cancellation.OnlyRequest = asked.RequestID
	}
	if _, err := s.service.Cancel(r.Context(), cancellation); err != nil {
		return nil, err
	}
	targets := asked.targetsIn(snapshot)
	if len(targets) == 0 {
		return said{asked.Label + ": done."}, nil
	}
	return said{wordEndings(s.endingsOf(r.Context(), snapshot.Task.SessionID, targets))}, nil
}

// targetsIn returns the ids of the requests that a stop is to end.
func (o stop) targetsIn(snapshot *actors.Snapshot) (ids []string) {
	for _, request := range snapshot.Requests {
		if !request.Over() && (o.ClearQueue || o.OnlyRequest && request.Record.ID == o.RequestID) {
			ids = append(ids, request.Record.ID)
		}
	}
	return ids
}

// endingsOf is empty unless all of some requests end soon.
func (s *Server) endingsOf(ctx context.Context, sessionID string, requestIDs []string) (endings []status.Status) {
	ctx, cancel := context.WithTimeout(ctx, stopPatience)
	defer cancel()
	_, err := s.service.Actors().Observe(ctx, []string{sessionID}, func(_ *alarm.Alarm, now []*actors.Snapshot) bool {
		endings = nil
		for _, request := range now[0].Requests {
			if slices.Contains(requestIDs, request.Record.ID) && request.Status.Final() {
				endings = append(endings, request.Status)
			}
		}
		return len(endings) == len(requestIDs)
	})
	if err != nil {
		return nil
	}
	return endings
}

// wordEndings calls nothing cancelled that ended by itself while the cancel was on its way.
func wordEndings(endings []status.Status) string {
	first := slices.IndexFunc(endings, func(ending status.Status) bool { return ending != status.Cancelled })
	switch {
	case len(endings) == 0:
		return "DSH has been asked to stop it."
	case first < 0:
		return "It was cancelled."
	case slices.Contains(endings, status.Cancelled):
		return fmt.Sprintf("Some of its work had already ended as %s. The rest was cancelled.", endings[first])
	}
	return fmt.Sprintf("It had already ended as %s, so nothing was cancelled.", endings[first])
}
