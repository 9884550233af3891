// Package alarm lets a decision that depends on the time say when it has to be made again.
package alarm

import "time"

// Alarm keeps the earliest of the moments that are still to come.
type Alarm struct {
	Now time.Time
	// At is zero while no such moment has been added.
	At time.Time
}

// Add ignores a moment that has passed, and so also the zero time.
func (a *Alarm) Add(moment time.Time) {
	if moment.After(a.Now) && (a.At.IsZero() || moment.Before(a.At)) {
		a.At = moment
	}
}
