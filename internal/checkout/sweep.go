package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/checkout/gitwork"
)

// noteHeld adds trees to an owner's list. Appending a line is safe beside other processes.
func (m *Manager) noteHeld(owner, store string, trees ...string) error {
	if err := os.MkdirAll(m.path(heldShelf, ""), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(m.path(heldShelf, owner), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	// The line break comes first, to end a line that a full disk has cut short.
	_, err = fmt.Fprintf(file, "\n%s %s", store, strings.Join(trees, " "))
	return errors.Join(err, file.Close())
}

// Forget drops all that is remembered for a request's id, a removed worktree's Name or a Delivery's key.
// Sweep then frees the objects.
func (m *Manager) Forget(owner string) error {
	if !filepath.IsLocal(owner) || filepath.Base(owner) != owner || owner == "." {
		return fmt.Errorf("%q is not an owner's name", owner)
	}
	// The intent goes last but for the marks, so that a crash leaves an orphan that is found again.
	return errors.Join(
		m.drop(seenShelf, owner), m.drop(appliedShelf, owner), m.drop(heldShelf, owner), m.drop(capturingShelf, owner),
		m.drop(branchesShelf, owner), m.drop(mergedShelf, owner),
		m.drop(detachedShelf, owner), m.drop(madeByToolsShelf, owner), m.drop(artifactsShelf, owner),
		m.drop(putAwayShelf, owner), m.drop(pinnedShelf, owner), m.drop(lockShelf, owner), m.drop(madeShelf, owner),
		m.drop(removedShelf, owner), m.drop(removedShelf, owner+erasedSuffix),
	)
}

// Holders lists the owners that hold trees and have added none since a time.
func (m *Manager) Holders(idleSince time.Time) ([]string, error) {
	names, err := m.names(heldShelf)
	var idle []string
	for _, name := range names {
		if info, err := os.Stat(m.path(heldShelf, name)); err == nil && info.ModTime().Before(idleSince) {
			idle = append(idle, name)
		}
	}
	return idle, err
}

// Sweep deletes the objects that no owner holds. It passes over a repository that stays in use.
func (m *Manager) Sweep(ctx context.Context) error {
	stores, err := fs.Glob(os.DirFS(m.objectsDir()), storePrefix+"*")
	for _, store := range stores {
		err = errors.Join(err, m.sweep(ctx, store))
	}
	return err
}

func (m *Manager) sweep(ctx context.Context, store string) error {
	lock, err := m.lockFile(store)
	if err != nil {
		return err
	}
	patience, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	if locked, _ := lock.TryLockContext(patience, 10*time.Millisecond); !locked {
		return ctx.Err()
	}
	defer func() { _ = lock.Unlock() }()
	trees, err := m.heldIn(store)
	if err != nil {
		return err
	}
	dir := filepath.Join(m.objectsDir(), store)
	if len(trees) == 0 {
		return os.RemoveAll(dir)
	}
	return gitwork.Objects{Dir: dir, SHA256: isSHA256(trees[0])}.Sweep(ctx, trees)
}

func (m *Manager) heldIn(store string) (trees []string, err error) {
	owners, err := m.names(heldShelf)
	if err != nil {
		return nil, err
	}
	for _, owner := range owners {
		content, err := sharedfile.ReadFile(m.path(heldShelf, owner))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(content)) {
			fields := strings.Fields(line)
			if len(fields) == 3 && fields[0] == store && len(fields[1]) == len(fields[2]) {
				trees = append(trees, fields[1:]...)
			}
		}
	}
	return trees, nil
}

// Owned lists the worktrees that were made for an owner and not forgotten since, half-made ones included.
// With "" it lists tasks' worktrees, but for those that a living process has yet to Claim.
func (m *Manager) Owned(owner string) ([]Worktree, error) {
	names, err := m.names(madeShelf)
	var owned []Worktree
	for _, name := range names {
		var record made
		found, loadErr := m.load(madeShelf, name, &record)
		err = errors.Join(err, loadErr)
		if found && record.Owner == owner && !m.beingMade(name) {
			owned = append(owned, m.Locate(record.Worktree))
		}
	}
	return owned, err
}

func (m *Manager) beingMade(name string) bool {
	if !gitwork.Exists(m.path(lockShelf, name)) {
		return false
	}
	lock, _ := m.lockFile(name)
	free, _ := lock.TryLock()
	_ = lock.Unlock()
	return !free
}

// IsUnclaimed reports whether no task ever had a worktree, so that no agent has seen it.
func (m *Manager) IsUnclaimed(w Worktree) bool { return gitwork.Exists(m.path(lockShelf, w.Name())) }

// Parent returns the Name of the worktree that one was made from, or "".
func (m *Manager) Parent(w Worktree) string {
	var record made
	if _, err := m.load(madeShelf, w.Name(), &record); err != nil || record.Parent == nil {
		return ""
	}
	return record.Parent.Name
}

// Unrecorded rebuilds the records of the worktrees that an earlier version made before a time. Each is taken to
// have begun at its repository's HEAD, so that any commit which that lacks counts as work.
func (m *Manager) Unrecorded(ctx context.Context, before time.Time) []Worktree {
	entries, _ := os.ReadDir(m.worktreesDir())
	var found []Worktree
	for _, entry := range entries {
		root := filepath.Join(m.worktreesDir(), entry.Name())
		info, err := os.Lstat(filepath.Join(root, ".git"))
		if err != nil || info.ModTime().After(before) || gitwork.Exists(m.path(madeShelf, entry.Name())) {
			continue
		}
		folder, _, err := m.discover(ctx, root)
		if err != nil {
			continue
		}
		w := Worktree{Path: root, Dir: root, Branch: branchPrefix + entry.Name(), GitDir: folder.GitDir}
		w.RepositoryRoot = filepath.Dir(folder.CommonDir())
		w.BaseCommit, _ = w.repository().Resolve(ctx, "HEAD")
		if w.BaseCommit != "" {
			found = append(found, w)
		}
	}
	return found
}
