package gitwork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
)

// Restore checks a worktree out again after its folder was removed: its branch
// as it stands, or a new one at BaseCommit if that is gone too.
func (w Worktree) Restore(ctx context.Context) (branchRecreated bool, err error) {
	if exists(w.Path) {
		return false, fmt.Errorf("%s still exists, so there is nothing to restore", w.Path)
	}
	subfolder, err := filepath.Rel(w.Path, w.Dir)
	if err != nil {
		return false, err
	}
	tip, err := w.reregister(ctx)
	if err != nil {
		return false, err
	}
	w.BaseCommit = cmp.Or(tip, w.BaseCommit)
	if err := w.populate(ctx, subfolder); err != nil {
		return false, errors.Join(err, removeTree(w.Path))
	}
	return tip == "", nil
}

// reregister makes an empty worktree at Path, and returns the branch's tip if it still had one.
func (w Worktree) reregister(ctx context.Context) (tip string, err error) {
	unlock, err := lockRepository(ctx, w.commonDir())
	if err != nil {
		return "", err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	if w.registered() {
		if err := os.RemoveAll(w.GitDir); err != nil {
			return "", err
		}
	} else if exists(w.GitDir) {
		return "", fmt.Errorf("another worktree has taken %s", w.GitDir)
	}
	repository := inGitDir(w.commonDir())
	if tip, err = repository.resolve(ctx, w.ref()); err == nil && tip == "" {
		_, err = repository.run(ctx, "branch", "--no-track", "--", w.Branch, w.BaseCommit)
	}
	if err == nil {
		_, err = repository.run(ctx, "worktree", "add", "--no-checkout", "--", w.Path, w.Branch)
	}
	return tip, err
}
