package checkout

import (
	"context"
	"slices"

	"dshmcp/internal/checkout/gitwork"
)

// Pin notes the tree of a worktree's last Snapshot, so that Unpin can undo what commands write from now on.
// The note outlasts a crash.
func (m *Manager) Pin(w Worktree, tree string) error { return m.save(pinnedShelf, w.Name(), tree) }

// KeepWritten makes the present content of some files a part of what is pinned, if it has them at all.
func (m *Manager) KeepWritten(ctx context.Context, w Worktree, names []string) error {
	return m.withPinned(ctx, w, func(o *openWorktree, view *gitwork.View, pinned, now string) error {
		edits, err := view.Edits(ctx, pinned, now)
		if err != nil {
			return err
		}
		edits = slices.DeleteFunc(edits, func(edit gitwork.Edit) bool {
			return !slices.Contains(names, edit.Name) || !edit.Old.Exists() || !edit.New.Exists()
		})
		kept, err := o.patched(ctx, pinned, newEntries(edits))
		if err != nil || kept == pinned {
			return err
		}
		if err := o.Hold(ctx, o.Name(), pinned, kept); err != nil {
			return err
		}
		return m.Pin(w, kept)
	})
}

// Unpin puts a worktree's files back as they were pinned, if they were. Ignored files stay.
func (m *Manager) Unpin(ctx context.Context, w Worktree) error {
	return m.withPinned(ctx, w, func(o *openWorktree, view *gitwork.View, pinned, now string) error {
		if now != pinned {
			unlock, _, err := o.lock(ctx)
			if err != nil {
				return err
			}
			defer unlock()
			if err := o.rewriteTo(ctx, view, pinned, nil); err != nil {
				return err
			}
		}
		return m.drop(pinnedShelf, w.Name())
	})
}

// withPinned does nothing for a worktree that is not pinned.
func (m *Manager) withPinned(
	ctx context.Context, w Worktree, use func(o *openWorktree, view *gitwork.View, pinned, now string) error,
) error {
	var pinned string
	if found, err := m.load(pinnedShelf, w.Name(), &pinned); !found {
		return err
	}
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	if _, err := o.finishInterrupted(ctx); err != nil {
		return err
	}
	view, err := o.workView(ctx)
	if err != nil {
		return err
	}
	defer view.Close()
	work, err := o.read(ctx, view)
	if err != nil {
		return err
	}
	return use(o, view, pinned, work.Tree)
}
