package checkout

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// An agent's outputs are the ignored files that it made or edited in its worktree. No tree holds them, so they must
// be told from what dshmcp copied there and from what setup and checks wrote, which nobody would miss.

// madeByTools has the stamp of each such file, by name.
type madeByTools map[string]string

// copies lists the paths that were copied for .worktreeinclude.
func (m *made) copies() []string {
	given := m.givenNames()
	return slices.DeleteFunc(slices.Clone(m.Provided), func(name string) bool { return slices.Contains(given, name) })
}

// noteMadeByTools records the files under some names as they are now, but for the agent's outputs.
func (m *Manager) noteMadeByTools(w Worktree, names, outputs []string) error {
	stamps := madeByTools{}
	for _, name := range names {
		for file, info := range filesIn(w.Path, name) {
			stamps[file] = stamp(info)
		}
	}
	for _, file := range outputs {
		delete(stamps, file)
	}
	if len(stamps) == 0 {
		return m.drop(madeByToolsShelf, w.Name())
	}
	return m.save(madeByToolsShelf, w.Name(), stamps)
}

// NoteSetUp says that a worktree's ignored files, as its last Snapshot found them, are not its agent's.
func (m *Manager) NoteSetUp(w Worktree, work Contents) error {
	return m.noteMadeByTools(w, work.allIgnored, nil)
}

// findOutputs fills in what Contents say of ignored files.
func (o *openWorktree) findOutputs(ctx context.Context, view *gitwork.View, work *Contents) error {
	ignored, err := view.Ignored(ctx, "")
	if err != nil {
		return err
	}
	var byTools madeByTools
	if _, err := o.m.load(madeByToolsShelf, o.Name(), &byTools); err != nil {
		return err
	}
	given := setOf(o.made.givenNames())
	// A copy stays out of every tree, even if the agent has taken away the rule that ignored it.
	for _, name := range o.made.copies() {
		if !isCovered(setOf(ignored), name) {
			ignored = append(ignored, name)
		}
	}
	provided := o.made.provided()
	for _, name := range slices.DeleteFunc(ignored, func(name string) bool { return isCovered(given, name) }) {
		work.allIgnored = append(work.allIgnored, name)
		var own []string
		for file, info := range filesIn(o.Root(), name) {
			isUnstampedCopy := byTools == nil && isCovered(provided, file)
			if byTools[file] != stamp(info) && !isCovered(given, file) && !isUnstampedCopy {
				own = append(own, file)
			}
		}
		work.outputs = append(work.outputs, own...)
		if len(own) > maxNamedInFolder {
			own = []string{name}
		}
		work.Ignored = append(work.Ignored, own...)
	}
	return nil
}

// maxNamedInFolder is how many outputs in one ignored folder are named, before the folder stands for them.
const maxNamedInFolder = 3

func setOf(names []string) map[string]bool {
	set := map[string]bool{}
	for _, name := range names {
		set[path.Clean(name)] = true
	}
	return set
}

// HasArtifacts reports whether a removal has kept some of a worktree's files in its folder.
func (m *Manager) HasArtifacts(w Worktree) bool {
	return gitwork.Exists(m.path(artifactsShelf, w.Name())) && gitwork.Exists(m.Locate(w).Path)
}

// strip deletes a worktree's folder, or all of it but some paths.
func (m *Manager) strip(w Worktree, keep []string) error {
	if len(keep) == 0 {
		return errors.Join(removeTree(w.Path), m.drop(artifactsShelf, w.Name()))
	}
	return stripFolder(w.Path, ".", setOf(keep))
}

func stripFolder(root, folder string, keep map[string]bool) error {
	entries, err := os.ReadDir(filepath.Join(root, folder))
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		switch {
		case keep[name]:
		case entry.IsDir() && leadsToAny(name, keep):
			err = errors.Join(err, stripFolder(root, name, keep))
		default:
			err = errors.Join(err, removeTree(filepath.Join(root, name)))
		}
	}
	return err
}

func leadsToAny(folder string, names map[string]bool) bool {
	for name := range names {
		if strings.HasPrefix(name, folder+"/") {
			return true
		}
	}
	return false
}
