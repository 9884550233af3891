package machine

import (
	"context"
	"sync"
)

// place is a task of a plan, or the plan's own work.
type place struct {
	planID   string
	position int
}

// places lets one piece of work at a time have each. As on the hub, new work starts only when the old has stopped.
type places struct{ held sync.Map }

// enter waits for a place, unless ctx ends.
func (p *places) enter(ctx context.Context, at place) (leave func(), err error) {
	for ctx.Err() == nil {
		left := make(chan struct{})
		other, isHeld := p.held.LoadOrStore(at, left)
		if !isHeld {
			return func() {
				p.held.Delete(at)
				close(left)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

func (p *places) isHeld(at place) bool {
	_, isHeld := p.held.Load(at)
	return isHeld
}
