package actors

import (
	"sync"

	"dshmcp/internal/base/pause"
)

// observer is shown a task's snapshots, and never blocks.
type observer interface{ show(*Snapshot) }

// Watcher is a stored waiter. Each task that it watches leaves its newest
// snapshot here and never blocks, however slow the reader is.
type Watcher struct {
	system     *System
	sessionIDs []string
	changed    chan struct{}

	mu     sync.Mutex
	latest map[string]*Snapshot
}

// Watch follows sessions until Close. A session's first snapshot comes from
// reads that began after this call. The ids must be distinct and not aliases.
func (s *System) Watch(sessionIDs ...string) *Watcher {
	w := &Watcher{
		system: s, sessionIDs: sessionIDs,
		changed: make(chan struct{}, 1), latest: make(map[string]*Snapshot, len(sessionIDs)),
	}
	for _, sessionID := range sessionIDs {
		s.tell(watch{sessionID, w})
	}
	return w
}

// Changed is ready when a snapshot has come since it was last received from.
func (w *Watcher) Changed() <-chan struct{} { return w.changed }

// Snapshots returns the newest of each session that has one yet, in the order given to Watch.
func (w *Watcher) Snapshots() []*Snapshot {
	w.mu.Lock()
	defer w.mu.Unlock()
	snapshots := make([]*Snapshot, 0, len(w.latest))
	for _, sessionID := range w.sessionIDs {
		if snapshot := w.latest[sessionID]; snapshot != nil {
			snapshots = append(snapshots, snapshot)
		}
	}
	return snapshots
}

// Close ends the watch.
func (w *Watcher) Close() {
	for _, sessionID := range w.sessionIDs {
		w.system.tell(unwatch{sessionID, w})
	}
}

func (w *Watcher) show(snapshot *Snapshot) {
	w.mu.Lock()
	w.latest[snapshot.Task.SessionID] = snapshot
	w.mu.Unlock()
	pause.Wake(w.changed)
}
