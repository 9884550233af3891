package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/checkout/gitwork"
)

// Earlier versions kept an object folder for each request, and one beside each worktree for what was applied.
// Those are read where they lie, or copied into the repository's folder when they must meet newer trees.

func (m *Manager) releasedObjects(requestID string) string {
	return filepath.Join(m.objectsDir(), digest(Encode(requestID)))
}

func releasedApplyDir(w Worktree) string { return w.Path + ".applied" }

// releasedApply returns the tree that an earlier version last applied, or "".
func releasedApply(w Worktree) string {
	tree, _ := os.ReadFile(filepath.Join(releasedApplyDir(w), "applied"))
	return string(tree)
}

// importReleasedApply is done again whenever an earlier version, which may still be running, has applied more.
func (o *openWorktree) importReleasedApply(ctx context.Context) error {
	tree := releasedApply(o.Worktree)
	last, err := o.m.lastApplied(o.Name())
	if err != nil || tree == "" || tree == last.Released {
		return err
	}
	if err := o.importTree(ctx, releasedApplyDir(o.Worktree), tree); err != nil {
		return err
	}
	return o.m.save(appliedShelf, o.Name(), applied{Tree: tree, Applies: last.Applies + 1, Released: tree})
}

// RecallReleased makes a measurement that an earlier version stored the last sight of a worktree that has none.
func (m *Manager) RecallReleased(ctx context.Context, w Worktree, requestID string, after State) error {
	if after.Tree == "" || after.Repository != "" || gitwork.Exists(m.path(seenShelf, w.Name())) {
		return nil
	}
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	if err := o.importObjects(m.releasedObjects(requestID)); err != nil {
		return err
	}
	return o.noteSeen(ctx, after.Tree)
}

func (o *openWorktree) importTree(ctx context.Context, dir, tree string) error {
	start, err := o.startTree(ctx)
	if err != nil {
		return err
	}
	if err := o.importObjects(dir); err != nil {
		return err
	}
	return o.Hold(ctx, o.Name(), start, tree)
}

func (r *Repository) importObjects(dir string) error {
	names, err := fs.Glob(os.DirFS(dir), "[0-9a-f][0-9a-f]/[0-9a-f]*")
	for _, name := range names {
		target := filepath.Join(r.objects.Dir, name)
		if gitwork.Exists(target) {
			continue
		}
		content, readErr := os.ReadFile(filepath.Join(dir, name))
		if readErr != nil {
			return readErr
		}
		err = errors.Join(err, atomicfile.Write(target, content, 0o444))
	}
	return err
}
