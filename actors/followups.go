package actors

import (
	"context"
	"slices"

	"dshmcp/persistence"
)

// readFollowUps returns the stored evidence of a task's follow-ups, by their ids.
func (s *System) readFollowUps(ctx context.Context, record record) (map[string]persistence.Measured, error) {
	wasMeasured := func(request persistence.Request) bool { return request.Changes != "" }
	if !slices.ContainsFunc(record.requests, wasMeasured) {
		return nil, nil // a follow-up is measured only after its request
	}
	return s.options.Store.FollowUps(ctx, record.task.SessionID)
}

// followUpToMeasure is a request's newest follow-up that may have changed files, if that is yet to be measured.
func (s *Snapshot) followUpToMeasure(request Request) (followUp Request, found bool) {
	if request.Record.Changes == "" {
		return Request{}, false
	}
	for i, view := range slices.Backward(request.FollowUps) {
		if view.Work.ToolCalls > 0 {
			followUp = s.News().FollowUp(request, i)
			return followUp, followUp.Record.Changes == ""
		}
	}
	return Request{}, false
}
