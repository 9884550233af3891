package plans

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
)

// stopTimeout bounds the wait for work that has been told to stop.
const stopTimeout = 2 * time.Second

// Root is the process's root actor, which supervises this package's actors.
type Root interface {
	Lodge(Resident)
	Tell(name string, message any)
	Release(name string)
}

// Resident is an actor that lives under the root, by a name of its own.
type Resident struct {
	Name string
	// New makes the actor, and each of its replacements.
	New func() Actor
	// Failed hears of each failure, and must not block. After one that is final, there is no replacement.
	Failed func(reason any, isFinal bool)
}

// Actor handles one message at a time.
type Actor interface {
	Handle(ctx actor.Context, message any)
}

// tree is what the actors of one spell of supervising share.
type tree struct {
	Options
	ctx context.Context
	// end stops the tree.
	end        func(error)
	homeIsGone func() bool
	// scheduler is that resident's name.
	scheduler string
	// working is held for reading by each goroutine that the end should wait for.
	working sync.RWMutex
}

var errIdle = errors.New("no plan needs a supervisor")

func supervise(ctx context.Context, options Options, homeIsGone func() bool) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	t := &tree{Options: options, ctx: ctx, end: end, homeIsGone: homeIsGone, scheduler: uniqueName("scheduler")}
	t.Root.Lodge(Resident{Name: t.scheduler, New: t.newScheduler, Failed: t.schedulerFailed})
	go t.whileRunning(func() { t.Pool.Serve(ctx, func() { t.tellScheduler(nudge{}) }) })
	stopListening := t.Store.Orders.Listen(func() { t.tellScheduler(nudge{}) })
	<-ctx.Done()
	stopListening()
	t.Root.Release(t.scheduler)

	stopped := make(chan struct{})
	go func() {
		t.working.Lock()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-time.After(stopTimeout):
	}
	if cause := context.Cause(ctx); !errors.Is(cause, errIdle) {
		return cause
	}
	return nil
}

// uniqueName keeps the last words of an actor that is leaving from being taken for those of its successor.
func uniqueName(of string) string { return of + " " + rand.Text() }

func (t *tree) tellScheduler(message any) { t.Root.Tell(t.scheduler, message) }

// schedulerFailed gives up on the whole process at last. All state is in the store, so the next one loses nothing.
func (t *tree) schedulerFailed(reason any, isFinal bool) {
	if isFinal {
		t.end(fmt.Errorf("dshmcp failed inside (%v)", reason))
	}
}

// whileRunning does some work, unless the tree has ended. The end waits for work that has begun.
func (t *tree) whileRunning(work func()) {
	if t.ctx.Err() != nil || !t.working.TryRLock() {
		return
	}
	defer t.working.RUnlock()
	work()
}

// mailTo returns what sends an actor a message from any goroutine.
func mailTo(ctx actor.Context, to *actor.PID) func(message any) {
	system := ctx.ActorSystem()
	return func(message any) { system.Root.Send(to, message) }
}

func remindAfter(ctx actor.Context, delay time.Duration, message any) {
	mail := mailTo(ctx, ctx.Self())
	time.AfterFunc(delay, func() { mail(message) })
}
