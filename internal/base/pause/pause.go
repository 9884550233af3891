// Package pause sleeps in a way that a context can cut short, and wakes a goroutine that waits on a channel.
package pause

import (
	"context"
	"time"
)

// For reports false if ctx ended first.
func For(ctx context.Context, duration time.Duration) bool {
	select {
	case <-time.After(duration):
		return true
	case <-ctx.Done():
		return false
	}
}

// Wake never blocks. The channel holds one signal, so several that come before it is read count as one.
func Wake(sleeper chan<- struct{}) {
	select {
	case sleeper <- struct{}{}:
	default:
	}
}
