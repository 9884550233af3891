package actors

import (
	"context"

	"dshmcp/logtail"
)

// OnRead runs a hook inside each tailer, before it reads, until the returned function is called.
func OnRead(hook func(logtail.Cursor)) (undo func()) {
	readLog = func(path string, from logtail.Cursor, detail logtail.Detail) (logtail.Batch, error) {
		hook(from)
		return logtail.Read(path, from, detail)
	}
	return func() { readLog = logtail.Read }
}

// CrashTask makes a task's actor panic at each judgement, until the returned function is called.
func (s *System) CrashTask(sessionID string) (undo func()) {
	s.send(s.root, watch{sessionID, nil})
	return func() { s.send(s.root, unwatch{sessionID, nil}) }
}

// CrashRoot makes the root panic, and a goroutine of the actors too.
func (s *System) CrashRoot() {
	s.send(s.root, liveChanged{})
	s.spawn(func(context.Context) { panic("in a goroutine") })
}
