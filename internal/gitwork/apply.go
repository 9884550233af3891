package gitwork

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// ErrAlreadyApplied means that the checkout already has all of a worktree's changes.
var ErrAlreadyApplied = errors.New("the checkout already has these changes")

// Apply brings everything that differs from BaseCommit, committed or not, into
// the working tree at RepositoryRoot, merged with what changed there since. It
// neither commits nor touches the index. It returns what it changed there:
// nothing if the task changed nothing, ErrAlreadyApplied if nothing is left to
// bring. On a conflict it changes nothing and names the files.
//
// Ignored files and files inside submodules are not brought; Unmerged reports them.
func (w Worktree) Apply(ctx context.Context) ([]FileChange, error) {
	objects := w.appliedObjects()
	work, err := w.work(ctx, objects)
	if err != nil {
		return nil, err
	}
	unlock, err := lockRepository(ctx, w.commonDir())
	if err != nil {
		return nil, err
	}
	defer unlock()
	m, err := w.prepareMerge(ctx, objects, work)
	if err != nil {
		return nil, err
	}
	defer m.close()
	if len(m.repositories) > 0 {
		return nil, fmt.Errorf("nothing was applied: nested repositories and submodule changes cannot be brought over: %s; move them out of %s or undo them, then apply again",
			listNames(m.repositories), w.Path)
	}
	// If the checkout still has what was applied last time, only the task's
	// later work is new. Otherwise the two would conflict with each other.
	base, lastApplied := m.base, filepath.Join(objects, "applied")
	if last, err := os.ReadFile(lastApplied); err == nil && string(last) != work.tree {
		if has, _ := m.has(ctx, string(last)); has {
			base = string(last)
		}
	}
	if base == work.tree {
		return nil, nil
	}
	merged, conflicts, err := m.merge(ctx, base, work.tree)
	if err == nil && conflicts == nil {
		conflicts, err = m.obstacles(ctx, merged)
	}
	switch {
	case err != nil:
		return nil, err
	case conflicts != nil:
		return nil, fmt.Errorf("nothing was applied: the task's changes conflict with the checkout in %s; make those files agree here and in %s, then apply again",
			listNames(conflicts), w.Path)
	case merged == m.ours:
		return nil, ErrAlreadyApplied
	}
	changes, err := Changes(ctx, objects, State{Tree: m.ours}, State{Tree: merged})
	if err != nil {
		return nil, err
	}
	if err := m.write(ctx, merged); err != nil {
		return nil, err
	}
	// Without this note a later Apply may report a conflict, but loses nothing.
	_ = os.WriteFile(lastApplied, []byte(work.tree), 0o600)
	return changes, nil
}

// appliedObjects keeps what Apply last brought over, until Remove.
func (w Worktree) appliedObjects() string { return w.Path + ".applied" }

// work records the worktree in full. Once its folder is gone, the branch is
// all that is left of it.
func (w Worktree) work(ctx context.Context, objects string) (recording, error) {
	if _, err := os.Lstat(w.Path); errors.Is(err, fs.ErrNotExist) {
		tree, err := inGitDir(w.commonDir()).resolve(ctx, w.ref()+"^{tree}")
		if err == nil && tree == "" {
			err = fmt.Errorf("the worktree %s and its branch %q are gone", w.Path, w.Branch)
		}
		return recording{tree: tree}, err
	}
	if !w.registered() {
		return recording{}, fmt.Errorf("the repository at %s no longer knows the worktree %s; copy what you need from it by hand", w.RepositoryRoot, w.Path)
	}
	s, err := w.checkout().shadow(ctx, objects)
	if err != nil {
		return recording{}, err
	}
	defer s.close()
	s.fatalWarning = "could not open directory"
	return s.record(ctx, true, nil)
}

// merger is a shadow of the user's checkout whose index holds the tree ours.
type merger struct {
	*shadow
	base, ours string
	// repositories are the task's nested repositories and changed submodules.
	repositories []string
}

func (w Worktree) prepareMerge(ctx context.Context, objects string, work recording) (_ *merger, err error) {
	target, err := discover(ctx, w.RepositoryRoot)
	if err != nil {
		return nil, err
	}
	if target.root != w.RepositoryRoot {
		return nil, fmt.Errorf("%s is no longer the root of a checkout", w.RepositoryRoot)
	}
	s, err := target.shadow(ctx, objects)
	if err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			s.close()
		}
	}()
	m := &merger{shadow: s, repositories: work.nested}
	if m.base, err = s.run(ctx, "rev-parse", "--verify", "--end-of-options", w.BaseCommit+"^{tree}"); err != nil {
		return nil, err
	}
	edits, err := m.edits(ctx, m.base, work.tree)
	if err != nil {
		return nil, err
	}
	var touched []string
	for _, edit := range edits {
		touched = append(touched, edit.name)
		if edit.submodule {
			m.repositories = append(m.repositories, edit.name)
		}
	}
	ours, err := s.record(ctx, false, touched)
	m.ours = ours.tree
	return m, err
}

