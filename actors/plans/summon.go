package plans

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"dshmcp/internal/base/detach"
	"dshmcp/persistence/planstore"
)

// summonInterval is how often whoever follows a plan sees that a supervisor is alive.
const summonInterval = 2 * time.Second

// maxLogBytes is the size past which a new supervisor starts its log afresh.
const maxLogBytes = 1 << 20

// Summoner starts supervisors for one home.
type Summoner struct {
	StateDir string
	Store    *planstore.Store
	// Command is this program's `supervise`. Without one, plans wait for another process to start it.
	Command []string

	// summonedAt is in Unix milliseconds.
	summonedAt atomic.Int64
}

// Summon starts a supervisor if a plan needs one and none runs.
// Call it after a change is committed: a supervisor that is leaving looks once more after it has unlocked.
func (s *Summoner) Summon(ctx context.Context) error {
	if s.Command == nil || !s.Store.Exists() {
		return nil
	}
	if err := EndOlderSupervisor(ctx, s.StateDir, s.Store); err != nil || Running(s.StateDir) {
		return err
	}
	busy, err := s.Store.Busy(ctx)
	if err != nil || len(busy) == 0 {
		return err
	}
	if err := startDetached(s.StateDir, s.Command); err != nil {
		return fmt.Errorf("the supervisor could not be started (%w); run dshmcp supervise", err)
	}
	return nil
}

// SummonNowAndThen is Summon for a loop, and does nothing most of the time.
func (s *Summoner) SummonNowAndThen(ctx context.Context) error {
	now := time.Now()
	if now.Sub(time.UnixMilli(s.summonedAt.Load())) < summonInterval {
		return nil
	}
	s.summonedAt.Store(now.UnixMilli())
	return s.Summon(ctx)
}

// startDetached runs the command with its warnings in the log.
func startDetached(stateDir string, command []string) error {
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(LogPath(stateDir)); err == nil && info.Size() > maxLogBytes {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(LogPath(stateDir), flags, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process, err := detach.Start(func() *exec.Cmd {
		process := exec.Command(command[0], command[1:]...)
		process.Dir, process.Stderr = detach.RootOf(stateDir), log
		return process
	})
	if err == nil {
		go func() { _ = process.Wait() }()
	}
	return err
}
