package machine

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
)

// This file fetches commits from the hub, and sends it work.

// maxKnown bounds the commits that are remembered as being here.
const maxKnown = 1000

// code is what the clones are known to have.
type code struct {
	// conn is the latest connection to the hub.
	conn atomic.Pointer[nats.Conn]
	// updating is held while any clone changes, so that eight tasks on a new head fetch it once.
	updating places

	mu sync.Mutex
	// known has the commits of each plan, by its id. The first is the one that its checkout is at.
	known map[string][]string
}

func (c *code) use(conn *nats.Conn) { c.conn.Store(conn) }

func (c *code) has(planID string, commits []string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.known[planID]
	isUnknown := func(commit string) bool { return !slices.Contains(known, commit) }
	return !slices.ContainsFunc(commits, isUnknown) && known[0] == commits[0]
}

// note with no commits forgets the plan.
func (c *code) note(planID string, commits []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.known == nil {
		c.known = map[string][]string{}
	}
	if known := c.known[planID]; len(commits) > 0 {
		c.known[planID] = slices.Concat(commits, known[:min(len(known), maxKnown)])
	} else {
		delete(c.known, planID)
	}
}

func (m *Machine) bringCode(ctx context.Context, clone checkout.Clone, e *errand.Errand) error {
	planID, commits := e.Assignment.PlanID, e.Commits()
	if _, err := os.Stat(clone.Workspace()); err == nil && m.code.has(planID, commits) {
		return nil
	}
	leave, err := m.code.updating.enter(ctx, place{})
	if err != nil {
		return err
	}
	defer leave()
	err = m.Git.Update(ctx, clone, commits, func(ctx context.Context, had []string, to *os.File) error {
		return m.download(ctx, errand.Lack{ErrandID: e.ID, Had: had}, to)
	})
	if err == nil {
		m.code.note(planID, commits)
	}
	return err
}

func (m *Machine) download(ctx context.Context, lack errand.Lack, to *os.File) error {
	return m.transfer(ctx, func(ctx context.Context, conn *nats.Conn, files jetstream.ObjectStore) error {
		name, err := askForBundle(ctx, conn, lack)
		if err != nil {
			return err
		}
		// The next try needs one for what the clone has then.
		defer func() { _ = files.Delete(ctx, name) }()
		bundle, err := files.Get(ctx, name)
		if err != nil {
			return err
		}
		defer bundle.Close()
		if _, err := to.Seek(0, io.SeekStart); err != nil {
			return err
		}
		size, err := io.Copy(to, bundle)
		return errors.Join(err, to.Truncate(size))
	})
}

// askForBundle keeps asking while the hub is making it.
func askForBundle(ctx context.Context, conn *nats.Conn, lack errand.Lack) (string, error) {
	for {
		bounded, cancel := context.WithTimeout(ctx, errand.CallPatience)
		name, err := errand.Fetch.Ask(bounded, conn, lack)
		cancel()
		if !errors.Is(err, bridge.ErrInDoubt) || ctx.Err() != nil || conn.IsClosed() {
			return name, err
		}
	}
}

// transfer moves a file on a connection of its own, so that no beat waits behind it. It waits out a cut link.
func (m *Machine) transfer(ctx context.Context, move func(context.Context, *nats.Conn, jetstream.ObjectStore) error) error {
	for {
		wasCut, err := m.tryTransfer(ctx, move)
		if !wasCut || !pause.For(ctx, m.Tick) {
			return err
		}
	}
}

func (m *Machine) tryTransfer(
	ctx context.Context, move func(context.Context, *nats.Conn, jetstream.ObjectStore) error,
) (wasCut bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, errand.TransferPatience)
	defer cancel()
	conn, err := link.Dial(ctx, m.Door, m.Version, m.Secret, cancel)
	if err != nil {
		return true, err
	}
	defer conn.Close()
	streams, err := jetstream.New(conn)
	if err != nil {
		return false, err
	}
	// A hub that has started afresh lets this connection only into its lobby, where nothing answers.
	opening, opened := context.WithTimeout(ctx, errand.CallPatience)
	defer opened()
	files, err := streams.ObjectStore(opening, errand.Files)
	if err != nil {
		return true, err
	}
	err = move(ctx, conn, files)
	return err != nil && conn.IsClosed(), err
}

// sendWork sends the work that has passed, or whatever a task that did not complete has left. It returns the tree
// that it has sent, if any.
func (p *performance) sendWork(ctx context.Context, a plans.Assignment, event schedule.Event) (tree string, err error) {
	worktree, _ := checkout.DecodeWorktree(a.Task.Worktree) // The work itself has named a damaged record.
	if worktree == nil {
		return "", nil
	}
	var work checkout.Contents
	switch passed, isPassed := event.(schedule.Passed); {
	case isPassed && len(passed.Artifacts) > 0:
		work, err = p.m.Git.Snapshot(ctx, *worktree)
		work.Tree = passed.Judged.To
	case isPassed:
		work.Tree = passed.Tree
	case a.Kind == schedule.Tidy && a.Task.Status != schedule.Completed && p.m.Git.IsPresent(*worktree):
		if work, err = p.m.Git.Snapshot(ctx, *worktree); work.Tree == work.Base && len(work.Ignored) == 0 {
			work.Tree = ""
		}
	}
	if work.Tree == "" || err != nil {
		return "", err
	}
	if err := p.upload(ctx, *worktree, worker.BaseOf(a.Task), work); err != nil {
		return "", err
	}
	return work.Tree, nil
}

func (p *performance) upload(ctx context.Context, worktree checkout.Worktree, onto string, work checkout.Contents) error {
	parcel, err := os.CreateTemp(p.m.Folder, ".parcel-")
	if err != nil {
		return err
	}
	defer os.Remove(parcel.Name())
	defer parcel.Close()
	if err := p.m.Git.Pack(ctx, parcel, worktree, onto, work); err != nil {
		return err
	}
	return p.m.transfer(ctx, func(ctx context.Context, _ *nats.Conn, files jetstream.ObjectStore) error {
		if _, err := parcel.Seek(0, io.SeekStart); err != nil {
			return err
		}
		_, err := files.Put(ctx, jetstream.ObjectMeta{Name: p.duty.ID}, parcel)
		return err
	})
}
