package checkout

import (
	"os"
	"path/filepath"
	"testing"
)

// plantProgram sets $PROGRAM to a script that leaves the returned marker file.
func plantProgram(t *testing.T) (marker string) {
	needsUnix(t, "a script that can be made executable")
	program := filepath.Join(t.TempDir(), "program")
	must(0, os.WriteFile(program, []byte("#!/bin/sh\n: >'"+program+".ran'\nexit 1\n"), 0o700))
	t.Setenv("PROGRAM", program)
	return program + ".ran"
}

// newExposedWorld has a checkout in which an agent has worked, and so could have written any setting.
func newExposedWorld(t *testing.T) *world {
	w := newWorld(t)
	must(0, w.Expose(t.Context(), w.root))
	return w
}

// useEverything calls each operation, with edits that need a three-way merge. A filter that is not run may
// make the apply fail.
func (w *world) useEverything() {
	t, ctx, place := w.t, w.t.Context(), Place{Workspace: w.root}
	task := w.task("")
	before := w.Capture(ctx, "request", place)
	must(0, os.WriteFile(filepath.Join(task.Path, "a"), []byte(nineLines+"task\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(w.root, "a"), []byte("user\n"+nineLines), 0o600))
	measured := w.Measure(ctx, "request", place, before)
	equal(t, "changes", []FileChange{{Path: "a", Added: 1}}, measured.Files)
	must(w.Diff(ctx, before, measured.After))
	says(t, w.kept(task, false), "never applied")
	says(t, must(w.Unapplied(ctx, task)), "+task")
	if _, err := w.Apply(ctx, task, Options{}); err != nil {
		wantError(t, err, "dshmcp trust")
	}
	if _, err := w.repository().Start(ctx, FromCheckout); err != nil {
		wantError(t, err, "dshmcp trust")
	}
	must(0, w.Remove(ctx, task, Removal{Force: true}))
}

func TestPlantedProgramsDoNotRun(t *testing.T) {
	const submodule = `git init -q lib; cd lib; echo '* filter=x' >.gitattributes; echo l >l; git add .
		git commit -qm l; cd ..
		git submodule -q add ./lib lib; git commit -qm lib; git config submodule.recurse true; echo m >lib/l; `
	for name, c := range map[string]struct{ plant, plainGit string }{
		"checkout hook":  {"cp $PROGRAM .git/hooks/post-checkout", "git checkout -b other"},
		"reference hook": {"cp $PROGRAM .git/hooks/reference-transaction", "git branch other"},
		"index hook": {"mkdir h.log; cp $PROGRAM h.log/post-index-change; git config core.hooksPath $PWD/h.log",
			"git add a"},
		"clean filter":   {"git config filter.x.clean $PROGRAM", "git add a"},
		"smudge filter":  {"git config filter.x.smudge $PROGRAM", "git checkout a"},
		"process filter": {"git config filter.x.process $PROGRAM", "git add a"},
		"global filter":  {"git config --global filter.x.clean $PROGRAM", "git add a"},
		"filter for worktrees only": {
			"git config -f .git/more filter.x.smudge $PROGRAM; " +
				"git config 'includeIf.gitdir:**/worktrees/**.path' $PWD/.git/more",
			"git worktree add other",
		},
		"fsmonitor":     {"git config core.fsmonitor $PROGRAM", "git status"},
		"external diff": {"git config diff.external $PROGRAM", "git diff"},
		"diff driver":   {"git config diff.x.command $PROGRAM", "git diff"},
		"textconv":      {"git config diff.x.textconv $PROGRAM", "git diff"},
		"merge driver":  {"git config merge.x.driver $PROGRAM", "git stash; echo x >>a; git add a; git stash pop"},
		"signing":       {"git config commit.gpgSign true; git config gpg.program $PROGRAM", "git commit -am x"},
		"submodule":     {submodule + "git -C lib config filter.x.clean $PROGRAM", "git status"},
		"auto gc": {
			"git repack -q; git commit -q --allow-empty -m x; git repack -q; cp $PROGRAM .git/hooks/pre-auto-gc; " +
				"git config gc.autoPackLimit 1; git config gc.autoDetach false",
			"git commit -am x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			w, marker := newExposedWorld(t), plantProgram(t)
			w.user("echo '* filter=x diff=x merge=x' >.gitattributes; git add .; git commit -qm attributes; " + c.plant)
			w.useEverything()
			equal(t, "ran under dshmcp", false, exists(marker))
			w.user(c.plainGit + " || :")
			equal(t, "ran under plain git", true, exists(marker))
		})
	}
}

func TestInheritedVariablesAreDropped(t *testing.T) {
	w, marker := newExposedWorld(t), plantProgram(t)
	t.Setenv("GIT_CONFIG_PARAMETERS", "'filter.x.clean="+os.Getenv("PROGRAM")+"'")
	w.user("echo '* filter=x' >.git/info/attributes")
	w.useEverything()
	equal(t, "ran under dshmcp", false, exists(marker))
	w.user("git add a")
	equal(t, "ran under plain git", true, exists(marker))
}

func TestMissingObjectsAreNotFetched(t *testing.T) {
	w, marker := newExposedWorld(t), plantProgram(t)
	w.user(`git config remote.origin.url "$PWD"; git config remote.origin.promisor true
		git config remote.origin.uploadpack $PROGRAM
		rm -f .git/objects/$(git rev-parse HEAD | sed 's|..|&/|')`)
	w.Capture(t.Context(), "request", Place{Workspace: w.root})
	if _, err := w.tryWorktree(w.root, "", Spec{}); err == nil {
		t.Error("added a worktree from a missing commit")
	}
	equal(t, "ran under dshmcp", false, exists(marker))
	w.user("git rev-parse 'HEAD^{commit}' || :")
	equal(t, "ran under plain git", true, exists(marker))
}

func TestRewrittenGitFileIsIgnored(t *testing.T) {
	w, other, marker := newWorld(t), newRepository(t), plantProgram(t)
	task := w.task("")
	sh(t, other, "git config core.fsmonitor $PROGRAM; echo new >.git/info/exclude")
	untouched := contents(filepath.Join(other, ".git"))
	sh(t, task.Path, "echo 'gitdir: "+other+"/.git' >.git; git init -q sub")

	// The worktree is also the workspace of another task, and of one with a worktree of its own.
	place := Place{Workspace: task.Path}
	before := w.Capture(t.Context(), "request", place)
	stacked := must(w.tryWorktree(filepath.Join(task.Path, "sub"), "", Spec{}))
	sh(t, stacked.Path, "echo n >new")
	want := []FileChange{{Path: "new", Added: 1}}
	equal(t, "applied to the worktree", want, w.apply(stacked).Files)
	equal(t, "measured", want, w.Measure(t.Context(), "request", place, before).Files)
	equal(t, "applied to the checkout", want, w.apply(task).Files)
	must(0, w.Remove(t.Context(), stacked, Removal{}))

	equal(t, "the other repository", untouched, contents(filepath.Join(other, ".git")))
	equal(t, "ran under dshmcp", false, exists(marker))
	sh(t, task.Path, "git status")
	equal(t, "ran under plain git", true, exists(marker))
}
