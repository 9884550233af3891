package checkout

import (
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// This file is the hub's side of sending code to other machines.

// Origin is what a machine must know of a repository, besides its commits.
type Origin struct {
	// Key is the same for every plan on one repository.
	Key string
	// Subfolder is the workspace's path from the root, with slashes.
	Subfolder string
	SHA256    bool `json:",omitempty"`
	// Shallow and Excludes are the texts of Git's files: where the history ends, and the user's own ignore rules.
	Shallow  string `json:",omitempty"`
	Excludes string `json:",omitempty"`
}

// Origin describes the repository for other machines.
func (r *Repository) Origin() Origin {
	text := func(file string) string {
		content, _ := os.ReadFile(file) // Each of these is optional.
		return string(content)
	}
	ownRules := filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "git", "ignore")
	ownRules, _ = paths.Expand(cmp.Or(r.settings["core.excludesfile"], ownRules))
	return Origin{
		Key: digest(r.id()), Subfolder: filepath.ToSlash(r.subfolder()), SHA256: r.settings.SHA256(),
		Shallow:  text(filepath.Join(r.folder.CommonDir(), "shallow")),
		Excludes: text(ownRules) + "\n" + text(filepath.Join(r.folder.CommonDir(), "info", "exclude")),
	}
}

// OnlyHere names what worktrees of a commit would get from this checkout, and no bundle can carry. It is "" if
// there is nothing.
func (r *Repository) OnlyHere(ctx context.Context, commit string, supplies Supplies) (string, error) {
	if r.settings.Partial() {
		return "the repository is a partial clone", nil
	}
	if why, err := r.outsideBundles(ctx, commit); why != "" || err != nil {
		return why, err
	}
	found, err := r.survey(ctx, false)
	if err != nil {
		return "", err
	}
	links, err := (&builder{source: r}).resolveLinks(supplies.Link)
	if err != nil {
		return "", err
	}
	isInstalled := func(name string) bool { return deps.IsFolder(filepath.Join(r.Root(), name)) }
	if data := slices.DeleteFunc(slices.Concat(links, found.included), isInstalled); len(data) > 0 {
		return "link or " + includeFile + " gives its tasks " + ListNames(data), nil
	}
	given := dependencyFolders(r.Root(), found.ignored)
	if len(given) == 0 && deps.IsPythonProject(r.dir) {
		if environment := cmp.Or(supplies.Toolchain["VIRTUAL_ENV"], deps.ManagedEnvironment(r.dir)); environment != "" {
			given = append(given, environment)
		}
	}
	if len(given) > 0 && !supplies.HasSetup {
		return "its tasks are given " + ListNames(given) + ", and it has no setup command that installs those elsewhere", nil
	}
	return "", nil
}

func (r *Repository) outsideBundles(ctx context.Context, commit string) (string, error) {
	return withBare(r.objects, func(view *gitwork.View) (string, error) {
		if submodules, err := view.Submodules(ctx, commit); len(submodules) > 0 || err != nil {
			return "the repository has submodules", err
		}
		if len(r.settings.Filters()) == 0 {
			return "", nil
		}
		if isFiltered, err := view.UsesFilters(ctx, commit); isFiltered || err != nil {
			return "the repository uses Git LFS or another filter", err
		}
		return "", nil
	})
}

// Bundle writes some commits for a machine that has some others.
func (r *Repository) Bundle(ctx context.Context, to io.Writer, wanted, had []string) error {
	_, err := withBare(r.objects, func(view *gitwork.View) (struct{}, error) {
		return struct{}{}, view.Bundle(ctx, to, wanted, had)
	})
	return err
}
