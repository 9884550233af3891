package service

import (
	"context"
	"sync"
)

// underWay tracks the delegations that have no receipt yet.
type underWay struct {
	// callers maps each one's done channel to its caller.
	callers sync.Map
}

func (u *underWay) begin(caller string) (end func()) {
	done := make(chan struct{})
	u.callers.Store(done, caller)
	return func() {
		u.callers.Delete(done)
		close(done)
	}
}

// await returns when a caller's present delegations have ended, each within its own bound.
func (u *underWay) await(ctx context.Context, caller string) {
	for done, owner := range u.callers.Range {
		if owner == caller {
			select {
			case <-done.(chan struct{}):
			case <-ctx.Done():
			}
		}
	}
}
