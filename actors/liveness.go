package actors

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors/alarm"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
)

const (
	// An attach holds back a snapshot for loadPatience when a status hangs on it, else for peekPatience.
	loadPatience = 5 * time.Second
	peekPatience = time.Second
	// unstreamedInterval is how often a host is asked while no stream from it is open.
	unstreamedInterval = time.Second
	// lagInterval is how often a log that trails its host is read, in case no file notification comes.
	lagInterval = 100 * time.Millisecond
	// stallAfter is ten times the longest lag seen under load.
	stallAfter = 10 * time.Second
)

// hostState is what a task has heard from DSH.
type hostState struct {
	// live is nil when no host has spoken since its stream last closed.
	live *bridge.Live
	// err is why the last attach failed.
	err     error
	streams linked

	// asked is set by an attach, and cleared by anything that may have outdated its answer.
	asked bool
	// attachingUntil is set while an attach is under way, and is when to stop waiting for it.
	attachingUntil time.Time
	askedAt        time.Time
	retryAt        time.Time
	failures       backoff

	// apartSince is when the log, standing at apartSeq, was first seen to differ from the host.
	apartSince time.Time
	apartSeq   int64
}

func (h *hostState) loaded() bool { return h.live != nil && h.live.Loaded }

func (h *hostState) take(live *bridge.Live) {
	if h.live != nil && h.live.Instance == live.Instance {
		if live.Revision > h.live.Revision {
			h.live = live
		}
	} else if live.Loaded || !h.loaded() {
		h.live = live
	}
}

// relink asks again after any change to the host's stream, since a state may have been missed.
func (h *hostState) relink(streams linked) {
	if !h.loaded() || streams[h.live.Instance] != h.streams[h.live.Instance] {
		h.asked, h.retryAt = false, time.Time{}
	}
	if h.live != nil && h.streams[h.live.Instance] != 0 && streams[h.live.Instance] == 0 {
		h.live = nil
	}
	h.streams = streams
}

// retrySooner lets a new watcher see a DSH that has just come back.
func (h *hostState) retrySooner() {
	if errors.Is(h.err, bridge.ErrNoHost) {
		h.retryAt = time.Time{}
	}
}

func (h *hostState) attached(done attachDone, now time.Time) {
	h.attachingUntil, h.err = time.Time{}, done.err
	if done.err == nil {
		h.failures = 0
		h.take(done.live)
		return
	}
	h.live = nil
	if h.asked {
		h.retryAt = now.Add(h.failures.next())
	}
}

// awaited reports whether a snapshot should wait for the answer to an attach.
func (h *hostState) awaited(now time.Time) bool { return !h.loaded() && now.Before(h.attachingUntil) }

// nextAttach says whether DSH has to be asked how the session stands, and from when.
func (h *hostState) nextAttach(load bool) (dueAt time.Time, needed bool) {
	switch {
	case load && !h.loaded():
		return h.retryAt, true
	case !h.asked:
		return time.Time{}, true
	case !h.heard():
		// An ended task has no more changes to stream, so only asking again brings its state.
		return h.retryAt, true
	case h.loaded() && h.streams[h.live.Instance] == 0:
		return h.askedAt.Add(unstreamedInterval), true
	}
	return time.Time{}, false
}

// attachIfDue asks DSH how the session stands when that is not known, and with load has DSH load it.
func (t *task) attachIfDue(load bool, clock *alarm.Alarm) {
	h := &t.host
	dueAt, needed := h.nextAttach(load)
	clock.Add(dueAt)
	if needed && !clock.Now.Before(dueAt) && h.attachingUntil.IsZero() {
		t.attach(load, clock.Now)
	}
	if !h.loaded() {
		clock.Add(h.attachingUntil)
	}
}

func (t *task) attach(load bool, now time.Time) {
	h := &t.host
	h.asked, h.askedAt = true, now
	h.attachingUntil = now.Add(peekPatience)
	if load {
		h.attachingUntil, h.retryAt = now.Add(loadPatience), now.Add(unstreamedInterval)
	}
	system, self, call := t.system, t.self, bridge.AttachCall{SessionID: t.sessionID, Load: load}
	system.spawn(func(ctx context.Context) {
		system.attaching <- struct{}{}
		defer func() { <-system.attaching }()
		live, err := system.Plugin().Attach(ctx, call)
		system.send(self, attachDone{live, err})
	})
}

// evidence gathers what a judgement needs besides the log, and times how long log and host have differed.
func (t *task) evidence(clock *alarm.Alarm) status.Evidence {
	h := &t.host
	evidence := status.Evidence{LogFault: t.logFault, Gone: h.heard() && !h.loaded(), Now: clock.Now.UnixMilli()}
	switch {
	case h.loaded():
		evidence.Host = &h.live.Host
	case errors.Is(h.err, bridge.ErrNoHost):
		evidence.NoHost = h.err.Error()
	case h.err != nil:
		evidence.NoHost = "DSH cannot load the session: " + h.err.Error()
	default:
		evidence.NoHost = "DSH has not said how the session stands; it may be busy or stopping"
	}
	seq := t.history.Seq()
	if evidence.Host == nil || evidence.Host.Seq == seq || t.logFault != "" {
		h.apartSince = time.Time{}
		return evidence
	}
	if h.apartSince.IsZero() || h.apartSeq != seq {
		h.apartSince, h.apartSeq = clock.Now, seq
	}
	stalledAt := h.apartSince.Add(stallAfter)
	clock.Add(stalledAt)
	evidence.Stalled = !clock.Now.Before(stalledAt)
	if !evidence.Stalled && evidence.Host.Seq > seq {
		clock.Add(clock.Now.Add(lagInterval))
	}
	return evidence
}
