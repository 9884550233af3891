// Package plans carries plans out. One process for each home, the supervisor, runs a scheduler actor,
// which hands out slots; an actor for each plan, which steps the pure machine in the store; and
// under that a runner for each task with work, which has a Worker do it.
//
// It only reconciles rows. It holds no wait and no cursor, and may be killed at any instant.
package plans

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/gofrs/flock"
	"go.uber.org/zap"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

const (
	// lockRetry is how often a supervisor that is to stay tries for a lock that another holds.
	lockRetry = time.Second
)

// Worker does the work of plans. All of it may be cut off, and done again.
type Worker interface {
	// Do returns the event that ends the work. Before that it may report progress.
	Do(ctx context.Context, assignment Assignment, progress func(schedule.Progressed)) (schedule.Event, error)
	// Recovered returns nil once the cause of a HostFault has passed.
	Recovered(ctx context.Context, fault HostFault) error
	// CountDelegated counts the tasks of no plan that are at work.
	CountDelegated(ctx context.Context) (int, error)
}

// Pool is the other machines that plans may use. The Worker knows how to reach them.
type Pool interface {
	// Serve keeps in touch with them until ctx ends. It calls changed when one may have more room.
	Serve(ctx context.Context, changed func())
	// IsWanted reports whether the supervisor has to stay for them.
	IsWanted() bool
	// Room gives what they can take of a plan, and how many of its checks they can run at once.
	Room(held *planstore.Held) (room schedule.Room, lanes int)
}

// HostFault is an error of DSH or its sandbox. The work is not at fault, and waits for it to pass.
type HostFault struct{ Cause error }

func (f HostFault) Error() string { return f.Cause.Error() }
func (f HostFault) Unwrap() error { return f.Cause }

// MachineFault is an error of the repository, of Git or of the disk. The work is not at fault, and is tried until it goes.
type MachineFault struct{ Cause error }

func (f MachineFault) Error() string { return f.Cause.Error() }
func (f MachineFault) Unwrap() error { return f.Cause }

// Options are a supervisor's collaborators.
type Options struct {
	StateDir string
	Root     Root
	Store    *planstore.Store
	Worker   Worker
	Pool     Pool
	Log      *zap.Logger
	// MaxRunning is asked at each admission, so that a changed setting takes effect.
	MaxRunning func() int
	// MaxChecks is how many checks the worker runs at once.
	MaxChecks int
	// Stay keeps it up while no plan is open.
	Stay bool
}

// ErrSupervised means that another process holds the home's lock.
var ErrSupervised = errors.New("another supervisor is at work in this home")

// errHomeGone ends a supervisor whose state folder is no longer there.
var errHomeGone = errors.New("the state folder has gone")

// Run supervises until no plan needs it, or until ctx ends.
func Run(ctx context.Context, options Options) error {
	lock := &homeLock{stateDir: options.StateDir, lock: flock.New(lockPath(options.StateDir))}
	if options.Stay {
		if err := os.MkdirAll(options.StateDir, 0o700); err != nil {
			return err
		}
		if _, err := lock.lock.TryLockContext(ctx, lockRetry); err != nil {
			return err
		}
	}
	for {
		taken, err := lock.take()
		if err == nil && !taken {
			err = ErrSupervised
		}
		if err == nil {
			err = supervise(ctx, options, lock.isGone)
		}
		if err := errors.Join(err, lock.lock.Close()); err != nil {
			return err
		}
		// A client that committed a plan while we held the lock has started nobody.
		busy, err := options.Store.Busy(ctx)
		if err != nil || len(busy) == 0 {
			return err
		}
	}
}
