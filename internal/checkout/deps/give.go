package deps

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// maxRewritten bounds the files that are searched for paths. Larger ones are programs.
const maxRewritten = 1 << 20

// Gift is a file or folder of the user's, as a worktree is to have it.
type Gift struct {
	// Source is the real path of the user's copy, and At is where commands will find theirs.
	Source, At string
	// Moves turns the user's paths into the worktree's.
	Moves Moves
}

// Copy writes all of the gift to a name under root. What is there already stays as it is.
func (g Gift) Copy(ctx context.Context, root *os.Root, name string) error {
	return g.write(ctx, root, name, true)
}

// Patch writes only what must differ from the user's copy, as the upper layer of an overlay on it.
func (g Gift) Patch(ctx context.Context, root *os.Root, name string) error {
	return errors.Join(root.MkdirAll(name, 0o777), g.write(ctx, root, name, false))
}

// write goes on past a file that fails, and returns the first failure.
func (g Gift) write(ctx context.Context, root *os.Root, top string, whole bool) error {
	failure := root.MkdirAll(filepath.Dir(top), 0o777)
	walkErr := filepath.WalkDir(g.Source, func(file string, entry fs.DirEntry, err error) error {
		route, _ := filepath.Rel(g.Source, file)
		name := filepath.Join(top, route)
		switch {
		case err != nil:
		case entry.IsDir() && whole:
			if err = makeFolder(root, name, entry); err != nil {
				return fs.SkipDir // the worktree has a file of this name
			}
		case entry.Type()&(fs.ModeSymlink|fs.ModeIrregular) != 0: // a junction is irregular
			err = g.writeLink(root, name, route, whole)
		case entry.Type().IsRegular():
			err = g.writeFile(root, name, file, entry, whole)
		}
		if !errors.Is(err, fs.ErrExist) {
			failure = cmp.Or(failure, err)
		}
		return ctx.Err()
	})
	return cmp.Or(walkErr, failure)
}

func makeFolder(root *os.Root, name string, entry fs.DirEntry) error {
	if present, err := root.Lstat(name); err == nil && present.IsDir() {
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	return root.Mkdir(name, info.Mode().Perm()|0o700)
}

func (g Gift) writeLink(root *os.Root, name, route string, whole bool) error {
	target, err := os.Readlink(filepath.Join(g.Source, route))
	if err != nil {
		return err
	}
	wanted := g.retarget(route, target)
	if wanted == target && !whole {
		return nil
	}
	return errors.Join(root.MkdirAll(filepath.Dir(name), 0o777), root.Symlink(wanted, name))
}

// retarget makes a link lead to the worktree's own file, or else where it led before.
func (g Gift) retarget(route, target string) string {
	led, leads := target, target
	if !filepath.IsAbs(target) {
		led = filepath.Join(g.Source, filepath.Dir(route), target)
		leads = filepath.Join(g.At, filepath.Dir(route), target)
	}
	wanted, hasMoved := g.Moves.Path(led)
	if !hasMoved {
		// `npm link` leads back by way of a folder elsewhere.
		real, _ := filepath.EvalSymlinks(led)
		if moved, leadsBack := g.Moves.Path(real); leadsBack {
			wanted = moved
		}
	}
	if wanted == leads {
		return target
	}
	return wanted
}

func (g Gift) writeFile(root *os.Root, name, file string, entry fs.DirEntry, whole bool) error {
	if !whole && !holdsPaths(file) {
		return nil
	}
	info, err := entry.Info()
	if err != nil {
		return err
	}
	if holdsPaths(file) && info.Size() <= maxRewritten {
		content, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		moved := g.Moves.Text(string(content))
		switch {
		case moved == string(content):
		case !bytes.Contains(content, []byte{0}):
			return create(root, name, bytes.NewBufferString(moved), info)
		case filepath.Ext(file) == ".exe":
			return nil // Python's launchers for Windows would start the user's own environment.
		}
	}
	if !whole {
		return nil
	}
	return CopyFile(root, name, file, info)
}

var (
	programFolders = []string{".bin", "bin", "Scripts"}
	// pathFile matches what installers write to say where a project or an environment lies.
	pathFile = regexp.MustCompile(`^(pyvenv\.cfg|direct_url\.json|\.modules\.yaml|\.pnpm-workspace-state.*)$|` +
		`\.(pth|egg-link)$|^_.*editable.*\.py$`)
)

func holdsPaths(file string) bool {
	folder, name := filepath.Split(file)
	// The pattern is slow beside a walk, and most files are a package's code or documents.
	mayMatch := name[0] == '.' || name[0] == '_' || slices.Contains(pathExtensions, filepath.Ext(name))
	return slices.Contains(programFolders, filepath.Base(folder)) || mayMatch && pathFile.MatchString(name)
}

var pathExtensions = []string{".cfg", ".json", ".pth", ".egg-link"}

// CopyFile copies a file or a link as it is. It keeps a file's time, by which Python and others trust what they
// have compiled.
func CopyFile(root *os.Root, name, file string, info fs.FileInfo) error {
	if info.Mode()&fs.ModeSymlink != 0 {
		target, err := os.Readlink(file)
		if err != nil {
			return err
		}
		return root.Symlink(target, name)
	}
	if clone(file, root, name) {
		return nil
	}
	source, err := os.Open(file)
	if err != nil {
		return err
	}
	defer source.Close()
	if err := create(root, name, source, info); err != nil {
		return err
	}
	return root.Chtimes(name, info.ModTime(), info.ModTime())
}

func create(root *os.Root, name string, content io.Reader, like fs.FileInfo) error {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	target, err := root.OpenFile(name, flags, 0o600)
	if errors.Is(err, fs.ErrNotExist) && root.MkdirAll(filepath.Dir(name), 0o777) == nil {
		target, err = root.OpenFile(name, flags, 0o600)
	}
	if err != nil {
		return err
	}
	// On Linux this is copy_file_range, which makes a reflink where the file system has them.
	_, err = io.Copy(target, content)
	_ = target.Chmod(like.Mode().Perm()) // Some file systems have no modes.
	return errors.Join(err, target.Close())
}
