package checkout

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/checkout/gitwork"
)

// Git can bring back no ignored file, and an agent's `git clean` deletes them all. So each snapshot of the user's
// own folder also copies the small ones, such as a .env, into a tree that no diff shows.

const (
	maxIgnoredBytes = 1 << 20
	// maxIgnoredTotal and maxIgnoredFiles bound one snapshot.
	maxIgnoredTotal = 8 << 20
	maxIgnoredFiles = 500
	// An ignored folder with more files is taken for a build's output.
	maxFilesInIgnoredFolder = 50
)

// ignoredCopy is the user's small ignored files at one moment.
type ignoredCopy struct {
	Tree string
	// Files are ignored one by one. InFolders lie in folders that are ignored whole.
	Files, InFolders []string `json:",omitempty"`
}

func (s source) copyIgnored(ctx context.Context, view *gitwork.View) (copied ignoredCopy, err error) {
	ignored, err := view.Ignored(ctx, "")
	if err != nil {
		return copied, err
	}
	// Files go before folders, and the shallow before the deep.
	slices.SortStableFunc(ignored, func(a, b string) int { return strings.Count(a, "/") - strings.Count(b, "/") })
	texts, room := map[string]string{}, maxIgnoredTotal
	for _, name := range ignored {
		for _, file := range s.smallFilesIn(name) {
			content, err := os.ReadFile(filepath.Join(s.Root(), file))
			if err != nil || len(content) > room || len(texts) == maxIgnoredFiles {
				continue
			}
			texts[file], room = string(content), room-len(content)
			if file == name {
				copied.Files = append(copied.Files, file)
			} else {
				copied.InFolders = append(copied.InFolders, file)
			}
		}
	}
	if len(texts) > 0 {
		copied.Tree, err = withBare(s.objects, func(bare *gitwork.View) (string, error) { return treeOfTexts(ctx, bare, texts) })
	}
	return copied, err
}

func (s source) smallFilesIn(name string) (files []string) {
	home, hasHome := s.homeWithin()
	seen := 0
	for file, info := range filesIn(s.Root(), name) {
		if seen++; seen > maxFilesInIgnoredFolder {
			return nil
		}
		isOurs := hasHome && isCovered(setOf([]string{home}), file)
		isInGit := slices.Contains(strings.Split(file, "/"), ".git")
		if !isOurs && !isInGit && info != nil && info.Mode().IsRegular() && info.Size() <= maxIgnoredBytes {
			files = append(files, file)
		}
	}
	return files
}

func treeOfTexts(ctx context.Context, view *gitwork.View, texts map[string]string) (string, error) {
	entries, err := view.Store(ctx, texts)
	if err == nil {
		err = view.Set(ctx, entries)
	}
	if err != nil {
		return "", err
	}
	return view.Tree(ctx)
}

// rescue puts the ignored files that were lost between two states where the user can get them, and says so.
func (m *Manager) rescue(ctx context.Context, owner string, before, after State) (note string) {
	if before.Ignored.Tree == after.Ignored.Tree || before.Ignored.Tree == "" {
		return ""
	}
	dir := filepath.Join(m.state, "rescued", owner)
	objects := m.objectsOf(before.Repository, isSHA256(before.Tree))
	lost, err := withBare(objects, func(view *gitwork.View) ([]string, error) {
		return exportLost(ctx, view, before, dir)
	})
	switch {
	case err != nil:
		return "ignored files changed, and their earlier copies could not be read: " + firstLine(err.Error())
	case len(lost) > 0:
		return fmt.Sprintf("these ignored files were deleted or overwritten: %s; their earlier copies are in %s", ListNames(lost), dir)
	}
	return ""
}

// exportLost passes over a file that has only grown, as a log does, and over one that a build has rewritten.
func exportLost(ctx context.Context, view *gitwork.View, before State, dir string) (lost []string, err error) {
	earlier, err := os.MkdirTemp(view.Scratch(), "")
	if err == nil {
		err = view.Load(ctx, before.Ignored.Tree)
	}
	names := slices.Concat(before.Ignored.Files, before.Ignored.InFolders)
	if err := cmp.Or(err, view.Export(ctx, names, earlier)); err != nil {
		return nil, err
	}
	for n, name := range names {
		old, err := os.ReadFile(filepath.Join(earlier, name))
		if err != nil {
			return nil, err
		}
		file := filepath.Join(before.Root, name)
		_, statErr := os.Lstat(file)
		mayBeOverwritten := n < len(before.Ignored.Files) && isRegular(file)
		if errors.Is(statErr, fs.ErrNotExist) || mayBeOverwritten && !startsWith(file, old) {
			lost = append(lost, name)
			if err := atomicfile.Write(filepath.Join(dir, path.Clean(name)), old, 0o600); err != nil {
				return nil, err
			}
		}
	}
	return lost, nil
}

func startsWith(file string, start []byte) bool {
	opened, err := os.Open(file)
	if err != nil {
		return false
	}
	defer opened.Close()
	found := make([]byte, len(start))
	n, _ := opened.ReadAt(found, 0)
	return bytes.Equal(found[:n], start)
}