type edit struct {
	name                      string
	added, deleted, submodule bool
}

func (m *merger) edits(ctx context.Context, from, to string) ([]edit, error) {
	raw, err := m.run(ctx, "diff-tree", "-r", "-z", "--no-renames", from, to, "--")
	if err != nil {
		return nil, err
	}
	var edits []edit
	for pair := range slices.Chunk(splitNUL(raw), 2) {
		fields := strings.Fields(pair[0][1:]) // Two modes, two objects and a status.
		edits = append(edits, edit{pair[1], fields[4] == "A", fields[4] == "D", slices.Contains(fields[:2], submoduleMode)})
	}
	return edits, nil
}

// merge joins ours and theirs in memory. It returns a tree or the conflicts.
func (m *merger) merge(ctx context.Context, base, theirs string) (tree string, conflicts []string, err error) {
	// Before Git 2.40, only a shared parent can name the base.
	parent, err := m.run(ctx, "commit-tree", "-m", "base", base)
	if err != nil {
		return "", nil, err
	}
	args := []string{"merge-tree", "--write-tree", "-z", "--name-only", "--no-messages"}
	for _, side := range []string{m.ours, theirs} {
		commit, err := m.run(ctx, "commit-tree", "-m", "side", "-p", parent, side)
		if err != nil {
			return "", nil, err
		}
		args = append(args, commit)
	}
	output, err := m.run(ctx, args...)
	tree, names, _ := strings.Cut(output, "\x00")
	if !answeredNo(err) || tree == "" {
		return tree, nil, err
	}
	for _, name := range splitNUL(names) {
		// Git names a file that clashes with a folder after its side.
		for _, commit := range args[len(args)-2:] {
			name = strings.TrimSuffix(name, "~"+commit)
		}
		conflicts = append(conflicts, name)
	}
	if conflicts == nil { // A folder that was split in two has no one file to blame.
		conflicts = []string{"."}
	}
	return "", conflicts, nil
}

// has reports whether the checkout already has every change from base to tree.
func (m *merger) has(ctx context.Context, tree string) (bool, error) {
	merged, _, err := m.merge(ctx, m.base, tree)
	return merged == m.ours, err
}

// obstacles lists what ours does not record but merged would overwrite: Git
// treats ignored files as expendable.
func (m *merger) obstacles(ctx context.Context, merged string) ([]string, error) {
	edits, err := m.edits(ctx, m.ours, merged)
	if err != nil {
		return nil, err
	}
	// Compared as files, since a file system may take two names for one.
	deleted := map[string]fs.FileInfo{}
	for _, edit := range edits {
		if info, err := m.lstat(edit.name); edit.deleted && err == nil {
			deleted[strings.ToLower(edit.name)] = info
		}
	}
	found := map[string]bool{}
	var obstacles []string
	check := func(name string) {
		info, err := m.lstat(name)
		if err == nil && !info.IsDir() && !found[name] && !os.SameFile(info, deleted[strings.ToLower(name)]) {
			found[name], obstacles = true, append(obstacles, name)
		}
	}
	for _, edit := range edits {
		if !edit.added {
			continue
		}
		for name := edit.name; name != path.Dir(name); name = path.Dir(name) {
			check(name)
		}
		if info, err := m.lstat(edit.name); err == nil && info.IsDir() {
			if err := fs.WalkDir(os.DirFS(m.dir), edit.name, func(name string, _ fs.DirEntry, err error) error {
				check(name)
				return err
			}); err != nil {
				return nil, err
			}
		}
	}
	return obstacles, nil
}

// write turns the working tree from ours into merged. Git first checks that no
// file it will replace has changed since ours was recorded.
func (m *merger) write(ctx context.Context, merged string) error {
	if _, err := m.run(ctx, "update-index", "-q", "--refresh"); err != nil {
		return err
	}
	m.fatalWarning = "unable to unlink"
	// Stopping halfway would be worse than finishing.
	if _, err := m.run(context.WithoutCancel(ctx), "read-tree", "-m", "-u", "--no-sparse-checkout", m.ours, merged); err != nil {
		return fmt.Errorf("some files may not have been written; fix the cause and apply again for the rest: %w", err)
	}
	return nil
}
