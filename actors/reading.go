package actors

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// reading is all that a task has read so far, and the positions that its tailer goes on from.
type reading struct {
	sessionID string

	// record is nil until it has been read once.
	record    *record
	recordErr error
	history   status.History
	cursor    logtail.Cursor
	logSize   int64
	logFault  string
	mailbox   persistence.Mailbox
	// mailboxErr is why the last read of the mailbox failed.
	mailboxErr error
	outcomes   storedOutcomes
	subagents  subagentLogs
}

// read asks a tailer for the task's record, then for what follows these positions.
type read struct {
	cursor  logtail.Cursor
	mailbox persistence.Mailbox
	// hostLogPath is where the host says the log is, if it has said.
	hostLogPath string
	subagents   map[string]subagentPosition
}

// recordRead is the first answer to a read.
type recordRead struct {
	record record
	err    error
}

// logRead is the second and last answer to a read.
type logRead struct {
	batch      logtail.Batch
	logErr     error
	mailbox    persistence.Mailbox
	mailboxErr error
	outcomes   storedOutcomes
	subagents  []subagentBatch
}

// more reports whether another read must follow before the task can be judged.
func (l logRead) more() bool {
	return l.batch.More || slices.ContainsFunc(l.subagents, func(read subagentBatch) bool { return read.More })
}

// nextRead takes the host's word on the session, which may be nil.
func (r *reading) nextRead(live *bridge.Live) read {
	next := read{cursor: r.cursor, mailbox: r.mailbox, subagents: r.subagents.positions()}
	if live != nil {
		next.hostLogPath = live.Log.Path
	}
	return next
}

func (r *reading) fold(result logRead) {
	r.mailbox, r.mailboxErr = result.mailbox, result.mailboxErr
	r.outcomes = result.outcomes
	batch := result.batch
	r.logFault = ""
	switch header := batch.Cursor.Header; {
	case header != nil && header.ID != r.sessionID:
		r.logFault = fmt.Sprintf("the log %s belongs to another session, %q", batch.Cursor.Path, header.ID)
		batch = logtail.Batch{Restarted: true}
	case errors.Is(result.logErr, fs.ErrNotExist):
		r.logFault = "the session log is missing: it was deleted, or DSH stores sessions in another backend than JSONL"
		batch = logtail.Batch{Restarted: true}
	case errors.As(result.logErr, new(*logtail.CorruptError)):
		r.logFault = result.logErr.Error()
	case result.logErr != nil:
		r.logFault = "the session log cannot be read: " + result.logErr.Error()
	}
	if batch.Restarted {
		r.history = status.History{}
	}
	for _, event := range batch.Events {
		r.history.Apply(event)
	}
	r.cursor, r.logSize = batch.Cursor, batch.Size
	r.subagents.fold(result.subagents)
}
