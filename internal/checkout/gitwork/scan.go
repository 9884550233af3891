package gitwork

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// File is a file or link whose content may differ from the index.
type File struct {
	Name    string
	Info    fs.FileInfo
	Tracked bool
}

// Scan is how a working tree differs from its index. Ignored files are not in it.
type Scan struct {
	Files []File
	// Gone are tracked names that are no file any more.
	Gone []string
	// Closed are names that could not be looked at, for want of permission.
	Closed []string
	// Submodules lists them all, and Moved those whose commit may have changed.
	Submodules, Moved []string
	// Nested are the repositories that Git does not track.
	Nested []string
}

// Scan looks at the files that match the pathspecs, or at all. Files named in include count as tracked,
// even when ignored. It clears the marks with which an index hides edits from Git.
func (v *View) Scan(ctx context.Context, pathspecs, include []string) (Scan, error) {
	args := []string{"ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard", "--"}
	listing, warnings, err := v.converse(ctx, "", append(args, pathspecs...)...)
	if err != nil {
		return Scan{}, err
	}
	scan := Scan{Closed: closedFolders(warnings)}
	tracked := map[string]bool{}
	var hidden []string
	for _, line := range splitNUL(listing) {
		tag, entry := line[0], line[2:]
		stage, name, _ := strings.Cut(entry, "\t")
		switch {
		case tag == '?' && strings.HasSuffix(entry, "/"):
			scan.Nested = append(scan.Nested, entry)
		case tag == '?':
			tracked[entry] = false
		case strings.HasPrefix(stage, SubmoduleMode) && (tag == 'H' || tag == 'S'):
			scan.Submodules = append(scan.Submodules, name)
		case strings.HasPrefix(stage, SubmoduleMode):
			scan.Moved = append(scan.Moved, name)
		case tag == 'H': // A second line follows if it was modified.
		case tag == 'h', tag == 'S', tag == 's': // Assumed unchanged, or outside a sparse checkout.
			if tag == 'h' || Exists(filepath.Join(v.dir, name)) {
				hidden = append(hidden, name)
				tracked[name] = true
			}
		default:
			tracked[name] = true
		}
	}
	for _, name := range include {
		if info, err := v.Lstat(name); err == nil && !info.IsDir() {
			tracked[name] = true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(tracked)) {
		info, err := v.Lstat(name)
		switch {
		case errors.Is(err, fs.ErrPermission):
			scan.Closed = append(scan.Closed, name)
		case err == nil && (info.Mode().IsRegular() || info.Mode()&fs.ModeSymlink != 0):
			scan.Files = append(scan.Files, File{name, info, tracked[name]})
		default:
			scan.Gone = append(scan.Gone, name)
		}
	}
	return scan, errors.Join(
		v.updateIndex(ctx, hidden, "--no-assume-unchanged", "--stdin"),
		v.updateIndex(ctx, hidden, "--no-skip-worktree", "--stdin"),
	)
}

func closedFolders(warnings string) []string {
	var names []string
	for line := range strings.Lines(warnings) {
		if rest, found := strings.CutPrefix(line, "warning: could not open directory '"); found {
			name, _, _ := strings.Cut(rest, "': ")
			names = append(names, name)
		}
	}
	return names
}

// Ignored lists the ignored files. A folder that a rule ignores whole stands for its files, and ends in a slash.
// With a file of rules, those are used instead of the repository's.
func (v *View) Ignored(ctx context.Context, rulesFile string) ([]string, error) {
	rules := "--exclude-standard"
	if rulesFile != "" {
		rules = "--exclude-from=" + rulesFile
	}
	listing, err := v.run(ctx, "ls-files", "-z", "--others", "--ignored", "--directory", rules)
	// Git also lists a folder that merely holds nothing else, just before what it holds.
	names := splitNUL(listing)
	var deepest []string
	for n, name := range names {
		isParent := strings.HasSuffix(name, "/") && n+1 < len(names) && strings.HasPrefix(names[n+1], name)
		if !isParent {
			deepest = append(deepest, name)
		}
	}
	return deepest, err
}

// Untracked lists all that the index lacks, ignored or not. A folder stands for its files, and ends in a slash.
func (v *View) Untracked(ctx context.Context) ([]string, error) {
	listing, err := v.run(ctx, "ls-files", "-z", "--others", "--directory")
	return splitNUL(listing), err
}

// Files lists the tracked and the new files that match some pathspecs.
func (v *View) Files(ctx context.Context, pathspecs []string) ([]string, error) {
	args := []string{"ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"}
	listing, err := v.run(ctx, append(args, pathspecs...)...)
	return splitNUL(listing), err
}

// Ignores reports whether the repository's rules ignore a path that holds nothing tracked.
func (v *View) Ignores(ctx context.Context, name string) (bool, error) {
	_, err := v.run(ctx, "check-ignore", "--quiet", "--", "./"+name)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}
