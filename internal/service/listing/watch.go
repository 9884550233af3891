package listing

import (
	"context"
	"time"

	"dshmcp/internal/base/pause"
	"dshmcp/persistence/planstore"
)

const (
	relistInterval = 500 * time.Millisecond
	// relistShare keeps the listing of a large store to a small part of the time.
	relistShare = 20
)

// WatchList shows the listing again and again until ctx ends. It asks the store
// each time, since another process may add a task, and wakes no task that is at rest.
func (l *Lister) WatchList(ctx context.Context, filter Filter, show func([]Row, []planstore.Record) error) error {
	for first := true; ; first = false {
		start := time.Now()
		rows, err := l.List(ctx, filter)
		if err != nil {
			return err
		}
		plans, err := l.PlansOf(ctx, rows, filter)
		if err != nil {
			return err
		}
		if err := show(rows, plans); err != nil {
			return err
		}
		// The first listing also waits for DSH to load tasks, so it says nothing of the cost.
		interval := relistInterval
		if !first {
			interval = min(max(interval, relistShare*time.Since(start)), 4*relistInterval)
		}
		if !pause.For(ctx, interval) {
			return ctx.Err()
		}
	}
}
