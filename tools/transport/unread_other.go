//go:build unix && !linux

package transport

// unreadBytes is 0 where the system does not say.
func unreadBytes(int) int { return 0 }
