package service

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
)

// Observe is the one loop of all that follow tasks without moving a caller's cursors. Once every task
// has been read, it shows look their snapshots at each change, and at each moment that look adds to the
// clock, until look is done or ctx ends. It returns the last snapshots, with an error those that it had.
func (s *Service) Observe(
	ctx context.Context, sessionIDs []string, look func(*alarm.Alarm, []*actors.Snapshot) (done bool),
) ([]*actors.Snapshot, error) {
	watcher := s.actors.Watch(sessionIDs...)
	defer watcher.Close()
	readBy := time.Now().Add(news.ReadPatience)
	for {
		clock, snapshots := &alarm.Alarm{Now: time.Now()}, watcher.Snapshots()
		for _, snapshot := range snapshots {
			if snapshot.Err != nil {
				return nil, snapshot.Err
			}
		}
		switch {
		case len(snapshots) == len(sessionIDs):
			done := look(clock, snapshots)
			if done {
				return snapshots, nil
			}
		case clock.Now.Before(readBy):
			clock.Add(readBy)
		default:
			return snapshots, news.ErrStillReading
		}
		var rings <-chan time.Time
		if !clock.At.IsZero() {
			rings = time.After(time.Until(clock.At))
		}
		select {
		case <-watcher.Changed():
		case <-rings:
		case <-ctx.Done():
			return snapshots, ctx.Err()
		}
	}
}

func once(*alarm.Alarm, []*actors.Snapshot) bool { return true }

// Snapshot reads a session once, as it stands now.
func (s *Service) Snapshot(ctx context.Context, sessionID string) (*actors.Snapshot, error) {
	snapshots, err := s.Observe(ctx, []string{sessionID}, once)
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// observeRequest shows a request, by default the newest, at each change. It ends when done says so, when
// the request is unknown and DSH has had its time to return, or at the deadline, if that is not zero.
func (s *Service) observeRequest(
	ctx context.Context, sessionID, requestID string, deadline time.Time,
	done func(*actors.Snapshot, actors.Request) bool,
) (timedOut bool, err error) {
	var findErr error
	outages := news.Outages{}
	_, err = s.Observe(ctx, []string{sessionID}, func(clock *alarm.Alarm, snapshots []*actors.Snapshot) bool {
		var request actors.Request
		request, findErr = FindRequest(snapshots[0], requestID, nil)
		if findErr != nil {
			return true
		}
		if request.Record.State != "" {
			requestID = request.Record.ID
		}
		outages.Note(news.Request(request), clock.Now)
		graceEnd := outages.GraceEnd(news.Request(request))
		clock.Add(graceEnd)
		clock.Add(deadline)
		expired := !deadline.IsZero() && !clock.Now.Before(deadline)
		lost := request.Status == status.Unknown && (expired || !clock.Now.Before(graceEnd))
		ended := done(snapshots[0], request) || lost
		timedOut = expired && !ended
		return ended || expired
	})
	return timedOut, errors.Join(err, findErr)
}

// Follow shows a request, by default the newest, at each change. It returns the last state once nothing
// more is to come, or once that is unknown and DSH has had its time to return. Without
// awaitFollowUps it returns at the outcome.
func (s *Service) Follow(
	ctx context.Context, sessionID, requestID string, awaitFollowUps bool, show func(*actors.Snapshot, actors.Request),
) (last reply.State, err error) {
	_, err = s.observeRequest(ctx, sessionID, requestID, time.Time{},
		func(snapshot *actors.Snapshot, request actors.Request) bool {
			last = StateOf(snapshot, request)
			show(snapshot, request)
			return news.Request(request).Settled() || request.Over() && !awaitFollowUps
		})
	last.Worktree = s.Standing(last.Worktree)
	return last, err
}

// AwaitOutcome shows seen a request at each change, until it has ended, can be followed no further, or time runs out.
func (s *Service) AwaitOutcome(
	ctx context.Context, receipt reply.Receipt, timeout time.Duration, seen func(*actors.Snapshot, actors.Request),
) (timedOut bool, err error) {
	return s.observeRequest(ctx, receipt.SessionID, receipt.RequestID, time.Now().Add(timeout),
		func(snapshot *actors.Snapshot, request actors.Request) bool {
			seen(snapshot, request)
			return request.Status.Final() || request.PendingReason == status.Parked
		})
}
