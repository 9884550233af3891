package tools

import (
	"context"
	"crypto/rand"
	"sync"
	"sync/atomic"
)

const (
	// maxCallsInFlight is several times the most that a coordinator with a thousand tasks opens.
	maxCallsInFlight = 16384
	// maxBytesInFlight bounds the requests being served, together.
	maxBytesInFlight = 128 << 20
	// rememberedReplies is how many answered calls can still be cancelled.
	rememberedReplies = 1024

	idInUse = "a request with this id is still open"
)

// delivery is the news in a reply, as service.Delivery records it.
type delivery interface {
	Commit()
	Undo()
}

// exchange is one request of a client, from its arrival until it is too old to be cancelled.
type exchange struct {
	id     string
	size   int
	cancel context.CancelFunc
	// notify sends a notification about this request, ahead of its reply.
	notify func(message any) error
	// withdrawn is set before the request's context ends, if the client is the one that ends it.
	withdrawn atomic.Bool
	// delivery is set by the handler before the reply exists.
	delivery delivery
	// Guarded by exchanges.mu.
	cancelled, committed bool
	// ambiguous means that another client has used the id too, so a cancellation may not be meant for this one.
	ambiguous bool
}

type exchangeKey struct{}

// exchangeOf returns the exchange that a handler serves. Every transport provides one.
func exchangeOf(ctx context.Context) *exchange { return ctx.Value(exchangeKey{}).(*exchange) }

func (e *exchange) carry(news delivery) { e.delivery = news }

// exchanges makes sure that no news is lost to a cancellation. News counts as
// given once its reply is written, and is taken back if the client then says that
// it had given up on the call, since it will have dropped the reply.
type exchanges struct {
	// settling is read-held while a cursor may be about to move. A new call passes
	// through it, so that it sees the cursors as its client already believes them to be.
	settling sync.RWMutex

	mu       sync.Mutex
	open     map[string]*exchange
	bytes    int
	answered []*exchange
}

// begin registers a request before any goroutine serves it, or a cancellation
// right behind it would be lost. It returns a refusal when it cannot.
func (x *exchanges) begin(ctx context.Context, id string, size int) (_ context.Context, _ *exchange, refusal string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	switch {
	case x.open[id] != nil:
		return ctx, nil, idInUse
	case len(x.open) >= maxCallsInFlight || x.bytes+size > maxBytesInFlight:
		return ctx, nil, "too many calls are in flight; let some finish, and use one dsh_wait in place of many polls"
	case x.open == nil:
		x.open = map[string]*exchange{}
	}
	e := &exchange{id: id, size: size}
	ctx, e.cancel = context.WithCancel(context.WithValue(ctx, exchangeKey{}, e))
	x.open[id], x.bytes = e, x.bytes+size
	return ctx, e, ""
}

// beginShared is begin for clients that cannot be told apart, and so may use one id at once.
func (x *exchanges) beginShared(ctx context.Context, id string, size int) (_ context.Context, _ *exchange, refusal string) {
	served, e, refusal := x.begin(ctx, id, size)
	if refusal != idInUse {
		return served, e, refusal
	}
	x.mu.Lock()
	if first := x.open[id]; first != nil {
		first.ambiguous = true
	}
	x.mu.Unlock()
	return x.begin(ctx, rand.Text(), size)
}

// awaitSettled returns once every reply and cancellation so far has moved its cursors.
func (x *exchanges) awaitSettled() {
	x.settling.Lock()
	defer x.settling.Unlock()
}

// finish writes a request's reply, unless it was cancelled, and commits its news if write succeeds.
func (x *exchanges) finish(e *exchange, write func() error) {
	defer e.cancel()
	if e.delivery != nil {
		x.settling.RLock()
		defer x.settling.RUnlock()
	}
	// The id is free before the client sees the reply.
	x.mu.Lock()
	delete(x.open, e.id)
	x.bytes -= e.size
	if e.delivery != nil {
		x.answered = append(x.answered[max(0, len(x.answered)+1-rememberedReplies):], e)
	}
	cancelled := e.cancelled
	x.mu.Unlock()
	if cancelled || write() != nil || e.delivery == nil {
		return
	}
	e.delivery.Commit()
	x.mu.Lock()
	cancelled, e.committed = e.cancelled, true
	x.mu.Unlock()
	if cancelled {
		e.delivery.Undo()
	}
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
	committed := e.committed
	x.mu.Unlock()
	e.withdrawn.Store(true)
	e.cancel()
	if committed {
		e.delivery.Undo()
	}
}
