package checkout

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"
)

// measure runs a script as a request would, and returns its evidence.
func (w *world) measure(owner, dir, script string) (State, Measurement) {
	w.t.Helper()
	place := Place{Workspace: dir}
	before := w.Capture(w.t.Context(), owner, place)
	sh(w.t, dir, script)
	return before, w.Measure(w.t.Context(), owner, place, before)
}

// storedKiB is the size of the private objects.
func (w *world) storedKiB() int {
	return must(strconv.Atoi(strings.Fields(sh(w.t, w.objectsDir(), "du -sk"))[0]))
}

func TestSnapshotMeasuresChanges(t *testing.T) {
	oneMoreInB := []FileChange{{Path: "b", Added: 1}}
	for name, c := range map[string]struct {
		before, task string
		want         []FileChange
	}{
		"nothing":       {"echo x >>a; echo n >new", "touch a new; echo x >x.log", nil},
		"earlier edits": {"echo x >>b; git add b; echo y >>b", "echo z >>b", oneMoreInB},
		"commit":        {"", "echo x >>b; git commit -qam more", oneMoreInB},
		"unborn HEAD":   {"rm -rf .git; git init -q", "echo x >>b", oneMoreInB},
		"SHA-256":       {"rm -rf .git; git init -q --object-format=sha256; git add .", "echo x >>b", oneMoreInB},
		"split index": {"git config core.splitIndex true; git update-index --split-index", "echo x >>b",
			oneMoreInB},
		"sparse index": {"mkdir far; echo f >far/f; git add .; git commit -qm far",
			"git sparse-checkout set --sparse-index sub; echo x >>b", oneMoreInB},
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
			"git checkout -qb side; echo s >b; git commit -qam s; git checkout -q main; echo m >b; " +
				"git commit -qam m; git merge side || test -f .git/MERGE_HEAD",
			"echo x >>b", oneMoreInB,
		},
		"racily clean": {
			"git config core.trustctime false; touch -t 202001010000 b; git add b; touch -r b .git/index",
			"echo x >b; touch -r .git/index b", []FileChange{{Path: "b", Added: 1, Removed: 1}},
		},
		"rename": {"", "git mv b d", []FileChange{{Path: "b", Removed: 1}, {Path: "d", Added: 1}}},
		"file to folder": {"", "rm b; mkdir b; echo x >b/x",
			[]FileChange{{Path: "b", Removed: 1}, {Path: "b/x", Added: 1}}},
		"file to pipe": {"", "rm b; mkfifo b", []FileChange{{Path: "b", Removed: 1}}},
		"folder to link": {"", "mv sub x.log; echo x >>x.log/c; ln -s x.log sub",
			[]FileChange{{Path: "sub", Added: 1}, {Path: "sub/c", Removed: 1}}},
		"binary": {"", `printf '\0' >bin`, []FileChange{{Path: "bin", Binary: true}}},
		"odd names": {"", "for n in '*' 'a b' 'l\nm\t' 中文; do echo x >\"$n\"; done", []FileChange{
			{Path: "*", Added: 1}, {Path: "a b", Added: 1}, {Path: "l\nm\t", Added: 1}, {Path: "中文", Added: 1},
		}},
	} {
		t.Run(name, func(t *testing.T) {
			skipIfBeyondWine(t, c.task)
			if name == "odd names" {
				needsUnix(t, "names that Windows forbids")
			}
			w := newWorld(t)
			w.user(c.before)
			place := Place{Workspace: w.root}
			before := w.Capture(t.Context(), "request", place)
			w.user(c.task)
			gitDir := contents(filepath.Join(w.root, ".git"))
			equal(t, "changes", c.want, w.Measure(t.Context(), "request", place, before).Files)
			equal(t, ".git", gitDir, contents(filepath.Join(w.root, ".git")))
			if !onWindows {
				equal(t, "object folder's mode", 0o700, must(os.Stat(w.objectsDir())).Mode().Perm())
			}
		})
	}
}

