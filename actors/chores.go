package actors

import (
	"context"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/bridge"
	"dshmcp/persistence"
)

const (
	// senderPatience is how long a sender may be silent before another process settles its request.
	senderPatience = 10 * time.Second
	// measurePatience is how long an outcome waits for Git before it is told without its changes.
	measurePatience = 5 * time.Second
	fenceRetry      = time.Second
)

// chore is slow work on one request: a fence of the numbered attempt, or with attempt 0 a measurement.
type chore struct {
	requestID string
	attempt   int
}

type choreState struct {
	startedAt time.Time
	// visibleFrom is the first read that shows the chore's result; 0 while it runs.
	visibleFrom int
	failed      bool
}

type chores map[chore]choreState

func (c chores) finish(done choreDone, nextRead int) {
	c[done.chore] = choreState{startedAt: c[done.chore].startedAt, visibleFrom: nextRead, failed: done.err != nil}
}

// startChores reports whether the snapshot should wait for a measurement.
func (t *task) startChores(snapshot *Snapshot) (measuring bool) {
	for _, request := range snapshot.Requests {
		record := request.Record
		if record.State == persistence.Sending {
			fence, logged := chore{record.ID, record.Attempt}, t.history.Has(record.ID)
			state, tried := t.chores[fence]
			if !tried && !t.before(time.UnixMilli(record.AttemptedAt).Add(senderPatience)) || state.failed && !t.before(state.startedAt.Add(fenceRetry)) {
				t.start(fence, func(ctx context.Context) error { return t.system.fence(ctx, record, logged) })
			}
		}
		if request.Status.Final() && request.Work.ToolCalls > 0 && record.TreeBefore != "" && record.Changes == "" {
			measurement := chore{requestID: record.ID}
			if _, tried := t.chores[measurement]; !tried {
				t.start(measurement, func(ctx context.Context) error { return t.system.options.Measure(ctx, snapshot, request) })
			}
			state := t.chores[measurement]
			if (state.visibleFrom == 0 || t.reads < state.visibleFrom) && t.before(state.startedAt.Add(measurePatience)) {
				measuring = true
			}
		}
	}
	return measuring
}

func (t *task) start(c chore, work func(context.Context) error) {
	t.chores[c] = choreState{startedAt: time.Now()}
	system, self := t.system, t.self
	system.spawn(func(ctx context.Context) {
		err := work(ctx)
		if err != nil {
			system.options.Log.Debug("work on a request failed", zap.String("request", c.requestID), zap.Error(err))
		}
		system.send(self, choreDone{c, err})
	})
}

// fence settles a request whose sender never got a receipt. Unless the log shows
// it, the plugin either has the prompt or promises to drop it should it still arrive.
func (s *System) fence(ctx context.Context, request persistence.Request, logged bool) error {
	if logged {
		return s.options.Store.ConfirmSent(ctx, request, "")
	}
	var answer struct {
		Received bool `json:"received"`
	}
	err := s.Call(ctx, "fence", map[string]any{"sessionId": request.SessionID, "requestId": request.ID, "attempt": request.Attempt}, &answer)
	switch {
	case answer.Received:
		return s.options.Store.ConfirmSent(ctx, request, "")
	case err == nil || bridge.Refused(err, "session-not-found"):
		return s.options.Store.ConfirmUnsent(ctx, request)
	}
	return err
}
