package hub

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"

	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/checkout"
)

// This file sends machines their commits, and fetches their parcels.

// maxBundling is few, since a first bundle holds a whole repository.
const maxBundling = 4

type bundling struct {
	places *semaphore.Weighted
	// byName lets a machine that asks again wait for the bundle that is being made.
	byName *singleflight.Group
}

func newBundling() bundling {
	return bundling{places: semaphore.NewWeighted(maxBundling), byName: new(singleflight.Group)}
}

// bundle gives a machine only the commits of an errand of its own.
func (h *Hub) bundle(ctx context.Context, m *member, l *line, lack errand.Lack) (name string, err error) {
	h.mu.Lock()
	d := m.dispatches[lack.ErrandID]
	h.mu.Unlock()
	if d == nil {
		return "", errors.New("that work is not this machine's")
	}
	name = "for-" + lack.ErrandID
	_, err, _ = h.bundling.byName.Do(name, func() (any, error) {
		if _, err := l.files.GetInfo(ctx, name); err == nil {
			return nil, nil
		}
		if err := h.bundling.places.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		defer h.bundling.places.Release(1)
		return nil, h.putBundle(ctx, l, name, d, lack.Had)
	})
	return name, err
}

func (h *Hub) putBundle(ctx context.Context, l *line, name string, d *dispatch, had []string) error {
	ctx, cancel := context.WithTimeout(ctx, errand.TransferPatience)
	defer cancel()
	repository, err := h.Git.Open(ctx, d.workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(repository.Bundle(ctx, writer, d.errand.Commits(), had)) }()
	_, err = l.files.Put(ctx, jetstream.ObjectMeta{Name: name}, reader)
	return err
}

// collect takes an ending's parcel, if it has one, out of the engine. done lets go of it.
func (t *taskErrand) collect(ctx context.Context, l *line, update errand.Update) (d worker.Delivery, done func(), err error) {
	if update.Ending.Tree == "" {
		return d, func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, errand.TransferPatience)
	defer cancel()
	defer func() { _ = l.files.Delete(ctx, update.ID) }() // It may be missing.
	// The engine's folder is emptied at each start, so a kill leaves nothing behind.
	file, err := os.CreateTemp(t.parts.Home.Path("engine"), "parcel-")
	if err != nil {
		return d, nil, t.ofHub(err)
	}
	done = func() {
		_ = file.Close()
		_ = os.Remove(file.Name())
	}
	size, err := download(ctx, l, update.ID, file)
	if err != nil {
		done()
		if errors.As(err, new(*os.PathError)) || ctx.Err() != nil {
			return d, nil, t.ofHub(err)
		}
		return d, nil, fmt.Errorf("%w: %w", checkout.ErrDamaged, err)
	}
	return worker.Delivery{Tree: update.Ending.Tree, File: io.NewSectionReader(file, 0, size)}, done, nil
}

func download(ctx context.Context, l *line, name string, to *os.File) (size int64, err error) {
	parcel, err := l.files.Get(ctx, name)
	if err != nil {
		return 0, err
	}
	defer parcel.Close()
	// Its stated size is the machine's word too.
	info, _ := parcel.Info()
	if info.Size <= checkout.MaxParcel {
		size, err = io.Copy(to, io.LimitReader(parcel, checkout.MaxParcel+1))
	}
	if info.Size > checkout.MaxParcel || size > checkout.MaxParcel {
		return 0, fmt.Errorf("it is over the limit of %d MiB", checkout.MaxParcel>>20)
	}
	return size, err
}
