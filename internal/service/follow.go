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

// observeRequest shows a request, by default the newest, at each change. It ends when done says so, when
// the request is unknown and DSH has had its time to return, or at the deadline, if that is not zero.
func (s *Service) observeRequest(
	ctx context.Context, sessionID, requestID string, deadline time.Time,
	done func(*actors.Snapshot, actors.Request) bool,
) (timedOut bool, err error) {
	var findErr error
	outages := news.Outages{}
	_, err = s.actors.Observe(ctx, []string{sessionID}, func(clock *alarm.Alarm, snapshots []*actors.Snapshot) bool {
		var request actors.Request
		request, findErr = snapshots[0].Find(requestID)
		if findErr != nil {
			return true
		}
		if request.Record.State != "" {
			requestID = request.Record.ID
		}
		clock.Add(deadline)
		expired := !deadline.IsZero() && !clock.Now.Before(deadline)
		lost := outages.IsLost(request, clock) || expired && request.Status == status.Unknown
		ended := done(snapshots[0], request) || lost
		timedOut = expired && !ended
		return ended || expired
	})
	if err == nil && !timedOut {
		s.actors.NoteRead(ctx, sessionID)
	}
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
			last = snapshot.State(request)
			show(snapshot, request)
			return request.Settled() || request.Over() && !awaitFollowUps
		})
	last.Worktree = s.Lister.Standing(last.Worktree)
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
