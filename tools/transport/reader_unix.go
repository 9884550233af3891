//go:build unix

package transport

import (
	"os"

	"golang.org/x/sys/unix"
)

// readToTheEnd reports whether the other end of a pipe is open, and has taken all that was written to it.
func readToTheEnd(out *os.File) (read bool) {
	raw, err := out.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) {
		probe := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		_, err := unix.Poll(probe, 0)
		read = err == nil && probe[0].Revents == unix.POLLOUT && unreadBytes(int(fd)) == 0
	})
	return read
}
