package lab

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// killTree also reaches descendants in other groups: DSH gives one to each
// shell command, and Codex to each MCP server. The root dies first, so that it
// never sees, and records, the death of a child.
func killTree(root *os.Process) {
	doomed := descendants(root.Pid)
	_ = syscall.Kill(-root.Pid, syscall.SIGKILL)
	for _, pid := range doomed {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}

func descendants(pid int) []int {
	var found []int
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		for field := range strings.FieldsSeq(string(text)) {
			if child, err := strconv.Atoi(field); err == nil {
				found = append(append(found, child), descendants(child)...)
			}
		}
	}
	return found
}

func limitFiles(pid int, toNothing bool) error {
	limit := unix.Rlimit{Cur: unix.RLIM_INFINITY, Max: unix.RLIM_INFINITY}
	if toNothing {
		limit.Cur = 0
	}
	return unix.Prlimit(pid, unix.RLIMIT_FSIZE, &limit, nil)
}

// Freeze suspends a process, as when its computer sleeps or, with false, wakes it.
func Freeze(pid int, isFrozen bool) error {
	if isFrozen {
		return syscall.Kill(pid, syscall.SIGSTOP)
	}
	return syscall.Kill(pid, syscall.SIGCONT)
}
