// Package detach starts processes that outlive their parent, and keeps each kind to one by a file lock.
package detach

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

// Start starts a process that has no terminal, and outlives a client that kills this one's process group.
// A command can be started only once, so prepare makes a new one for each way that the system offers.
func Start(prepare func() *exec.Cmd) (process *exec.Cmd, err error) {
	for _, attributes := range detachedAttributes() {
		process = prepare()
		process.SysProcAttr = attributes
		if err = process.Start(); err == nil {
			break
		}
	}
	return process, err
}

// RootOf is a working directory that keeps no folder of the user's busy.
func RootOf(path string) string { return filepath.VolumeName(path) + string(filepath.Separator) }

// IsLocked reports whether a process holds the lock on a file.
func IsLocked(path string) bool {
	lock := flock.New(path)
	defer func() { _ = lock.Close() }()
	taken, err := lock.TryLock()
	return !taken && err == nil
}

// Lock tries for a moment, since whoever asks IsLocked holds the lock for an instant.
func Lock(lock *flock.Flock) (taken bool, err error) {
	const patience = 200 * time.Millisecond
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	taken, err = lock.TryLockContext(ctx, patience/10)
	if errors.Is(err, context.DeadlineExceeded) {
		return false, nil
	}
	return taken, err
}

// maxLogBytes is the size past which a new process starts a log afresh.
const maxLogBytes = 1 << 20

// StartLogged is Start for a command whose warnings go to a log.
// If it exits with an error while this process lives, failed is given the last line that it wrote.
func StartLogged(command []string, logPath string, failed func(complaint string)) error {
	flags := os.O_CREATE | os.O_WRONLY | os.O_APPEND
	if info, err := os.Stat(logPath); err == nil && info.Size() > maxLogBytes {
		flags |= os.O_TRUNC
	}
	log, err := os.OpenFile(logPath, flags, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	process, err := Start(func() *exec.Cmd {
		process := exec.Command(command[0], command[1:]...)
		process.Dir, process.Stderr = RootOf(logPath), log
		return process
	})
	if err != nil {
		return err
	}
	go func() {
		if process.Wait() != nil && process.ProcessState.Exited() {
			written, _ := os.ReadFile(logPath)
			text := strings.TrimSpace(string(written))
			failed(text[strings.LastIndex(text, "\n")+1:])
		}
	}()
	return nil
}
