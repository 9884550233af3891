package actors

import (
	"math/rand/v2"
	"time"
)

const (
	firstDelay   = 25 * time.Millisecond
	longestDelay = 5 * time.Second
)

// backoff counts one subject's failures in a row.
type backoff int

// next records a failure and returns how long to pause: doubling, capped, with jitter.
func (b *backoff) next() time.Duration {
	delay := min(firstDelay<<min(*b, 16), longestDelay)
	*b++
	return delay - rand.N(delay/4)
}
