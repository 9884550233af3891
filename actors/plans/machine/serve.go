package machine

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/pool/link"
)

// This file keeps the errands in hand the same as those that the hub wants, and tells it how they stand.

// duty is an errand in hand. It outlasts a break of the link, and so does its ending.
type duty struct {
	errand.Errand
	stop func()
	// These are under the machine's lock.
	update errand.Update
	isTold bool
}

// serve returns when ctx, which is the connection's, ends. The errands go on for as long as lasting does.
func (m *Machine) serve(lasting, ctx context.Context, conn *nats.Conn) error {
	streams, err := jetstream.New(conn, jetstream.WithDefaultTimeout(errand.CallPatience))
	if err != nil {
		return err
	}
	wanted, err := streams.KeyValue(ctx, errand.Wanted)
	if err != nil {
		return err
	}
	told, err := streams.KeyValue(ctx, errand.Told)
	if err != nil {
		return err
	}
	watcher, err := wanted.WatchAll(ctx)
	if err := errors.Join(err, errand.Sync.Answer(ctx, conn, m.sync), link.Relayed.Answer(ctx, conn, m.relay)); err != nil {
		return err
	}
	m.code.use(conn)
	if err := m.takeListing(lasting, ctx, watcher); err != nil {
		return err
	}
	ctx, end := context.WithCancelCause(ctx)
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer end(nil)
	helpers.Go(func() { end(m.keepTelling(ctx, told)) })
	helpers.Go(func() { m.keepReviewing(ctx, conn) })
	for {
		entry, err := nextEntry(ctx, watcher)
		if err != nil {
			return err
		}
		m.take(lasting, entry)
	}
}

// nextEntry is nil at the end of those that were there when the watch began.
func nextEntry(ctx context.Context, watcher jetstream.KeyWatcher) (jetstream.KeyValueEntry, error) {
	select {
	case entry, isOpen := <-watcher.Updates():
		if !isOpen {
			return nil, errors.New("the link to the hub is cut")
		}
		return entry, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// takeListing drops whatever the hub does not list. It may have started afresh, and then knows of no update either.
func (m *Machine) takeListing(lasting, ctx context.Context, watcher jetstream.KeyWatcher) error {
	listed := map[string]bool{}
	for {
		entry, err := nextEntry(ctx, watcher)
		if err != nil {
			return err
		}
		if entry == nil {
			m.dropDuties(listed)
			return nil
		}
		listed[entry.Key()] = true
		m.take(lasting, entry)
	}
}

func (m *Machine) dropDuties(but map[string]bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for key, d := range m.duties {
		if d.isTold = false; !but[key] {
			d.stop()
			delete(m.duties, key)
		}
	}
}

func (m *Machine) take(ctx context.Context, entry jetstream.KeyValueEntry) {
	if entry == nil {
		return
	}
	d := new(duty)
	if entry.Operation() == jetstream.KeyValuePut {
		if err := json.Unmarshal(entry.Value(), &d.Errand); err != nil {
			m.Log.Warn("an errand cannot be read", zap.Error(err))
			return
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch former := m.duties[entry.Key()]; {
	case former == nil:
	case former.ID == d.ID:
		return
	default:
		former.stop()
		delete(m.duties, entry.Key())
	}
	if d.ID == "" {
		return
	}
	ctx, d.stop = context.WithCancel(ctx)
	d.update.ID, d.isTold = d.ID, true
	m.duties[entry.Key()] = d
	m.working.Go(func() { m.perform(ctx, d) })
}

// change makes a duty's update news.
func (m *Machine) change(d *duty, change func(*errand.Update)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&d.update)
	d.isTold = false
	pause.Wake(m.untold)
}

// keepTelling ends the connection if the hub does not take an update. The next one tells all again.
func (m *Machine) keepTelling(ctx context.Context, told jetstream.KeyValue) error {
	for {
		for key, update := range m.takeUntold() {
			if _, err := told.Put(ctx, key, update); err != nil {
				return err
			}
		}
		select {
		case <-m.untold:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (m *Machine) takeUntold() map[string][]byte {
	m.mu.Lock()
	defer m.mu.Unlock()
	untold := map[string][]byte{}
	for key, d := range m.duties {
		if !d.isTold {
			untold[key], _ = json.Marshal(d.update) // It is plain data.
		}
		d.isTold = true
	}
	return untold
}
