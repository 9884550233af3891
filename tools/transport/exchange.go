package transport

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"dshmcp/persistence"
)

const (
	// maxCallsInFlight is several times the most that a coordinator with a thousand tasks opens.
	maxCallsInFlight = 16384
	// maxBytesInFlight bounds the requests being served, together, each by its weight.
	maxBytesInFlight = 128 << 20
	// rememberedReplies is how many answered calls can still be cancelled.
	rememberedReplies = 1024

	// IDInUse refuses a request that repeats the id of an open one.
	IDInUse = "a request with this id is still open"
)

// Exchange is one request of a client, from its arrival until it is too old to be cancelled.
type Exchange struct {
	owner  *exchanges
	id     string
	weight int
	cancel context.CancelFunc
	// line is the connection that it came on.
	line   *line
	notify func(message any) error
	// withdrawn is set before the request's context ends, if the client is the one that ends it.
	withdrawn atomic.Bool
	notified  atomic.Bool
	// delivery and result are set by the handler before the reply exists.
	delivery persistence.Told
	result   any

	// The rest is guarded by exchanges.mu.
	cancelled, disowned bool
	// undo takes back what the handler did for a reply that the client will not have.
	undo func()
	// answeredAt is zero until the reply is about to be written.
	answeredAt time.Time
	// ambiguous means that another client has used the id too, so a cancellation may not be meant for this one.
	ambiguous bool
}

type exchangeKey struct{}

// ExchangeOf returns the exchange that a handler serves. Every transport provides one.
func ExchangeOf(ctx context.Context) *Exchange { return ctx.Value(exchangeKey{}).(*Exchange) }

// Carry says what news the reply will hold.
func (e *Exchange) Carry(delivery persistence.Told) { e.delivery = delivery }

// OnLost has undo run once if the client cancels the call, before or after its reply, or the reply cannot be written.
// After a cancellation it runs before the connection's next message is served.
func (e *Exchange) OnLost(undo func()) {
	e.owner.mu.Lock()
	defer e.owner.mu.Unlock()
	e.undo = undo
}

// Withdrawn reports whether it was the client that ended the request's context.
func (e *Exchange) Withdrawn() bool { return e.withdrawn.Load() }

// Notify sends a notification about the request, ahead of its reply.
func (e *Exchange) Notify(method string, params map[string]any) error {
	e.notified.Store(true)
	return e.notify(notification(method, params))
}

// exchanges makes sure that no news is lost on its way to the client. A reply is confirmed by the
// client's next sign of life. It is disowned if it cannot be written, or if the client cancels its
// call, even afterwards, since the client then drops it.
type exchanges struct {
	ledger Ledger

	mu     sync.Mutex
	open   map[string]*Exchange
	weight int
	// unconfirmed has only replies with news, and answered also those that can be undone.
	answered, unconfirmed []*Exchange
}

// begin registers a request before any goroutine serves it, or a cancellation
// right behind it would be lost. It returns a refusal when it cannot.
func (x *exchanges) begin(ctx context.Context, id string, weight int) (_ context.Context, _ *Exchange, refusal string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.open[id] != nil:
		return ctx, nil, IDInUse
	case len(x.open) >= maxCallsInFlight || x.weight+weight > maxBytesInFlight:
		return ctx, nil, "too many calls are in flight; let some finish, and use one dsh_wait in place of many polls"
	case x.open == nil:
		x.open = map[string]*Exchange{}
	}
	e := &Exchange{owner: x, id: id, weight: weight}
	ctx, e.cancel = context.WithCancel(context.WithValue(ctx, exchangeKey{}, e))
	x.open[id] = e
	x.weight += weight
	return ctx, e, ""
}

// beginShared is begin for clients that cannot be told apart, and so may use one id at once.
func (x *exchanges) beginShared(ctx context.Context, id string, weight int) (context.Context, *Exchange, string) {
	served, e, refusal := x.begin(ctx, id, weight)
	if refusal != IDInUse {
		return served, e, refusal
	}
	x.mu.Lock()
	if first := x.open[id]; first != nil {
		first.ambiguous = true
	}
	x.mu.Unlock()
	return x.begin(ctx, rand.Text(), weight)
}

// finish writes a request's reply, unless it was cancelled.
func (x *exchanges) finish(e *Exchange, write func() error) {
	defer e.cancel()
	// The id is free, and the reply can be confirmed, before the client sees it.
	x.mu.Lock()
	delete(x.open, e.id)
	x.weight -= e.weight
	cancelled := e.cancelled
	hasNews := len(e.delivery.Tellings) > 0
	if !cancelled && (hasNews || e.undo != nil) {
		e.answeredAt = time.Now()
		x.answered = appendBounded(x.answered, e, rememberedReplies)
	}
	if !cancelled && hasNews {
		x.unconfirmed = appendBounded(x.unconfirmed, e, maxCallsInFlight)
	}
	x.mu.Unlock()
	if cancelled || write() != nil {
		x.disown(e)
	}
}

func appendBounded(list []*Exchange, e *Exchange, most int) []*Exchange {
	return append(list[max(0, len(list)+1-most):], e)
}

// cancel ends a request's wait, or takes back the news in its reply.
func (x *exchanges) cancel(id string) {
	x.mu.Lock()
	e := x.open[id]
	for i := len(x.answered) - 1; e == nil && i >= 0; i-- {
		if x.answered[i].id == id {
			e = x.answered[i]
		}
	}
	if e == nil || e.cancelled || e.ambiguous {
		x.mu.Unlock()
		return
	}
	e.cancelled = true
	// Otherwise the handler is still at work, and finish disowns its reply.
	disownNow := !e.answeredAt.IsZero() || e.undo != nil
	x.mu.Unlock()
	e.withdrawn.Store(true)
	e.cancel()
	if disownNow {
		x.disown(e)
	}
}

// disown acts once for a reply, however many reasons it has.
func (x *exchanges) disown(e *Exchange) {
	x.takeUnconfirmed(func(other *Exchange) bool { return other == e })
	x.mu.Lock()
	again, undo := e.disowned, e.undo
	e.disowned = true
	x.mu.Unlock()
	if !again && undo != nil {
		undo()
	}
	if !again && len(e.delivery.Tellings) > 0 {
		x.ledger.Disown(e.delivery.Tellings)
	}
}

// takeUnconfirmed removes the matching replies from those that are unconfirmed, and returns them.
func (x *exchanges) takeUnconfirmed(matches func(*Exchange) bool) (taken []*Exchange) {
	x.mu.Lock()
	defer x.mu.Unlock()
	for _, e := range x.unconfirmed {
		if matches(e) {
			taken = append(taken, e)
		}
	}
	x.unconfirmed = slices.DeleteFunc(x.unconfirmed, matches)
	return taken
}

// heardOn takes the replies that a sign of life on a line confirms.
func (x *exchanges) heardOn(l *line) []*Exchange {
	return x.takeUnconfirmed(func(e *Exchange) bool { return e.line == l })
}

func (x *exchanges) confirm(replies []*Exchange) {
	var tellings []persistence.Telling
	for _, e := range replies {
		tellings = append(tellings, e.delivery.Tellings...)
	}
	if len(tellings) > 0 {
		x.ledger.Confirm(tellings)
	}
}
