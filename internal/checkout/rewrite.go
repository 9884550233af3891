package checkout

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"dshmcp/internal/checkout/gitwork"
)

// rewrite turns a folder's files from one tree into another, whole or not at all. Every new file is first written
// to a staging folder on the same file system, and every old one saved there. Only renames touch the real files,
// so a full disk stops it before anything has changed. The journal is what lets it be undone after a crash.
type rewrite struct {
	repository *Repository
	// view's index must hold from.
	view     *gitwork.View
	filters  []gitwork.Filter
	from, to string
	// modesFrom is a folder whose files' modes the new files may not exceed. It may be empty.
	modesFrom string

	edits []gitwork.Edit
}

// prepare lists the files that no tree records but the rewrite would overwrite. Git takes ignored files to be
// expendable, and they are not.
func (w *rewrite) prepare(ctx context.Context) (inTheWay []string, err error) {
	edits, err := w.view.Edits(ctx, w.from, w.to)
	if err != nil {
		return nil, err
	}
	w.edits = withoutSubmodules(edits)
	// Compared as files, since a file system may take two names for one.
	deleted := map[string]fs.FileInfo{}
	for _, edit := range w.edits {
		if info, err := w.view.Lstat(edit.Name); !edit.New.Exists() && err == nil {
			deleted[strings.ToLower(edit.Name)] = info
		}
	}
	check := func(name string) {
		info, err := w.view.Lstat(name)
		if err == nil && !info.IsDir() && !os.SameFile(info, deleted[strings.ToLower(name)]) {
			inTheWay = append(inTheWay, name)
		}
	}
	for _, edit := range w.edits {
		if edit.Old.Exists() {
			continue
		}
		for name := edit.Name; name != "."; name = path.Dir(name) {
			check(name)
		}
		if info, err := w.view.Lstat(edit.Name); err != nil || !info.IsDir() {
			continue
		}
		err := fs.WalkDir(os.DirFS(w.repository.Root()), edit.Name, func(name string, _ fs.DirEntry, err error) error {
			check(name)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(inTheWay))), nil
}

// withoutSubmodules keeps the edits of files. A submodule's folder is left as it is.
func withoutSubmodules(edits []gitwork.Edit) []gitwork.Edit {
	var kept []gitwork.Edit
	for _, edit := range edits {
		if edit.Old.Mode == gitwork.SubmoduleMode {
			edit.Old = gitwork.Entry{}
		}
		if edit.New.Mode == gitwork.SubmoduleMode {
			edit.New = gitwork.Entry{}
		}
		if edit.Old != edit.New {
			kept = append(kept, edit)
		}
	}
	return kept
}

// carryOut changes the files and saves the records, as one step. It needs the repository's lock.
// Once the first file has changed, it does not heed cancellation.
func (w *rewrite) carryOut(ctx context.Context, records map[string]applied, seen map[string]string) error {
	r := w.repository
	j := &journal{m: r.m, id: r.id(), Root: r.Root(), Records: records, Seen: seen}
	j.Staging = ".dshmcp-" + strings.ToLower(rand.Text()[:8])
	// Inside .git, no watcher or `git clean` meets it.
	if info, err := os.Lstat(filepath.Join(r.Root(), ".git")); err == nil && info.IsDir() {
		j.Staging = path.Join(".git", j.Staging)
	}
	root, err := os.OpenRoot(r.Root())
	if err != nil {
		return err
	}
	defer root.Close()
	j.root = root
	if err := j.save(); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	err = w.stage(ctx, j)
	if err == nil {
		err = j.swapAll()
	}
	if err == nil {
		err = j.commit()
	}
	if err == nil {
		// The files are whole and the journal says so. If tidying fails, the next run does it.
		_ = j.finish()
		return nil
	}
	notes, undoErr := j.undo()
	if undoErr != nil {
		return fmt.Errorf("%w; and it could not be undone yet, which the next apply will try again: %w", err, undoErr)
	}
	return errors.New(strings.Join(append([]string{"nothing was changed: " + err.Error()}, notes...), "; "))
}

// stage gets everything ready, and then lists the swaps in the journal.
func (w *rewrite) stage(ctx context.Context, j *journal) error {
	w.repository.m.step()
	swaps, err := w.inspect(ctx)
	if err != nil {
		return err
	}
	err = errors.Join(
		j.root.Mkdir(j.Staging, 0o700),
		j.root.WriteFile(path.Join(j.Staging, ".gitignore"), []byte("*\n"), 0o600),
		j.root.Mkdir(j.staged(""), 0o700),
		j.root.Mkdir(j.saved(""), 0o700),
	)
	if err != nil {
		return err
	}
	written := slices.DeleteFunc(slices.Clone(w.edits), func(edit gitwork.Edit) bool { return !edit.New.Exists() })
	if err := w.view.Set(ctx, newEntries(w.edits)); err != nil {
		return err
	}
	w.view.UseFilters(w.filters, w.repository.settings, true)
	if err := w.view.Export(ctx, gitwork.Names(written), filepath.Join(j.Root, j.staged(""))); err != nil {
		return err
	}
	w.repository.m.step()
	var group errgroup.Group
	group.SetLimit(16) // The time goes to waiting for the disk.
	for _, s := range swaps {
		group.Go(func() error { return j.ready(s) })
	}
	if err := errors.Join(group.Wait(), ctx.Err()); err != nil {
		return err
	}
	j.Swaps = swaps
	j.NewFolders = w.missingFolders(written)
	return j.save()
}

// inspect notes how each file stands, and then proves that it still holds what the merge took it to hold.
// A later write is caught by its time.
func (w *rewrite) inspect(ctx context.Context) ([]*swap, error) {
	oldNames, err := w.renames(ctx)
	if err != nil {
		return nil, err
	}
	var swaps []*swap
	var present []string
	for _, edit := range w.edits {
		s := &swap{Name: edit.Name, Deletes: !edit.New.Exists(), edit: edit}
		// A sparse checkout need not have a file that its tree has.
		if info, err := w.view.Lstat(edit.Name); err == nil && edit.Old.Exists() {
			s.before, s.Existed = info, true
			present = append(present, edit.Name)
		}
		if s.Existed || !s.Deletes {
			s.modeOf, s.modeLimit = w.modeSources(s, oldNames[edit.Name])
			swaps = append(swaps, s)
		}
	}
	if err := w.view.Read(ctx, present, nil); err != nil {
		return nil, err
	}
	now, err := w.view.Tree(ctx)
	if err == nil && now != w.from {
		err = errors.New("files changed while they were being merged; try again")
	}
	return swaps, err
}

func (w *rewrite) renames(ctx context.Context) (map[string]string, error) {
	if !slices.ContainsFunc(w.edits, func(edit gitwork.Edit) bool { return !edit.New.Exists() }) {
		return nil, nil
	}
	return w.view.Renames(ctx, w.from, w.to)
}

// modeSources finds the file whose permissions a new one takes over, and else the most that it may have.
func (w *rewrite) modeSources(s *swap, oldName string) (modeOf fs.FileInfo, limit fs.FileMode) {
	if s.Existed {
		return s.before, fs.ModePerm
	}
	if oldName != "" {
		modeOf, _ = w.view.Lstat(oldName)
	}
	if info, err := os.Lstat(filepath.Join(w.modesFrom, s.Name)); err == nil && w.modesFrom != "" {
		return modeOf, info.Mode().Perm() | 0o700
	}
	return modeOf, fs.ModePerm
}

// missingFolders lists the folders that the new files need, each after its parent.
func (w *rewrite) missingFolders(written []gitwork.Edit) []string {
	seen := map[string]bool{}
	var missing []string
	for _, edit := range written {
		for folder := path.Dir(edit.Name); folder != "." && !seen[folder]; folder = path.Dir(folder) {
			seen[folder] = true
			if info, err := w.view.Lstat(folder); err != nil || !info.IsDir() {
				missing = append(missing, folder)
			}
		}
	}
	slices.Sort(missing)
	return missing
}
