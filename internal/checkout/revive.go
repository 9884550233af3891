package checkout

import (
	"context"
	"errors"
	"path/filepath"

	"dshmcp/internal/checkout/gitwork"
)

// IsDeleted reports whether something other than dshmcp has deleted a worktree's folder.
func (m *Manager) IsDeleted(w Worktree) bool {
	return !m.IsPresent(w) && !m.Removed(w) && !m.wasPutAway(w)
}

// Revive makes a deleted worktree again, with the files that were last seen in it.
// isWhole is true if it was deleted under a command, after which nothing of its agent's can have been lost.
func (m *Manager) Revive(ctx context.Context, w Worktree) (isWhole bool, err error) {
	w = m.Locate(w)
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return false, err
	}
	defer o.Close()
	isWhole = gitwork.Exists(m.path(pinnedShelf, w.Name()))
	if !isWhole && gitwork.Exists(m.path(seenShelf, w.Name())) {
		work, err := o.recall(ctx)
		if err == nil {
			err = m.Pin(w, work)
		}
		if err != nil {
			return false, err
		}
	}
	source, err := m.openTarget(ctx, w)
	if err != nil {
		return false, err
	}
	defer source.Close()
	source.dir = filepath.Join(source.Root(), w.subfolder())
	earlier := o.made
	b := &builder{source: source}
	b.record = made{Worktree: w, Owner: earlier.Owner, Origin: earlier.Origin, Parent: earlier.Parent, Supplies: earlier.Supplies}
	_, err = source.registerAgain(ctx, w, earlier.Owner)
	if err == nil {
		err = b.fill(ctx, w.BaseCommit, earlier.givenNames(), false)
	}
	if err != nil {
		return false, errors.Join(err, removeTree(w.Path))
	}
	return isWhole, m.Unpin(ctx, w)
}
