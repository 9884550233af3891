// Package wake goes on with a wait after its call has returned, and brings the conversation back when it has news.
package wake

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/base/pause"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/persistence"
)

// Bell starts a turn in a conversation. A client that asks after its wake by Fetch needs none.
type Bell interface {
	// Doubt is how long to hold back, because the conversation may have been closed a moment ago.
	Doubt() time.Duration
	Ring(ctx context.Context) error
	// TakeBack undoes a Ring whose turn has not begun.
	TakeBack(ctx context.Context) error
}

// ringPauses are the times between the tries to ring a bell.
var ringPauses = []time.Duration{time.Second, 10 * time.Second, time.Minute}

// Waker watches over the wakes of one process.
type Waker struct {
	service *service.Service
	store   *persistence.Store

	watching sync.WaitGroup
	fetching sync.Mutex
	mu       sync.Mutex
	// watches is nil once the waker is closed.
	watches map[string]*watch
}

// watch is the goroutine behind one wake.
type watch struct {
	stop context.CancelFunc
	done chan struct{}
	// rung is set before done is closed, if a bell was.
	rung Bell
}

// New touches no disk until a wake is used.
func New(svc *service.Service) *Waker {
	return &Waker{service: svc, store: svc.Store(), watches: map[string]*watch{}}
}

// Close stops watching. A bell is then never rung, and the next Fetch in any process watches again.
func (w *Waker) Close() {
	w.mu.Lock()
	for _, open := range w.watches {
		open.stop()
	}
	w.watches = nil
	w.mu.Unlock()
	w.watching.Wait()
}

// Arm stores a wait and watches it.
func (w *Waker) Arm(ctx context.Context, caller string, wait service.WaitArgs, bell Bell) (Wake, error) {
	now := time.Now()
	wake := Wake{ID: "wait-" + rand.Text(), Caller: caller, Wait: wait, State: persistence.WakeArmed, CreatedAt: now, UpdatedAt: now}
	if err := w.add(ctx, wake); err != nil {
		return Wake{}, err
	}
	w.watch(wake, bell)
	return wake, nil
}

// Replace disarms a caller's wakes for a later wait. One with a wrong id fails, and so replaces nothing.
func (w *Waker) Replace(ctx context.Context, caller string, later service.WaitArgs) {
	ids, err := w.store.OpenWakes(ctx, caller)
	w.warn("an earlier wait may still wake its conversation", err)
	if len(ids) == 0 || w.service.CheckWait(ctx, later) != nil {
		return
	}
	for _, id := range ids {
		w.warn("an earlier wait may still wake its conversation", w.Disarm(ctx, id))
	}
}

// Disarm ends a wake, and takes back its ring.
func (w *Waker) Disarm(ctx context.Context, id string) error {
	_, err := w.store.MoveWake(ctx, id, persistence.WakeDisarmed, "")
	if ended := w.endWatch(id); ended != nil && ended.rung != nil {
		return errors.Join(err, ended.rung.TakeBack(context.WithoutCancel(ctx)))
	}
	return err
}

// Fetch brings a wake that was found up to date. Once it is due, this takes its news, and keeps the reply for
// any later Fetch.
func (w *Waker) Fetch(ctx context.Context, wake Wake) (Wake, persistence.Told, error) {
	if wake.State == persistence.WakeArmed {
		w.watch(wake, nil)
	}
	if wake.State != persistence.WakeDue {
		return wake, persistence.Told{}, nil
	}
	// Of two at once, the second would find no news, and could store that as the reply.
	w.fetching.Lock()
	defer w.fetching.Unlock()
	wake, err := w.Find(ctx, wake.ID)
	if err != nil || wake.State != persistence.WakeDue {
		return wake, persistence.Told{}, err
	}
	w.endWatch(wake.ID)
	taken, delivery := w.takeNews(ctx, wake)
	moved := false
	if err = ctx.Err(); err == nil {
		moved, err = w.store.MoveWake(ctx, wake.ID, taken.State, taken.Reply)
	}
	if !moved {
		w.service.Actors().Disown(delivery.Tellings)
		return wake, persistence.Told{}, err
	}
	return taken, delivery, nil
}

