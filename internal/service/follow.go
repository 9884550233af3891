package service

import (
	"context"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/status"
)

const (
	relistInterval = 500 * time.Millisecond
	// relistShare keeps the listing of a large store to a small part of the time.
	relistShare = 20
)

// WatchList shows the listing again and again until ctx ends. It asks the store
// each time, since another process may add a task, and wakes no task that is at rest.
func (s *Service) WatchList(ctx context.Context, filter Filter, show func([]Row) error) error {
	for first := true; ; first = false {
		start := time.Now()
		rows, err := s.List(ctx, filter)
		if err == nil {
			err = show(rows)
		}
		if err != nil {
			return err
		}
		// The first listing also waits for DSH to load tasks, so it says nothing of the cost.
		pause := relistInterval
		if !first {
			pause = min(max(pause, relistShare*time.Since(start)), 4*relistInterval)
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Follow shows a request, by default the newest, at each change. It returns the
// last state once nothing more is to come, or once that is unknown and DSH has
// had its time to return. It moves no caller's cursors.
func (s *Service) Follow(ctx context.Context, sessionID, requestID string, show func(*actors.Snapshot, actors.Request)) (last State, err error) {
	for over := false; !over && err == nil; {
		err = s.await(ctx, []string{sessionID}, MaxWait, func(w *waiter, snapshots []*actors.Snapshot) (bool, error) {
			request, err := FindRequest(snapshots[0], requestID, nil)
			if err != nil {
				return false, err
			}
			if request.Record.State != "" {
				requestID = request.Record.ID
			}
			it := item{snapshot: snapshots[0], request: request}
			excused := w.excused(it) || w.expired
			over = it.settled() || request.Status == status.Unknown && !excused
			last = StateOf(it.snapshot, request)
			show(it.snapshot, request)
			return over, nil
		})
	}
	return last, err
}
