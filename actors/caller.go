package actors

import (
	"context"
	"slices"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/news"
	"dshmcp/persistence"
)

const (
	// callerRest is how long a caller's actor outlives its last use.
	callerRest = time.Minute
	// listenInterval is how often a caller that goes on waiting notes its connection in the database.
	listenInterval = time.Minute
)

// caller holds one caller's waits, and hands each piece of news to one of them.
type caller struct {
	system   *System
	self     *actor.PID
	listener news.Listener

	waits map[ticket]*wait
	// stale are the waits that have to look again. A look is on its way while there are any.
	stale map[ticket]*wait
	// sends are the caller's requests that have no receipt yet, each true if it continues a task.
	sends map[ticket]bool
	// unacks counts the disowned tellings that are not stored yet.
	unacks     int
	listenedAt time.Time

	// received counts the root's counted messages.
	received  int
	restTimer *time.Timer
}

func newCaller(system *System, name string) *caller {
	return &caller{
		system: system, listener: news.Listener{Caller: name, Connection: system.connection},
		waits: map[ticket]*wait{}, stale: map[ticket]*wait{}, sends: map[ticket]bool{},
	}
}

func (c *caller) Receive(ctx actor.Context) {
	message, count := unwrap(ctx.Message())
	c.received += count
	switch message := message.(type) {
	case *actor.Started:
		c.self = ctx.Self()
		return
	case *actor.Stopping:
		stopTimer(c.restTimer)
		for _, w := range c.waits {
			c.release(w)
		}
		return
	case order:
		c.open(message.ticket, message.body.(news.Query))
	case sendBegan:
		c.sends[message.ticket] = message.continues
	case sendEnded:
		delete(c.sends, message.ticket)
		c.takeIn(message.sessionID)
	case disown:
		c.disown(message.tellings)
	case unacked:
		c.unacks--
		c.takeIn(message.sessionID)
	case look:
		c.lookAtStale()
	case forWait:
		if w := c.waits[message.waitTicket()]; w != nil {
			c.takeForWait(w, message)
		}
	case wake:
	default:
		return
	}
	c.planRest()
}

func (c *caller) planRest() {
	stopTimer(c.restTimer)
	if len(c.waits) == 0 && len(c.sends) == 0 && c.unacks == 0 {
		c.restTimer = c.system.sendAfter(callerRest, c.system.root, resting{callerAt(c.listener.Caller), c.received})
	}
}

// sendsUnderWay counts a reply that is being taken back as a request to an existing task: both bring news.
func (c *caller) sendsUnderWay() news.Sends {
	sends := news.Sends{Continuing: c.unacks}
	for _, continues := range c.sends {
		if continues {
			sends.Continuing++
		} else {
			sends.Starting++
		}
	}
	return sends
}

// takeIn has the waits that a task or a plan concerns read it afresh. With no task they only look again.
func (c *caller) takeIn(sessionID string) {
	for _, w := range c.waits {
		_, follows := w.subscriptions[sessionID]
		if follows || slices.Contains(w.PlanIDs, sessionID) || sessionID != "" && w.OnOwnTasks() {
			c.readAgain(w, sessionID)
		}
		if w.Poll == nil {
			c.markStale(w)
		}
	}
}

func (c *caller) disown(tellings []persistence.Telling) {
	system, self := c.system, c.self
	for _, telling := range tellings {
		c.unacks++
		results := system.postLoss(telling)
		system.spawn(func(ctx context.Context) {
			system.warn("news that was lost will be told again only on a new connection", errorOf(ctx, results))
			system.send(self, unacked{telling.Subject})
		})
	}
}

func errorOf(ctx context.Context, results <-chan result) error {
	select {
	case result := <-results:
		return result.err
	case <-ctx.Done():
		return nil // the process is exiting, which leaves any telling unconfirmed
	}
}

func (c *caller) noteListening(now time.Time) {
	if now.Sub(c.listenedAt) < listenInterval {
		return
	}
	c.listenedAt = now
	system, listener := c.system, c.listener
	system.spawn(func(ctx context.Context) {
		// If this fails, an older connection may take the news first, and it is then told again here.
		_ = system.options.Store.Listen(ctx, listener.Caller, listener.Connection, now)
	})
}
