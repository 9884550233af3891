package planstore

import (
	"os"
	"path/filepath"

	"dshmcp/logtail"
)

// Hint tells other processes to look at the database. It may be lost, so a listener also looks every few seconds.
type Hint struct {
	path     string
	notifier logtail.Notifier
}

// newHint gives each hint a folder, since that is what the notifier watches.
func newHint(dir, name string) *Hint { return &Hint{path: filepath.Join(dir, name, "rung")} }

// Ring wakes the listeners of every process.
func (h *Hint) Ring() {
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	_ = os.WriteFile(h.path, []byte("\n"), 0o600)
}

// Listen calls rung at once, at each ring, and every few seconds. rung must not block.
func (h *Hint) Listen(rung func()) (stop func()) {
	_ = os.MkdirAll(filepath.Dir(h.path), 0o700)
	follower := &logtail.Follower{Changed: rung}
	// No file has this size, so every sweep of the notifier finds a change.
	h.notifier.Follow(follower, h.path, -1)
	return func() { h.notifier.Forget(follower) }
}
