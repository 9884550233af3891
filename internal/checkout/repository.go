package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

const (
	// storePrefix starts the name of a repository's object folder.
	storePrefix = "repository-"
	noLimit     = math.MaxInt64
)

// Repository is a checkout and the private objects of its repository. Several goroutines may use it.
// Close it soon: while one is open, prune cannot free that repository's objects.
type Repository struct {
	m        *Manager
	folder   gitwork.Folder
	settings gitwork.Settings
	objects  gitwork.Objects
	// dir is the folder that it was opened for, in or under folder.Root.
	dir string
	// made is set when the checkout is itself a worktree of ours.
	made  *made
	inUse *flock.Flock
}

// Open opens the checkout that holds dir.
func (m *Manager) Open(ctx context.Context, dir string) (*Repository, error) {
	dir = gitwork.RealPath(dir)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the folder %s is gone", dir)
	}
	folder, record, err := m.discover(ctx, dir)
	if err != nil {
		return nil, err
	}
	r, err := m.open(ctx, folder)
	if err != nil {
		return nil, err
	}
	r.dir, r.made = dir, record
	return r, nil
}

// discover never believes the .git file of a worktree of ours, which its agent can rewrite.
func (m *Manager) discover(ctx context.Context, dir string) (gitwork.Folder, *made, error) {
	name := m.NameAround(dir)
	if name == "" {
		folder, err := gitwork.Discover(ctx, dir)
		return folder, nil, err
	}
	root := filepath.Join(m.worktreesDir(), name)
	record := new(made)
	found, err := m.load(madeShelf, name, record)
	if found || err != nil {
		return gitwork.Folder{Root: m.Locate(record.Worktree).Path, GitDir: record.Worktree.GitDir}, record, err
	}
	// An earlier version made it. No agent can write a registration outside these folders.
	claimed := gitwork.RealPath(gitwork.ClaimedGitDir(root))
	if paths.Within(m.worktreesDir(), claimed) || !paths.Same(gitwork.RegisteredAt(claimed), root) {
		return gitwork.Folder{}, nil, fmt.Errorf("the .git file of the worktree %s does not lead to its repository",
			root)
	}
	return gitwork.Folder{Root: root, GitDir: claimed}, record, nil
}

func (m *Manager) open(ctx context.Context, folder gitwork.Folder) (*Repository, error) {
	settings, err := folder.Settings(ctx)
	if err != nil {
		return nil, err
	}
	r := &Repository{m: m, folder: folder, settings: settings, dir: folder.Root}
	r.objects = m.objectsOf(folder.CommonDir(), settings.SHA256())
	if r.inUse, err = m.lockFile(r.id()); err != nil {
		return nil, err
	}
	if _, err := r.inUse.TryRLockContext(ctx, 10*time.Millisecond); err != nil {
		return nil, fmt.Errorf("lock %s: %w", r.inUse.Path(), err)
	}
	return r, nil
}

func (m *Manager) objectsOf(commonDir string, sha256 bool) gitwork.Objects {
	name := storePrefix + digest(gitwork.RealPath(commonDir))
	return gitwork.Objects{Dir: filepath.Join(m.objectsDir(), name), Lender: commonDir, SHA256: sha256}
}

// Close ends the validity of the trees that nothing holds.
func (r *Repository) Close() { _ = r.inUse.Unlock() }

// Root is the top folder of the checkout.
func (r *Repository) Root() string { return r.folder.Root }

// id is the same for every checkout of one repository.
func (r *Repository) id() string { return filepath.Base(r.objects.Dir) }

func (r *Repository) view() (*gitwork.View, error) { return r.objects.View(r.folder, r.settings) }

// withBare runs a function on a view of the objects alone.
func withBare[T any](objects gitwork.Objects, use func(*gitwork.View) (T, error)) (result T, err error) {
	view, err := objects.Bare()
	if err != nil {
		return result, err
	}
	defer view.Close()
	return use(view)
}

// Tree returns the tree of a commit or of a reference, or "" when there is no such thing.
func (r *Repository) Tree(ctx context.Context, revision string) (string, error) {
	return r.folder.Resolve(ctx, revision+"^{tree}")
}

// Commit returns the commit that a revision names, or "" when there is none.
func (r *Repository) Commit(ctx context.Context, revision string) (string, error) {
	return r.folder.Resolve(ctx, revision+"^{commit}")
}

// CommitTree commits a tree in the user's repository. Nothing holds the commit until a worktree or a plan does.
func (r *Repository) CommitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	return withBare(r.objects, func(view *gitwork.View) (string, error) {
		commit, err := view.Commit(ctx, tree, message, parents...)
		if err != nil {
			return "", err
		}
		return commit, view.Publish(ctx, commit, parents...)
	})
}

// Changes lists the files that differ between two trees or commits.
func (r *Repository) Changes(ctx context.Context, from, to string) ([]FileChange, error) {
	return withBare(r.objects, func(view *gitwork.View) ([]FileChange, error) { return view.Changes(ctx, from, to) })
}

// Diff is the patch between two trees or commits, as valid UTF-8.
func (r *Repository) Diff(ctx context.Context, from, to string) (string, error) {
	return diff(ctx, r.objects, from, to, nil)
}

func diff(ctx context.Context, objects gitwork.Objects, from, to string, pathspecs []string) (string, error) {
	patch, err := withBare(objects, func(view *gitwork.View) (string, error) {
		return view.Diff(ctx, from, to, pathspecs...)
	})
	return strings.ToValidUTF8(patch, "\ufffd"), err
}

// Hold keeps the difference between two trees readable until Manager.Forget(owner), whatever becomes of the
// user's repository.
func (r *Repository) Hold(ctx context.Context, owner, from, to string) error {
	return r.hold(ctx, owner, from, to, noLimit, nil)
}

func (r *Repository) hold(ctx context.Context, owner, from, to string, limit int64, pathspecs []string) error {
	view, err := r.objects.Bare()
	if err != nil {
		return err
	}
	defer view.Close()
	if err := view.Retain(ctx, from, to, limit, pathspecs...); err != nil {
		return err
	}
	return r.m.noteHeld(owner, r.id(), from, to)
}

// patched returns a tree with some entries replaced.
func (r *Repository) patched(ctx context.Context, tree string, entries map[string]gitwork.Entry) (string, error) {
	if len(entries) == 0 {
		return tree, nil
	}
	return withBare(r.objects, func(view *gitwork.View) (string, error) {
		if err := view.Load(ctx, tree); err != nil {
			return "", err
		}
		if err := view.Set(ctx, entries); err != nil {
			return "", err
		}
		return view.Tree(ctx)
	})
}

// homeWithin returns the DSH home's path from the checkout's root, if it lies there.
func (r *Repository) homeWithin() (route string, inside bool) {
	route, err := filepath.Rel(r.folder.Root, r.m.home)
	return filepath.ToSlash(route), err == nil && filepath.IsLocal(route)
}

// pathspecs cover a subfolder, or with "." everything, but never the DSH home.
func (r *Repository) pathspecs(subfolder string) []string {
	var specs []string
	if subfolder != "." {
		specs = append(specs, ":(literal)"+filepath.ToSlash(subfolder))
	}
	if route, inside := r.homeWithin(); inside {
		specs = append(specs, ":(exclude,literal)"+route)
	}
	return specs
}

// subfolder is the path of r.dir from the root.
func (r *Repository) subfolder() string {
	route, _ := filepath.Rel(r.folder.Root, r.dir)
	return route
}
