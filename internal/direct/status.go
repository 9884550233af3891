package direct

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/bridge"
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
	SessionID    string    `json:"sessionId"`
	Running      bool      `json:"running"`
	OpenTurn     *int      `json:"openTurn"`
	OpenStep     *int      `json:"openStep"`
	LastEventSeq *int64    `json:"lastEventSeq"`
	LastEventAt  *string   `json:"lastEventAt"`
	IdleMs       *int64    `json:"idleMs"`
	LastTurn     *LastTurn `json:"lastTurn"`
	Failure      *Failure  `json:"failure"`
	Stalled      bool      `json:"stalled"`
	LogReadable  bool      `json:"logReadable"`
	// HostError is set when DSH could not be asked, and Running is therefore unknown.
	HostError string `json:"hostError,omitempty"`
	// Waiting is what a task's turn needs a person for.
	Waiting []status.Wait `json:"waiting,omitempty"`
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

// mark is the part of a Status that counts as a change.
type mark struct {
	seq                       int64
	running, hosted, readable bool
	waits                     int
	directory                 string
}

// Status answers at once or, with WaitMs, at the session's next change.
func (d *Driver) Status(ctx context.Context, q StatusQuery) (Status, error) {
	snapshot, err := d.open(ctx, q.SessionID)
	if err != nil {
		return Status{}, err
	}
	var log journal
	reply, first := d.status(ctx, snapshot, &log)
	if q.WaitMs == 0 {
		return reply, nil
	}
	start := time.Now()
	watcher := d.service.Actors.Watch(reply.SessionID)
	defer watcher.Close()
	timeout := time.NewTimer(min(milliseconds(q.WaitMs), maxStatusWait))
	defer timeout.Stop()
	now := first
	for expired := false; now == first && !expired; reply, now = d.status(ctx, snapshot, &log) {
		select {
		case <-watcher.Changed():
			snapshot = watcher.Snapshots()[0]
		case <-timeout.C:
			expired = true
		case <-ctx.Done():
			return reply, ctx.Err()
		}
	}
	reply.Changed, reply.WaitedMs = new(now != first), time.Since(start).Milliseconds()
	return reply, nil
}

// view asks DSH about a session. It flushes the log first, so a read that follows is no older than the answer.
func (d *Driver) view(ctx context.Context, id string) (host hostView, err error) {
	err = d.call(ctx, "sessionState", SessionRef{id}, &host)
	return host, err
}

func (d *Driver) status(ctx context.Context, snapshot *actors.Snapshot, log *journal) (Status, mark) {
	task := snapshot.Task
	_ = log.catchUp(task.LogPath)
	openBefore := log.openTurn
	host, hostErr := d.view(ctx, task.SessionID)
	logErr, hostGone := log.catchUp(task.LogPath), errors.Is(hostErr, bridge.ErrNoHost)

	s := Status{SessionID: task.SessionID, LogReadable: logErr == nil, OpenTurn: nonZero(log.openTurn), OpenStep: nonZero(log.openStep)}
	// A turn that opened after DSH answered is running too.
	s.Running = host.Running || hostErr == nil && log.openTurn != 0 && log.openTurn != openBefore
	if snapshot.Live != nil {
		s.Waiting, s.Running = snapshot.Live.Waits, s.Running || hostErr != nil && !hostGone && snapshot.Live.Running
	}
	if cursor := log.cursor; cursor.Header != nil {
		idle := max(0, time.Since(time.UnixMilli(cursor.LastTime)))
		s.Location, s.Stalled = locate(task, cursor.Header.Cwd, host), s.Running && idle >= stallAfter
		if cursor.LastSeq >= 0 {
			s.LastEventSeq, s.LastEventAt, s.IdleMs = &cursor.LastSeq, new(timestamp(cursor.LastTime)), new(idle.Milliseconds())
		}
	}
	if len(log.endings) > 0 {
		last := log.endings[len(log.endings)-1]
		s.LastTurn = &LastTurn{last.Turn, timestamp(last.Time), endingOf(last.Data.(logtail.TurnEnd))}
		s.Failure = s.LastTurn.Reason.failure()
	}
	if hostErr != nil {
		s.HostError = hostErr.Error()
	}
	switch {
	case logErr != nil:
		s.Failure = &Failure{"unreadable", logErr.Error()}
	case log.openTurn != 0 && !s.Running && (hostErr == nil || hostGone):
		s.Failure = &Failure{"vanished", "the log has no ending for the open turn, and no DSH says that it is running"}
	}
	return s, mark{log.cursor.LastSeq, s.Running, hostErr == nil, s.LogReadable, len(s.Waiting), s.WorkingDirectory}
}

func nonZero(number int) *int {
	if number == 0 {
		return nil
	}
	return &number
}

// FollowTurns returns the loop that calls settled whenever, from now on, one of a
// session's turns ends or is lost, or a request is withdrawn. The loop ends with ctx.
func (d *Driver) FollowTurns(ctx context.Context, id string, settled func()) (loop func(), err error) {
	snapshot, err := d.open(ctx, id)
	if err != nil {
		return nil, err
	}
	var log journal
	// told names all that has settled so far: a turn by its number, a request without one by its id.
	told := map[any]bool{}
	news := func(snapshot *actors.Snapshot) (found bool) {
		note := func(key any) { found, told[key] = found || !told[key], true }
		_ = log.catchUp(snapshot.Task.LogPath) // a fault shows in the snapshot's requests
		for _, ending := range log.endings {
			note(ending.Turn)
		}
		for _, request := range snapshot.Requests {
			if request.Turn == 0 && request.Status.Final() || request.Turn > 0 && request.Status == status.Unknown && snapshot.Live == nil && snapshot.Task.Origin != "" {
				note(request.Record.ID)
			}
		}
		return found
	}
	news(snapshot)
	return func() {
		watcher := d.service.Actors.Watch(snapshot.Task.SessionID)
		defer watcher.Close()
		for {
			select {
			case <-watcher.Changed():
				if news(watcher.Snapshots()[0]) {
					settled()
				}
			case <-ctx.Done():
				return
			}
		}
	}, nil
}
