package gitwork

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const (
	maxUntrackedBytes = 8 << 20
	submoduleMode     = "160000"
)

// State is a working tree at one moment. Tree can be read only with the object
// folder that its snapshot was given.
type State struct{ Root, Tree string }

// Snapshot records the working tree of the repository that holds dir: tracked
// and new files, but not ignored ones. New objects go to the private folder
// objects, and the repository's index and objects stay as they are.
//
// A new file above 8 MiB and an unreadable file are recorded by size and time
// alone, and show as binary changes. Files in submodules and in other nested
// repositories are left out.
func Snapshot(ctx context.Context, dir, objects string) (State, error) {
	c, err := discover(ctx, dir)
	if err != nil {
		return State{}, err
	}
	return c.snapshot(ctx, objects)
}

func (c checkout) snapshot(ctx context.Context, objects string) (State, error) {
	s, err := c.shadow(ctx, objects)
	if err != nil {
		return State{}, err
	}
	defer s.close()
	// Git gives up on a file that another task removes or shortens under it.
	for attempt := 1; ; attempt++ {
		recorded, err := s.record(ctx, false, nil)
		if err == nil {
			return State{Root: c.root, Tree: recorded.tree}, nil
		}
		if attempt == 3 || ctx.Err() != nil {
			return State{}, err
		}
	}
}

// recording is a tree, and the repositories inside it whose files it lacks.
type recording struct {
	tree               string
	nested, submodules []string
}

// record brings the shadow's index up to date and writes it as a tree. With
// exact, no file is replaced by a stand-in. The files named in include are
// recorded exactly if they exist, even when ignored.
func (s *shadow) record(ctx context.Context, exact bool, include []string) (recording, error) {
	result, stale, err := s.scan(ctx)
	if err != nil {
		return result, err
	}
	included := map[string]bool{}
	for _, name := range include {
		if info, err := s.lstat(name); err == nil && !info.IsDir() {
			stale[name], included[name] = true, true
		}
	}
	var read, gone []string
	var standIns strings.Builder
	for _, name := range slices.Sorted(maps.Keys(stale)) {
		info, err := s.lstat(name)
		whole := exact || included[name]
		switch {
		case errors.Is(err, fs.ErrPermission):
			if whole {
				return result, err
			}
		case err != nil:
			gone = append(gone, name)
		case info.IsDir(), info.Mode()&fs.ModeSymlink != 0:
			read = append(read, name)
		case !info.Mode().IsRegular():
			gone = append(gone, name)
		case whole, (stale[name] || info.Size() <= maxUntrackedBytes) && readable(filepath.Join(s.dir, name)):
			read = append(read, name)
		default:
			standIn := fmt.Sprintf("\x00%d bytes, written at %d", info.Size(), info.ModTime().UnixNano())
			id, err := s.feed(ctx, standIn, "hash-object", "-w", "--stdin")
			if err != nil {
				return result, err
			}
			fmt.Fprintf(&standIns, "100644 %s\t%s\x00", id, name)
		}
	}
	if err := errors.Join(
		s.updateIndex(ctx, strings.Join(gone, "\x00"), "--force-remove", "--stdin"),
		s.updateIndex(ctx, strings.Join(read, "\x00"), "--add", "--remove", "--replace", "--stdin"),
		s.updateIndex(ctx, standIns.String(), "--add", "--replace", "--index-info"),
	); err != nil {
		return result, err
	}
	// A partial clone lacks the blobs that it never checked out.
	result.tree, err = s.run(ctx, "write-tree", "--missing-ok")
	return result, err
}

// scan finds the files that may differ from the index, and whether each is
// tracked. It clears the marks with which an index hides edits from Git.
func (s *shadow) scan(ctx context.Context) (found recording, stale map[string]bool, err error) {
	listing, err := s.run(ctx, "ls-files", "-z", "-v", "--stage", "--modified", "--others", "--exclude-standard")
	if err != nil {
		return found, nil, err
	}
	stale = map[string]bool{}
	var hidden []string
	for _, line := range splitNUL(listing) {
		tag, entry := line[0], line[2:]
		if tag == '?' {
			if strings.HasSuffix(entry, "/") {
				found.nested = append(found.nested, entry)
			} else if !within(s.objects, filepath.Join(s.dir, entry)) {
				stale[entry] = false
			}
			continue
		}
		_, name, _ := strings.Cut(entry, "\t")
		if strings.HasPrefix(entry, submoduleMode) {
			found.submodules = append(found.submodules, name)
		}
		switch tag {
		case 'H': // Tracked; a second line follows if it was modified.
		case 'h', 'S', 's': // Assumed unchanged, or outside a sparse checkout.
			if tag == 'h' || exists(filepath.Join(s.dir, name)) {
				hidden, stale[name] = append(hidden, name), true
			}
		default:
			stale[name] = true
		}
	}
	names := strings.Join(hidden, "\x00")
	return found, stale, errors.Join(
		s.updateIndex(ctx, names, "--no-assume-unchanged", "--stdin"),
		s.updateIndex(ctx, names, "--no-skip-worktree", "--stdin"),
	)
}

func (s *shadow) updateIndex(ctx context.Context, input string, args ...string) error {
	if input == "" {
		return nil
	}
	_, err := s.feed(ctx, input, append([]string{"update-index", "-z"}, args...)...)
	return err
}

// lstat sees a file as Git does: one beyond a symbolic link does not exist.
func (s *shadow) lstat(name string) (fs.FileInfo, error) {
	if parent := path.Dir(name); parent != "." && parent != name {
		info, err := s.lstat(parent)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, fs.ErrNotExist
		}
	}
	return os.Lstat(filepath.Join(s.dir, name))
}

func readable(path string) bool {
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}
