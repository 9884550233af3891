package logtail

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

func TestFindTakesTheHighestGeneration(t *testing.T) {
	root := t.TempDir()
	if _, err := Find(root, "s", "/work"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("with no log: %v", err)
	}
	dir := filepath.Join(root, "--work--", "s")
	write(t, filepath.Join(dir, "session.v11.jsonl.zstd.tmp"), nil)
	write(t, filepath.Join(dir, "session.lock"), nil)
	for _, name := range []string{"session.jsonl.zstd", "session.v3.jsonl", "session.v4.jsonl.zstd", "session.v10.jsonl"} {
		want := write(t, filepath.Join(dir, name), nil)
		for _, cwd := range []string{"/work", "/moved", ""} {
			if got, err := Find(root, "s", cwd); got != want {
				t.Errorf("from %q found %q (%v), want %s", cwd, got, err, name)
			}
		}
	}
}

func TestAnIDNeverLeavesItsFolder(t *testing.T) {
	root := t.TempDir()
	for _, decoy := range []string{"", "--work--", "--work--/other"} {
		write(t, filepath.Join(root, decoy, "session.jsonl"), nil)
	}
	for _, id := range []string{"", ".", "..", "../--work--/other", `x\..\other`} {
		if path, err := Find(root, id, "/work"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("id %q found %q (%v)", id, path, err)
		}
	}
}

func TestSlug(t *testing.T) {
	for cwd, want := range map[string]string{
		"/home/a b/项😀":           "--home-a~0020b-~9879~D83D~DE00--",
		`C:\Users\me`:            "--C-Users-me--",
		`\\server\share`:         "--server-share--",
		"/":                      "--root--",
		strings.Repeat("a", 300): "--" + strings.Repeat("a", 251) + "--",
	} {
		if got := slug(cwd); got != want {
			t.Errorf("%q gives %q, want %q", cwd, got, want)
		}
	}
}
