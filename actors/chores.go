package actors

import (
	"context"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors/alarm"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

const (
	// senderPatience is how long a sender may be silent before another process fences its request.
	senderPatience = 10 * time.Second
	fenceRetry     = time.Second
	// measurePatience is how long an outcome waits for Git before it is told without its changes.
	measurePatience = 5 * time.Second
	// keepDelay lets the reply that tells an outcome have the database first.
	keepDelay = 50 * time.Millisecond
)

// chores are the slow work that a task does by itself, outside its message loop.
type chores struct {
	fences   map[attempt]*fence
	measures map[string]*measure
	// witnessed are the requests that this actor has seen unfinished, and whose outcomes it is to keep.
	witnessed map[string]bool
}

// attempt is one try at sending a request.
type attempt struct {
	requestID string
	number    int
}

type fence struct {
	startedAt time.Time
	failed    bool
}

type measure struct {
	startedAt time.Time
	// visibleFrom is the first read that shows the result; 0 while it runs.
	visibleFrom int
}

func newChores() chores {
	return chores{fences: map[attempt]*fence{}, measures: map[string]*measure{}, witnessed: map[string]bool{}}
}

func (c *chores) witness(requestID string) { c.witnessed[requestID] = true }

func (c *chores) finishFence(done fenceDone) { c.fences[done.attempt].failed = done.err != nil }

func (c *chores) finishMeasure(requestID string, nextRead int) {
	c.measures[requestID].visibleFrom = nextRead
}

// awaitMeasure reports whether a snapshot of this read should wait for the changes of a request.
func (c *chores) awaitMeasure(read int, now time.Time) bool {
	for _, m := range c.measures {
		visible := m.visibleFrom != 0 && read >= m.visibleFrom
		if !visible && now.Before(m.startedAt.Add(measurePatience)) {
			return true
		}
	}
	return false
}

func (t *task) startChores(snapshot *Snapshot, clock *alarm.Alarm) {
	for _, request := range snapshot.Requests {
		record := request.Record
		if record.State == persistence.Sending && !t.sends.isSending(record.ID) {
			t.fenceIfDue(record, clock)
		}
		if request.Status.Final() && request.Work.ToolCalls > 0 && record.TreeBefore != "" && record.Changes == "" {
			t.measureOnce(snapshot, request, clock)
		}
		if followUp, found := snapshot.followUpToMeasure(request); found {
			t.measureOnce(snapshot, followUp, clock)
		}
		switch {
		case !request.Status.Final() || request.MoreComing:
			t.chores.witness(record.ID)
		case t.chores.witnessed[record.ID] && t.history.Has(record.ID):
			delete(t.chores.witnessed, record.ID)
			t.system.keepOutcome(snapshot, request)
		}
	}
}

func (t *task) fenceIfDue(request persistence.Request, clock *alarm.Alarm) {
	key := attempt{request.ID, request.Attempt}
	dueAt := time.UnixMilli(request.AttemptedAt).Add(senderPatience)
	if last := t.chores.fences[key]; last != nil {
		if !last.failed {
			return
		}
		dueAt = last.startedAt.Add(fenceRetry)
	}
	clock.Add(dueAt)
	if clock.Now.Before(dueAt) {
		return
	}
	t.chores.fences[key] = &fence{startedAt: clock.Now}
	system, self, logged := t.system, t.self, t.history.Has(request.ID)
	system.spawn(func(ctx context.Context) {
		err := system.fence(ctx, request, logged)
		system.choreFailed(request.ID, err)
		system.send(self, fenceDone{key, err})
	})
}

// fence decides a request whose sender never got a receipt. Unless the log shows
// it, the plugin either has the prompt or promises to drop it should it still arrive.
func (s *System) fence(ctx context.Context, request persistence.Request, logged bool) error {
	if logged {
		return s.options.Store.ConfirmSent(ctx, request, "")
	}
	call := bridge.FenceCall{SessionID: request.SessionID, RequestID: request.ID, Attempt: request.Attempt}
	received, err := s.Plugin().Fence(ctx, call)
	switch {
	case received:
		return s.options.Store.ConfirmSent(ctx, request, "")
	case err == nil || bridge.Refused(err, "session-not-found"):
		return s.options.Store.ConfirmUnsent(ctx, request)
	}
	return err
}

func (t *task) measureOnce(snapshot *Snapshot, request Request, clock *alarm.Alarm) {
	id := request.Record.ID
	if t.chores.measures[id] == nil {
		t.chores.measures[id] = &measure{startedAt: clock.Now}
		system, self := t.system, t.self
		system.spawn(func(ctx context.Context) {
			system.choreFailed(id, system.measure(ctx, snapshot, request))
			system.send(self, measureDone{id})
		})
	}
	clock.Add(t.chores.measures[id].startedAt.Add(measurePatience))
}

// keepOutcome stores an outcome and its task's summary, even if the process is about to exit.
func (s *System) keepOutcome(snapshot *Snapshot, request Request) {
	if !s.keeping.TryRLock() {
		return // Close has stopped waiting for more
	}
	s.spawn(func(ctx context.Context) {
		defer s.keeping.RUnlock()
		pause.For(ctx, keepDelay)
		ctx = context.WithoutCancel(ctx)
		s.choreFailed(request.Record.ID, s.storeOutcome(ctx, request.Record.ID, request.View))
		s.choreFailed(request.Record.ID, s.options.Store.SaveSummaries(ctx, []persistence.Task{snapshot.Stored()}))
	})
}

func (s *System) choreFailed(requestID string, err error) {
	if err != nil {
		s.options.Log.Debug("work on a request failed", zap.String("request", requestID), zap.Error(err))
	}
}
