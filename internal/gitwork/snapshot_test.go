package gitwork

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestSnapshotMeasuresChanges(t *testing.T) {
	oneMoreInB := []FileChange{{Path: "b", Added: 1}}
	for name, c := range map[string]struct {
		before, task string
		want         []FileChange
	}{
		"nothing":          {"echo x >>a; echo n >new", "touch a new; echo x >x.log", nil},
		"earlier edits":    {"echo x >>b; git add b; echo y >>b", "echo z >>b", oneMoreInB},
		"commit":           {"", "echo x >>b; git commit -qam more", oneMoreInB},
		"unborn HEAD":      {"rm -rf .git; git init -q", "echo x >>b", oneMoreInB},
		"SHA-256":          {"rm -rf .git; git init -q --object-format=sha256; git add .", "echo x >>b", oneMoreInB},
		"split index":      {"git config core.splitIndex true; git update-index --split-index", "echo x >>b", oneMoreInB},
		"sparse index":     {"mkdir far; echo f >far/f; git add .; git commit -qm far", "git sparse-checkout set --sparse-index sub; echo x >>b", oneMoreInB},
		"assume unchanged": {"git update-index --assume-unchanged b", "echo x >>b", oneMoreInB},
		"skip worktree":    {"git update-index --skip-worktree b", "echo x >>b", oneMoreInB},
		"index locked":     {"touch .git/index.lock", "echo x >>b", oneMoreInB},
		"nested":           {"git init -q old", "git init -q new; echo n >new/n; echo x >>b", oneMoreInB},
		"empty .git":       {"mkdir sub/.git", "echo x >>b", oneMoreInB},
		"local excludes":   {"echo secret >.git/info/exclude", "echo s >secret; echo x >>b", oneMoreInB},
		"core.worktree":    {"", "git config core.worktree \"$PWD/sub\"; echo x >>b", oneMoreInB},
		"text as binary":   {"", "echo '* -diff' >.git/info/attributes; echo x >>b", oneMoreInB},
		"autocrlf":         {"git config core.autocrlf true", `printf 'b\r\nx\r\n' >b`, oneMoreInB},
		"merge in progress": {
			"git checkout -qb side; echo s >b; git commit -qam s; git checkout -q main; echo m >b; git commit -qam m; git merge side || test -f .git/MERGE_HEAD",
			"echo x >>b", oneMoreInB,
		},
		"racily clean": {
			"git config core.trustctime false; touch -t 202001010000 b; git add b; touch -r b .git/index",
			"echo x >b; touch -r .git/index b", []FileChange{{Path: "b", Added: 1, Removed: 1}},
		},
		"rename":         {"", "git mv b d", []FileChange{{Path: "b", Removed: 1}, {Path: "d", Added: 1}}},
		"file to folder": {"", "rm b; mkdir b; echo x >b/x", []FileChange{{Path: "b", Removed: 1}, {Path: "b/x", Added: 1}}},
		"file to pipe":   {"", "rm b; mkfifo b", []FileChange{{Path: "b", Removed: 1}}},
		"folder to link": {"", "mv sub x.log; echo x >>x.log/c; ln -s x.log sub", []FileChange{{Path: "sub", Added: 1}, {Path: "sub/c", Removed: 1}}},
		"binary":         {"", `printf '\0' >bin`, []FileChange{{Path: "bin", Binary: true}}},
		"odd names": {"", "for n in '*' 'a b' 'l\nm\t' 中文; do echo x >\"$n\"; done", []FileChange{
			{Path: "*", Added: 1}, {Path: "a b", Added: 1}, {Path: "l\nm\t", Added: 1}, {Path: "中文", Added: 1},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			root, objects := newRepository(t), filepath.Join(t.TempDir(), "objects")
			sh(t, root, c.before)
			from := must(Snapshot(t.Context(), filepath.Join(root, "sub"), objects))
			sh(t, root, c.task)
			gitDir := contents(filepath.Join(root, ".git"), "")
			to := must(Snapshot(t.Context(), root, objects))
			equal(t, "root", root, from.Root)
			equal(t, "changes", c.want, must(Changes(t.Context(), objects, from, to)))
			equal(t, ".git", gitDir, contents(filepath.Join(root, ".git"), ""))
			equal(t, "object folder's mode", 0o700, must(os.Stat(objects)).Mode().Perm())
		})
	}
}

