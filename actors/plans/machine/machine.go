// Package machine is a joined machine's side of a pool: what `dshmcp join` runs. It does the hub's errands with the
// same worker as the hub has, on its own DSH.
//
// It decides nothing, and may be killed at any instant: the hub gives the errands again, and each can be done twice.
package machine

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Tasks is the tree of task actors.
type Tasks interface {
	Snapshot(ctx context.Context, sessionID string) (*actors.Snapshot, error)
	Diff(ctx context.Context, task persistence.Task, request actors.Request) (string, error)
	Call(ctx context.Context, method string, params, out any) error
}

// Parts are all that a machine uses.
type Parts struct {
	Membership
	Version string
	// Folder holds its clones.
	Folder string
	// Worker reads and writes Plans, which is this machine's copy of the hub's rows.
	Worker plans.Worker
	Plans  *planstore.Store
	Tasks  Tasks
	Store  *persistence.Store
	Git    *checkout.Manager
	// Slots says how many tasks the pool may run here now, or why it can run none.
	Slots     func(ctx context.Context) (int, error)
	MaxChecks int
	// Tick is the time between two beats.
	Tick time.Duration
	Log  *zap.Logger
	// Say tells the person who has started it.
	Say func(format string, args ...any)
}

// Machine is one run of `dshmcp join`.
type Machine struct {
	Parts
	// process tells this run from any other.
	process string
	// working counts the goroutines that the end waits for.
	working sync.WaitGroup
	code    code
	places  places
	// untold, reviewDue and sharesDue each wake one goroutine.
	untold, reviewDue, sharesDue chan struct{}

	mu sync.Mutex
	// duties are the errands in hand, by their keys in the hub's tables.
	duties  map[string]*duty
	slots   int
	trouble string
	shares  map[string]bridge.Share
	// closed has the Step at which each ended plan's folders were cleared.
	closed map[string]int
}

// New starts nothing.
func New(parts Parts) *Machine {
	return &Machine{
		Parts: parts, process: rand.Text(), duties: map[string]*duty{}, closed: map[string]int{},
		untold: make(chan struct{}, 1), reviewDue: make(chan struct{}, 1), sharesDue: make(chan struct{}, 1),
	}
}

const (
	// longestRedial is in ticks.
	longestRedial = 5
	// twinPatience, in ticks too, outlasts the hub's memory of a process that has just died.
	twinPatience = 12
)

// Run works until ctx ends, or the hub refuses the machine for good.
func (m *Machine) Run(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer m.working.Wait()
	defer stop()
	m.examine(ctx)
	m.working.Go(func() { m.keepExamining(ctx) })
	m.working.Go(func() { m.keepSharing(ctx) })
	var said string
	for failures, twins := 0, 0; ; {
		wasWelcome, err := m.stayConnected(ctx)
		if wasWelcome {
			failures, twins, said = 0, 0, ""
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case bridge.Refused(err, errand.Removed):
			return errors.Join(err, m.leave(ctx))
		case bridge.Refused(err, errand.Denied), errors.Is(err, link.ErrUnknown), twins == twinPatience:
			return err
		case bridge.Refused(err, errand.Redial) && failures == 0:
			failures++
			continue
		case bridge.Refused(err, errand.Twin):
			m.dropDuties(nil)
			failures, twins = 0, twins+1
		case !bridge.Refused(err, errand.Redial) && err.Error() != said:
			said = err.Error()
			m.Say("Not connected: %s. The tasks here go on, and this keeps trying.", said)
		}
		failures++
		pause.For(ctx, time.Duration(min(failures, longestRedial))*m.Tick)
	}
}

// stayConnected serves one connection, and returns why it ended.
func (m *Machine) stayConnected(lasting context.Context) (wasWelcome bool, err error) {
	ctx, end := context.WithCancelCause(lasting)
	defer end(nil)
	conn, err := link.Dial(ctx, m.Door, m.Version, m.Secret, func() { end(errors.New("the link to the hub is cut")) })
	if err != nil {
		return false, err
	}
	defer conn.Close()
	if err := m.beat(ctx, conn); err != nil {
		return false, err
	}
	m.Say("Connected to the hub at %s, as %s.", m.Address, m.Name)
	var serving sync.WaitGroup
	serving.Go(func() { end(m.keepBeating(ctx, conn)) })
	serving.Go(func() { end(m.serve(lasting, ctx, conn)) })
	serving.Wait()
	return true, context.Cause(ctx)
}

func (m *Machine) keepBeating(ctx context.Context, conn *nats.Conn) error {
	for pause.For(ctx, m.Tick) {
		// A hub that is only slow must not cost the connection. Its pings find a dead one.
		if err := m.beat(ctx, conn); err != nil && !errors.Is(err, bridge.ErrInDoubt) {
			return err
		}
	}
	return ctx.Err()
}

func (m *Machine) beat(ctx context.Context, conn *nats.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, errand.CallPatience)
	defer cancel()
	m.mu.Lock()
	beat := errand.Beat{
		Version: m.Version, Secret: m.Secret, Process: m.process, Slots: m.slots, Checks: m.MaxChecks, Trouble: m.trouble,
	}
	m.mu.Unlock()
	welcome, err := errand.Hello.Ask(ctx, conn, beat)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.shares = welcome.Shares
	pause.Wake(m.sharesDue)
	return nil
}
