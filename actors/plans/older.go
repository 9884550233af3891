package plans

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"runtime"
	"time"

	"dshmcp/internal/base/detach"
	"dshmcp/internal/base/pause"
	"dshmcp/persistence/planstore"
)

const (
	// leavePatience is how long an older supervisor is given to leave. It holds no lock that matters by then.
	leavePatience = 10 * time.Second
	leaveCheck    = 50 * time.Millisecond
)

// EndOlderSupervisor ends the supervisor of an older dshmcp, if one runs. Its plans are rows, and go on under the next.
// Call it before the database is opened, which converts it.
func EndOlderSupervisor(ctx context.Context, stateDir string, store *planstore.Store) error {
	// One read gives both, or a supervisor that starts between two would be taken for an older one.
	pid, itsGeneration := lastHolder(stateDir)
	if itsGeneration >= generation() {
		return nil
	}
	return endHolder(ctx, stateDir, store, pid)
}

// EndSupervisor ends whichever runs. One that stays for a pool would otherwise outlast an upgrade.
func EndSupervisor(ctx context.Context, stateDir string, store *planstore.Store) error {
	return endHolder(ctx, stateDir, store, PID(stateDir))
}

func endHolder(ctx context.Context, stateDir string, store *planstore.Store, pid int) error {
	if pid == 0 || !Running(stateDir) {
		return nil
	}
	// A supervisor leaves when its lock's file has gone, so no signal can hit another process with the same id.
	aside := lockPath(stateDir) + ".older"
	err := os.Rename(lockPath(stateDir), aside)
	switch {
	case err == nil:
		defer func() { _ = os.Remove(aside) }()
		store.Orders.Ring()
	case errors.Is(err, fs.ErrNotExist):
		return nil // another process was quicker
	case runtime.GOOS == "windows": // it does not move a file that is open
		aside, err = lockPath(stateDir), kill(pid)
	}
	if err != nil {
		return fmt.Errorf("the supervisor could not be ended (%w); end process %d", err, pid)
	}
	giveUpAt := time.Now().Add(leavePatience)
	for detach.IsLocked(aside) && time.Now().Before(giveUpAt) {
		if !pause.For(ctx, leaveCheck) {
			return ctx.Err()
		}
	}
	return nil
}

func kill(pid int) error {
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Kill()
}
