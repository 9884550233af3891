package actors

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/logtail"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// readLog is a variable so that a test can make a tailer panic.
var readLog = logtail.Read

// record is what the database holds of one session.
type record struct {
	// task has no Origin when the session is not one of ours.
	task      persistence.Task
	requests  []persistence.Request
	cursors   map[string]persistence.Cursor
	tellings  []persistence.Telling
	followUps map[string]persistence.Measured
	// verdict is zero unless the session is a plan's task.
	verdict planstore.Verdict
}

// tailer does a task's reading. Each request names its positions, which live in
// the task, so a replacement resumes where a failed tailer stopped.
type tailer struct {
	system    *System
	sessionID string
	follower  logtail.Follower
	// subagents has a follower for each subagent that is at work.
	subagents map[string]*logtail.Follower
}

func (t *tailer) Receive(ctx actor.Context) {
	switch message := ctx.Message().(type) {
	case *actor.Started:
		parent := ctx.Parent()
		t.follower.Changed = func() { t.system.send(parent, wake{}) }
	case *actor.Stopping:
		t.system.notifier.Forget(&t.follower)
		t.followSubagents(nil)
	case read:
		// The order matters. A request recorded as sent is in the log that is read
		// after it, and an ended turn's reports are in the mailbox that is read after that.
		record, err := t.readRecord()
		ctx.Send(ctx.Parent(), recordRead{record, err})
		result := logRead{batch: logtail.Batch{Cursor: message.cursor}}
		path, err := t.locate(message, record.task)
		if err == nil {
			result.batch, err = readLog(path, message.cursor, logtail.Brief)
		}
		result.logErr = err
		result.subagents = readSubagents(result.batch, message.subagents, logtail.Brief)
		t.followSubagents(result.subagents)
		result.outcomes = t.system.readOutcomes(t.sessionID, err != nil)
		result.mailbox, result.mailboxErr = t.system.options.Store.ReadMailbox(t.sessionID, message.mailbox)
		if err != nil && !errors.As(err, new(*logtail.CorruptError)) {
			path = ""
		}
		if !result.batch.More {
			t.system.notifier.Follow(&t.follower, path, result.batch.Size)
		}
		ctx.Send(ctx.Parent(), result)
	}
}

// followSubagents follows the logs that were just read, and no others. A log is read until its subagent has ended.
func (t *tailer) followSubagents(batches []subagentBatch) {
	if len(batches) == 0 && len(t.subagents) == 0 {
		return
	}
	followers := map[string]*logtail.Follower{}
	for _, batch := range batches {
		if batch.Cursor.Header == nil {
			continue
		}
		follower := cmp.Or(t.subagents[batch.sessionID], &logtail.Follower{Changed: t.follower.Changed})
		followers[batch.sessionID] = follower
		delete(t.subagents, batch.sessionID)
		t.system.notifier.Follow(follower, batch.Cursor.Path, batch.Size)
	}
	for _, follower := range t.subagents {
		t.system.notifier.Forget(follower)
	}
	t.subagents = followers
}

func (t *tailer) readRecord() (r record, err error) {
	ctx, store := context.Background(), t.system.options.Store
	r.task, err = store.Task(ctx, t.sessionID)
	if errors.Is(err, persistence.ErrNoTask) {
		return record{task: persistence.Task{SessionID: t.sessionID}}, nil
	}
	if err == nil {
		r.requests, err = store.Requests(ctx, t.sessionID)
	}
	if err == nil {
		r.cursors, err = store.Cursors(ctx, t.sessionID)
	}
	if err == nil {
		r.tellings, err = store.Unconfirmed(ctx, t.sessionID)
	}
	if err == nil {
		r.followUps, err = t.system.readFollowUps(ctx, r)
	}
	if planID := planAmong(r.cursors); err == nil && planID != "" {
		r.verdict, err = store.Plans().VerdictOn(ctx, planID, t.sessionID)
	}
	return r, err
}

// planAmong finds the plan, if any, that is one of a task's callers.
func planAmong(cursors map[string]persistence.Cursor) string {
	for caller := range cursors {
		if persistence.IsPlan(caller) {
			return caller
		}
	}
	return ""
}

// locate looks afresh each time, since a migration puts a newer generation beside the log.
func (t *tailer) locate(message read, task persistence.Task) (string, error) {
	for _, known := range []string{message.hostLogPath, message.cursor.Path, task.LogPath} {
		if known == "" {
			continue
		}
		if path, err := logtail.Newest(filepath.Dir(known)); !errors.Is(err, fs.ErrNotExist) {
			return path, err
		}
	}
	if machine := task.Machine(); machine != "" { // The home has moved.
		return logtail.Newest(filepath.Join(t.system.options.Store.MirrorDir(t.sessionID, machine), t.sessionID))
	}
	return logtail.Find(t.system.options.SessionsDir, t.sessionID, task.Workspace)
}
