package main

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// descendantsCPU is the seconds that the processes below this one have worked, ended ones included.
//
// The supervisor and a sandbox's first process outlive their parents, and so would be charged to nobody. From the first
// call on this process adopts them. It never reaps them, so their times can still be read after they have ended.
func descendantsCPU() (float64, error) {
	const ticksPerSecond = 100
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	files, err := filepath.Glob("/proc/[0-9]*/stat")
	processes := map[int]processTimes{}
	for _, file := range files {
		pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
		processes[pid] = readTimes(file)
	}
	self := os.Getpid()
	ticks := processes[self].reaped
	for _, process := range processes {
		ancestor := process.parent
		for ancestor != self && ancestor != 0 {
			ancestor = processes[ancestor].parent
		}
		if ancestor == self {
			ticks += process.own + process.reaped
		}
	}
	return float64(ticks) / ticksPerSecond, err
}

// processTimes are in ticks: a process's own, and those of the children that it has waited for.
type processTimes struct{ parent, own, reaped int }

// readTimes gives zeros for a process that has gone.
func readTimes(statFile string) processTimes {
	stat, err := os.ReadFile(statFile)
	if err != nil {
		return processTimes{}
	}
	// The fields are numbered as in proc(5). The second is a name in brackets, which may hold anything.
	afterName := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	field := func(number int) int {
		value, _ := strconv.Atoi(afterName[number-3])
		return value
	}
	return processTimes{parent: field(4), own: field(14) + field(15), reaped: field(16) + field(17)}
}
