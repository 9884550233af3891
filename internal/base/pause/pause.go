// Package pause sleeps in a way that a context can cut short.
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
