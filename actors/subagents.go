package actors

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"

	"dshmcp/actors/status"
	"dshmcp/logtail"
)

// Subagent is one of a task's descendants, as its own log shows it.
type Subagent struct {
	SessionID string `json:"sessionId"`
	// Name is empty if the log does not give one.
	Name string `json:"name"`
	// Status is running until the log shows an end to its work, which DSH may no longer be doing.
	Status    status.Status `json:"status"`
	Tokens    int64         `json:"tokens"`
	CreatedAt int64         `json:"createdAt"`
	LogPath   string        `json:"logPath"`
}

// subagentLogs are the folds of the logs of a task's descendants, by session id.
type subagentLogs struct {
	byID         map[string]*subagentLog
	keepCommands bool
}

type subagentLog struct {
	history    status.History
	label      string
	unreadable bool
	subagentPosition
}

// subagentPosition is how far a subagent's log has been read.
type subagentPosition struct {
	cursor logtail.Cursor
	// ended is set when the log is not read again until its parent's mentions the subagent.
	ended bool
}

type subagentBatch struct {
	sessionID string
	logtail.Batch
	// unreadable is set when the log is missing or damaged.
	unreadable bool
}

func (s *subagentLogs) positions() map[string]subagentPosition {
	if len(s.byID) == 0 {
		return nil
	}
	positions := make(map[string]subagentPosition, len(s.byID))
	for id, log := range s.byID {
		positions[id] = log.subagentPosition
	}
	return positions
}

func (s *subagentLogs) fold(batches []subagentBatch) {
	for _, batch := range batches {
		if s.byID == nil {
			s.byID = map[string]*subagentLog{}
		}
		log := s.byID[batch.sessionID]
		if log == nil || batch.Restarted {
			log = &subagentLog{history: status.History{KeepCommands: s.keepCommands}}
			s.byID[batch.sessionID] = log
		}
		for _, event := range batch.Events {
			log.history.Apply(event)
			if label, isLabel := event.Data.(logtail.SubagentLabel); isLabel {
				log.label = string(label)
			}
		}
		log.cursor, log.unreadable = batch.Cursor, batch.unreadable
		log.ended = !batch.More && log.history.AtRest()
	}
}

// histories leaves out the logs that could not be read.
func (s *subagentLogs) histories() map[string]*status.History {
	if len(s.byID) == 0 {
		return nil
	}
	histories := make(map[string]*status.History, len(s.byID))
	for id, log := range s.byID {
		if !log.unreadable {
			histories[id] = &log.history
		}
	}
	return histories
}

// list has the oldest first.
func (s *subagentLogs) list() (subagents []Subagent) {
	for id, log := range s.byID {
		subagent := Subagent{
			SessionID: id, Name: cmp.Or(log.label, log.history.Title), Status: log.status(),
			Tokens: log.history.Meter.Own.Total, LogPath: log.cursor.Path,
		}
		if header := log.cursor.Header; header != nil {
			subagent.CreatedAt = header.CreatedAt
		}
		subagents = append(subagents, subagent)
	}
	slices.SortFunc(subagents, func(a, b Subagent) int {
		return cmp.Or(cmp.Compare(a.CreatedAt, b.CreatedAt), cmp.Compare(a.SessionID, b.SessionID))
	})
	return subagents
}

func (l *subagentLog) status() status.Status {
	turns := l.history.Turns
	switch {
	case l.unreadable:
		return status.Unknown
	case l.history.AtWork() || turns.Ended == 0:
		return status.Running
	case turns.Last.End.Kind == "completed":
		return status.Completed
	case turns.Last.End.Kind == "aborted":
		return status.Cancelled
	case turns.Last.End.Kind == "interrupted":
		return status.Interrupted
	}
	return status.Failed
}

func (s *subagentLogs) usage() (total logtail.Tokens) {
	for _, log := range s.byID {
		total = total.Plus(log.history.Meter.Own)
	}
	return total
}

func (s *subagentLogs) compactionTokens() (total int64) {
	for _, log := range s.byID {
		total += log.history.Meter.Compaction.Total
	}
	return total
}

func (s *subagentLogs) billed() (all []logtail.Billed) {
	for _, log := range s.byID {
		all = append(all, log.history.Meter.Billed...)
	}
	return all
}

// readSubagents reads on in the logs of the descendants that have not ended, or that a
// batch mentions. It comes after the read of the task's own log, because a subagent's
// log is written out before its parent hears that it has ended.
func readSubagents(own logtail.Batch, known map[string]subagentPosition, detail logtail.Detail) []subagentBatch {
	header := own.Cursor.Header
	if header == nil {
		return nil
	}
	due := mentionedSubagents(own.Events, known)
	for _, id := range slices.Sorted(maps.Keys(known)) {
		if !known[id].ended {
			due = append(due, id)
		}
	}
	if len(due) == 0 {
		return nil
	}
	var batches []subagentBatch
	visited := map[string]bool{header.ID: true}
	for ; len(due) > 0; due = due[1:] {
		id := due[0]
		if visited[id] {
			continue
		}
		visited[id] = true
		batch := readSubagent(id, known[id].cursor, own.Cursor, detail)
		batches = append(batches, batch)
		due = append(due, mentionedSubagents(batch.Events, known)...)
	}
	return batches
}

func readSubagent(id string, from, task logtail.Cursor, detail logtail.Detail) subagentBatch {
	// A log is at <sessions>/<workspace>/<session>/<file>.
	sessionsDir := filepath.Dir(filepath.Dir(filepath.Dir(task.Path)))
	batch := logtail.Batch{Cursor: from}
	path, err := logtail.Find(sessionsDir, id, task.Header.Cwd)
	if err == nil {
		batch, err = logtail.Read(path, from, detail)
	}
	return subagentBatch{sessionID: id, Batch: batch, unreadable: err != nil || batch.Cursor.Header == nil}
}

func mentionedSubagents(events []logtail.Event, known map[string]subagentPosition) (ids []string) {
	for _, event := range events {
		switch data := event.Data.(type) {
		case logtail.SeedEnd:
			ids = nil // those were started by the session that this one was forked from
		case logtail.Subagent:
			ids = append(ids, data.ID)
		case logtail.ToolResult:
			if data.Effect.Kind == logtail.StartedSubagent {
				ids = append(ids, data.Effect.ID)
			} else if _, isSubagent := known[data.Effect.ID]; isSubagent {
				ids = append(ids, data.Effect.ID)
			}
		case logtail.Splice:
			for _, message := range data.Inserted {
				if message.Note != nil && message.Note.Kind == logtail.NoteSubagent {
					ids = append(ids, message.Note.IDs...)
				} else if _, isSubagent := known[message.From.ID]; isSubagent {
					ids = append(ids, message.From.ID)
				}
			}
		}
	}
	return ids
}
