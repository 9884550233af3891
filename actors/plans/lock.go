package plans

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/detach"
	"dshmcp/persistence/planstore"
)

// maxLogBytes is the size past which a new supervisor starts its log afresh.
const maxLogBytes = 1 << 20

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

// Summon starts a supervisor if a plan needs one and none runs. The command is this program's `supervise`.
// Call it after a change is committed: a supervisor that is leaving looks once more after it has unlocked.
func Summon(ctx context.Context, plans *planstore.Store, stateDir string, command []string) error {
	if !plans.Orders.EverRung() || Running(stateDir) {
		return nil
	}
	busy, err := plans.Busy(ctx)
	if err != nil || len(busy) == 0 {
		return err
	}
	if err := startDetached(stateDir, command); err != nil {
		return fmt.Errorf("the supervisor could not be started (%w); run dshmcp supervise", err)
	}
	return nil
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
