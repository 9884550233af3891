// Package sharedfile handles files that other processes use too. On Windows, a file that is open anywhere can
// usually be neither renamed, replaced nor removed, and virus scanners and indexers open every new one.
// Elsewhere these are the plain calls.
package sharedfile

import (
	"io"
	"time"
)

// patience is how long a file may stay in use before that is an error.
const patience = 2 * time.Second

// Retry repeats an action for a moment while it fails because a file is in use.
func Retry(action func() error) error {
	const pause = 10 * time.Millisecond
	deadline := time.Now().Add(patience)
	for {
		err := action()
		if !isInUse(err) || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}

// ReadFile reads the whole of a file that Open opens.
func ReadFile(path string) ([]byte, error) {
	file, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}
