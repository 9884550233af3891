package checkout

import (
	"context"
	"errors"
	"slices"

	"dshmcp/internal/checkout/gitwork"
)

// pin is what a worktree held before some commands ran.
type pin struct {
	Tree    string
	Outputs []string `json:",omitempty"`
}

// Pin notes a worktree's last Snapshot, so that Unpin can undo what commands write from now on.
// The note outlasts a crash.
func (m *Manager) Pin(w Worktree, work Contents) error {
	return m.save(pinnedShelf, w.Name(), pin{Tree: work.Tree, Outputs: work.outputs})
}

// IsPinned reports whether a Pin has had no Unpin yet. A note that cannot be read is Unpin's to report.
func (m *Manager) IsPinned(w Worktree) bool {
	found, _ := m.load(pinnedShelf, w.Name(), new(pin))
	return found
}

// KeepWritten makes the present content of some files a part of what is pinned, if it has them at all.
func (m *Manager) KeepWritten(ctx context.Context, w Worktree, names []string) error {
	return m.withPinned(ctx, w, func(o *openWorktree, view *gitwork.View, pinned pin, now Contents) error {
		edits, err := view.Edits(ctx, pinned.Tree, now.Tree)
		if err != nil {
			return err
		}
		edits = slices.DeleteFunc(edits, func(edit gitwork.Edit) bool {
			return !slices.Contains(names, edit.Name) || !edit.Old.Exists() || !edit.New.Exists()
		})
		kept, err := o.patched(ctx, pinned.Tree, newEntries(edits))
		if err != nil || kept == pinned.Tree {
			return err
		}
		if err := o.Hold(ctx, o.Name(), pinned.Tree, kept); err != nil {
			return err
		}
		pinned.Tree = kept
		return m.save(pinnedShelf, w.Name(), pinned)
	})
}

// Unpin puts a worktree's files back as they were pinned, if they were. New ignored files stay, but are no outputs.
func (m *Manager) Unpin(ctx context.Context, w Worktree) error {
	return m.withPinned(ctx, w, func(o *openWorktree, view *gitwork.View, pinned pin, now Contents) error {
		if now.Tree != pinned.Tree {
			unlock, _, err := o.lock(ctx)
			if err != nil {
				return err
			}
			defer unlock()
			if err := o.rewriteTo(ctx, view, pinned.Tree, nil); err != nil {
				return err
			}
		}
		return errors.Join(m.noteMadeByTools(o.Worktree, now.allIgnored, pinned.Outputs), m.drop(pinnedShelf, w.Name()))
	})
}

// withPinned does nothing for a worktree that is not pinned.
func (m *Manager) withPinned(
	ctx context.Context, w Worktree, use func(o *openWorktree, view *gitwork.View, pinned pin, now Contents) error,
) error {
	var pinned pin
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
	return use(o, view, pinned, work)
}