// takeNews makes the wait of a wake that is due, and returns what the wake becomes.
func (w *Waker) takeNews(ctx context.Context, wake Wake) (Wake, persistence.Told) {
	once := wake.Wait
	once.TimeoutMs = new(int64(0))
	updates, delivery, err := w.service.Wait(ctx, wake.Caller, once)
	hasNews := len(updates.Tasks)+len(updates.Plans) > 0
	switch wake.UpdatedAt = time.Now(); {
	case err != nil:
		wake.State, wake.Reply = persistence.WakeFailed, w.service.Clip(ctx, err.Error())
	case !hasNews && updates.Remaining > 0 && wake.timeLeft() > 0:
		wake.State = persistence.WakeArmed // another wait was quicker
	default:
		wake.State, wake.Reply = persistence.WakeTold, string(reply.Encode(updates))
	}
	return wake, delivery
}

// timeLeft honours a timeout below a wait's cap. The cap is there for open calls, so with that or none,
// a wake waits for as long as it is kept.
func (wake Wake) timeLeft() time.Duration {
	timeout := persistence.WakeLife
	if ms := wake.Wait.TimeoutMs; ms != nil && *ms < service.MaxWait.Milliseconds() {
		timeout = time.Duration(*ms) * time.Millisecond
	}
	return max(0, time.Until(wake.CreatedAt.Add(timeout)))
}

// watch does nothing if this process has a watch for the wake already.
func (w *Waker) watch(wake Wake, bell Bell) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.watches == nil || w.watches[wake.ID] != nil {
		return
	}
	ctx, stop := context.WithCancel(context.Background())
	started := &watch{stop: stop, done: make(chan struct{})}
	w.watches[wake.ID] = started
	w.watching.Go(func() {
		defer close(started.done)
		if w.becomesDue(ctx, wake, bell) && bell != nil {
			// The watch stays, for the wait that may have to take the ring back.
			started.rung = bell
			w.warn("a conversation was not woken, and its news waits for the next dsh_wait", ring(ctx, bell))
			return
		}
		w.forget(wake.ID)
	})
}

func (w *Waker) forget(id string) *watch {
	w.mu.Lock()
	defer w.mu.Unlock()
	forgotten := w.watches[id]
	delete(w.watches, id)
	if forgotten != nil {
		forgotten.stop()
	}
	return forgotten
}

// endWatch returns a wake's watch once that has ended, or nil if this process has none.
func (w *Waker) endWatch(id string) *watch {
	ended := w.forget(id)
	if ended != nil {
		<-ended.done
	}
	return ended
}

// becomesDue holds until a wake has its answer, and stores that.
func (w *Waker) becomesDue(ctx context.Context, wake Wake, bell Bell) bool {
	next, err := w.awaitNews(ctx, wake, bell)
	if err != nil {
		return false
	}
	moved, err := w.store.MoveWake(ctx, wake.ID, next, "")
	if ctx.Err() != nil {
		return false
	}
	w.warn("a wait's end was not stored", err)
	// Another process may have disarmed it. But a database that cannot be written is no reason to stay asleep.
	return next == persistence.WakeDue && (moved || err != nil)
}

// ring lets each try finish, so that a ring which is taken back cannot arrive afterwards.
func ring(ctx context.Context, bell Bell) error {
	err := bell.Ring(context.WithoutCancel(ctx))
	for _, delay := range ringPauses {
		if err == nil || !pause.For(ctx, delay) {
			break
		}
		err = bell.Ring(context.WithoutCancel(ctx))
	}
	return err
}

// awaitNews returns Due, or Disarmed if the caller has been told everything by other means.
func (w *Waker) awaitNews(ctx context.Context, wake Wake, bell Bell) (persistence.WakeState, error) {
	for {
		// A wait that fails has returned too, and the next one says why.
		isDue, err := w.service.Peek(ctx, wake.Caller, wake.Wait, wake.timeLeft())
		switch {
		case ctx.Err() != nil:
			return "", ctx.Err()
		case err == nil && !isDue:
			return persistence.WakeDisarmed, nil
		case bell == nil:
			return persistence.WakeDue, nil
		}
		doubt := bell.Doubt()
		if doubt <= 0 {
			return persistence.WakeDue, nil
		}
		pause.For(ctx, doubt)
	}
}

func (w *Waker) warn(what string, err error) {
	if err != nil {
		w.service.Log().Warn(what, zap.Error(err))
	}
}
