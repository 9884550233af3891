package checkout

import (
	"os"
	"path/filepath"
	"strings"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

// placeSuffix follows a checkout's name in that of the folder beside it, which holds its worktrees.
const placeSuffix = ".dshmcp"

// placeForWorktrees prefers the checkout's own surroundings. Projects behave differently under a hidden folder
// such as the DSH home, and reflinks need one disk.
func (r *Repository) placeForWorktrees() string {
	if r.m.WorktreeRoot != "" {
		return gitwork.RealPath(r.m.WorktreeRoot)
	}
	checkout := r.usersCheckout()
	parent, beside := filepath.Dir(checkout), checkout+placeSuffix
	if gitwork.MayHoldRepository(parent) || !onOneDisk(checkout, parent) || paths.Within(r.m.home, beside) {
		return r.m.worktreesDir()
	}
	// Someone else may have made it, in a folder that all can write.
	if info, err := os.Lstat(beside); err == nil && isPrivateFolder(info) || err != nil && isWritable(parent) {
		return beside
	}
	return r.m.worktreesDir()
}

// usersCheckout looks through worktrees of ours that were made from each other.
func (r *Repository) usersCheckout() string {
	root := r.Root()
	for name := r.m.NameAround(root); name != ""; name = r.m.NameAround(root) {
		var record made
		if found, _ := r.m.load(madeShelf, name, &record); !found {
			break
		}
		root = record.Worktree.RepositoryRoot
	}
	return root
}

func isWritable(dir string) bool {
	trial, err := os.MkdirTemp(dir, placeSuffix+"-")
	return err == nil && os.Remove(trial) == nil
}

// removePlaceIfEmpty needs the repository's lock, under which worktrees are added there.
func removePlaceIfEmpty(w Worktree) {
	if place := filepath.Dir(w.Path); strings.HasSuffix(place, placeSuffix) {
		_ = os.Remove(place)
	}
}

// privateDir has what only the sandbox shows to a worktree's commands: the upper layers of its overlays,
// and its copy of a Python environment from elsewhere. The plugin adds caches.
func (m *Manager) privateDir(name string) string { return filepath.Join(m.state, "private", name) }

// DropCaches removes what the plugin has kept for one plan or task alone, under a path of the state folder's caches.
func (m *Manager) DropCaches(scratch string) error {
	return removeTree(filepath.Join(m.state, "caches", scratch))
}
