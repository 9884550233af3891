package gitwork

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// cacheNames are ignored files and folders that their tools make again.
var cacheNames = []string{"node_modules", "__pycache__", ".DS_Store"}

// Unmerged says what Remove would lose, or "" when the user's HEAD or working
// tree has all of the task's work.
//
// A worktree starts with no ignored files, so any that it has may be results,
// and they count as work. The exceptions are node_modules, __pycache__,
// .DS_Store and folders that carry a CACHEDIR.TAG.
func (w Worktree) Unmerged(ctx context.Context) (reason string, err error) {
	present := exists(w.Path)
	if !present && !exists(w.commonDir()) {
		return "", nil
	}
	tip, err := inGitDir(w.commonDir()).resolve(ctx, w.ref())
	if err != nil || (!present && tip == "") {
		return "", err
	}
	objects, err := w.scratch()
	if err != nil {
		return "", err
	}
	defer func() { _ = os.RemoveAll(objects) }()
	work, err := w.work(ctx, objects)
	if err != nil {
		return "", err
	}
	head := tip
	if present {
		if head, err = inGitDir(w.GitDir).resolve(ctx, "HEAD"); err != nil {
			return "", err
		}
	}
	if reason, err = w.unapplied(ctx, objects, work, head, tip); reason != "" || err != nil || !present {
		return reason, err
	}
	unrecorded, err := w.unrecorded(ctx, objects, work)
	if err != nil || len(unrecorded) == 0 {
		return "", err
	}
	return "it has ignored files or nested repositories that exist nowhere else: " + listNames(unrecorded), nil
}

// unapplied compares the worktree's files, its HEAD and its branch's tip with
// the user's checkout.
func (w Worktree) unapplied(ctx context.Context, objects string, work recording, head, tip string) (string, error) {
	target, err := discover(ctx, w.RepositoryRoot)
	if err != nil {
		return "", err
	}
	user := inGitDir(target.gitDir)
	// lacks reports commits that neither the user nor the given commit has.
	lacks := func(commit, besides string) (bool, error) {
		first, err := user.run(ctx, "rev-list", "-1", "--ignore-missing", commit, "--not", "HEAD", besides, "--")
		return first != "", err
	}
	if head == "" {
		return "its HEAD is on a branch without commits", nil
	}
	if tip != "" && tip != head {
		if stranded, err := lacks(tip, head); err != nil {
			return "", err
		} else if stranded {
			return fmt.Sprintf("the branch %q has commits that neither the worktree nor the checkout has", w.Branch), nil
		}
	}
	hasCommits, err := lacks(head, w.BaseCommit)
	if err != nil {
		return "", err
	}
	committed, err := user.resolve(ctx, head+"^{tree}")
	if err != nil || (!hasCommits && committed == work.tree) {
		return "", err
	}
	m, err := w.prepareMerge(ctx, objects, work)
	if err != nil {
		return "", err
	}
	defer m.close()
	applied, err := m.has(ctx, work.tree)
	switch {
	case err != nil:
		return "", err
	case hasCommits && (!applied || work.tree == m.base):
		return "it has commits that the checkout lacks", nil
	case !applied:
		return "it has uncommitted changes that the checkout lacks", nil
	}
	return "", nil
}

// unrecorded lists the files and folders of value that no tree holds.
func (w Worktree) unrecorded(ctx context.Context, objects string, work recording) ([]string, error) {
	s, err := w.checkout().shadow(ctx, objects)
	if err != nil {
		return nil, err
	}
	defer s.close()
	ignored, err := s.run(ctx, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Concat(work.nested, work.submodules, splitNUL(ignored)), func(name string) bool {
		return expendable(w.Path, name)
	}), nil
}

// expendable reports whether name holds nothing but caches and empty folders.
func expendable(root, name string) bool {
	isCache := func(path string) bool {
		return slices.Contains(cacheNames, filepath.Base(path)) || exists(filepath.Join(path, "CACHEDIR.TAG"))
	}
	start := filepath.Join(root, name)
	for path := start; len(path) > len(root); path = filepath.Dir(path) {
		if isCache(path) {
			return true
		}
	}
	return !exists(start) || filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		switch cache := isCache(path); {
		case err != nil:
			return err
		case cache && entry.IsDir():
			return fs.SkipDir
		case cache, entry.IsDir():
			return nil
		}
		return fs.ErrExist
	}) == nil
}
