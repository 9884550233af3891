package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"dshmcp/internal/checkout/gitwork"
)

// Move says where a worktree is to go.
type Move struct {
	// Onto is a tree.
	Onto string
	// Afresh gives up what the worktree holds, and makes it again if it was removed. Keep is as in that Removal.
	Afresh bool
	Keep   []string
	// Work is put on top.
	Work []Change
}

// Move brings a worktree onto another tree, whole or not at all, and keeps its own work on top. It is safe to repeat.
// The result has the tree that is now its Contents' Base, and the files that are left with plain conflict markers for
// its agent to settle. While earlier ones are unsettled, it returns those and changes nothing.
func (m *Manager) Move(ctx context.Context, w Worktree, move Move) (moved Merged, err error) {
	w = m.Locate(w)
	if move.Afresh && m.Removed(w) {
		if err := m.restoreAroundArtifacts(ctx, w, move.Keep); err != nil {
			return moved, err
		}
	}
	if err := m.Unpin(ctx, w); err != nil {
		return moved, err
	}
	err = m.withLocked(ctx, w, func(o *openWorktree) error {
		moved, err = o.move(ctx, move)
		return err
	})
	if err != nil {
		return moved, err
	}
	return moved, putBackArtifacts(w)
}

func (o *openWorktree) move(ctx context.Context, move Move) (Merged, error) {
	view, err := o.workView(ctx)
	if err != nil {
		return Merged{}, err
	}
	defer view.Close()
	own, err := o.read(ctx, view)
	if err != nil {
		return Merged{}, err
	}
	var layers []Contents
	if !move.Afresh {
		if unsettled, err := o.Markers(ctx, own.Base, own.Tree); err != nil || len(unsettled) > 0 {
			return Merged{own.Base, unsettled}, err
		}
		layers = append(layers, own)
	}
	for _, change := range move.Work {
		work, err := contentsOf(ctx, view, change)
		if err != nil {
			return Merged{}, err
		}
		layers = append(layers, work)
	}
	files, conflicts := move.Onto, []string(nil)
	for _, work := range layers {
		merged, err := o.mergeForAgent(ctx, view, work, files)
		if err != nil {
			return Merged{}, err
		}
		files, conflicts = merged.Tree, append(conflicts, merged.Conflicts...)
	}
	return Merged{move.Onto, slices.Compact(slices.Sorted(slices.Values(conflicts)))}, o.moveOnto(ctx, view, files, move.Onto)
}

// asideOf is where a worktree's artifacts wait while it is checked out again, which needs an empty folder.
func asideOf(w Worktree) string { return w.Path + ".artifacts" }

func (m *Manager) restoreAroundArtifacts(ctx context.Context, w Worktree, keep []string) error {
	if m.HasArtifacts(w) && !gitwork.Exists(asideOf(w)) {
		// The removal may have been cut off.
		if err := m.erase(ctx, w, keep); err != nil {
			return err
		}
		if err := os.Rename(w.Path, asideOf(w)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := m.drop(artifactsShelf, w.Name()); err != nil {
		return err
	}
	_, err := m.Restore(ctx, w)
	return err
}

// putBackArtifacts leaves out those that the worktree has anyway, such as a tracked file that was presented.
func putBackArtifacts(w Worktree) error {
	aside := asideOf(w)
	if !gitwork.Exists(aside) {
		return nil
	}
	err := filepath.WalkDir(aside, func(file string, entry fs.DirEntry, err error) error {
		route, _ := filepath.Rel(aside, file)
		place := filepath.Join(w.Path, route)
		switch {
		case err != nil:
			return err
		case isRealDirectory(place), !entry.IsDir() && gitwork.Exists(place):
			return nil
		}
		if err := os.Rename(file, place); err != nil || !entry.IsDir() {
			return err
		}
		return fs.SkipDir
	})
	if err != nil {
		return err
	}
	return removeTree(aside)
}

func isRealDirectory(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}
