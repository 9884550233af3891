package actors

import (
	"context"

	"dshmcp/persistence"
)

// cursorQueue writes a task's acks and unacks one at a time, in the order of their arrival.
type cursorQueue struct {
	// writes begin with the one that is under way.
	writes []order
	// freshFrom is the first read that sees every write that has ended.
	freshFrom int
}

// showIn reports whether a read has the cursors as they now stand. A snapshot
// with older ones would offer news that has been taken, or hide news that was lost.
func (q *cursorQueue) showIn(read int) bool { return len(q.writes) == 0 && read >= q.freshFrom }

func (t *task) queueCursorWrite(o order) {
	t.cursors.writes = append(t.cursors.writes, o)
	if len(t.cursors.writes) == 1 {
		t.startCursorWrite(o)
	}
}

func (t *task) startCursorWrite(o order) {
	system, self, store := t.system, t.self, t.system.options.Store
	system.work(o.ticket, func(ctx context.Context) {
		var err error
		switch body := o.body.(type) {
		case ack:
			err = store.TakeNews(ctx, persistence.Claim(body))
		case unack:
			err = store.LoseTelling(ctx, persistence.Telling(body))
		}
		system.send(self, cursorWritten{err})
	})
}

func (t *task) finishCursorWrite(err error) {
	t.system.finish(t.cursors.writes[0].ticket, nil, err)
	t.cursors.writes = t.cursors.writes[1:]
	t.cursors.freshFrom = t.nextReadNumber()
	if len(t.cursors.writes) > 0 {
		t.startCursorWrite(t.cursors.writes[0])
	}
}
