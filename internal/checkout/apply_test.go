package checkout

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// everyKindOfEdit turns a file into a folder, and a folder into a link, or on Windows into a file.
func everyKindOfEdit() string {
	const edits = `echo x >>a; rm -r b sub; mkdir -p b new/deep; echo n >'b/中 文'; printf '\0\1' >new/deep/bin; `
	if onWindows {
		return edits + "echo a >sub"
	}
	return edits + "chmod +x a; ln -s a sub"
}

func TestApplyBringsEverything(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo kept >kept.log; git add -f kept.log; git commit -qam more; head -c 9000000 /dev/zero >huge;" +
		everyKindOfEdit())
	index, head := must(os.ReadFile(filepath.Join(w.root, ".git/index"))), w.user("git rev-parse HEAD")
	want := []FileChange{
		{Path: "a", Added: 1}, {Path: "b", Removed: 1}, {Path: "b/中 文", Added: 1}, {Path: "huge", Binary: true},
		{Path: "kept.log", Added: 1}, {Path: "new/deep/bin", Binary: true}, {Path: "sub", Added: 1}, {Path: "sub/c",
			Removed: 1},
	}
	before := contents(w.root)
	equal(t, "dry run", want, must(w.Apply(t.Context(), task, Options{DryRun: true})).Files)
	equal(t, "after the dry run", before, contents(w.root))
	equal(t, "applied before", false, w.IsApplied(task))

	equal(t, "result", Result{Root: w.root, Files: want}, w.apply(task))
	equal(t, "files", contents(task.Path), contents(w.root))
	equal(t, "index", index, must(os.ReadFile(filepath.Join(w.root, ".git/index"))))
	equal(t, "HEAD", head, w.user("git rev-parse HEAD"))
	equal(t, "applied", true, w.IsApplied(task))
	says(t, w.kept(task, false), "")
	equal(t, "second apply", Result{Root: w.root, Already: true}, w.apply(task))
	equal(t, "a task that did nothing", Result{Root: w.root}, w.apply(w.task("")))
}

func TestApplyMergesWithTheUser(t *testing.T) {
	const edit = "{ echo user; cat a; } >t; mv t a"
	merged := "user\n" + nineLines + "task\n"
	for name, c := range map[string]struct{ user, file, want string }{
		"uncommitted":      {edit, "a", merged},
		"committed":        {edit + "; git commit -qam user", "a", merged},
		"assume unchanged": {"git update-index --assume-unchanged a; " + edit, "a", merged},
		"renamed":          {edit + "; mv a z", "z", merged},
		"only touched":     {"git mv a z; touch -t 202001010000 z", "z", nineLines + "task\n"},
		"sparse":           {"git sparse-checkout set --sparse-index other", "sub/c", "c\ntask\n"},
		"huge bystander":   {"head -c 9000000 /dev/zero >huge", "huge", strings.Repeat("\x00", 9000000)},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			task := w.task("echo task >>a; echo task >>sub/c")
			w.user(c.user)
			w.apply(task)
			equal(t, c.file, c.want, w.user("cat "+c.file))
			says(t, w.kept(task, false), "")
		})
	}
}

func TestConflictChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ task, user, want string }{
		"same line":         {"echo t >b", "echo u >b", "b"},
		"deleted":           {"rm b", "echo u >b", "b"},
		"both added":        {"echo t >n", "echo u >n", "n"},
		"file and folder":   {"echo t >n", "mkdir n; echo u >n/u", "n"},
		"ignored file":      {"echo t >x.log; : >.gitignore", "echo u >x.log", "x.log"},
		"ignored parent":    {"mkdir x.log; echo t >x.log/t; : >.gitignore", "echo u >x.log", "x.log"},
		"ignored link":      {"mkdir x.log; echo t >x.log/t; : >.gitignore", "ln -s sub x.log", "x.log"},
		"ignored in folder": {"rm -r sub; echo t >sub", "echo u >sub/x.log", "sub/x.log"},
	} {
		t.Run(name, func(t *testing.T) {
			skipIfBeyondWine(t, c.user)
			w := newWorld(t)
			task := w.task("echo x >>a; " + c.task)
			w.user(c.user)
			before := contents(w.root)
			equal(t, "conflicts", []string{c.want}, w.apply(task).Conflicts)
			equal(t, "checkout", before, contents(w.root))
		})
	}
}

