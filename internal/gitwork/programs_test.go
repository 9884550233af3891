package gitwork

import (
	"os"
	"path/filepath"
	"testing"
)

// plantProgram sets $PROGRAM to a script that leaves the returned marker file.
func plantProgram(t *testing.T) (marker string) {
	program := filepath.Join(t.TempDir(), "program")
	must(0, os.WriteFile(program, []byte("#!/bin/sh\n: >'"+program+".ran'\nexit 1\n"), 0o700))
	t.Setenv("PROGRAM", program)
	return program + ".ran"
}

// useEverything calls each operation, with edits that need a three-way merge.
func useEverything(t *testing.T, root string) {
	ctx, objects := t.Context(), t.TempDir()
	w := newWorktree(t, root)
	from := must(Snapshot(ctx, root, objects))
	must(0, os.WriteFile(filepath.Join(w.Path, "a"), []byte(nineLines+"task\n"), 0o600))
	must(0, os.WriteFile(filepath.Join(root, "a"), []byte("user\n"+nineLines), 0o600))
	must(w.Snapshot(ctx, objects))
	must(w.Unmerged(ctx))
	must(w.Apply(ctx))
	to := must(Snapshot(ctx, root, objects))
	equal(t, "changes", []FileChange{{Path: "a", Added: 2}}, must(Changes(ctx, objects, from, to)))
	must(Diff(ctx, objects, from, to))
	must(0, w.Remove(ctx))
}

func TestPlantedProgramsDoNotRun(t *testing.T) {
	const submodule = `git init -q lib; cd lib; echo '* filter=x' >.gitattributes; echo l >l; git add .; git commit -qm l; cd ..
		git submodule -q add ./lib lib; git commit -qm lib; git config submodule.recurse true; echo m >lib/l; `
	for name, c := range map[string]struct{ plant, plainGit string }{
		"checkout hook":  {"cp $PROGRAM .git/hooks/post-checkout", "git checkout -b other"},
		"reference hook": {"cp $PROGRAM .git/hooks/reference-transaction", "git branch other"},
		"index hook":     {"mkdir h.log; cp $PROGRAM h.log/post-index-change; git config core.hooksPath $PWD/h.log", "git add a"},
		"clean filter":   {"git config filter.x.clean $PROGRAM", "git add a"},
		"smudge filter":  {"git config filter.x.smudge $PROGRAM", "git checkout a"},
		"process filter": {"git config filter.x.process $PROGRAM", "git add a"},
		"global filter":  {"git config --global filter.x.clean $PROGRAM", "git add a"},
		"filter for worktrees only": {
			"git config -f .git/more filter.x.smudge $PROGRAM; git config 'includeIf.gitdir:**/worktrees/**.path' $PWD/.git/more",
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
			"git repack -q; git commit -q --allow-empty -m x; git repack -q; cp $PROGRAM .git/hooks/pre-auto-gc; git config gc.autoPackLimit 1; git config gc.autoDetach false",
			"git commit -am x",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("HOME", t.TempDir())
			root, marker := newRepository(t), plantProgram(t)
			sh(t, root, "echo '* filter=x diff=x merge=x' >.gitattributes; git add .; git commit -qm attributes; "+c.plant)
			useEverything(t, root)
			equal(t, "ran under gitwork", false, exists(marker))
			sh(t, root, c.plainGit+" || :")
			equal(t, "ran under plain git", true, exists(marker))
		})
	}
}

func TestInheritedVariablesAreDropped(t *testing.T) {
	root, marker := newRepository(t), plantProgram(t)
	t.Setenv("GIT_CONFIG_PARAMETERS", "'filter.x.clean="+os.Getenv("PROGRAM")+"'")
	sh(t, root, "echo '* filter=x' >.git/info/attributes")
	useEverything(t, root)
	equal(t, "ran under gitwork", false, exists(marker))
	sh(t, root, "git add a")
	equal(t, "ran under plain git", true, exists(marker))
}

func TestMissingObjectsAreNotFetched(t *testing.T) {
	root, marker := newRepository(t), plantProgram(t)
	sh(t, root, `git config remote.origin.url "$PWD"; git config remote.origin.promisor true; git config remote.origin.uploadpack $PROGRAM
		rm -f .git/objects/$(git rev-parse HEAD | sed 's|..|&/|')`)
	must(Snapshot(t.Context(), root, t.TempDir()))
	if _, err := AddWorktree(t.Context(), root, filepath.Join(t.TempDir(), "task"), "task"); err == nil {
		t.Error("added a worktree from a missing commit")
	}
	equal(t, "ran under gitwork", false, exists(marker))
	sh(t, root, "git rev-parse 'HEAD^{commit}' || :")
	equal(t, "ran under plain git", true, exists(marker))
}

func TestRewrittenGitFileIsIgnored(t *testing.T) {
	root, other, marker, objects := newRepository(t), newRepository(t), plantProgram(t), t.TempDir()
	w := newWorktree(t, root)
	from := must(w.Snapshot(t.Context(), objects))
	sh(t, other, "git config core.fsmonitor $PROGRAM; echo new >.git/info/exclude")
	sh(t, w.Path, "echo 'gitdir: "+other+"/.git' >.git; echo n >new")
	to := must(w.Snapshot(t.Context(), objects))
	want := []FileChange{{Path: "new", Added: 1}}
	equal(t, "applied", want, must(w.Apply(t.Context())))
	equal(t, "unmerged", "", must(w.Unmerged(t.Context())))
	equal(t, "ran under gitwork", false, exists(marker))
	sh(t, w.Path, "git status")
	equal(t, "ran under plain git", true, exists(marker))
	must(0, w.Remove(t.Context()))
	equal(t, "changes after removal", want, must(Changes(t.Context(), objects, from, to)))
}
