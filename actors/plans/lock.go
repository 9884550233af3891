package plans

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/detach"
)

// The lock saves work and gives no safety: that lies in the store's transactions and in the prompts' keys.
func lockPath(stateDir string) string { return filepath.Join(stateDir, "supervisor.lock") }
func pidPath(stateDir string) string  { return filepath.Join(stateDir, "supervisor.pid") }

// LogPath is where a supervisor that was started for the user writes its warnings.
func LogPath(stateDir string) string { return filepath.Join(stateDir, "supervisor.log") }

// PID is the process id of the last supervisor that took the lock, or 0.
func PID(stateDir string) int {
	text, _ := os.ReadFile(pidPath(stateDir))
	pid, _ := strconv.Atoi(strings.TrimSpace(string(text)))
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
	return true, errors.Join(err, os.WriteFile(pidPath(l.stateDir), []byte(strconv.Itoa(os.Getpid())+"\n"), 0o600))
}

// isGone reports whether the home was removed, moved or replaced since the lock was taken.
func (l *homeLock) isGone() bool {
	current, err := os.Stat(l.lock.Path())
	return err != nil || !os.SameFile(current, l.file)
}