func TestApplyKeepsModes(t *testing.T) {
	needsUnix(t, "file modes")
	w := newWorld(t)
	w.user("chmod 600 a b; chmod 640 sub/c")
	w.apply(w.task("mv a renamed; echo x >>b; chmod +x sub/c; echo s >secret; chmod 600 secret"))
	equal(t, "modes", "-rw-------\n-rw-------\n-rw-------\n-rwxr-x---\n",
		w.user("ls -l b renamed secret sub/c | cut -c1-10"))
}

func TestSecondApplyBringsOnlyWhatIsNew(t *testing.T) {
	for name, meanwhile := range map[string]string{
		"reverted":  "git checkout -q a",
		"edited":    "echo mine >>a",
		"committed": "echo mine >>a; git add .; git commit -qm take",
		"collected": "git add .; git reset -q; git checkout -q a; git gc -q --prune=now",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			task := w.task("echo unwanted >>a; echo junk >debug; echo good >fix")
			w.apply(task)
			a := w.user(meanwhile + "; cat a")
			says(t, w.kept(task, false), "")
			says(t, must(w.Unapplied(t.Context(), task)), "")

			sh(t, task.Path, "rm debug; echo fix >>.gitignore")
			says(t, must(w.Unapplied(t.Context(), task)), "-junk", "+fix")
			equal(t, "applied", false, w.IsApplied(task))
			says(t, w.kept(task, false), "never applied")
			equal(t, "second apply", ".gitignore debug", changedPaths(w.apply(task).Files))
			equal(t, "a and fix", a+"good\n", w.user("cat a fix"))
		})
	}
}

func TestApplyAgainBringsBackWhatWasUndone(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo x >>a")
	w.apply(task)
	w.user("git checkout -q a")
	equal(t, "again", "a", changedPaths(must(w.Apply(t.Context(), task, Options{Again: true})).Files))
}

func TestApplyNamesWhatItLeaves(t *testing.T) {
	const unchanged = ""
	for name, c := range map[string]struct{ task, user, files, note string }{
		"ignored output":    {"echo r >sub/result.log", "", unchanged, `"sub/result.log"`},
		"nested repository": {"git init -q lib; echo x >>b", "", "b", `"lib/"`},
		"moved":             {"echo x >>b", "git worktree move $TASK $TASK-moved", "b", "was moved"},
		"deleted": {"echo x >>b; head -c 9000000 /dev/zero >huge", "rm -rf $TASK; git worktree prune",
			"b", `lost: "huge"`},
		"unregistered": {"echo x >>b", "rm -rf .git/worktrees", "b", ""},
		"other branch": {"echo x >>b", "git checkout -qb release", "b",
			`"main", and the checkout is now on the branch "release"`},
	} {
		t.Run(name, func(t *testing.T) {
			skipIfBeyondWine(t, c.user)
			w := newWorld(t)
			task := w.task("")
			place := Place{Worktree: &task}
			before := w.Capture(t.Context(), "request", place)
			sh(t, task.Path, c.task)
			w.Measure(t.Context(), "request", place, before)
			w.user("TASK=" + inScript(task.Path) + "; " + c.user)
			result := w.apply(task)
			equal(t, "files", c.files, changedPaths(result.Files))
			says(t, strings.Join(result.Notes, "\n"), c.note)
		})
	}
}

func TestApplyNamesAMissingCheckout(t *testing.T) {
	w := newWorld(t)
	linked := filepath.Join(t.TempDir(), "linked")
	w.user("git worktree add -q " + inScript(linked))
	task := must(w.tryWorktree(linked, "", Spec{}))
	sh(t, task.Path, "echo x >>b")
	w.user("git worktree remove " + inScript(linked))
	_, err := w.Apply(t.Context(), task, Options{})
	wantError(t, err, "that the task began in is gone")
	says(t, must(w.Unapplied(t.Context(), task)), "+x")
	says(t, w.kept(task, false), "never applied")
}

