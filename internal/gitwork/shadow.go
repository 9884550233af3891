package gitwork

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// contentSettings decide how files are read and written. None names a program.
var contentSettings = []string{
	"core.attributesfile", "core.autocrlf", "core.checkstat", "core.eol", "core.excludesfile",
	"core.filemode", "core.ignorecase", "core.longpaths", "core.precomposeunicode",
	"core.sparsecheckout", "core.sparsecheckoutcone", "core.symlinks", "core.trustctime",
}

// shadow is a throw-away Git directory over a private object folder. Leaving
// the real configuration out, instead of overriding the drivers found in it,
// leaves a running task no moment in which to add another.
type shadow struct {
	git
	gitDir, objects string
}

// newShadow has no working tree, so nothing but the objects affects its output.
// It lives in the object folder because a sandbox may open the temporary one.
func newShadow(objects string, sha256 bool) (*shadow, error) {
	objects, err := realPath(objects)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Join(objects, "info"), 0o700); err != nil {
		return nil, err
	}
	gitDir, err := os.MkdirTemp(objects, "git-")
	if err != nil {
		return nil, err
	}
	s := &shadow{git: inGitDir(gitDir), gitDir: gitDir, objects: objects}
	s.env = append(s.env, "GIT_OBJECT_DIRECTORY="+objects, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=/dev/null")
	config := "[core]\nrepositoryFormatVersion=1\nsplitIndex=false\nuntrackedCache=false\nquotePath=false\nsafecrlf=false\n" +
		"[user]\nname=dshmcp\nemail=dshmcp@localhost\n"
	if sha256 {
		config += "[extensions]\nobjectFormat=sha256\n"
	}
	err = errors.Join(
		os.Mkdir(filepath.Join(gitDir, "refs"), 0o700),
		os.Mkdir(filepath.Join(gitDir, "info"), 0o700),
		os.WriteFile(filepath.Join(gitDir, "HEAD"), []byte("ref: refs/heads/none\n"), 0o600),
		os.WriteFile(filepath.Join(gitDir, "config"), []byte(config), 0o600),
	)
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *shadow) close() { _ = os.RemoveAll(s.gitDir) }

// shadow sees the checkout's files, objects, rules and a copy of its index.
func (c checkout) shadow(ctx context.Context, objects string) (*shadow, error) {
	config, err := inGitDir(c.gitDir).run(ctx, "config", "--list", "-z")
	if err != nil {
		return nil, err
	}
	settings := splitNUL(config)
	s, err := newShadow(objects, slices.Contains(settings, "extensions.objectformat\nsha256"))
	if err != nil {
		return nil, err
	}
	s.dir = c.root
	s.env = append(s.env, "GIT_WORK_TREE="+c.root)
	for _, setting := range settings {
		if key, _, _ := strings.Cut(setting, "\n"); slices.Contains(contentSettings, key) {
			s.flags = append(s.flags, "-c", strings.Replace(setting, "\n", "=", 1))
		}
	}
	common := c.commonDir()
	err = errors.Join(
		s.borrowObjects(filepath.Join(common, "objects")),
		s.copyFrom(common, "info/exclude", "info/attributes"),
		s.copyFrom(c.gitDir, "index", "info/sparse-checkout"),
	)
	// Listed after the index was copied, so the half that it refers to is there.
	shared, _ := fs.Glob(os.DirFS(c.gitDir), "sharedindex.*")
	if err = errors.Join(err, s.copyFrom(c.gitDir, shared...)); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

// borrowObjects records the alternate in the object folder itself, so that
// comparing two snapshots needs neither the checkout nor its .git file.
func (s *shadow) borrowObjects(from string) error {
	line := `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(filepath.ToSlash(from)) + "\"\n"
	path := filepath.Join(s.objects, "info", "alternates")
	if known, _ := os.ReadFile(path); strings.Contains(string(known), line) {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(line)
	return errors.Join(err, file.Close())
}

// copyFrom keeps each file's time: Git trusts an index entry only when the
// entry is older than the index.
func (s *shadow) copyFrom(dir string, names ...string) error {
	for _, name := range names {
		content, modified, err := readRegular(filepath.Join(dir, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return err
		}
		target := filepath.Join(s.gitDir, name)
		if err := errors.Join(os.WriteFile(target, content, 0o600), os.Chtimes(target, modified, modified)); err != nil {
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
