package actors

import (
	"context"
	"path/filepath"
	"slices"

	"dshmcp/actors/status"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// FoldEnded judges, by their logs alone, those of some tasks that have plainly ended. It starts no actor and
// asks no DSH, which makes it many times cheaper than Watch. The rest are the tasks that need an actor.
func (s *System) FoldEnded(
	ctx context.Context, tasks []persistence.Task,
) (ended []*Snapshot, rest []persistence.Task, err error) {
	// As in a tailer, the records are read before the logs.
	requests, err := s.options.Store.RequestsOf(ctx, tasks)
	if err != nil {
		return nil, nil, err
	}
	for _, task := range tasks {
		if ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if snapshot := foldEnded(record{task: task, requests: requests[task.SessionID]}); snapshot != nil {
			ended = append(ended, snapshot)
		} else {
			rest = append(rest, task)
		}
	}
	return ended, rest, nil
}

// foldEnded returns nil unless the log settles everything about the task.
func foldEnded(stored record) *Snapshot {
	if stored.task.LogPath == "" {
		return nil
	}
	path, err := logtail.Newest(filepath.Dir(stored.task.LogPath))
	if err != nil {
		return nil
	}
	r, err := readWhole(path, logtail.Brief)
	if err != nil || r.cursor.Header.ID != stored.task.SessionID {
		return nil
	}
	snapshot := r.judgeRequests(stored, status.Evidence{})
	snapshot.Task.LogSize = r.logSize
	if snapshot.atWork || snapshot.hasLateQuestion || snapshot.jobs > 0 || len(snapshot.Requests) == 0 {
		return nil
	}
	if slices.ContainsFunc(snapshot.Requests, needsActor) {
		return nil
	}
	return snapshot
}

// needsActor is true of a request whose outcome DSH could yet change, or for which an actor has a chore to do.
func needsActor(request Request) bool {
	endedInATurn := request.Status.Final() && request.Turn > 0
	unmeasured := request.Work.ToolCalls > 0 && request.Record.TreeBefore != "" && request.Record.Changes == ""
	return !endedInATurn || unmeasured || request.MoreComing || len(request.FollowUps) > 0 ||
		request.Record.State == persistence.Sending
}
