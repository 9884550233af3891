//go:build unix

package checkout

import (
	"io/fs"
	"os"
	"syscall"
)

func onOneDisk(a, b string) bool {
	var statA, statB syscall.Stat_t
	return syscall.Stat(a, &statA) == nil && syscall.Stat(b, &statB) == nil && statA.Dev == statB.Dev
}

func isPrivateFolder(info fs.FileInfo) bool {
	stat, isUnix := info.Sys().(*syscall.Stat_t)
	return isUnix && info.IsDir() && int(stat.Uid) == os.Geteuid()
}
