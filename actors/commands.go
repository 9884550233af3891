package actors

import (
	"fmt"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Commands lists the shell commands of a request or a follow-up, subagents' included.
// It reads the logs anew, since no snapshot keeps their texts.
func (s *Snapshot) Commands(id string) ([]status.Command, error) {
	r, err := readWhole(s.Task.LogPath, logtail.Full)
	if err != nil {
		return nil, err
	}
	var requests []persistence.Request
	for _, request := range s.Requests {
		requests = append(requests, request.Record)
	}
	requestID, index := news.SplitFollowUpID(id)
	view := status.Judge(&r.history, status.Record{ID: requestID}, status.Evidence{Task: r.taskOf(requests)})
	switch {
	case index < 0:
		return view.Commands, nil
	case index >= len(view.FollowUps):
		return nil, fmt.Errorf("request %s has no follow-up %d", requestID, index+1)
	}
	return view.FollowUps[index].Commands, nil
}

// readWhole folds a log and those of its descendants. With an error it returns what came before it.
func readWhole(path string, detail logtail.Detail) (*reading, error) {
	r := &reading{}
	r.history.KeepCommands = detail == logtail.Full
	r.subagents.keepCommands = r.history.KeepCommands
	for {
		batch, err := logtail.Read(path, r.cursor, detail)
		if batch.Restarted {
			return r, fmt.Errorf("the session log %s was rewritten while it was read; try again", path)
		}
		for _, event := range batch.Events {
			r.history.Apply(event)
		}
		r.cursor, r.logSize = batch.Cursor, batch.Size
		subagents := readSubagents(batch, r.subagents.positions(), detail)
		r.subagents.fold(subagents)
		if err != nil {
			return r, err
		}
		if (logRead{batch: batch, subagents: subagents}).more() {
			continue
		}
		if r.cursor.Header == nil {
			return r, fmt.Errorf("%s holds no DSH session header", path)
		}
		return r, nil
	}
}
