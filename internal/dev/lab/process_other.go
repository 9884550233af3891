//go:build !linux

package lab

import "errors"

var errOnlyLinux = errors.New("the lab does that only on Linux")

func limitFiles(int, bool) error { return errOnlyLinux }

// Freeze suspends a process, as when its computer sleeps or, with false, wakes it.
func Freeze(int, bool) error { return errOnlyLinux }
