package direct

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

const (
	// stallAfter is how long a running turn's log may be quiet before that is pointed out.
	stallAfter    = time.Minute
	maxStatusWait = time.Minute
)

// StatusQuery asks how a session stands.
type StatusQuery struct {
	SessionRef
	WaitMs int64 `json:"waitMs" doc:"Hold the call until something changes. Default 0, cap 60000."`
}

// Status is a session's state, from its log and from DSH.
type Status struct {
	SessionID    string          `json:"sessionId"`
	Running      bool            `json:"running"`
	OpenTurn     *int            `json:"openTurn"`
	OpenStep     *int            `json:"openStep"`
	LastEventSeq *int64          `json:"lastEventSeq"`
	LastEventAt  *string         `json:"lastEventAt"`
	IdleMs       *int64          `json:"idleMs"`
	LastTurn     *LastTurn       `json:"lastTurn"`
	Failure      *status.Trouble `json:"failure"`
	Stalled      bool            `json:"stalled"`
	LogReadable  bool            `json:"logReadable"`
	// HostError is set when DSH could not be asked, and Running is therefore unknown.
	HostError string `json:"hostError,omitempty"`
	// Waiting is what a task's turn needs a person for.
	Waiting []status.Ask `json:"waiting,omitempty"`
	Location
	Changed  *bool `json:"changed,omitempty"`
	WaitedMs int64 `json:"waitedMs"`
}

// LastTurn is the newest turn that has ended.
type LastTurn struct {
	Turn    int     `json:"turn"`
	EndedAt string  `json:"endedAt"`
	Reason  *Ending `json:"reason"`
}

// Ending is a turn's ending as DSH logs it.
type Ending struct {
	Kind   string           `json:"kind"`
	Reason *Cause           `json:"reason,omitempty"`
	Error  *logtail.Failure `json:"error,omitempty"`
}

// Cause says who aborted a turn.
type Cause struct {
	Kind string `json:"kind"`
}

func endingOf(end logtail.TurnEnd) *Ending {
	return &Ending{Kind: end.Kind, Reason: nilIfZero(Cause{end.Cause}), Error: end.Error}
}

// landmarks are the parts of a snapshot that count as a change.
type landmarks struct {
	lastSeq                   int64
	readable, loaded, running bool
	waits                     int
}

func landmarksOf(snapshot *actors.Snapshot) landmarks {
	marks := landmarks{lastSeq: snapshot.LastSeq, readable: snapshot.LogFault == ""}
	if live := snapshot.Live; live != nil {
		marks.loaded, marks.running, marks.waits = true, live.Running, len(live.Asks)
	}
	return marks
}

// Status answers at once or, with WaitMs, at the session's next change.
func (d *Driver) Status(ctx context.Context, q StatusQuery) (Status, error) {
	opened, err := d.open(ctx, q.SessionID)
	if err != nil {
		return Status{}, err
	}
	reply, first, err := d.statusAfter(ctx, opened)
	if err != nil || q.WaitMs == 0 {
		return reply, err
	}
	start := time.Now()
	deadline := start.Add(min(milliseconds(q.WaitMs), maxStatusWait))
	hasChanged := func(snapshot *actors.Snapshot) bool { return landmarksOf(snapshot) != landmarksOf(first) }
	look := func(clock *alarm.Alarm, now []*actors.Snapshot) (done bool) {
		clock.Add(deadline)
		return hasChanged(now[0]) || !clock.Now.Before(deadline)
	}
	seen, err := d.service.Actors().Observe(ctx, []string{reply.SessionID}, look)
	if err != nil {
		return reply, err
	}
	later, last, err := d.statusAfter(ctx, seen[0])
	if err != nil {
		return reply, err
	}
	hostChanged := later.Running != reply.Running || (later.HostError == "") != (reply.HostError == "")
	later.Changed, later.WaitedMs = new(hasChanged(last) || hostChanged), time.Since(start).Milliseconds()
	return later, nil
}