func TestSnapshotCoversTheWorkspaceAndNeverTheHome(t *testing.T) {
	w := newWorld(t)
	odd := filepath.Join(t.TempDir(), "中 'a'")
	if !onWindows {
		odd += " \"a\":b\nc"
	}
	must(0, os.Rename(w.root, odd))
	w.root, w.Manager = odd, newManager(filepath.Join(odd, ".dsh"))
	w.user("mkdir .dsh; echo s >.dsh/settings; git add .; git commit -qm dots; head -c 3000000 /dev/urandom >picture")

	_, measured := w.measure("small", filepath.Join(w.root, "sub"), "echo x >>c; echo x >>../b; git add ../b")
	equal(t, "in a subfolder", "sub/c", changedPaths(measured.Files))
	equal(t, "the picture was left", true, w.storedKiB() < 1000)
	_, measured = w.measure("whole", w.root,
		"echo x >>b; echo x >>.dsh/settings; git add .dsh/settings; echo n >.dsh/n")
	equal(t, "around the home", "b", changedPaths(measured.Files))
	_, measured = w.measure("inside", w.home, "echo x >>settings")
	says(t, measured.Note, "inside the DSH home")
}

func TestWhatCannotBeMeasuredIsSaid(t *testing.T) {
	for name, c := range map[string]struct{ setup, dir, task, want string }{
		"outside Git":       {"rm -rf .git", ".", "echo x >>b", NotInGit},
		"damaged index":     {"echo junk >.git/index", ".", "echo x >>b", "not measured: git ls-files"},
		"damaged meanwhile": {"", ".", "echo junk >.git/index", "not measured: git ls-files"},
		"ignored workspace": {"mkdir x.log", "x.log", "echo n >n", "ignores the workspace"},
		"huge file":         {"", ".", "head -c 9000000 /dev/zero >huge", `by size and time: "huge"`},
		"too many files":    {"", ".", "seq 10001 | xargs touch", "more than 10000 files"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.user(c.setup)
			_, measured := w.measure("request", filepath.Join(w.root, c.dir), c.task)
			says(t, measured.Note, c.want)
		})
	}
}

func TestSnapshotsWaitTheirTurnAndSayWhenTooSlow(t *testing.T) {
	w := newWorld(t)
	for w.snapshots.TryAcquire(1) {
		continue
	}
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	says(t, w.Capture(ctx, "request", Place{Workspace: w.root}).Failure, "too long")
	w.snapshots.Release(1)
	says(t, w.Capture(t.Context(), "request", Place{Workspace: w.root}).Failure, "")
}

func TestSnapshotIsBoundedAndStable(t *testing.T) {
	w := newWorld(t)
	// Sparse files are quick to make and to store, and count by their size.
	w.user("for n in 1 2 3 4 5 6; do truncate -s 700000$n data$n; done")
	before, measured := w.measure("request", w.root, "rm data1; truncate -s 6000000 new; echo x >>b")
	equal(t, "the largest size that was copied", 7000004, before.Cutoff)
	equal(t, "changes", "b data1 new", changedPaths(measured.Files))
	says(t, measured.Note, "")
}

func TestObjectsAreStoredOnceAndFreed(t *testing.T) {
	w := newWorld(t)
	w.user("head -c 1000000 /dev/urandom >data")
	for _, owner := range []string{"one", "two", "three"} {
		w.measure(owner, w.root, "echo x >>b")
	}
	equal(t, "one copy", 1, w.storedKiB()/900)
	w.user("rm data")
	before, measured := w.measure("last", w.root, "echo last >>b")
	for _, owner := range []string{"one", "two", "three"} {
		must(0, w.Forget(owner))
	}
	must(0, w.Sweep(t.Context()))
	equal(t, "no copy", 0, w.storedKiB()/900)
	says(t, must(w.Diff(t.Context(), before, measured.After)), "+last")
	must(0, w.Forget("last"))
	says(t, w.leftovers(), "")
}

func TestDiffOutlastsTheRepository(t *testing.T) {
	const collect = "git reflog expire --expire=now --all; git gc -q --prune=now"
	w := newWorld(t)
	w.user("echo staged >>sub/c; git add .")
	before, measured := w.measure("request", w.root,
		"git reset -q; "+collect+"; echo 你好 >>sub/c; echo x >>b; git commit -qam x")
	patch := must(w.Diff(t.Context(), before, measured.After))
	says(t, patch, " staged\n+你好\n")
	for _, script := range []string{"echo '* -diff' >.gitattributes; git reset -q --hard HEAD~; " + collect,
		"rm -rf .git"} {
		w.user(script)
		must(0, w.Sweep(t.Context()))
		equal(t, "later diff", patch, must(w.Diff(t.Context(), before, measured.After)))
	}
}

func TestDiffIsBounded(t *testing.T) {
	w := newWorld(t)
	task := w.task("yes $(printf %01000d 0) | head -c 8000000 >big; for n in 1 2 3 4 5 6 7 8; do ln big big$n; done")
	_, err := w.Unapplied(t.Context(), task)
	wantError(t, err, "larger than 64 MiB")
}
