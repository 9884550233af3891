package checkout

import (
	"errors"
	"os"
	"testing"
	"time"
)

func TestWhatKeepsAWorktree(t *testing.T) {
	const commit = "echo x >>b; git commit -qam x"
	for name, c := range map[string]struct{ task, user, kept, keptByForce string }{
		"edit":               {"echo x >>b", "", "never applied", ""},
		"hidden edit":        {"git update-index --skip-worktree b; echo x >>b", "", "never applied", ""},
		"huge file":          {"head -c 9000000 /dev/zero >huge", "", "never applied", ""},
		"copied by hand":     {"echo x >>b", "echo x >>b", "", ""},
		"commit":             {commit, "", "commits", ""},
		"commit undone":      {commit + "; echo b >b", "", "commits", ""},
		"detached commit":    {"git checkout -q --detach; " + commit, "", "commits", ""},
		"branch left":        {commit + "; git checkout -q --detach HEAD~", "", "commits", ""},
		"folder gone":        {commit + `; rm -rf "$PWD"`, "git worktree prune", "commits", ""},
		"merged then edited": {commit, "git merge -q $BRANCH; echo u >b", "", ""},
		"squashed":           {commit, "git merge -q --squash $BRANCH; git commit -qm squash", "", ""},
		"user moved on":      {"", commit, "", ""},
		"ignored result":     {"echo x >sub/result.log", "", `"sub/result.log"`, ""},
		"nested repository":  {"git init -q lib", "", `"lib/"`, ""},
		"repository gone":    {"", "rm -rf .git", "is gone", ""},
		"staged":             {"echo x >>b; git add b; echo b >b", "", "staged", "staged"},
		"locked":             {"", "git worktree lock $TASK", "locked", "locked"},
		"moved":              {"", "git worktree move $TASK $TASK-moved", "moved", "moved"},
		"caches": {
			"mkdir -p p/node_modules/m target empty.log; touch p/node_modules/m/i target/CACHEDIR.TAG target/o",
			`printf 'node_modules\ntarget\n' >.git/info/exclude`, "", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			skipIfBeyondWine(t, c.user)
			w := newWorld(t)
			task := w.task(c.task)
			w.user("TASK=" + inScript(task.Path) + "; BRANCH=" + task.Branch + "; " + c.user)
			says(t, w.kept(task, false), c.kept)
			says(t, w.kept(task, true), c.keptByForce)
		})
	}
}

func TestARefusalNamesAllThatWouldBeLost(t *testing.T) {
	w := newWorld(t)
	kept := w.kept(w.task("echo x >>b; git commit -qam x; echo y >>b; echo z >sub/result.log"), false)
	for _, loss := range []string{"commits that the checkout lacks", "never applied", `"sub/result.log"`} {
		says(t, kept, loss)
	}
}

func TestForcedRemovalKeepsTheDiff(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo x >>b")
	must(0, w.Remove(t.Context(), task, Removal{Force: true}))
	must(0, w.Sweep(t.Context()))
	says(t, w.kept(task, false), "")
	equal(t, "applied", "b", changedPaths(w.apply(task).Files))
}

func TestRemovalCanBeCalledOff(t *testing.T) {
	w := newWorld(t)
	task := w.task("")
	wantError(t, w.Remove(t.Context(), task, Removal{Confirm: func() error {
		wantError(t, w.CheckUsable(task), "discarded")
		return errors.New("a request came")
	}}), "a request came")
	must(0, w.CheckUsable(task))
}

func TestRemovalNamesABranchThatStays(t *testing.T) {
	w := newWorld(t)
	task := w.task("")
	w.user("git checkout -q --ignore-other-worktrees " + task.Branch)
	wantError(t, w.Remove(t.Context(), task, Removal{}), "stays")
	w.user("git checkout -q main")
	must(0, w.Remove(t.Context(), task, Removal{}))
	equal(t, "branches", "* main\n", w.user("git branch"))
}

func TestCrashesLeaveNoOrphan(t *testing.T) {
	w := newWorld(t)
	before := w.user(inventory)
	crashes := 0
	for w.crashAt(crashes+1, func() { must(0, w.Remove(t.Context(), w.task(""), Removal{})) }) {
		crashes++
		// The end of a process frees its locks.
		w.unclaimed.Range(func(name, lock any) bool {
			equal(t, "orphans while their maker lives", nil, must(w.Owned("")))
			w.unclaimed.Delete(name)
			return lock.(interface{ Unlock() error }).Unlock() == nil
		})
		orphans := must(w.Owned(""))
		equal(t, "orphans", 1, len(orphans))
		must(0, w.Destroy(t.Context(), orphans[0]))
		equal(t, "repository", before, w.user(inventory))
		says(t, w.leftovers(), "")
	}
	equal(t, "steps", 6, crashes)
}

func TestWorktreeWithNoRecordIsFoundAndKeepsItsWork(t *testing.T) {
	needsUnix(t, gitsOwnPaths)
	w := newWorld(t)
	w.WorktreeRoot = w.worktreesDir() // where the first release made them
	must(0, os.MkdirAll(w.WorktreeRoot, 0o700))
	clean, committed := w.task(""), w.task("echo x >>b; git commit -qam x")
	must(0, os.RemoveAll(w.path(madeShelf, "")))
	equal(t, "too new", nil, w.Unrecorded(t.Context(), time.Now().Add(-time.Hour)))
	kept := map[string]string{}
	for _, found := range w.Unrecorded(t.Context(), time.Now().Add(time.Hour)) {
		kept[found.Branch] = "found " + w.kept(found, false)
	}
	equal(t, "the clean one", "found ", kept[clean.Branch])
	says(t, kept[committed.Branch], "commits")
}
