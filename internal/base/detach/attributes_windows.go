package detach

import (
	"syscall"

	"golang.org/x/sys/windows"
)

// detachedAttributes lists the ways to start a process that outlives its parent, the best first.
// A client's job object may forbid leaving it. The hidden console keeps each Git call from opening a window.
func detachedAttributes() []*syscall.SysProcAttr {
	const apart = windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW
	return []*syscall.SysProcAttr{{CreationFlags: apart | windows.CREATE_BREAKAWAY_FROM_JOB}, {CreationFlags: apart}}
}