func TestSyncLetsTheAgentSettleAConflict(t *testing.T) {
	const flag = flagPrefix + "b"
	for name, c := range map[string]struct{ task, user, shown, settle, want string }{
		"text": {"echo t >b", "echo u >b", "<<<<<<< dshmcp-task\nt\n=======\nu\n>>>>>>> dshmcp-incoming\n",
			"echo tu >b", "tu\n"},
		"binary":  {`printf '\0t' >b`, `printf '\0u' >b`, "\x00t\x00u", "mv " + flag + " b", "\x00u"},
		"deleted": {"echo t >b", "rm b", "t\n" + flagText, "rm " + flag, "t\n"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			task := w.task("echo task >>a; " + c.task)
			w.user("echo mine >mine; echo forced >forced.log; git add -f forced.log; " + c.user)
			before := contents(w.root)
			for range 2 {
				equal(t, "conflicts", []string{"b"},
					trimFlags(must(w.Apply(t.Context(), task, Options{Sync: true})).Conflicts))
				equal(t, "checkout", before, contents(w.root))
			}
			equal(t, "the worktree", "mine\n"+c.shown, sh(t, task.Path, "cat mine b; cat "+flag+" 2>/dev/null || :"))

			sh(t, task.Path, c.settle)
			w.user("echo later >>mine")
			equal(t, "conflicts", nil, w.apply(task).Conflicts)
			equal(t, "result", nineLines+"task\n"+c.want+"mine\nlater\nforced\n", w.user("cat a b mine forced.log"))
			says(t, w.kept(task, false), "")
		})
	}
}

func trimFlags(names []string) []string {
	for n, name := range names {
		names[n] = strings.TrimPrefix(name, flagPrefix)
	}
	return names
}

func TestWorkFromAnotherTaskIsAppliedOnce(t *testing.T) {
	for _, order := range []string{"abc", "cba", "bac", "acb"} {
		t.Run(order, func(t *testing.T) {
			w := newWorld(t)
			tasks := map[rune]Worktree{'a': w.task("echo a >n; echo a >gone")}
			tasks['b'] = w.taskFrom(tasks['a'], "echo b >>n; rm gone")
			tasks['c'] = w.taskFrom(tasks['b'], "echo c >>n")
			for _, name := range order {
				equal(t, "conflicts", nil, w.apply(tasks[name]).Conflicts)
			}
			equal(t, "result", "a\nb\nc\n?? n\n", w.user("cat n; git status --porcelain"))
		})
	}
}

// This is how a plan uses the package.
func TestTreesAreMergedKeptAndDelivered(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.user("echo uncommitted >>b")
	r := w.repository()
	start := must(r.Start(ctx, FromCheckout))
	must(0, r.KeepPlan(ctx, "p", start.Commit, start.Commit))
	base := must(r.Tree(ctx, start.Commit))
	one := must(r.AddWorktree(ctx, Spec{Start: start, Owner: "p"}))
	two := must(r.AddWorktree(ctx, Spec{Start: start, Owner: "p"}))
	sh(t, one.Path, "echo one >>a")
	sh(t, two.Path, "echo two >>a; echo n >n")
	head := must(w.Snapshot(ctx, one)).Tree
	equal(t, "conflicts", []string{"a"}, must(r.Merge(ctx, base, must(w.Snapshot(ctx, two)).Tree, head)).Conflicts)

	equal(t, "synced", []string{"a"}, must(w.Move(ctx, two, Move{Onto: head})).Conflicts)
	equal(t, "markers", []string{"a"}, must(r.Markers(ctx, head, must(w.Snapshot(ctx, two)).Tree)))
	sh(t, two.Path, "grep -v '^[<=>]' a >t; mv t a")
	work := must(w.Snapshot(ctx, two))
	equal(t, "base", head, work.Base)
	head = must(r.Merge(ctx, work.Base, work.Tree, head)).Tree
	merged := must(r.CommitTree(ctx, head, "merged", start.Commit))
	must(0, r.KeepPlan(ctx, "p", start.Commit, merged))
	must(0, w.Reset(ctx, one, merged, "", Supplies{}))
	equal(t, "reset", contents(two.Path), contents(one.Path))

	for _, worktree := range must(w.Owned("p")) {
		must(0, w.Destroy(ctx, worktree))
	}
	r.Close()
	must(0, w.Sweep(ctx))
	w.user("git gc -q --prune=now; git fsck --no-dangling")
	delivery := Delivery{Key: "p", Base: base, Tree: head}
	equal(t, "applied", "a n", changedPaths(must(w.repository().Apply(ctx, delivery, Options{})).Files))
	w.user("rm n")
	equal(t, "applied already", true, must(w.repository().Apply(ctx, delivery, Options{})).Already)
	must(0, r.DropPlan(ctx, "p"))
	equal(t, "references", "refs/heads/main\n", w.user("git for-each-ref --format='%(refname)'"))
}
