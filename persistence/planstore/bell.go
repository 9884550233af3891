package planstore

import (
	"os"
	"path/filepath"

	"dshmcp/logtail"
)

// Bell tells other processes to look at the database. It is a hint: a listener also looks every few seconds.
type Bell struct {
	path     string
	notifier logtail.Notifier
}

// newBell gives each bell a folder, since that is what the notifier watches.
func newBell(dir, name string) *Bell { return &Bell{path: filepath.Join(dir, name, "rung")} }

// Ring wakes the listeners of every process.
func (b *Bell) Ring() {
	_ = os.MkdirAll(filepath.Dir(b.path), 0o700)
	_ = os.WriteFile(b.path, []byte("\n"), 0o600)
}

// EverRung reports whether the home has had a plan. It spares the others a look at the database.
func (b *Bell) EverRung() bool {
	_, err := os.Stat(b.path)
	return err == nil
}

// Listen calls rung at once, at each ring, and every few seconds. rung must not block.
func (b *Bell) Listen(rung func()) (stop func()) {
	_ = os.MkdirAll(filepath.Dir(b.path), 0o700)
	follower := &logtail.Follower{Changed: rung}
	// No file has this size, so every sweep of the notifier finds a change.
	b.notifier.Follow(follower, b.path, -1)
	return func() { b.notifier.Forget(follower) }
}
