package gitwork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/stall"
)

// Folder is a working tree and the Git directory that describes it. Nothing reads the .git file in Root
// once GitDir is known, because a task can rewrite that file.
type Folder struct{ Root, GitDir string }

// Discover finds the checkout that holds dir. Its root is the folder that has .git, whatever core.worktree claims.
func Discover(ctx context.Context, dir string) (Folder, error) {
	root, err := filepath.Abs(dir)
	if err != nil {
		return Folder{}, err
	}
	root, err = filepath.EvalSymlinks(root)
	if err != nil {
		return Folder{}, err
	}
	for ; ; root = filepath.Dir(root) {
		parent := filepath.Dir(root)
		if Exists(filepath.Join(root, ".git")) {
			here := git{dir: root, env: []string{"GIT_CEILING_DIRECTORIES=" + parent}}
			gitDir, err := here.run(ctx, "rev-parse", "--absolute-git-dir")
			if err == nil || !strings.Contains(err.Error(), "not a git repository") {
				return Folder{root, filepath.Clean(gitDir)}, err
			}
		}
		if parent == root {
			return Folder{}, fmt.Errorf("%s: %w", dir, ErrNotRepository)
		}
	}
}

// CommonDir holds the objects and branches that all worktrees of the repository share.
func (f Folder) CommonDir() string { return pointedAt(f.GitDir, "commondir") }

// pointedAt reads one of Git's files that hold a path. Without one it returns dir.
func pointedAt(dir, name string) string {
	content, _, _ := readRegular(filepath.Join(dir, name))
	target := strings.TrimRight(string(content), "\r\n")
	if filepath.IsAbs(target) {
		return filepath.Clean(target)
	}
	return filepath.Join(dir, target)
}

// Resolve returns the object that a revision names, or "" when there is none.
func (f Folder) Resolve(ctx context.Context, revision string) (string, error) {
	return inGitDir(f.GitDir).resolve(ctx, revision)
}

// Branch returns the branch that is checked out, or "" for a detached HEAD.
func (f Folder) Branch(ctx context.Context) (string, error) {
	ref, err := inGitDir(f.GitDir).run(ctx, "symbolic-ref", "--quiet", "HEAD")
	if answeredNo(err) {
		return "", nil
	}
	return strings.TrimPrefix(ref, branchPrefix), err
}

// Lacks reports whether commit has any history that neither HEAD nor besides has.
func (f Folder) Lacks(ctx context.Context, commit, besides string) (bool, error) {
	args := []string{"rev-list", "-1", "--ignore-missing", commit, "--not", "HEAD", besides, "--"}
	first, err := inGitDir(f.GitDir).run(ctx, args...)
	return first != "", err
}

// HasPrivateHistory reports whether a commit rests on one of dshmcp's that the user has put on no branch or tag.
func (f Folder) HasPrivateHistory(ctx context.Context, commit string) (bool, error) {
	first, err := inGitDir(f.GitDir).run(ctx, "rev-list", "-1", "--committer=<"+ownAddress+">", commit,
		"--not", "--exclude=dshmcp/*", "--branches", "--tags", "--")
	return first != "", err
}

// SetRef points a reference at a commit, or deletes it when commit is empty.
func (f Folder) SetRef(ctx context.Context, ref, commit string) error {
	args := []string{"update-ref", "--no-deref", "--", ref, commit}
	if commit == "" {
		args = []string{"update-ref", "--no-deref", "-d", "--", ref}
	}
	// A killed Git would leave its lock file.
	_, err := inGitDir(f.GitDir).run(context.WithoutCancel(ctx), args...)
	return err
}

// SetOwnRef is SetRef for a reference that has one writer, so that a lock file on it was left by a killed Git.
func (f Folder) SetOwnRef(ctx context.Context, ref, commit string) error {
	err := f.SetRef(ctx, ref, commit)
	if err != nil && os.Remove(filepath.Join(f.CommonDir(), ref+".lock")) == nil {
		err = f.SetRef(ctx, ref, commit)
	}
	return err
}

// Lock takes turns with every other process that changes the repository's worktrees or files.
// The empty lock file stays, as lock files must.
func (f Folder) Lock(ctx context.Context) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	lock := flock.New(filepath.Join(f.CommonDir(), "dshmcp.flock"))
	defer stall.Watch(ctx, "waiting for "+lock.Path())()
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// Exists is true of a broken link too.
func Exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// RealPath makes a path absolute, and resolves the links in as much of it as exists.
func RealPath(path string) string {
	path, _ = filepath.Abs(path)
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(RealPath(filepath.Dir(path)), filepath.Base(path))
}

// MayHoldRepository is false when it is certain, without asking Git, that no repository holds a folder.
func MayHoldRepository(dir string) bool {
	for dir = RealPath(dir); !Exists(filepath.Join(dir, ".git")); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return false
		}
	}
	return true
}
