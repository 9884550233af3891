package actors

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"dshmcp/actors/alarm"
	"dshmcp/internal/dsh/bridge"
)

// Quietness says whether a task's agent may still be writing.
type Quietness int

const (
	// NotHeard means that DSH has not said. It is never to be taken for Quiet.
	NotHeard Quietness = iota
	// Busy means that some of the task's work is going on.
	Busy
	// Quiet means that the work has ended and that nothing of it is running.
	Quiet
)

// Quiet is the one definition of a task at rest. Unless the task is Quiet, why says what is in the way.
func (s *Snapshot) Quiet() (quietness Quietness, why string) {
	current, _ := s.Current()
	switch {
	case !s.heard:
		return NotHeard, "DSH has not said whether its work has ended; it may be busy or suspended"
	case current.HostDown:
		return Busy, "its log shows unfinished work, and no DSH is running it; start DSH, which will settle it"
	case !current.Over():
		return Busy, fmt.Sprintf("it is %s", s.Task.Status)
	case s.Live == nil:
		return Quiet, "" // no DSH is running it, so its jobs and subagents are gone
	case s.atWork, s.Live.Subagents > 0 && s.Live.Seq == s.Seq:
		return Busy, "its agent, a subagent or a goal is still at work"
	case s.jobs > 0:
		return Busy, "a background job of its agent is still running; cancelling the task stops it"
	case s.Live.Seq > s.Seq:
		return Busy, "DSH has done something in it that its log does not show yet"
	}
	return Quiet, ""
}

// heard reports whether DSH has said how the session stands, or is known not to be running it.
func (h *hostState) heard() bool {
	noneRuns := errors.Is(h.err, bridge.ErrNoHost) && !errors.Is(h.err, bridge.ErrHung)
	return h.live != nil || noneRuns || bridge.Refused(h.err, "session-not-found")
}

// CheckAtRest says why a task's files may not be taken or removed yet, if they may not.
func (s *Snapshot) CheckAtRest() error {
	quietness, why := s.Quiet()
	// A task whose conversation was deleted from DSH stays unknown for ever.
	_, logErr := os.Stat(s.Task.LogPath)
	deleted := s.Header == nil && s.Live == nil && errors.Is(logErr, fs.ErrNotExist)
	if quietness == Quiet || quietness == Busy && deleted {
		return nil
	}
	return errors.New(why)
}

// wordPatience is how long a slow DSH may take to say that a task is at rest.
const wordPatience = 15 * time.Second

// SettledSnapshot is for whoever refuses to act on a task that is not at rest. It waits for a DSH that is only slow,
// since that says nothing of the task.
func (s *System) SettledSnapshot(ctx context.Context, sessionID string) (*Snapshot, error) {
	giveUpAt := time.Now().Add(wordPatience)
	if time.Since(time.UnixMilli(s.unsettledAt.Load())) < wordPatience {
		giveUpAt = time.Now() // A call about many tasks waits for a silent DSH once.
	}
	snapshots, err := s.Observe(ctx, []string{sessionID}, func(clock *alarm.Alarm, snapshots []*Snapshot) bool {
		clock.Add(giveUpAt)
		return !snapshots[0].lacksWord() || !clock.Now.Before(giveUpAt)
	})
	if err != nil {
		return nil, err
	}
	if snapshots[0].lacksWord() {
		s.unsettledAt.Store(time.Now().UnixMilli())
	}
	return snapshots[0], nil
}

// lacksWord reports whether DSH has yet to answer, or to write the last of an ended task's log.
func (s *Snapshot) lacksWord() bool {
	current, _ := s.Current()
	logTrails := s.Live != nil && s.Live.Seq > s.Seq
	return !s.heard || current.Over() && logTrails
}
