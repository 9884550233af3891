package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/stall"
	"dshmcp/internal/plan/schedule"
)

const (
	// silenceLimit is how long a task may show no sign of life before that is news. It is not stopped for it.
	silenceLimit = 15 * time.Minute
	// leftoverPatience is how long the background jobs of an ended request may run on.
	leftoverPatience = 10 * time.Minute
	// unknownPatience is how long a request's log may be unreadable before its task is given up.
	unknownPatience = 2 * time.Minute
	// loadingPatience is how long a DSH that is otherwise well may refuse to load a session.
	loadingPatience = 5 * time.Minute
	// evidencePatience is how long a quiet task waits for its request's changes to be measured.
	evidencePatience = 30 * time.Second
	// actionInterval is the least time between two probes of an absent DSH, or two stops of leftover jobs.
	actionInterval = 2 * time.Second
)

// move is what following a request has to do next.
type move int

const (
	keepWatching move = iota
	finish
	probeHost
	stopLeftovers
)

// following is the watch on one round's request.
type following struct {
	*round
	requestID string

	reported schedule.Progressed
	// life is the last sign of life, which was first seen at lifeAt.
	life   [2]int64
	lifeAt time.Time
	// unknownSince, unloadedSince and quietSince are zero while the request is not so.
	unknownSince, unloadedSince, quietSince time.Time
	// loaded ends the watch on a session that DSH has yet to load.
	loaded  func()
	actedAt time.Time
}

func (f *following) untilQuiet(ctx context.Context) (*actors.Snapshot, actors.Request, error) {
	sessionID := f.sessionID
	f.actedAt = time.Now()
	defer f.watchLoading(ctx, actors.Request{})
	for {
		var next move
		var request actors.Request
		var missing error
		snapshots, err := f.Tasks.Observe(ctx, []string{sessionID}, func(clock *alarm.Alarm, all []*actors.Snapshot) bool {
			request, missing = all[0].AsLogged().News().Find(f.requestID, nil)
			if missing == nil {
				f.watchLoading(ctx, request)
				next = f.look(clock, all[0].AsLogged(), request)
			}
			return missing != nil || next != keepWatching
		})
		if err := errors.Join(err, missing); err != nil {
			return nil, request, err
		}
		switch next {
		case probeHost:
			err = f.Probe(ctx)
		case stopLeftovers:
			_, err = f.Tasks.Cancel(ctx, command.Cancel{SessionID: sessionID, OnlyRequest: f.requestID})
		default:
			return snapshots[0].AsLogged(), request, nil
		}
		if err != nil {
			return nil, request, err
		}
		f.actedAt = time.Now()
	}
}

// watchLoading gives the plan's caller the reason if DSH does not load the session soon.
func (f *following) watchLoading(ctx context.Context, request actors.Request) {
	switch {
	case request.HostDown && f.loaded == nil:
		f.loaded = stall.Watch(ctx, "loading its session ("+request.Reason+")")
	case !request.HostDown && f.loaded != nil:
		f.loaded()
		f.loaded = nil
	}
}

// look reports the request's progress, and decides the next move.
func (f *following) look(clock *alarm.Alarm, snapshot *actors.Snapshot, request actors.Request) move {
	isDue := func(moment time.Time) bool {
		clock.Add(moment)
		return !clock.Now.Before(moment)
	}
	quietness, _ := snapshot.Quiet()
	isQuiet := request.Status.Final() && quietness == actors.Quiet
	isUnreadable := request.Status == status.Unknown && !request.HostDown
	f.quietSince = since(f.quietSince, isQuiet, clock.Now)
	f.unknownSince = since(f.unknownSince, isUnreadable, clock.Now)
	f.unloadedSince = since(f.unloadedSince, request.HostDown, clock.Now)
	f.report(clock, snapshot, request)
	mayAct := f.actedAt.Add(actionInterval)
	leftoversEnd := time.UnixMilli(request.EndedAt).Add(leftoverPatience)
	switch {
	case request.Lapsed, isUnreadable && isDue(f.unknownSince.Add(unknownPatience)):
		return finish
	case request.HostDown && isDue(f.unloadedSince.Add(loadingPatience)):
		return finish // Were DSH itself away, a probe would have ended this watch.
	case isQuiet && (!awaitsEvidence(request) || isDue(f.quietSince.Add(evidencePatience))):
		return finish
	case (request.HostDown || quietness == actors.NotHeard) && isDue(mayAct):
		return probeHost
	case request.Status.Final() && !isQuiet && isDue(leftoversEnd) && isDue(mayAct):
		return stopLeftovers
	}
	return keepWatching
}

// since keeps the moment from which a condition has held without a break.
func since(known time.Time, holds bool, now time.Time) time.Time {
	switch {
	case !holds:
		return time.Time{}
	case known.IsZero():
		return now
	}
	return known
}

// awaitsEvidence reports whether a check that ran now would show up among the agent's own changes.
func awaitsEvidence(request actors.Request) bool {
	return request.Record.TreeBefore != "" && request.Record.Changes == "" && request.Work.ToolCalls > 0
}

func (f *following) report(clock *alarm.Alarm, snapshot *actors.Snapshot, request actors.Request) {
	current := f.progressOf(snapshot)
	// A caller's request may be queued behind the prompt that is asking.
	if atWork, found := snapshot.Current(); found {
		current.Asking, current.Call = atWork.Status == status.Waiting, callOf(snapshot, atWork)
	}
	if request.Status.Final() {
		// The last count goes with the outcome, so that an answer which spends the budget is not thrown away.
		current.Spend = f.reported.Spend
	}
	life := [2]int64{snapshot.LastSeq, snapshot.SubagentUsage.Total}
	// A session that DSH will not load counts too, or its plan would wait and tell nobody.
	shouldShowLife := request.Status == status.Running || request.HostDown
	if life != f.life || f.lifeAt.IsZero() || !shouldShowLife {
		f.life, f.lifeAt = life, clock.Now
	}
	clock.Add(f.lifeAt.Add(silenceLimit))
	current.Silent = clock.Now.Sub(f.lifeAt) >= silenceLimit
	if current != f.reported {
		f.reported = current
		f.progress(current)
	}
}

// callOf names what the agent wants of the caller, or is empty.
func callOf(snapshot *actors.Snapshot, request actors.Request) (call string) {
	for _, wait := range request.Asks {
		call += fmt.Sprintf("%.12s ", command.Digest(wait.ID))
	}
	for _, report := range slices.Backward(snapshot.Mailbox.After(0)) {
		if news.NeedsReply(report) {
			return fmt.Sprint(call, report.Seq)
		}
	}
	return call
}
