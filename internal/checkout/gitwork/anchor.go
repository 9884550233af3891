package gitwork

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// An anchor keeps a commit from `git gc` with no reference, since `git push --mirror` sends every reference.
// It is the detached HEAD of a locked worktree that has no folder.

const anchorPrefix = "dshmcp-"

// AnchorRevision is how Git names the commit of an anchor.
func AnchorRevision(name string) string { return "worktrees/" + anchorPrefix + name + "/HEAD" }

func (f Folder) anchor(name string) Folder {
	return Folder{GitDir: filepath.Join(f.CommonDir(), "worktrees", anchorPrefix+name)}
}

// HasAnchor runs no Git.
func (f Folder) HasAnchor(name string) bool { return Exists(f.anchor(name).GitDir) }

// SetAnchor makes or moves an anchor. Git lists a new one as if it lay in dir. Hold Folder.Lock around it.
func (f Folder) SetAnchor(ctx context.Context, name, commit, dir string) error {
	anchor := f.anchor(name)
	if RegisteredAt(anchor.GitDir) != "" && anchor.SetRef(ctx, "HEAD", commit) == nil {
		return nil
	}
	// A crash may have left half of one.
	root := filepath.Join(dir, anchorPrefix+name)
	if err := errors.Join(f.DropAnchor(name), os.RemoveAll(root), os.MkdirAll(dir, 0o700)); err != nil {
		return err
	}
	_, err := inGitDir(f.GitDir).run(context.WithoutCancel(ctx), "worktree", "add", "--no-checkout", "--detach",
		"--lock", "--reason", "holds a commit of dshmcp's until its task or plan is discarded", "--", root, commit)
	return errors.Join(err, os.RemoveAll(root))
}

// DropAnchor lets the commit go. One that is gone is no error. Hold Folder.Lock around it.
func (f Folder) DropAnchor(name string) error { return os.RemoveAll(f.anchor(name).GitDir) }

// DropAnchors is DropAnchor for all whose names start so.
func (f Folder) DropAnchors(prefix string) (err error) {
	all, _ := os.ReadDir(filepath.Join(f.CommonDir(), "worktrees")) // there may be none
	for _, entry := range all {
		if name, isAnchor := strings.CutPrefix(entry.Name(), anchorPrefix); isAnchor && strings.HasPrefix(name, prefix) {
			err = errors.Join(err, f.DropAnchor(name))
		}
	}
	return err
}
