package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"dshmcp/internal/checkout/gitwork"
)

// maxInner is how many submodules and nested repositories a snapshot looks into.
const maxInner = 32

// submodule is one that was checked out in a worktree.
type submodule struct {
	Path, Commit string
	// GitDir is the copy's own, and Lender that of the user's submodule.
	GitDir, Lender string
	Filters        []gitwork.Filter
}

// addSubmodules checks out a commit's submodules, and theirs, from the user's own copies. Nothing is fetched.
// prefix is the commit's folder in the worktree.
func (b *builder) addSubmodules(ctx context.Context, view *gitwork.View, commit, prefix string) error {
	commits, err := view.Submodules(ctx, commit)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(commits)) {
		sub := submodule{Path: path.Join(prefix, name), Commit: commits[name]}
		if !gitwork.Exists(filepath.Join(b.record.Worktree.Path, sub.Path)) {
			continue // A sparse checkout leaves it out.
		}
		if err := b.addSubmodule(ctx, sub); err != nil {
			b.note("the submodule %q is missing: %s", sub.Path, firstLine(err.Error()))
		}
	}
	return ctx.Err()
}

func (b *builder) addSubmodule(ctx context.Context, sub submodule) error {
	original, err := b.source.innerFolder(ctx, sub.Path)
	if err != nil {
		return err
	}
	lender, err := b.source.m.open(ctx, original)
	if err != nil {
		return err
	}
	defer lender.Close()
	if found, err := lender.Commit(ctx, sub.Commit); found == "" {
		return errors.Join(err, fmt.Errorf("the checkout's copy lacks the commit %.12s", sub.Commit))
	}
	if sub.Filters, _, err = lender.filters(); err != nil {
		return err
	}
	sub.Lender = original.GitDir
	sub.GitDir = filepath.Join(b.record.Worktree.GitDir, "modules", strconv.Itoa(len(b.record.Submodules)))
	folder := gitwork.Folder{Root: filepath.Join(b.record.Worktree.Path, sub.Path), GitDir: sub.GitDir}
	if err := folder.InitBorrowing(lender.objects, sub.Commit); err != nil {
		return err
	}
	b.record.Submodules = append(b.record.Submodules, sub)
	view, err := b.source.innerView(ctx, folder, sub)
	if err != nil {
		return err
	}
	defer view.Close()
	if _, err := view.Populate(ctx, folder, sub.Commit); err != nil {
		return err
	}
	return b.addSubmodules(ctx, view, sub.Commit, sub.Path)
}

var errNotCheckedOut = errors.New("the checkout has no copy of it")

// innerFolder finds the repository at a path of the checkout. In a worktree, only the record is believed.
func (r *Repository) innerFolder(ctx context.Context, name string) (gitwork.Folder, error) {
	root := filepath.Join(r.Root(), name)
	if r.made != nil {
		if sub, found := r.made.submodule(name); found {
			return gitwork.Folder{Root: root, GitDir: sub.Lender}, nil
		}
		return gitwork.Folder{}, errNotCheckedOut
	}
	if !gitwork.Exists(filepath.Join(root, ".git")) {
		return gitwork.Folder{}, errNotCheckedOut
	}
	folder, err := gitwork.Discover(ctx, root)
	if err == nil && folder.Root != root {
		return folder, errNotCheckedOut
	}
	return folder, err
}

// innerView sees a submodule's files, with the objects and settings of its lender.
func (r *Repository) innerView(ctx context.Context, folder gitwork.Folder, sub submodule) (*gitwork.View, error) {
	lender := gitwork.Folder{GitDir: sub.Lender}
	settings, err := lender.Settings(ctx)
	if err != nil {
		return nil, err
	}
	delete(settings, "core.sparsecheckout")
	objects := gitwork.Objects{Dir: r.objects.Dir, Lender: lender.CommonDir(), SHA256: settings.SHA256()}
	view, err := objects.View(folder, settings)
	if err == nil {
		view.UseFilters(sub.Filters, settings, true)
	}
	return view, err
}

// innerState is how a submodule or nested repository stands.
type innerState struct {
	head string
	scan gitwork.Scan
}

func (s innerState) isClean() bool {
	return len(s.scan.Files)+len(s.scan.Gone)+len(s.scan.Nested)+len(s.scan.Closed) == 0
}

func (r *Repository) readInner(ctx context.Context, name string) (innerState, error) {
	folder, err := r.innerFolder(ctx, name)
	if err != nil {
		return innerState{}, err
	}
	sub := submodule{Lender: folder.GitDir}
	if r.made != nil {
		sub, _ = r.made.submodule(name)
		folder.GitDir = sub.GitDir
	}
	view, err := r.innerView(ctx, folder, sub)
	if err != nil {
		return innerState{}, err
	}
	defer view.Close()
	var state innerState
	if state.head, err = folder.Resolve(ctx, "HEAD"); err != nil {
		return state, err
	}
	state.scan, err = view.Scan(ctx, nil, nil)
	return state, err
}

// fingerprints gives a text for each inner repository that changes when its files do.
func (r *Repository) fingerprints(ctx context.Context, names []string) map[string]string {
	prints := map[string]string{}
	for len(names) > 0 && len(prints) < 2*maxInner {
		name := path.Clean(names[0])
		names = names[1:]
		state, err := r.readInner(ctx, name)
		if err != nil {
			prints[name] = folderFingerprint(filepath.Join(r.Root(), name))
			continue
		}
		parts := slices.Concat([]string{state.head}, state.scan.Gone, state.scan.Nested)
		for _, file := range state.scan.Files {
			parts = append(parts, file.Name+standIn(file))
		}
		prints[name] = digest(Encode(parts))
		for _, deeper := range state.scan.Submodules {
			names = append(names, path.Join(name, deeper))
		}
	}
	return prints
}

// folderFingerprint is for a folder that Git cannot be asked about. It looks at a bounded number of files.
func folderFingerprint(root string) string {
	var parts []string
	_ = filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || len(parts) == maxUntrackedFiles {
			return fs.SkipAll
		}
		if info, err := entry.Info(); err == nil && !entry.IsDir() {
			parts = append(parts, name[len(root):]+standIn(gitwork.File{Info: info}))
		}
		return nil
	})
	return digest(Encode(parts))
}

// changedSubmodules lists the worktree's submodules that hold something which the user's copies lack.
func (o *openWorktree) changedSubmodules(ctx context.Context, tracked []string) []string {
	var changed []string
	for _, sub := range o.made.Submodules {
		state, err := o.readInner(ctx, sub.Path)
		if err != nil || !state.isClean() || state.head != sub.Commit {
			changed = append(changed, sub.Path)
		}
	}
	for _, name := range tracked {
		if _, checkedOut := o.made.submodule(name); !checkedOut && !o.isExpendable(name) {
			changed = append(changed, name)
		}
	}
	return changed
}
