package plans

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/base/detach"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence/planstore"
)

// The lock saves work and gives no safety: that lies in the store's transactions and in the prompts' keys.
func lockPath(stateDir string) string { return filepath.Join(stateDir, "supervisor.lock") }
func pidPath(stateDir string) string  { return filepath.Join(stateDir, "supervisor.pid") }

// LogPath is where a supervisor that was started for the user writes its warnings.
func LogPath(stateDir string) string { return filepath.Join(stateDir, "supervisor.log") }

// generation rises whenever a supervisor could no longer work beside a newer dshmcp.
func generation() int { return planstore.SchemaVersion() + bridge.ProtocolVersion }

// lastHolder describes the last supervisor that took the lock. What its file does not say is 0.
func lastHolder(stateDir string) (pid, generation int) {
	text, _ := os.ReadFile(pidPath(stateDir))
	_, _ = fmt.Sscan(string(text), &pid, &generation)
	return pid, generation
}

// PID is the process id of the last supervisor that took the lock, or 0.
func PID(stateDir string) int {
	pid, _ := lastHolder(stateDir)
	return pid
}

// Running reports whether a process holds the lock.
func Running(stateDir string) bool { return detach.IsLocked(lockPath(stateDir)) }

// homeLock is a supervisor's hold on its home.
type homeLock struct {
	stateDir string
	lock     *flock.Flock
	// file is the lock's file as it was when it was locked.
	file os.FileInfo
}

func (l *homeLock) take() (taken bool, err error) {
	taken, err = detach.Lock(l.lock)
	if !taken {
		return false, err
	}
	l.file, err = os.Stat(l.lock.Path())
	holder := fmt.Sprintln(os.Getpid(), generation())
	return true, errors.Join(err, atomicfile.Write(pidPath(l.stateDir), []byte(holder), 0o600))
}

// isGone reports whether the home was removed, moved or replaced since the lock was taken.
func (l *homeLock) isGone() bool {
	current, err := os.Stat(l.lock.Path())
	return err != nil || !os.SameFile(current, l.file)
}
