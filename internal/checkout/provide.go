package checkout

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

// includeFile lists, in Git's ignore syntax, the ignored files that each new worktree gets a copy of.
const includeFile = ".worktreeinclude"

// survey is what the user's checkout has beyond its commits.
type survey struct {
	ignored, included, uncommitted []string
}

func (r *Repository) survey(ctx context.Context, wantUncommitted bool) (found survey, err error) {
	view, err := r.view()
	if err != nil {
		return found, err
	}
	defer view.Close()
	if found.ignored, err = view.Ignored(ctx, ""); err != nil {
		return found, err
	}
	found.ignored = slices.DeleteFunc(found.ignored, inCache)
	if r.made != nil { // An overlay's mount point is empty, so Git may not list it.
		found.ignored = append(found.ignored, r.made.givenNames()...)
	}
	if rules := filepath.Join(r.Root(), includeFile); isRegular(rules) {
		matching, err := view.Ignored(ctx, rules)
		if err != nil {
			return found, err
		}
		found.included = intersect(found.ignored, matching)
	}
	if wantUncommitted {
		found.uncommitted, err = r.uncommitted(ctx, view)
	}
	return found, err
}

func isRegular(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.Mode().IsRegular()
}

func (r *Repository) uncommitted(ctx context.Context, view *gitwork.View) ([]string, error) {
	filters, _, err := r.filters()
	if err != nil {
		return nil, err
	}
	view.UseFilters(filters, r.settings, false)
	head, err := r.Commit(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	staged, err := view.Staged(ctx, head)
	if err != nil {
		return nil, err
	}
	scan, err := r.scan(ctx, view, nil, nil)
	names := slices.Concat(gitwork.Names(staged), namesOf(scan.Files), scan.Gone)
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// intersect returns the paths that both lists cover, where a folder covers what is in it.
func intersect(a, b []string) []string {
	var both []string
	for _, pair := range [][2][]string{{a, b}, {b, a}} {
		covering := setOf(pair[0])
		for _, name := range pair[1] {
			if isCovered(covering, name) {
				both = append(both, path.Clean(name))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(both)))
}

func isCovered(covering map[string]bool, name string) bool {
	for above := path.Clean(name); above != "."; above = path.Dir(above) {
		if covering[above] {
			return true
		}
	}
	return false
}

// resolveLinks turns what was asked for into paths from the checkout's root.
func (b *builder) resolveLinks(asked []string) ([]string, error) {
	r := b.source
	var links []string
	for _, given := range asked {
		pattern, err := paths.Expand(given)
		if err != nil || pattern == "" {
			return nil, fmt.Errorf("link %q is not a path", given)
		}
		if filepath.IsAbs(pattern) {
			pattern = filepath.Join(gitwork.RealPath(filepath.Dir(pattern)), filepath.Base(pattern))
		} else {
			pattern = filepath.Join(r.dir, pattern)
		}
		route, err := filepath.Rel(r.Root(), pattern)
		route = filepath.ToSlash(route)
		if err != nil || route == "." || !filepath.IsLocal(route) ||
			slices.Contains(strings.Split(route, "/"), ".git") {
			return nil, fmt.Errorf("link %q is not a path inside the checkout %s", given, r.Root())
		}
		matches := []string{route}
		if !gitwork.Exists(pattern) {
			matches, _ = fs.Glob(os.DirFS(r.Root()), route)
		}
		if len(matches) == 0 {
			b.note("%q was not linked: the checkout has no such path", given)
		}
		links = append(links, matches...)
	}
	return slices.Compact(slices.Sorted(slices.Values(links))), nil
}

func (m *made) provided() map[string]bool { return setOf(m.Provided) }

// litter is ignored, and missed by no one.
var litter = []string{".DS_Store", "__pycache__", "Thumbs.db", ".idea"}

func (b *builder) noteMissing(found survey) {
	provided := b.record.provided()
	missing := slices.DeleteFunc(found.ignored, func(name string) bool {
		return isCovered(provided, name) || slices.Contains(litter, path.Base(name))
	})
	// What a project needs to run is mostly near its top.
	depth := func(name string) int { return strings.Count(path.Clean(name), "/") }
	slices.SortStableFunc(missing, func(a, b string) int { return depth(a) - depth(b) })
	if len(missing) > 0 {
		b.note("the worktree lacks these ignored paths, which link or %s can bring: %s", includeFile,
			ListNames(missing))
	}
	uncommitted := slices.DeleteFunc(found.uncommitted, func(name string) bool { return isCovered(provided, name) })
	if len(uncommitted) > 0 {
		b.note("the worktree lacks the uncommitted work, which from:%q can bring, in %s", FromCheckout,
			ListNames(uncommitted))
	}
}
