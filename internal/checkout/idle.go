package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshmcp/internal/checkout/gitwork"
)

// leavingSuffix marks a folder that is being deleted. It is renamed first, so that half of one is never taken for work.
const leavingSuffix = ".leaving"

// ChangedSince reads a worktree, and reports whether its files have been seen to change since a time.
func (m *Manager) ChangedSince(ctx context.Context, w Worktree, since time.Time) (bool, error) {
	if _, err := m.Snapshot(ctx, w); err != nil {
		return false, err
	}
	seen, err := os.Stat(m.path(seenShelf, w.Name()))
	return err == nil && seen.ModTime().After(since), err
}

// PutAway deletes the folder of a worktree whose snapshot and branch hold all of its work, which can then still be
// applied. confirm is asked once no new request can enter the folder, and an error from it keeps that.
func (m *Manager) PutAway(ctx context.Context, w Worktree, confirm func() error) error {
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	unlock, _, err := o.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := o.checkRemovable(ctx, true); err != nil {
		return err
	}
	if err := o.checkAllIsStored(ctx); err != nil {
		return err
	}
	if err := m.save(putAwayShelf, w.Name(), true); err != nil {
		return err
	}
	leaving := o.Path + leavingSuffix
	if err := os.Rename(o.Path, leaving); err != nil {
		return err
	}
	if err := confirm(); err != nil {
		return errors.Join(err, os.Rename(leaving, o.Path))
	}
	return m.FinishPuttingAway(w)
}

func (o *openWorktree) checkAllIsStored(ctx context.Context) error {
	work, err := o.work(ctx)
	if err != nil {
		return err
	}
	if others := slices.Concat(work.Ignored, work.Inner); len(others) > 0 {
		return fmt.Errorf("its worktree %s %w that no snapshot has: %s", o.Path, ErrHoldsWork, ListNames(others))
	}
	head, headErr := o.head(ctx)
	tip, tipErr := o.tip(ctx)
	if err := errors.Join(headErr, tipErr); err != nil || head == cmp.Or(tip, o.BaseCommit) {
		return err
	}
	return fmt.Errorf("its worktree %s perhaps %w: it has commits that no branch has", o.Path, ErrHoldsWork)
}

// FinishPuttingAway deletes what a PutAway that was cut off has left.
func (m *Manager) FinishPuttingAway(w Worktree) error {
	if !m.wasPutAway(w) || m.IsPresent(w) {
		return nil
	}
	return errors.Join(removeTree(m.Locate(w).Path+leavingSuffix), removeTree(m.privateDir(w.Name())))
}

func (m *Manager) wasPutAway(w Worktree) bool { return gitwork.Exists(m.path(putAwayShelf, w.Name())) }

// checkRestorable keeps a fresh checkout of the branch from taking the place of work that only the snapshot has.
func (m *Manager) checkRestorable(w Worktree) error {
	if m.HasArtifacts(w) {
		return fmt.Errorf("%s holds the task's artifacts; copy them, and discard the task first", w.Path)
	}
	if m.wasPutAway(w) && !m.Removed(w) && !m.IsApplied(w) {
		return errors.New("the idle worktree's folder was deleted, and its work is stored; apply or discard that first")
	}
	return nil
}

// DropIdleCaches removes the tools' shared caches that have not been used since a time.
func (m *Manager) DropIdleCaches(since time.Time) (err error) {
	root := filepath.Join(m.state, "caches")
	caches, _ := os.ReadDir(root) // there may be none
	for _, cache := range caches {
		info, statErr := cache.Info()
		if statErr != nil || info.ModTime().After(since) {
			continue
		}
		dir := filepath.Join(root, cache.Name())
		leaving := strings.TrimSuffix(dir, leavingSuffix) + leavingSuffix
		if dir != leaving {
			err = errors.Join(err, removeTree(leaving), os.Rename(dir, leaving))
		}
		err = errors.Join(err, removeTree(leaving))
	}
	return err
}
