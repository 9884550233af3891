package deps

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// clone makes a reflink, and reports whether the file system could.
func clone(from string, root *os.Root, name string) bool {
	folder, err := root.Open(filepath.Dir(name))
	if err != nil {
		return false
	}
	defer folder.Close()
	return unix.Clonefileat(unix.AT_FDCWD, from, int(folder.Fd()), filepath.Base(name), unix.CLONE_NOFOLLOW) == nil
}
