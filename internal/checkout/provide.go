package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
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
		covering := map[string]bool{}
		for _, name := range pair[0] {
			covering[path.Clean(name)] = true
		}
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

func (b *builder) provided() map[string]bool {
	provided := map[string]bool{}
	for _, name := range b.record.Provided {
		provided[name] = true
	}
	return provided
}

// link takes sorted names, so a folder comes before what is in it.
func (b *builder) link(root *os.Root, names []string) error {
	for _, name := range names {
		if isCovered(b.provided(), name) {
			continue
		}
		if _, err := root.Lstat(name); err == nil {
			return fmt.Errorf("link %q is tracked by Git, or holds files that are; "+
				"only ignored paths can be linked", name)
		}
		err := root.MkdirAll(path.Dir(name), 0o777)
		if err == nil {
			err = root.Symlink(filepath.Join(b.source.Root(), name), name)
		}
		if err != nil {
			b.note("%q was not linked: %v%s", name, err, linkAdvice())
			continue
		}
		b.record.Provided = append(b.record.Provided, name)
		b.record.Links = append(b.record.Links, name)
	}
	if len(b.record.Links) > 0 && sandboxHides(b.source.Root()) {
		b.note("the links lead nowhere in DSH's sandbox if that is bubblewrap, which hides the checkout in /tmp; "+
			"move the checkout, or list the paths in %s to have them copied", includeFile)
	}
	return nil
}

// sandboxHides reports whether a folder lies in /tmp on Linux, where bubblewrap gives each command an empty one.
func sandboxHides(folder string) bool {
	return runtime.GOOS == "linux" && strings.HasPrefix(folder, "/tmp/")
}

// linkAdvice is for Windows, which by default lets only an administrator make a symbolic link.
func linkAdvice() string {
	if runtime.GOOS != "windows" {
		return ""
	}
	return "; turn on Windows' Developer Mode, or list the path in " + includeFile + " to have it copied"
}

// include copies ignored files. What the worktree already has, tracked or linked, stays as it is.
func (b *builder) include(ctx context.Context, root *os.Root, names []string) {
	linked := b.provided()
	for _, name := range names {
		if isCovered(linked, name) {
			continue
		}
		if err := b.copyTree(ctx, root, name); err != nil {
			b.note("%q was not copied whole: %s", name, firstLine(err.Error()))
		}
		b.record.Provided = append(b.record.Provided, name)
	}
}

func (b *builder) copyTree(ctx context.Context, root *os.Root, top string) error {
	if err := root.MkdirAll(path.Dir(top), 0o777); err != nil {
		return err
	}
	var failure error
	from := b.source.Root()
	walkErr := filepath.WalkDir(filepath.Join(from, top), func(file string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(from, file)
		var info fs.FileInfo
		if err == nil {
			info, err = entry.Info()
		}
		if err != nil {
			failure = cmp.Or(failure, err)
			return nil
		}
		present, _ := root.Lstat(name)
		switch {
		case present != nil && entry.IsDir() && !present.IsDir():
			return fs.SkipDir
		case present != nil:
		case entry.IsDir():
			err = root.Mkdir(name, info.Mode().Perm()|0o700)
		default:
			err = copyFile(file, filepath.Join(root.Name(), name), info)
		}
		failure = cmp.Or(failure, err)
		return ctx.Err()
	})
	return cmp.Or(walkErr, failure)
}

// copyFile copies a link, or a file with its mode and time, to a new name. It skips sockets and the like.
func copyFile(from, to string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(from)
		if err != nil {
			return err
		}
		return os.Symlink(target, to)
	}
	if !info.Mode().IsRegular() || clone(from, to) {
		return nil
	}
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	// On Linux this is copy_file_range, which makes a reflink where the file system has them.
	_, err = io.Copy(target, source)
	err = errors.Join(err, target.Close())
	_ = os.Chmod(to, info.Mode().Perm()) // Some file systems have no modes.
	return errors.Join(err, os.Chtimes(to, info.ModTime(), info.ModTime()))
}

// litter is ignored, and missed by no one.
var litter = []string{".DS_Store", "__pycache__", "Thumbs.db", ".idea"}

func (b *builder) noteMissing(found survey) {
	provided := b.provided()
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
