package actors

import (
	"context"
	"slices"

	"dshmcp/actors/news"
	"dshmcp/persistence"
	"dshmcp/persistence/database"
)

// readFollowUps returns the stored evidence of a task's follow-ups, by their ids.
func (s *System) readFollowUps(ctx context.Context, record record) (map[string]news.Measured, error) {
	wasMeasured := func(request persistence.Request) bool { return request.Changes != "" }
	if !slices.ContainsFunc(record.requests, wasMeasured) {
		return nil, nil // a follow-up is measured only after its request
	}
	type row struct {
		id string
		news.Measured
	}
	columns := func(r *row) []any { return []any{&r.id, &r.TreeBefore, &r.Changes} }
	rows, err := database.Query(ctx, s.options.Store.DB(), columns,
		`SELECT follow_up_id, follow_ups.tree_before, follow_ups.changes
		FROM requests JOIN follow_ups USING (request_id) WHERE session_id = ?`, record.task.SessionID)
	measured := make(map[string]news.Measured, len(rows))
	for _, r := range rows {
		measured[r.id] = r.Measured
	}
	return measured, err
}

// followUpToMeasure is a request's newest follow-up that may have changed files, if that is yet to be measured.
func (s *Snapshot) followUpToMeasure(request Request) (followUp Request, found bool) {
	if request.Record.Changes == "" {
		return Request{}, false
	}
	for i, view := range slices.Backward(request.FollowUps) {
		if view.Work.ToolCalls > 0 {
			followUp = Request(s.News().FollowUp(news.Request(request), i))
			return followUp, followUp.Record.Changes == ""
		}
	}
	return Request{}, false
}
