package checkout

import (
	"fmt"
	"io/fs"
	"iter"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// cachePatterns match the ignored files and folders that their tools make again.
var cachePatterns = []string{
	"node_modules", "__pycache__", "*.pyc", "*.egg-info", ".coverage", "*.tsbuildinfo", ".eslintcache", ".gradle",
	".DS_Store", "Thumbs.db", cacheFolder,
}

// isCache is true of a folder of dependencies too.
func isCache(root, name string) bool {
	matches := func(pattern string) bool {
		matched, _ := path.Match(pattern, path.Base(name))
		return matched
	}
	dir := filepath.Join(root, name)
	return slices.ContainsFunc(cachePatterns, matches) || gitwork.Exists(filepath.Join(dir, "CACHEDIR.TAG")) || deps.IsFolder(dir)
}

// filesIn walks an ignored file or folder, and leaves out the caches. What cannot be read comes with no information.
func filesIn(root, name string) iter.Seq2[string, fs.FileInfo] {
	return func(yield func(string, fs.FileInfo) bool) {
		for above := path.Dir(path.Clean(name)); above != "."; above = path.Dir(above) {
			if isCache(root, above) {
				return
			}
		}
		_ = filepath.WalkDir(filepath.Join(root, name), func(file string, entry fs.DirEntry, err error) error {
			route := filepath.ToSlash(strings.TrimPrefix(file, root+string(filepath.Separator)))
			var info fs.FileInfo
			switch {
			case err != nil && !gitwork.Exists(file):
				return nil
			case err != nil:
			case isCache(root, route) && entry.IsDir():
				return fs.SkipDir
			case isCache(root, route), entry.IsDir():
				return nil
			default:
				info, _ = entry.Info()
			}
			if !yield(route, info) {
				return fs.SkipAll
			}
			return nil
		})
	}
}

// stamp tells one version of a file from another.
func stamp(info fs.FileInfo) string {
	if info == nil {
		return "unreadable"
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// isExpendable reports whether an ignored path holds nothing but caches and empty folders.
func (o *openWorktree) isExpendable(name string) bool {
	for range filesIn(o.Root(), name) {
		return isCovered(o.made.provided(), name)
	}
	return true
}