// statusAfter asks DSH about a session that has just been read, and reads it again.
func (d *Driver) statusAfter(ctx context.Context, before *actors.Snapshot) (Status, *actors.Snapshot, error) {
	host, hostErr := d.plugin.SessionState(ctx, before.Task.SessionID)
	snapshot, err := d.service.Actors().Snapshot(ctx, before.Task.SessionID)
	if err != nil {
		return Status{}, nil, err
	}
	reply := describeLog(snapshot)
	evidence := status.SessionEvidence{
		Answered:   hostErr == nil,
		Gone:       errors.Is(hostErr, bridge.ErrNoHost) && !errors.Is(hostErr, bridge.ErrHung),
		Running:    host.Running,
		OpenBefore: before.Turns.Open,
		LogFault:   snapshot.LogFault,
	}
	if hostErr != nil {
		reply.HostError, evidence.Running = hostErr.Error(), landmarksOf(snapshot).running
	}
	reply.Running, reply.Failure = status.JudgeSession(snapshot.Turns, evidence)
	reply.Stalled = reply.Running && reply.IdleMs != nil && milliseconds(*reply.IdleMs) >= stallAfter
	if snapshot.Header != nil {
		reply.Location = locate(snapshot.Task, snapshot.Header.Cwd, host)
	}
	return reply, snapshot, nil
}

// describeLog fills in the fields that need no judgement.
func describeLog(snapshot *actors.Snapshot) Status {
	turns := snapshot.Turns
	reply := Status{
		SessionID:   snapshot.Task.SessionID,
		LogReadable: snapshot.LogFault == "",
		OpenTurn:    nilIfZero(turns.Open),
		OpenStep:    nilIfZero(turns.Step),
	}
	if snapshot.Live != nil {
		reply.Waiting = snapshot.Live.Asks
	}
	if snapshot.Header != nil && snapshot.LastSeq >= 0 {
		reply.LastEventSeq, reply.LastEventAt = new(snapshot.LastSeq), new(timestamp(snapshot.LastTime))
		reply.IdleMs = new(max(0, time.Now().UnixMilli()-snapshot.LastTime))
	}
	if turns.Ended > 0 {
		reply.LastTurn = &LastTurn{turns.Last.Number, timestamp(turns.Last.At), endingOf(turns.Last.End)}
	}
	return reply
}

// FollowTurns returns the function that calls ended whenever, from now on, one of a
// session's turns ends or is lost, or a request is withdrawn. It returns when ctx ends.
func (d *Driver) FollowTurns(ctx context.Context, id string, ended func()) (follow func(), err error) {
	opened, err := d.open(ctx, id)
	if err != nil {
		return nil, err
	}
	known := endings{requests: map[string]bool{}}
	known.learn(opened)
	look := func(_ *alarm.Alarm, now []*actors.Snapshot) (done bool) {
		learnt := known.learn(now[0])
		if learnt > 0 {
			ended()
		}
		return false
	}
	return func() {
		// A fault of the database ends an observation, and may pass.
		for ctx.Err() == nil {
			_, _ = d.service.Actors().Observe(ctx, []string{opened.Task.SessionID}, look)
			pause, cancel := context.WithTimeout(ctx, time.Second)
			<-pause.Done()
			cancel()
		}
	}, nil
}

// endings are those that a follower knows of.
type endings struct {
	turns    int
	requests map[string]bool
}

// learn takes in a snapshot's endings, and counts the new ones.
func (e *endings) learn(snapshot *actors.Snapshot) (count int) {
	count = max(0, snapshot.Turns.Ended-e.turns)
	e.turns += count
	for _, request := range snapshot.Requests {
		// No DSH vouches for a session that is no task, so its open turn only looks lost.
		looksLost := snapshot.Task.Origin == "" && request.Turn > 0
		if request.EndedOutsideTheLog() && !looksLost && !e.requests[request.Record.ID] {
			e.requests[request.Record.ID] = true
			count++
		}
	}
	return count
}
