// Package stall lets a step that stands still say so, to whoever set the work going.
package stall

import (
	"context"
	"sync"
	"time"
)

type listenerKey struct{}

type listener struct {
	patience time.Duration
	tell     func(step string)
}

// Listen has tell called with a step that has outlasted patience, and with "" when that step ends.
func Listen(ctx context.Context, patience time.Duration, tell func(step string)) context.Context {
	return context.WithValue(ctx, listenerKey{}, listener{patience, tell})
}

// Watch begins a step.
func Watch(ctx context.Context, step string) (end func()) {
	l, isHeard := ctx.Value(listenerKey{}).(listener)
	if !isHeard {
		return func() {}
	}
	// The end must not be told before the stall is.
	var telling sync.WaitGroup
	telling.Add(1)
	timer := time.AfterFunc(l.patience, func() {
		defer telling.Done()
		l.tell(step)
	})
	return func() {
		if !timer.Stop() {
			telling.Wait()
			l.tell("")
		}
	}
}
