package hub

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/pause"
)

// fileLife clears away what a transfer that was cut off has left.
const fileLife = 24 * time.Hour

// line is the hub's end of one machine's account.
type line struct {
	post    *post
	account string
	conn    *nats.Conn
	wanted  jetstream.KeyValue
	files   jetstream.ObjectStore
}

func (l *line) close() {
	l.conn.Close()
	l.post.Evict(l.account)
}

// openLine makes a machine's account when it first calls, so that those which are gone for good cost nothing.
func (h *Hub) openLine(ctx context.Context, p *post, name string) error {
	m, err := h.memberNamed(ctx, name)
	if m == nil {
		return errors.Join(errors.New("the machine has just been removed"), err)
	}
	// Held so that the machine is neither removed nor given two lines meanwhile.
	h.loading.Lock()
	defer h.loading.Unlock()
	h.mu.Lock()
	isDue, isServing := m.line == nil && !m.isRemoved, h.post == p
	h.mu.Unlock()
	if !isDue || !isServing {
		return nil
	}
	l := &line{post: p, account: accountOf(name)}
	if err := p.AllowStorage(l.account); err != nil {
		return err
	}
	if err := p.serve(l.account, func(conn *nats.Conn) error { return h.equip(l, conn, m) }); err != nil {
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.post == p {
		m.line = l
		m.wakeDispatches()
	}
	return nil
}

func (h *Hub) equip(l *line, conn *nats.Conn, m *member) error {
	ctx := l.post.ctx
	l.conn = conn
	streams, err := jetstream.New(conn, jetstream.WithDefaultTimeout(errand.CallPatience))
	if err != nil {
		return err
	}
	table := func(name string) (jetstream.KeyValue, error) {
		return streams.CreateKeyValue(ctx, jetstream.KeyValueConfig{Bucket: name, Storage: jetstream.MemoryStorage})
	}
	if l.wanted, err = table(errand.Wanted); err != nil {
		return err
	}
	if l.files, err = streams.CreateObjectStore(ctx, jetstream.ObjectStoreConfig{Bucket: errand.Files, TTL: fileLife}); err != nil {
		return err
	}
	told, err := table(errand.Told)
	if err != nil {
		return err
	}
	watcher, err := told.WatchAll(ctx)
	if err != nil {
		return err
	}
	go h.takeUpdates(m, watcher)
	return errors.Join(
		errand.Hello.Answer(ctx, conn, func(_ context.Context, beat errand.Beat) (errand.Welcome, error) {
			return h.hear(m, beat)
		}),
		errand.Fetch.Answer(ctx, conn, func(ctx context.Context, lack errand.Lack) (string, error) {
			return h.bundle(ctx, m, l, lack)
		}),
		errand.Review.Answer(ctx, conn, func(ctx context.Context, holdings errand.Holdings) (errand.Release, error) {
			return h.review(ctx, m, holdings)
		}),
		errand.Count.Answer(ctx, conn, func(ctx context.Context, stopped errand.Stopped) (struct{}, error) {
			return struct{}{}, h.count(ctx, m, stopped)
		}),
	)
}

// takeUpdates looks only among the machine's own errands, so it can speak for no other.
func (h *Hub) takeUpdates(m *member, watcher jetstream.KeyWatcher) {
	for entry := range watcher.Updates() {
		var update errand.Update
		if entry == nil || json.Unmarshal(entry.Value(), &update) != nil {
			continue
		}
		h.mu.Lock()
		if d := m.dispatches[update.ID]; d != nil {
			d.update = &update
			pause.Wake(d.wake)
		}
		h.mu.Unlock()
	}
}
