package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/checkout/gitwork"
)

// journal is a rewrite that is under way. A repository has at most one, under its lock. It is saved before the
// staging folder exists, and again with the swaps before the first of them. Renaming its file is the commit,
// which needs no disk space: whoever finds it after a crash undoes it before that, and finishes it after.
type journal struct {
	Root string
	// Staging is a path from Root.
	Staging    string
	Swaps      []*swap
	NewFolders []string
	// Records are saved once the files have changed.
	Records map[string]applied
	// Seen has a worktree's new content, by its name. An older sight would undo the sync if it were applied.
	Seen map[string]string

	m    *Manager
	id   string
	root *os.Root
}

const committedSuffix = ".committed"

func (j *journal) save() error { return j.m.save(journalShelf, j.id, j) }

func (j *journal) commit() error {
	open := j.m.path(journalShelf, j.id)
	return sharedfile.Retry(func() error { return os.Rename(open, open+committedSuffix) })
}

// finish tidies up after the commit. It is safe to repeat.
func (j *journal) finish() error {
	j.m.step()
	// The saved files go first, which frees space for the records.
	if j.root != nil {
		if err := j.root.RemoveAll(j.Staging); err != nil {
			return err
		}
		for _, s := range j.Swaps {
			j.removeEmptied(s)
		}
	}
	for key, record := range j.Records {
		j.m.step()
		if err := j.m.save(appliedShelf, key, record); err != nil {
			return err
		}
	}
	for name, tree := range j.Seen {
		if err := j.m.save(seenShelf, name, tree); err != nil {
			return err
		}
	}
	j.m.step()
	return j.m.drop(journalShelf, j.id+committedSuffix)
}

func (j *journal) removeEmptied(s *swap) {
	if !s.Deletes {
		return
	}
	folder := path.Dir(s.Name)
	for folder != "." && j.removeIfEmpty(folder) {
		folder = path.Dir(folder)
	}
}

// undo puts back every file that no one has touched since its swap, and names the others. It is safe to repeat.
func (j *journal) undo() (notes []string, err error) {
	if len(j.Swaps) > 0 && !j.exists(j.saved("")) {
		notes = []string{"its saved files are gone, so check that none of its changes remain"}
		return notes, errors.Join(j.root.RemoveAll(j.Staging), j.m.drop(journalShelf, j.id))
	}
	touched, err := j.unswapAll(false)
	if err != nil {
		return nil, err
	}
	for _, folder := range slices.Backward(j.NewFolders) {
		j.removeIfEmpty(folder)
	}
	recreated, err := j.unswapAll(true)
	if err != nil {
		return nil, err
	}
	touched = append(touched, recreated...)
	if len(touched) > 0 {
		note := ListNames(touched) +
			" had been edited since, and were left as they are; their earlier versions are in " +
			filepath.Join(j.Root, j.saved(""))
		return []string{note}, errors.Join(j.m.drop(journalShelf, j.id), j.root.RemoveAll(j.staged("")))
	}
	// The saved files go first. Without its staged file, a swap that never happened would look as if it had.
	if err := j.root.RemoveAll(j.saved("")); err != nil {
		return nil, err
	}
	j.m.step()
	return nil, errors.Join(j.root.RemoveAll(j.Staging), j.m.drop(journalShelf, j.id))
}

func (j *journal) unswapAll(deletions bool) (touched []string, err error) {
	for _, s := range j.Swaps {
		if s.Deletes != deletions {
			continue
		}
		j.m.step()
		var wasTouched bool
		err := sharedfile.Retry(func() (err error) {
			wasTouched, err = j.unswap(s)
			return err
		})
		if err != nil {
			return nil, err
		}
		if wasTouched {
			touched = append(touched, s.Name)
		}
	}
	return touched, nil
}

// lock takes the repository's lock, and first finishes or undoes a rewrite that was interrupted.
func (r *Repository) lock(ctx context.Context) (unlock func(), notes []string, err error) {
	release, err := r.folder.Lock(ctx)
	if err != nil {
		return nil, nil, err
	}
	defer func() {
		if unlock == nil {
			release()
		}
	}()
	if notes, err = r.m.recoverJournal(r.id()); err != nil {
		return nil, nil, fmt.Errorf("an interrupted apply could not be put right: %w", err)
	}
	return release, notes, nil
}

// finishInterrupted is for a reader that must not see half a rewrite. It takes no lock when none is under way.
func (r *Repository) finishInterrupted(ctx context.Context) (notes []string, err error) {
	open := r.m.path(journalShelf, r.id())
	if !gitwork.Exists(open) && !gitwork.Exists(open+committedSuffix) {
		return nil, nil
	}
	unlock, notes, err := r.lock(ctx)
	if err == nil {
		unlock()
	}
	return notes, err
}

func (m *Manager) recoverJournal(id string) (notes []string, err error) {
	j := &journal{m: m, id: id}
	committed, err := m.load(journalShelf, id+committedSuffix, j)
	if err != nil {
		return nil, err
	}
	if !committed {
		if found, err := m.load(journalShelf, id, j); !found {
			return nil, err
		}
	}
	if !gitwork.Exists(j.Root) { // A worktree moves with the DSH home.
		j.Root = filepath.Join(m.worktreesDir(), filepath.Base(j.Root))
	}
	root, err := os.OpenRoot(j.Root)
	if err == nil {
		defer root.Close()
		j.root = root
	} else if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	switch {
	case committed:
		return nil, j.finish()
	case j.root == nil:
		return nil, m.drop(journalShelf, id)
	}
	hadBegun := len(j.Swaps) > 0
	notes, err = j.undo()
	if hadBegun {
		notes = append([]string{"an interrupted change of " + j.Root + " was undone first"}, notes...)
	}
	return notes, err
}
