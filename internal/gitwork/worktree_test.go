package gitwork

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

const inventory = "test -d .git || exit 0; git branch; git worktree list; git status --porcelain"

func TestAddAndRemoveWorktree(t *testing.T) {
	for _, damage := range []string{"", "rm -rf $task", "rm -rf $task; git worktree prune", "echo junk >$task/.git"} {
		root, parent := newRepository(t), t.TempDir()
		sh(t, root, "mkdir sub/new; echo x >>b")
		before := sh(t, root, inventory)
		w := must(AddWorktree(t.Context(), filepath.Join(root, "sub/new"), filepath.Join(parent, "task"), "dsh/task"))
		equal(t, "worktree", "sub/new/\n## dsh/task\nb\n", sh(t, w.Dir, "git rev-parse --show-prefix; git status -sb; cat ../../b"))
		must(w.Apply(t.Context()))
		sh(t, root, "task='"+w.Path+"'; "+damage)
		equal(t, "unmerged", "", must(w.Unmerged(t.Context())))
		must(0, errors.Join(w.Remove(t.Context()), w.Remove(t.Context())))
		equal(t, "repository", before, sh(t, root, inventory))
		equal(t, "leftovers", "", sh(t, parent, "ls -A"))
	}
	wantError(t, Worktree{Path: t.TempDir()}.Remove(t.Context()), "nothing was removed")
}

func TestWorktreeOfSparsePartialClone(t *testing.T) {
	origin, root := newRepository(t), t.TempDir()
	sh(t, origin, "git config uploadpack.allowFilter true")
	sh(t, root, "GIT_NO_LAZY_FETCH=0 git clone -q --sparse --filter=blob:none 'file://"+origin+"' .")
	w := newWorktree(t, root)
	equal(t, "worktree", "a\nb\n", sh(t, w.Path, "git status --porcelain; ls; echo x >>b"))
	equal(t, "changes", []FileChange{{Path: "b", Added: 1}}, must(w.Apply(t.Context())))
}

func TestFailedAddLeavesNothing(t *testing.T) {
	for _, c := range []struct{ setup, branch, want string }{
		{"rm -rf .git", "task", "not a Git repository"},
		{"rm -rf .git; git init -q", "task", "no commit"},
		{"git branch task", "task", "already exists"},
		{"", "a..b", "not a valid branch name"},
		{"", "-f", "not a valid branch name"},
		{"touch .git/worktrees", "task", "git worktree"},
		{"rm -f .git/objects/$(git rev-parse :b | sed 's|..|&/|')", "task", "git read-tree"},
	} {
		root, parent := newRepository(t), t.TempDir()
		before := sh(t, root, c.setup+"\n"+inventory)
		_, err := AddWorktree(t.Context(), root, filepath.Join(parent, "task"), c.branch)
		wantError(t, err, c.want)
		equal(t, "leftovers", "", sh(t, parent, "ls -A"))
		equal(t, "repository", before, sh(t, root, inventory))
	}
	root := newRepository(t)
	for path, want := range map[string]string{filepath.Join(root, "task"): "inside the checkout", t.TempDir(): "already exists"} {
		_, err := AddWorktree(t.Context(), root, path, "task")
		wantError(t, err, want)
	}
}

func TestThirtyWorktreesFromThreeProcesses(t *testing.T) {
	var group errgroup.Group
	if root := os.Getenv("WORKTREE_SOURCE"); root != "" {
		for n := range 10 {
			group.Go(func() error {
				name := fmt.Sprintf("dsh/%d-%d", os.Getpid(), n)
				_, err := AddWorktree(t.Context(), root, filepath.Join(os.Getenv("WORKTREE_PARENT"), name, "task"), name)
				return err
			})
		}
		must(0, group.Wait())
		return
	}
	root, parent := newRepository(t), t.TempDir()
	for range 3 {
		group.Go(func() error {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "WORKTREE_SOURCE="+root, "WORKTREE_PARENT="+parent)
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, output)
			}
			return nil
		})
	}
	must(0, group.Wait())
	equal(t, "branches", 30, strings.Count(sh(t, root, "git worktree list"), "[dsh/"))
	equal(t, "files", strings.Repeat("b\n", 30), sh(t, parent, "cat dsh/*/task/b"))
}