func TestSnapshotInOddlyNamedRootThatHoldsTheObjects(t *testing.T) {
	root := filepath.Join(t.TempDir(), "中 \"a\":b\nc")
	must(0, os.Rename(newRepository(t), root))
	objects := filepath.Join(root, "state")
	from := must(Snapshot(t.Context(), root, objects))
	sh(t, root, "echo x >>b")
	to := must(Snapshot(t.Context(), root, objects))
	equal(t, "changes", []FileChange{{Path: "b", Added: 1}}, must(Changes(t.Context(), objects, from, to)))
}

func TestSnapshotOutsideGit(t *testing.T) {
	root, bin := newRepository(t), t.TempDir()
	must(0, os.WriteFile(filepath.Join(bin, "git"), []byte("#!/bin/sh\n: >\"$0.ran\"\n"), 0o700))
	for dir, path := range map[string]string{t.TempDir(): bin, root: t.TempDir()} {
		t.Setenv("PATH", path)
		if _, err := Snapshot(t.Context(), dir, t.TempDir()); !errors.Is(err, ErrNotRepository) {
			t.Errorf("got %v, want ErrNotRepository", err)
		}
	}
	equal(t, "git started", false, exists(filepath.Join(bin, "git.ran")))
}

func TestSnapshotDoesNotCopyHugeFiles(t *testing.T) {
	root, objects := newRepository(t), t.TempDir()
	from := must(Snapshot(t.Context(), root, objects))
	sh(t, root, "head -c 9000000 /dev/urandom >huge")
	to := must(Snapshot(t.Context(), root, objects))
	equal(t, "changes", []FileChange{{Path: "huge", Binary: true}}, must(Changes(t.Context(), objects, from, to)))
	equal(t, "second snapshot", to, must(Snapshot(t.Context(), root, objects)))
	equal(t, "large objects", "", sh(t, objects, "find . -type f -size +100k"))
}

func TestDiffIsStableAndBounded(t *testing.T) {
	root, objects := newRepository(t), t.TempDir()
	from := must(Snapshot(t.Context(), root, objects))
	sh(t, root, "echo 你好 >中文")
	to := must(Snapshot(t.Context(), root, objects))
	diff := must(Diff(t.Context(), objects, from, to))
	if !strings.HasSuffix(diff, "+++ b/中文\n@@ -0,0 +1 @@\n+你好\n") {
		t.Errorf("diff:\n%s", diff)
	}
	sh(t, root, "echo '* -diff' >.gitattributes; git config diff.noprefix true; git add .; git commit -qm x; git gc -q")
	equal(t, "later diff", diff, must(Diff(t.Context(), objects, from, to)))

	sh(t, root, "yes $(printf %01000d 0) | head -c 8000000 >big; for n in 1 2 3 4 5 6 7 8; do ln big big$n; done")
	_, err := Diff(t.Context(), objects, from, must(Snapshot(t.Context(), root, objects)))
	wantError(t, err, "larger than 64 MiB")
}

func BenchmarkSnapshotOf50000Files(b *testing.B) {
	root, past := newRepository(b), time.Now().Add(-time.Hour)
	for n := range 50_000 {
		path := filepath.Join(root, fmt.Sprintf("folder%d/file%d", n/100, n))
		must(0, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, fmt.Appendln(nil, n%100), 0o600), os.Chtimes(path, past, past)))
	}
	sh(b, root, "git add .; git -c gc.auto=0 commit -qm many; echo x >>a; echo n >new")
	for b.Loop() {
		must(Snapshot(b.Context(), root, b.TempDir()))
	}
}
