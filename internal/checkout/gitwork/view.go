package gitwork

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// contentSettings decide how files are read and written. None names a program.
var contentSettings = []string{
	"core.attributesfile", "core.autocrlf", "core.checkstat", "core.eol", "core.excludesfile",
	"core.filemode", "core.ignorecase", "core.precomposeunicode",
	"core.sparsecheckout", "core.sparsecheckoutcone", "core.symlinks", "core.trustctime",
}

// scratchPrefix starts the name of a View's Git directory, which a killed process leaves in the object folder.
const scratchPrefix = "git-"

// Objects is a private object folder. Git finds in the repository that it borrows from whatever the folder lacks.
type Objects struct {
	Dir string
	// Lender is the repository's common directory. It may be empty.
	Lender string
	SHA256 bool
}

// View is a throw-away Git directory over private objects. Leaving the real configuration out, instead of
// overriding the programs found in it, leaves a running task no moment in which to add another.
// It lives in the object folder because a sandbox may open the temporary one. A View serves one goroutine.
type View struct {
	git
	gitDir  string
	objects Objects
}

// Bare opens a view with no working tree, so that nothing but the objects affects its output.
func (o Objects) Bare() (*View, error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return nil, err
	}
	gitDir, err := os.MkdirTemp(o.Dir, scratchPrefix)
	if err != nil {
		return nil, err
	}
	v := &View{git: inGitDir(gitDir), gitDir: gitDir, objects: o}
	v.env = append(v.env, "GIT_OBJECT_DIRECTORY="+o.Dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
	if lent := filepath.Join(o.Lender, "objects"); o.Lender != "" && Exists(lent) {
		v.env = append(v.env, "GIT_ALTERNATE_OBJECT_DIRECTORIES="+quotePath(lent))
	}
	v.flags = []string{"-c", "core.attributesFile=/dev/null"}
	if err := initGitDir(gitDir, "ref: refs/heads/none", o.SHA256); err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

func initGitDir(gitDir, head string, sha256 bool) error {
	config := "[core]\nrepositoryFormatVersion=1\nsplitIndex=false\nuntrackedCache=false\n" +
		"quotePath=false\nsafecrlf=false\n"
	if sha256 {
		config += "[extensions]\nobjectFormat=sha256\n"
	}
	return errors.Join(
		os.MkdirAll(filepath.Join(gitDir, "refs"), 0o700),
		os.MkdirAll(filepath.Join(gitDir, "info"), 0o700),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte(head+"\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(config), 0o600),
	)
}

func quotePath(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(filepath.ToSlash(path)) + `"`
}

// Scratch is a private folder that goes when the view is closed.
func (v *View) Scratch() string { return v.gitDir }

// Close removes the view's Git directory.
func (v *View) Close() { _ = os.RemoveAll(v.gitDir) }

// View opens a view of a folder's files and rules, with a copy of its index.
func (o Objects) View(folder Folder, settings Settings) (*View, error) {
	v, err := o.Bare()
	if err != nil {
		return nil, err
	}
	v.dir = folder.Root
	v.env = append(v.env, "GIT_WORK_TREE="+folder.Root)
	v.flags = nil // The user's own attributes hold here.
	for _, key := range contentSettings {
		if value, found := settings[key]; found {
			v.flags = append(v.flags, "-c", key+"="+value)
		}
	}
	err = errors.Join(
		v.copyFrom(folder.CommonDir(), "info/exclude", "info/attributes"),
		v.copyFrom(folder.GitDir, "index", "info/sparse-checkout"),
	)
	// Listed after the index was copied, so the half that it refers to is there.
	shared, _ := fs.Glob(os.DirFS(folder.GitDir), "sharedindex.*")
	err = errors.Join(err, v.copyFrom(folder.GitDir, shared...))
	if err != nil {
		v.Close()
		return nil, err
	}
	return v, nil
}

// copyFrom keeps each file's time: Git trusts an index entry only when the entry is older than the index.
func (v *View) copyFrom(dir string, names ...string) error {
	for _, name := range names {
		content, modified, err := readRegular(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		target := filepath.Join(v.gitDir, name)
		err = errors.Join(os.WriteFile(target, content, 0o600), os.Chtimes(target, modified, modified))
		if err != nil {
			return err
		}
	}
	return nil
}

// readRegular refuses pipes and devices, which could block for ever. The time
// is taken first, so it is never later than the content.
func readRegular(path string) ([]byte, time.Time, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, time.Time{}, err
	}
	if !info.Mode().IsRegular() || info.Size() > 1<<30 {
		return nil, time.Time{}, fmt.Errorf("%s is not a regular file of at most 1 GiB", path)
	}
	content, err := os.ReadFile(path)
	return content, info.ModTime(), err
}

const leaveTheWorkTree = `cd "$GIT_DIR" || exit; unset GIT_WORK_TREE; `

// UseFilters lets the view run these filters. With required, one that fails is an error; without, its file is
// taken as it is. Each runs in the view's own directory and is not told of the working tree, since a command
// such as `python -m tool` or `./clean.sh` would run whatever a task had put there.
func (v *View) UseFilters(filters []Filter, settings Settings, required bool) {
	if len(filters) == 0 {
		return
	}
	storage := cmp.Or(settings["lfs.storage"], "lfs")
	if !filepath.IsAbs(storage) {
		storage = filepath.Join(v.objects.Lender, storage)
	}
	// Without the remotes, LFS cannot download. It then leaves a pointer and says so.
	config := [][2]string{{"lfs.storage", storage}, {"lfs.skipDownloadErrors", "true"}}
	for _, filter := range filters {
		prefix := "filter." + filter.Name + "."
		config = append(config, [2]string{prefix + "required", strconv.FormatBool(required)})
		commands := map[string]string{"clean": filter.Clean, "smudge": filter.Smudge, "process": filter.Process}
		for key, command := range commands {
			if command != "" {
				config = append(config, [2]string{prefix + key, leaveTheWorkTree + command})
			}
		}
	}
	v.env = append(v.env, fmt.Sprintf("GIT_CONFIG_COUNT=%d", len(config)))
	for n, pair := range config {
		v.env = append(v.env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", n, pair[0]),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", n, pair[1]))
	}
	shareKeys(v.objects.Lender, v.gitDir)
}

// shareKeys lets git-crypt, which looks only in the present Git directory, find the repository's keys.
// Should the link fail, so does the filter, with its own message.
func shareKeys(commonDir, gitDir string) {
	if keys := filepath.Join(commonDir, "git-crypt"); Exists(keys) {
		_ = os.Symlink(keys, filepath.Join(gitDir, "git-crypt"))
	}
}

// Lstat sees a file as Git does: one beyond a symbolic link does not exist.
func (v *View) Lstat(name string) (fs.FileInfo, error) {
	name = filepath.Clean(name)
	if parent := filepath.Dir(name); parent != "." && parent != name {
		info, err := v.Lstat(parent)
		if err != nil {
			return nil, err
		}
		if !info.IsDir() {
			return nil, fs.ErrNotExist
		}
	}
	return os.Lstat(filepath.Join(v.dir, name))
}
