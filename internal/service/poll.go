package service

import (
	"context"
	"fmt"
	"slices"

	"dshmcp/actors"
)

// Poll is a wait on one request.
type Poll struct {
	SessionID       string `json:"sessionId" required:"yes" trim:"yes"`
	BaselineSeq     *int64 `json:"baselineSeq" min:"-1" doc:"From the receipt. Default: the newest request."`
	RequestID       string `json:"requestId" trim:"yes" doc:"Instead of baselineSeq."`
	AfterMessageSeq *int64 `json:"afterMessageSeq" doc:"Omit to resume where you left off; 0 replays all reports."`
	TimeoutMs       *int64 `json:"timeoutMs" doc:"Default and cap 600000; 0 checks once. Expiry stops nothing."`
}

// Poll waits until a request has news for the caller, has ended with nothing
// more to come, or time runs out. The reply leaves reserve bytes of the limit free.
func (s *Service) Poll(ctx context.Context, caller string, p Poll, reserve int) (*Update, *Delivery, error) {
	task, err := s.Resolve(ctx, p.SessionID)
	if err != nil {
		return nil, nil, err
	}
	var it item
	err = s.await(ctx, []string{task.SessionID}, waitTimeout(p.TimeoutMs), func(w *waiter, snapshots []*actors.Snapshot) (bool, error) {
		snapshot := snapshots[0]
		request, err := FindRequest(snapshot, p.RequestID, p.BaselineSeq)
		if err != nil {
			return false, err
		}
		// The newest request at the start stays the subject, unless its log has gone.
		if request.Record.State != "" {
			p.RequestID, p.BaselineSeq = request.Record.ID, nil
		}
		cursor := snapshot.Cursors[caller]
		if p.AfterMessageSeq != nil {
			cursor.MessageSeq = *p.AfterMessageSeq
		}
		it = newItem(snapshot, request, cursor.Marks[request.Record.ID], cursor.MessageSeq)
		excused := w.excused(it)
		return len(it.unread) > 0 || it.settled() && !request.Lapsed || it.changed() && !excused, nil
	})
	if err != nil {
		return nil, nil, err
	}
	update := fit([]item{it}, s.Config.MaxReplyBytes-reserve, false)[0]
	delivery := &Delivery{service: s, caller: caller}
	delivery.record(it, it.mark(), update.NextMessageSeq)
	return update, delivery, nil
}

// FindRequest picks a request by id, else by baselineSeq, else the newest.
// A baselineSeq that was never issued means the first request after it.
func FindRequest(snapshot *actors.Snapshot, requestID string, baselineSeq *int64) (actors.Request, error) {
	requests := snapshot.Requests
	if len(requests) == 0 {
		return unlogged(snapshot), nil
	}
	i := len(requests) - 1
	newest := requests[i].Record
	switch {
	case requestID != "":
		if i = slices.IndexFunc(requests, func(r actors.Request) bool { return r.Record.ID == requestID }); i < 0 {
			return actors.Request{}, fmt.Errorf("requestId %q is not a request of this task; its newest is %s", clip(requestID, 100), newest.ID)
		}
	case baselineSeq != nil:
		if i = slices.IndexFunc(requests, func(r actors.Request) bool { return r.Record.BaselineSeq >= *baselineSeq }); i < 0 {
			return actors.Request{}, fmt.Errorf("no request of this task is at or after baselineSeq %d; its newest has %d. Use the receipt's, or omit it", *baselineSeq, newest.BaselineSeq)
		}
	}
	return requests[i], nil
}
