package codex

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Codex keeps a thread loaded for a minute after its window has left it, and would run a queued message there
// with nobody watching. It tells nobody who has a thread open. So after any sign that a window may have
// left, a wake-up is held back for that minute: by then the thread is either unloaded, or was never closed.

// lingerTime is that minute, and a margin.
const lingerTime = 70 * time.Second

// NoteThreadStart is called when Codex lists the tools, as it does for each thread that joins this process.
func (c *Client) NoteThreadStart() { c.threadStartedAt.Store(new(time.Now())) }

// signs watches for a window that leaves a thread: for another one, or by quitting.
type signs struct {
	// socket is the daemon's, which outlives its windows. Without a daemon, quitting ends this process too.
	socket string
	// windows are the daemon's connections as of lookedAt.
	windows  []string
	lookedAt time.Time
	// isBlind is set where the connections cannot be listed, so that any wake-up may come after a quit.
	isBlind bool
}

func signsIn(home string) signs {
	s := signs{lookedAt: time.Now()}
	s.socket, _ = filepath.EvalSymlinks(filepath.Join(home, "app-server-control", "app-server-control.sock"))
	var err error
	s.windows, err = connectionsTo(s.socket)
	s.isBlind = err != nil
	return s
}

// look returns how long the signs since the last look call for holding back.
func (s *signs) look(threadStartedAt *time.Time) (doubt time.Duration) {
	if threadStartedAt != nil && threadStartedAt.After(s.lookedAt) {
		doubt = time.Until(threadStartedAt.Add(lingerTime))
	}
	windows, _ := connectionsTo(s.socket)
	hasLeft := func(window string) bool { return !slices.Contains(windows, window) }
	if s.isBlind || slices.ContainsFunc(s.windows, hasLeft) {
		doubt = lingerTime
	}
	s.windows, s.lookedAt, s.isBlind = windows, time.Now(), false
	return doubt
}

// connectionsTo returns the inode of each open connection to a Unix socket. Only Linux lists them.
func connectionsTo(socket string) (inodes []string, err error) {
	if socket == "" {
		return nil, nil
	}
	table, err := os.ReadFile("/proc/net/unix")
	for line := range strings.Lines(string(table)) {
		const stateColumn, inodeColumn, connected = 5, 6, "03"
		row, isToSocket := strings.CutSuffix(line, " "+socket+"\n")
		columns := strings.Fields(row)
		if isToSocket && len(columns) > inodeColumn && columns[stateColumn] == connected {
			inodes = append(inodes, columns[inodeColumn])
		}
	}
	return inodes, err
}
