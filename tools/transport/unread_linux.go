package transport

import "golang.org/x/sys/unix"

// unreadBytes is 0 where the system does not say.
func unreadBytes(fd int) int {
	// A socket counts what it has sent, and a pipe only what it holds.
	count, err := unix.IoctlGetInt(fd, unix.TIOCOUTQ)
	if err != nil {
		count, _ = unix.IoctlGetInt(fd, unix.TIOCINQ)
	}
	return count
}
