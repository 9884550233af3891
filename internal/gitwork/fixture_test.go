package gitwork

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const nineLines = "1\n2\n3\n4\n5\n6\n7\n8\n9\n"

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "gitwork-home-")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(home) }()
	for name, value := range map[string]string{
		"HOME": home, "XDG_CONFIG_HOME": home, "GIT_CONFIG_NOSYSTEM": "1",
		"GIT_AUTHOR_NAME": "test", "GIT_AUTHOR_EMAIL": "test@localhost",
		"GIT_COMMITTER_NAME": "test", "GIT_COMMITTER_EMAIL": "test@localhost",
	} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

// must stops the test on an unexpected error.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// newRepository has one commit of a, b, sub/c and a rule that ignores *.log.
func newRepository(t testing.TB) string {
	t.Helper()
	root := must(filepath.EvalSymlinks(t.TempDir()))
	sh(t, root, `git init -qb main; mkdir sub; printf '`+nineLines+`' >a; echo b >b; echo c >sub/c
		echo '*.log' >.gitignore; git add .; git commit -qm first`)
	return root
}

func newWorktree(t *testing.T, root string) Worktree {
	t.Helper()
	return must(AddWorktree(t.Context(), root, filepath.Join(t.TempDir(), "task"), "dsh/task"))
}

// contents maps each file under root to its mode and content, leaving out the
// folder or file named skip.
func contents(root, skip string) map[string]string {
	files := map[string]string{}
	must(0, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.Name() == skip && entry.IsDir():
			return fs.SkipDir
		case entry.Name() == skip, entry.IsDir():
		case entry.Type() == fs.ModeSymlink:
			files[path[len(root):]] = "link to " + must(os.Readlink(path))
		default:
			files[path[len(root):]] = must(entry.Info()).Mode().String() + string(must(os.ReadFile(path)))
		}
		return nil
	}))
	return files
}

func equal[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v, want one with %q", err, text)
	}
}
