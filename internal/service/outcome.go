package service

import (
	"context"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// WasSent reports whether DSH already has the prompt with this Key.
func (s *Service) WasSent(ctx context.Context, key string) (bool, error) {
	request, err := s.Store.Request(ctx, requestID(key))
	return request != nil && request.State == persistence.Sent, err
}

// AwaitOutcome shows seen a request at each change, until it has ended, can be
// followed no further, or time runs out. It moves no caller's cursors.
func (s *Service) AwaitOutcome(ctx context.Context, receipt Receipt, timeout time.Duration, seen func(*actors.Snapshot, actors.Request)) (timedOut bool, err error) {
	timedOut = true
	err = s.await(ctx, []string{receipt.SessionID}, timeout, func(w *waiter, snapshots []*actors.Snapshot) (bool, error) {
		requests := snapshots[0].Requests
		i := slices.IndexFunc(requests, func(r actors.Request) bool { return r.Record.ID == receipt.RequestID })
		if i < 0 {
			return false, persistence.ErrNoTask
		}
		request := requests[i]
		seen(snapshots[0], request)
		lost := !w.excused(item{request: request}) && request.Status == status.Unknown
		timedOut = !request.Status.Final() && !lost && request.PendingReason != status.Parked
		return !timedOut, nil
	})
	return timedOut, err
}