func TestApplyBringsEverything(t *testing.T) {
	root := newRepository(t)
	w := newWorktree(t, root)
	sh(t, w.Path, `echo x >>a; echo kept >kept.log; git add -f kept.log; git commit -qam more; chmod +x a; rm -r b sub; mkdir b
		echo n >'b/中 文'; ln -s a sub; printf '\0\1' >bin; head -c 9000000 /dev/zero >huge`)
	index, head := must(os.ReadFile(filepath.Join(root, ".git/index"))), sh(t, root, "git rev-parse HEAD")
	want := []FileChange{
		{Path: "a", Added: 1}, {Path: "b", Removed: 1}, {Path: "b/中 文", Added: 1}, {Path: "bin", Binary: true},
		{Path: "huge", Binary: true}, {Path: "kept.log", Added: 1}, {Path: "sub", Added: 1}, {Path: "sub/c", Removed: 1},
	}
	equal(t, "changes", want, must(w.Apply(t.Context())))
	equal(t, "files", contents(w.Path, ".git"), contents(root, ".git"))
	equal(t, "index", index, must(os.ReadFile(filepath.Join(root, ".git/index"))))
	equal(t, "HEAD", head, sh(t, root, "git rev-parse HEAD"))
	equal(t, "unmerged", "", must(w.Unmerged(t.Context())))
	if _, err := w.Apply(t.Context()); !errors.Is(err, ErrAlreadyApplied) {
		t.Errorf("second Apply: %v", err)
	}
	sh(t, w.Path, "echo later >'b/中 文'")
	equal(t, "later work", []FileChange{{Path: "b/中 文", Added: 1, Removed: 1}}, must(w.Apply(t.Context())))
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
			root := newRepository(t)
			w := newWorktree(t, root)
			sh(t, w.Path, "echo task >>a; echo task >>sub/c")
			sh(t, root, c.user)
			must(w.Apply(t.Context()))
			equal(t, c.file, c.want, sh(t, root, "cat "+c.file))
			equal(t, "unmerged", "", must(w.Unmerged(t.Context())))
		})
	}
}

func TestRefusedApplyChangesNothing(t *testing.T) {
	for name, c := range map[string]struct{ task, user, want string }{
		"same line":         {"echo t >b", "echo u >b", `"b"`},
		"deleted":           {"rm b", "echo u >b", `"b"`},
		"both added":        {"echo t >n", "echo u >n", `"n"`},
		"file and folder":   {"echo t >n", "mkdir n; echo u >n/u", `"n"`},
		"ignored file":      {"echo t >x.log; : >.gitignore", "echo u >x.log", `"x.log"`},
		"ignored parent":    {"mkdir x.log; echo t >x.log/t; : >.gitignore", "echo u >x.log", `"x.log"`},
		"ignored link":      {"mkdir x.log; echo t >x.log/t; : >.gitignore", "ln -s sub x.log", `"x.log"`},
		"ignored in folder": {"rm -r sub; echo t >sub", "echo u >sub/x.log", `"sub/x.log"`},
		"nested repository": {"git init -q lib", "", `"lib/"`},
	} {
		t.Run(name, func(t *testing.T) {
			root := newRepository(t)
			w := newWorktree(t, root)
			sh(t, w.Path, "echo x >>a; "+c.task)
			sh(t, root, c.user)
			before := contents(root, "")
			_, err := w.Apply(t.Context())
			wantError(t, err, "nothing was applied")
			wantError(t, err, c.want)
			equal(t, "checkout", before, contents(root, ""))
		})
	}
}

func TestUnmerged(t *testing.T) {
	const commit = "echo x >>b; git commit -qam x"
	for name, c := range map[string]struct{ task, user, want string }{
		"edit":               {"echo x >>b", "", "uncommitted"},
		"hidden edit":        {"git update-index --skip-worktree b; echo x >>b", "", "uncommitted"},
		"huge file":          {"head -c 9000000 /dev/zero >huge", "", "uncommitted"},
		"commit":             {commit, "", "commits"},
		"commit undone":      {commit + "; echo b >b", "", "commits"},
		"detached commit":    {"git checkout -q --detach; " + commit, "", "commits"},
		"branch left":        {commit + "; git checkout -q --detach HEAD~", "", "commits"},
		"folder gone":        {commit + `; rm -rf "$PWD"`, "git worktree prune", "commits"},
		"merged then edited": {commit, "git merge -q dsh/task; echo u >b", ""},
		"squashed":           {commit, "git merge -q --squash dsh/task; git commit -qm squash", ""},
		"user moved on":      {"", commit, ""},
		"ignored result":     {"echo x >sub/result.log", "", `"sub/result.log"`},
		"nested repository":  {"git init -q lib", "", `"lib/"`},
		"caches": {
			"mkdir -p p/node_modules/m target empty.log; touch p/node_modules/m/i target/CACHEDIR.TAG target/o",
			`printf 'node_modules\ntarget\n' >.git/info/exclude`, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			root := newRepository(t)
			w := newWorktree(t, root)
			sh(t, w.Path, c.task)
			sh(t, root, c.user)
			if got := must(w.Unmerged(t.Context())); !strings.Contains(got, c.want) || (got == "") != (c.want == "") {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}
