package checkout

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// Limits on what a snapshot copies of files that are not needed whole.
const (
	maxUntrackedBytes = 8 << 20
	maxSnapshotBytes  = 32 << 20
	maxUntrackedFiles = 10_000
)

// scan is the view's scan without what dshmcp itself put in a worktree.
func (r *Repository) scan(ctx context.Context, view *gitwork.View, pathspecs, include []string) (gitwork.Scan, error) {
	scan, err := view.Scan(ctx, pathspecs, include)
	if r.made != nil {
		provided := r.made.provided()
		isOurs := func(name string) bool { return isCovered(provided, name) || inCache(name) }
		scan.Files = slices.DeleteFunc(scan.Files, func(file gitwork.File) bool { return !file.Tracked && isOurs(file.Name) })
		scan.Nested = slices.DeleteFunc(scan.Nested, isOurs)
	}
	return scan, err
}

// cacheFolder is where the plugin puts the caches of tools if the sandbox lets nothing else be written.
const cacheFolder = ".dshmcp-cache"

func inCache(name string) bool { return strings.Contains("/"+name, "/"+cacheFolder+"/") }

func recordFiles(ctx context.Context, view *gitwork.View, files []gitwork.File, gone []string) (string, error) {
	if err := view.Read(ctx, namesOf(files), gone); err != nil {
		return "", err
	}
	return view.Tree(ctx)
}

// recordWhole records every file as it is, or fails.
func recordWhole(ctx context.Context, view *gitwork.View, scan gitwork.Scan) (string, error) {
	if len(scan.Closed) > 0 {
		return "", fmt.Errorf("permission to read %s was denied", ListNames(scan.Closed))
	}
	return recordFiles(ctx, view, scan.Files, scan.Gone)
}

// recordBounded records the user's files. It leaves out the unreadable, and the untracked that are over the limits.
func (r *Repository) recordBounded(ctx context.Context, view *gitwork.View, scan gitwork.Scan) (
	tree string, omitted []string, err error,
) {
	untracked := slices.DeleteFunc(slices.Clone(scan.Files), func(file gitwork.File) bool { return file.Tracked })
	cutoff := min(cutoffFor(untracked), maxUntrackedBytes)
	if len(untracked) > maxUntrackedFiles {
		cutoff = -1
	}
	var files []gitwork.File
	omitted = slices.Clone(scan.Closed)
	for _, file := range scan.Files {
		if (file.Tracked || file.Info.Size() <= cutoff) && r.readable(file) {
			files = append(files, file)
		} else {
			omitted = append(omitted, file.Name)
		}
	}
	tree, err = recordFiles(ctx, view, files, scan.Gone)
	return tree, omitted, err
}

// cutoffFor returns the largest size such that the files of at most that size fit in a snapshot together.
func cutoffFor(files []gitwork.File) int64 {
	var sizes []int64
	for _, file := range files {
		if file.Tracked || file.Info.Size() <= maxUntrackedBytes {
			sizes = append(sizes, file.Info.Size())
		}
	}
	slices.Sort(sizes)
	var total int64
	for _, size := range sizes {
		total += size
		if total > maxSnapshotBytes {
			return size - 1
		}
	}
	return maxSnapshotBytes
}

func (r *Repository) readable(file gitwork.File) bool {
	if file.Info.Mode()&fs.ModeSymlink != 0 {
		return true
	}
	opened, err := os.Open(filepath.Join(r.folder.Root, file.Name))
	return err == nil && opened.Close() == nil
}

func namesOf(files []gitwork.File) []string {
	var names []string
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

// A stand-in takes the place, in evidence, of a file that was not copied. It shows as a binary change.
const standInPattern = `[0-9]+ bytes, written at [0-9]{9,}$`

func standIn(file gitwork.File) string {
	return fmt.Sprintf("\x00%d bytes, written at %d", file.Info.Size(), file.Info.ModTime().UnixNano())
}

// takeSlot waits for a turn to read a working tree.
func (m *Manager) takeSlot(ctx context.Context) (release func(), err error) {
	if err := m.snapshots.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	return func() { m.snapshots.Release(1) }, nil
}
