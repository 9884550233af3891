package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"

	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// Resupply gives a worktree its folders anew, whatever its agent has done to them.
func (m *Manager) Resupply(ctx context.Context, w Worktree, supplies Supplies) error {
	var record made
	found, err := m.load(madeShelf, w.Name(), &record)
	hasNothing := len(record.Given)+len(record.Links) == 0 && reflect.DeepEqual(record.Supplies, supplies)
	if !found || hasNothing {
		return err
	}
	return m.rebuild(ctx, w, supplies, func(*builder, *openWorktree, *os.Root) error { return nil })
}

// DropDependencies removes the dependency folders that commands have installed in a worktree.
// Few installers take out what a manifest has ceased to ask for.
func (m *Manager) DropDependencies(ctx context.Context, w Worktree, supplies Supplies) error {
	return m.rebuild(ctx, w, supplies, func(_ *builder, o *openWorktree, root *os.Root) error {
		ignored, err := o.listFiles(func(view *gitwork.View) ([]string, error) { return view.Ignored(ctx, "") })
		for _, name := range dependencyFolders(o.Path, ignored) {
			err = errors.Join(err, removeUnder(root, name))
		}
		return err
	})
}

// Reset makes a worktree what a fresh one of a commit would be: its HEAD, index and files, with no ignored file but
// its supplies and the caches of tools. since is as in Spec.
func (m *Manager) Reset(ctx context.Context, w Worktree, commit, since string, supplies Supplies) error {
	return m.rebuild(ctx, w, supplies, func(b *builder, o *openWorktree, root *os.Root) error {
		// The index still has the last commit, so whatever it lacks was left by a command.
		strays, err := o.listFiles(func(view *gitwork.View) ([]string, error) { return view.Untracked(ctx) })
		if err != nil {
			return err
		}
		for _, sub := range b.record.Submodules {
			strays = append(strays, sub.Path)
		}
		for _, name := range append(strays, b.record.Provided...) {
			if err := removeStray(root, path.Clean(name)); err != nil {
				return err
			}
		}
		b.since, b.record.Submodules, b.record.Provided = since, nil, nil
		err = errors.Join(removeTree(filepath.Join(w.GitDir, "modules")), o.folder.WritePointer(root))
		if err != nil {
			return err
		}
		if err := b.checkOut(ctx, commit); err != nil {
			return err
		}
		return o.folder.SetRef(ctx, "HEAD", commit)
	})
}

// removeStray spares a folder that calls itself a cache, since its tool knows what in it is stale.
func removeStray(root *os.Root, name string) error {
	dir := filepath.Join(root.Name(), name)
	isCache := isRealFolder(root, name) && gitwork.Exists(filepath.Join(dir, "CACHEDIR.TAG")) && !deps.IsFolder(dir)
	if !isCache && path.Base(name) != cacheFolder {
		return removeUnder(root, name)
	}
	if !gitwork.Exists(filepath.Join(dir, ".rustc_info.json")) {
		return nil
	}
	// Cargo keeps its finished programs there too, those whose source has gone included.
	outputs, err := fs.Glob(root.FS(), name+"/*/*")
	for _, output := range outputs {
		if !isRealFolder(root, output) {
			err = errors.Join(err, removeUnder(root, output))
		}
	}
	return err
}

// rebuild changes a worktree, and then supplies it afresh.
func (m *Manager) rebuild(
	ctx context.Context, w Worktree, supplies Supplies, change func(*builder, *openWorktree, *os.Root) error,
) error {
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	source, err := m.openTarget(ctx, o.Worktree)
	if err != nil {
		return err
	}
	defer source.Close()
	source.dir = filepath.Join(source.Root(), o.Worktree.subfolder())
	root, err := os.OpenRoot(o.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	b := &builder{source: source, record: *o.made}
	b.record.Worktree, b.record.Supplies = o.Worktree, supplies
	links, err := b.resolveLinks(supplies.Link)
	if err != nil {
		return err
	}
	found, err := source.survey(ctx, false)
	if err != nil {
		return err
	}
	if err := change(b, o, root); err != nil {
		return err
	}
	// The record is saved even after a failure, so that the next try takes back whatever this one gave.
	return errors.Join(b.supply(ctx, links, found), m.save(madeShelf, w.Name(), b.record))
}

func (r *Repository) listFiles(list func(*gitwork.View) ([]string, error)) ([]string, error) {
	view, err := r.view()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	return list(view)
}

// Project describes a worktree's dependencies beside the checkout's, to find what has to be installed.
func (m *Manager) Project(ctx context.Context, w Worktree) (project deps.Project, err error) {
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return project, err
	}
	defer o.Close()
	project = deps.Project{
		Checkout: o.usersCheckout(), Workspace: o.Worktree.subfolder(),
		Given: o.made.Given, OnlyGiven: o.made.Supplies.HasSetup,
	}
	if project.After, err = o.manifests(ctx); err != nil || len(project.After)+len(project.Given) == 0 {
		return project, err
	}
	user, err := m.Open(ctx, project.Checkout)
	if err != nil {
		return project, err
	}
	defer user.Close()
	project.Before, err = user.manifests(ctx)
	return project, err
}

func (r *Repository) manifests(ctx context.Context) (deps.Manifests, error) {
	names, err := r.listFiles(func(view *gitwork.View) ([]string, error) { return view.Files(ctx, deps.ManifestHints) })
	if err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(r.Root())
	if err != nil {
		return nil, err
	}
	defer root.Close()
	manifests := deps.Manifests{}
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !deps.IsManifest(name) }) {
		if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() {
			continue // it was deleted
		}
		content, err := root.ReadFile(name)
		if err != nil {
			return nil, err
		}
		manifests[name] = string(content)
	}
	return manifests, nil
}
