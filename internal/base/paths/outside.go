package paths

import "path/filepath"

// Outside reports whether an agent that is in a directory has left its task's folder. An empty directory
// means that it never moved. DSH keeps worktrees of its own inside a repository, and those count as outside.
func Outside(folder, directory string) bool {
	if folder == "" || directory == "" || directory == folder {
		return false
	}
	return !Within(folder, directory) || Within(filepath.Join(folder, ".agents", "worktrees"), directory)
}
