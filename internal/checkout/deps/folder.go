// Package deps knows a project's installed dependencies: which folders hold them, how to give one to a worktree so
// that nothing in it leads back to the checkout, and how to bring it up to date with changed manifests.
// It runs no program. What must run is returned as a command for the sandbox.
package deps

import (
	"io/fs"
	"os"
	"path/filepath"
)

const nodeModules = "node_modules"

// IsFolder reports whether a folder holds installed dependencies.
func IsFolder(dir string) bool {
	return filepath.Base(dir) == nodeModules && isDir(dir) || IsEnvironment(dir)
}

// IsEnvironment reports whether a folder is one of Python's virtual environments.
func IsEnvironment(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, "pyvenv.cfg"))
	return err == nil
}

func isDir(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// Size is a bound on what a folder holds.
type Size struct{ Files, Bytes int64 }

// Exceeds looks no further than it has to.
func Exceeds(dir string, bound Size) (exceeds bool) {
	var seen Size
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil {
			seen.Files, seen.Bytes = seen.Files+1, seen.Bytes+info.Size()
		}
		if exceeds = seen.Files > bound.Files || seen.Bytes > bound.Bytes; exceeds {
			return fs.SkipAll
		}
		return nil
	})
	return exceeds
}
