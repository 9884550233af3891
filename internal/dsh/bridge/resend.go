package bridge

import (
	"errors"
	"time"
)

const (
	// ResendInterval is the pause before a call is repeated.
	ResendInterval = 200 * time.Millisecond
	resendWindow   = 3 * time.Second
)

// Doubt follows the tries of one call that is safe to repeat.
type Doubt struct {
	// Since is when a try was first left in doubt, and zero while none has been.
	Since time.Time
}

// After returns the doubt once a try has failed. Its window opens at the first
// doubt and not at the first try, since a busy DSH can take long over one.
func (d Doubt) After(err error, now time.Time) Doubt {
	if d.Since.IsZero() && errors.Is(err, ErrInDoubt) {
		return Doubt{Since: now}
	}
	return d
}

// CallsForResend reports whether a try that failed with err is worth another.
func (d Doubt) CallsForResend(err error, now time.Time) bool {
	if err == nil || d.Since.IsZero() || errors.As(err, new(*Refusal)) {
		return false
	}
	return now.Sub(d.Since) <= resendWindow
}
