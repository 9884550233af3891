//go:build !windows

package sharedfile

import "os"

// Open opens a file for reading, and leaves its owner free to rename or remove it meanwhile.
func Open(path string) (*os.File, error) { return os.Open(path) }

// IsHeld reports whether another program has a file open in a way that keeps it from being replaced or removed.
func IsHeld(string) bool { return false }

func isInUse(error) bool { return false }
