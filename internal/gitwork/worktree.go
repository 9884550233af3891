package gitwork

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Worktree is a task's own checkout and branch. It is always addressed through
// GitDir, because the task can rewrite the .git file in Path.
type Worktree struct {
	Path           string `json:"path"`
	Branch         string `json:"branch"`
	BaseCommit     string `json:"baseCommit"`
	RepositoryRoot string `json:"repositoryRoot"`
	GitDir         string `json:"gitDir"`
	// Dir is Path plus the subfolder that AddWorktree was asked about.
	Dir string `json:"dir"`
}

// AddWorktree checks out the HEAD of the repository that holds dir at path, on
// a new branch. The path must be new and outside the checkout, and its parent
// must be out of the task's reach: private files are kept there. A failure
// leaves no branch, folder or registration behind.
func AddWorktree(ctx context.Context, dir, path, branch string) (Worktree, error) {
	return AddWorktreeFrom(ctx, dir, path, branch, "")
}

// AddWorktreeFrom is AddWorktree at a commit, branch or tag, or at HEAD when from is empty.
func AddWorktreeFrom(ctx context.Context, dir, path, branch, from string) (Worktree, error) {
	source, err := discover(ctx, dir)
	if err != nil {
		return Worktree{}, fmt.Errorf("add a worktree: %w", err)
	}
	w := Worktree{Branch: branch, RepositoryRoot: source.root}
	if w.Path, err = realPath(path); err != nil {
		return Worktree{}, err
	}
	if within(source.root, w.Path) {
		return Worktree{}, fmt.Errorf("the worktree %s would be inside the checkout %s; choose a folder outside it", w.Path, source.root)
	}
	if w.BaseCommit, err = inGitDir(source.gitDir).resolve(ctx, cmp.Or(from, "HEAD")+"^{commit}"); err != nil {
		return Worktree{}, err
	}
	if w.BaseCommit == "" && from != "" {
		return Worktree{}, fmt.Errorf("%q is no commit, branch or tag of %s", from, source.root)
	}
	if w.BaseCommit == "" {
		return Worktree{}, fmt.Errorf("%s has no commit to start a worktree from; commit something first", source.root)
	}
	if dir, err = realPath(dir); err != nil {
		return Worktree{}, err
	}
	subfolder, err := filepath.Rel(source.root, dir)
	if err != nil {
		return Worktree{}, err
	}
	w.Dir = filepath.Join(w.Path, subfolder)
	if err := w.register(ctx, source); err != nil {
		return Worktree{}, err
	}
	if err := w.populate(ctx, subfolder); err != nil {
		return Worktree{}, errors.Join(err, w.Remove(context.WithoutCancel(ctx)))
	}
	return w, nil
}

// register creates the branch and an empty worktree, and sets GitDir.
func (w *Worktree) register(ctx context.Context, source checkout) error {
	unlock, err := lockRepository(ctx, source.commonDir())
	if err != nil {
		return err
	}
	defer unlock()
	// These steps are short, and a killed Git would leave its lock files.
	ctx = context.WithoutCancel(ctx)
	repository := inGitDir(source.gitDir)
	if _, err := repository.run(ctx, "check-ref-format", w.ref()); err != nil {
		return fmt.Errorf("%q is not a valid branch name; choose another", w.Branch)
	}
	if exists(w.Path) {
		return fmt.Errorf("%s already exists; choose another folder for the worktree", w.Path)
	}
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return err
	}
	if _, err := repository.run(ctx, "branch", "--no-track", "--", w.Branch, w.BaseCommit); err != nil {
		return fmt.Errorf("create the branch %q: %w", w.Branch, err)
	}
	if _, err = repository.run(ctx, "worktree", "add", "--no-checkout", "--", w.Path, w.Branch); err == nil {
		if w.GitDir, err = (git{dir: w.Path}).run(ctx, "rev-parse", "--absolute-git-dir"); err == nil {
			w.GitDir = filepath.Clean(w.GitDir)
			return nil
		}
		_, _ = repository.run(ctx, "worktree", "remove", "--force", "--", w.Path)
	}
	_, undo := repository.run(ctx, "update-ref", "-d", w.ref())
	return errors.Join(err, undo)
}

// populate writes the files, which is slow and needs no lock.
func (w Worktree) populate(ctx context.Context, subfolder string) error {
	objects, err := w.scratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(objects) }()
	s, err := w.checkout().shadow(ctx, objects)
	if err != nil {
		return err
	}
	defer s.close()
	s.env = append(s.env, "GIT_INDEX_FILE="+filepath.Join(w.GitDir, "index"))
	if _, err := s.run(ctx, "read-tree", "--reset", "-u", w.BaseCommit); err != nil {
		return err
	}
	// The subfolder may hold nothing that is committed.
	root, err := os.OpenRoot(w.Path)
	if err != nil {
		return err
	}
	return errors.Join(root.MkdirAll(subfolder, 0o777), root.Close())
}

// Snapshot is the package's Snapshot for this worktree.
func (w Worktree) Snapshot(ctx context.Context, objects string) (State, error) {
	return w.checkout().snapshot(ctx, objects)
}

// Remove deletes the worktree and its branch, whatever they hold: ask Unmerged
// first. Parts that are already gone are no error.
func (w Worktree) Remove(ctx context.Context) error {
	if !filepath.IsAbs(w.Path) || within(w.Path, w.RepositoryRoot) || filepath.Base(filepath.Dir(w.GitDir)) != "worktrees" {
		return fmt.Errorf("%q is not the record of a worktree; nothing was removed", w.Path)
	}
	if err := errors.Join(removeTree(w.Path), removeTree(w.appliedObjects())); err != nil || !exists(w.commonDir()) {
		return err
	}
	unlock, err := lockRepository(ctx, w.commonDir())
	if err != nil {
		return err
	}
	defer unlock()
	ctx = context.WithoutCancel(ctx)
	if w.registered() {
		if err := os.RemoveAll(w.GitDir); err != nil {
			return err
		}
	}
	repository := inGitDir(w.commonDir())
	tip, err := repository.resolve(ctx, w.ref())
	if tip != "" {
		_, err = repository.run(ctx, "branch", "-D", "--", w.Branch)
	}
	return err
}

func (w Worktree) checkout() checkout { return checkout{w.Path, w.GitDir} }
func (w Worktree) ref() string        { return "refs/heads/" + w.Branch }
func (w Worktree) commonDir() string  { return filepath.Dir(filepath.Dir(w.GitDir)) }

// registered is false once Git has pruned GitDir or given it to another worktree.
func (w Worktree) registered() bool {
	return pointedAt(w.GitDir, "gitdir") == filepath.Join(w.Path, ".git")
}

// scratch makes an object folder for one operation.
func (w Worktree) scratch() (string, error) {
	if err := os.MkdirAll(filepath.Dir(w.Path), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(filepath.Dir(w.Path), ".objects-")
}

// lockRepository takes turns with other processes: Git fails when it meets a
// half-registered worktree. The empty lock file stays, as lock files must.
func lockRepository(ctx context.Context, commonDir string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	lock := flock.New(filepath.Join(commonDir, "dshmcp.flock"))
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	return func() { _ = lock.Unlock() }, nil
}

// removeTree also removes read-only folders, which some build tools leave.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return os.RemoveAll(root)
}
