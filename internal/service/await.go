package service

import (
	"context"
	"time"

	"dshmcp/actors"
)

const (
	// MaxWait is the default and the cap of a wait.
	MaxWait = 600 * time.Second
	// hostGrace is how long a wait allows an unreachable DSH to return.
	hostGrace = 5 * time.Second
	// gatherPatience is how long news waits for the other tasks' first snapshots.
	gatherPatience = time.Second
)

func waitTimeout(ms *int64) time.Duration {
	if ms == nil || *ms > MaxWait.Milliseconds() {
		return MaxWait
	}
	return time.Duration(*ms) * time.Millisecond
}

// waiter is one bounded wait on some tasks.
type waiter struct {
	// expired is set for the last look, which has to give an answer.
	expired bool
	// downSince is when each task's host was first seen to be unreachable.
	downSince map[string]time.Time
	// lookAgain is when the picture changes with no new snapshot.
	lookAgain time.Time
}

// excused reports whether an item is unknown only because of a host that still has time to return.
func (w *waiter) excused(it item) bool {
	id := it.request.Record.ID
	if !it.request.HostDown || w.expired {
		delete(w.downSince, id)
		return false
	}
	if w.downSince[id].IsZero() {
		w.downSince[id] = time.Now()
	}
	return w.before(w.downSince[id].Add(hostGrace))
}

func (w *waiter) before(moment time.Time) bool {
	ahead := time.Now().Before(moment)
	if ahead && moment.Before(w.lookAgain) {
		w.lookAgain = moment
	}
	return ahead
}

// await shows look the tasks' snapshots at each change until it has its answer or
// time runs out. A task that is slow to read is left out rather than holding up the rest.
func (s *Service) await(ctx context.Context, sessionIDs []string, timeout time.Duration, look func(*waiter, []*actors.Snapshot) (bool, error)) error {
	watcher := s.Actors.Watch(sessionIDs...)
	defer watcher.Close()
	start := time.Now()
	w := &waiter{downSince: map[string]time.Time{}}
	timer := time.NewTimer(MaxWait)
	defer timer.Stop()
	for {
		snapshots, err := newest(watcher)
		if err != nil {
			return err
		}
		w.lookAgain = start.Add(MaxWait + readTimeout)
		w.expired = !w.before(start.Add(timeout))
		patience := gatherPatience
		if w.expired || len(snapshots) == 0 {
			patience = max(readTimeout, timeout)
		}
		if len(snapshots) == len(sessionIDs) || !w.before(start.Add(patience)) {
			if len(snapshots) == 0 {
				return errStillReading
			}
			if done, err := look(w, snapshots); done || err != nil || w.expired {
				return err
			}
		}
		timer.Reset(time.Until(w.lookAgain))
		select {
		case <-watcher.Changed():
		case <-timer.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
