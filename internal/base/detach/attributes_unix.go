//go:build unix

package detach

import "syscall"

// detachedAttributes lists the ways to start a process that outlives its parent, the best first.
func detachedAttributes() []*syscall.SysProcAttr { return []*syscall.SysProcAttr{{Setsid: true}} }
