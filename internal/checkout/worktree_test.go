package checkout

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
)

const inventory = "test -d .git || exit 0; git branch; git worktree list; git status --porcelain"

// leftovers lists the home's files, but for the locks of repositories, which stay.
func (w *world) leftovers() string {
	must(0, w.Sweep(w.t.Context()))
	return sh(w.t, w.home, "find . -type f ! -path '*/locks/"+storePrefix+"*'")
}

func TestAddAndRemoveWorktree(t *testing.T) {
	for _, damage := range []string{"", "rm -rf $task", "rm -rf $task; git worktree prune", "echo junk >$task/.git"} {
		w := newWorld(t)
		w.user("mkdir sub/new; echo x >>b")
		before := w.user(inventory)
		task := must(w.tryWorktree(filepath.Join(w.root, "sub/new"), "", Spec{Branch: "dsh/task"}))
		equal(t, "worktree", "sub/new/\n## dsh/task\nb\n",
			sh(t, task.Dir, "git rev-parse --show-prefix; git status -sb; cat ../../b"))
		says(t, w.notes(task), "uncommitted", `"b"`)
		w.user("task=" + inScript(task.Path) + "; " + damage)
		for range 2 {
			must(0, w.Remove(t.Context(), task, Removal{}))
		}
		wantError(t, w.CheckUsable(task), "discarded")
		must(0, w.Forget(task.Name()))
		equal(t, "repository", before, w.user(inventory))
		says(t, w.leftovers(), "")
	}
}

func TestWorktreeStartsFrom(t *testing.T) {
	w := newWorld(t)
	w.user("git tag v1; echo two >>b; git commit -qam two; echo staged >>b; git add b; echo n >n; " +
		"head -c 9000000 /dev/zero >huge")
	before := w.user("git status --porcelain; git stash list")
	for from, want := range map[string]string{"v1": "b\n", "head": "b\ntwo\n", "Checkout": "b\ntwo\nstaged\nn\n"} {
		task := must(w.tryWorktree(w.root, from, Spec{}))
		equal(t, from, want,
			sh(t, task.Path, "git status --porcelain; cat b; cat n 2>/dev/null || :; echo '"+from+"' >"+from))
		equal(t, "applied", from, changedPaths(w.apply(task).Files))
		w.user("rm " + from)
		if from == "Checkout" {
			says(t, w.notes(task), `too large, unreadable or a repository: "huge"`)
		}
	}
	equal(t, "the checkout", before, w.user("git status --porcelain; git stash list"))
}

func TestWorktreeIsGivenIgnoredFiles(t *testing.T) {
	needsUnix(t, "symbolic links and file modes")
	w := newWorld(t)
	w.user(`printf 'node_modules/\n.env\ndata/\ndist/\n*.local\n' >.gitignore
		printf '\357\273\277.env\r\ndata/keep/\r\n*.local\r\nb\r\n' >.worktreeinclude
		git add .; git commit -qm rules; mkdir -p node_modules/m sub/node_modules data/keep data/skip dist conf
		echo m >node_modules/m/i; echo key >.env; chmod 600 .env; echo k >data/keep/k; ln -s k data/keep/l
		echo s >data/skip/s; echo d >dist/d; echo l >conf/a.local`)
	task := must(w.tryWorktree(w.root, "", Spec{Supplies: Supplies{Link: []string{"node_modules/", "*/node_modules", "absent"}}}))
	equal(t, "files", "m\nkey\nk\nl\nkeep\n-rw-------\n",
		sh(t, task.Path, "test -d sub/node_modules; "+
			"cat node_modules/m/i .env data/keep/l conf/a.local; ls data; ls -l .env | cut -c1-10"))
	says(t, w.notes(task), `"absent" was not linked`, `can bring: "data/", "dist/"`)

	sh(t, task.Path, "echo changed | tee .env node_modules/m/i; echo c >conf/new; "+
		"mkdir "+cacheFolder+"; echo c >"+cacheFolder+"/c")
	leftBehind := []string{`ignored files are left behind in the worktree: ".env"`}
	equal(t, "result", Result{Root: w.root, Files: []FileChange{{Path: "conf/new", Added: 1}}, Notes: leftBehind}, w.apply(task))
	must(0, w.Remove(t.Context(), task, Removal{Force: true}))
	equal(t, "the originals", "m\nkey\n", w.user("cat node_modules/m/i .env"))
}

// withSubmodules adds lib, which has the submodule deep, and absent, which is not checked out.
func (w *world) withSubmodules() {
	const add = "git submodule -q add "
	libRoot := newRepository(w.t)
	sh(w.t, libRoot, add+inScript(newRepository(w.t))+" deep; git commit -qm deep")
	lib := inScript(libRoot)
	w.user(add + lib + " lib;" + add + lib + ` absent; git commit -qm libs; git submodule -q deinit absent
		git submodule -q update --init --recursive lib`)
}

func TestWorktreeHasSubmodules(t *testing.T) {
	needsUnix(t, gitsOwnPaths)
	w := newWorld(t)
	w.withSubmodules()
	task := w.task("")
	equal(t, "files", "b\nb\n", sh(t, task.Path, "git status --porcelain; cat lib/b lib/deep/b"))
	equal(t, "notes", `the submodule "absent" is missing: the checkout has no copy of it`, w.notes(task))
	says(t, w.kept(task, false), "")

	for _, place := range []Place{{Worktree: &task, Workspace: task.Path}, {Workspace: w.root}} {
		before := w.Capture(t.Context(), "request", place)
		says(t, w.Measure(t.Context(), "request", place, before).Note, "")
		sh(t, place.Workspace, "echo x >>lib/deep/b; echo n >absent/n")
		says(t, w.Measure(t.Context(), "request", place, before).Note, `"absent", "lib/deep"`)
	}
	says(t, strings.Join(w.apply(task).Notes, ""), "left behind", `"absent", "lib/deep"`)
	says(t, w.kept(task, false), `"lib/deep"`)
}

func TestWorktreeOfSparsePartialClone(t *testing.T) {
	w := newWorld(t)
	origin := w.root
	w.user("git config uploadpack.allowFilter true")
	w.root = must(filepath.EvalSymlinks(t.TempDir()))
	w.user("GIT_NO_LAZY_FETCH=0 git clone -q --sparse --filter=blob:none file://" + inScript(origin) + " .; echo n >n")
	task := must(w.tryWorktree(w.root, FromCheckout, Spec{}))
	equal(t, "worktree", "a\nb\nn\n", sh(t, task.Path, "git status --porcelain; ls; echo x >>b"))
	equal(t, "changes", "b", changedPaths(w.apply(task).Files))
}

func TestFailedAddLeavesNothing(t *testing.T) {
	for _, c := range []struct {
		setup, from string
		spec        Spec
		want        string
	}{
		{"rm -rf .git", "", Spec{}, "not a Git repository"},
		{"rm -rf .git; git init -q", "", Spec{}, "no commit"},
		{"", "nowhere", Spec{}, "no commit, branch or tag"},
		{"git branch task", "", Spec{Branch: "task"}, "already exists"},
		{"", "", Spec{Branch: "a..b"}, "not a valid branch name"},
		{"", "", Spec{Branch: "-f"}, "not a valid branch name"},
		{"", "", Spec{Supplies: Supplies{Link: []string{"sub"}}}, "only ignored paths"},
		{"", "", Spec{Supplies: Supplies{Link: []string{"../x"}}}, "not a path inside"},
		{"", "", Spec{Supplies: Supplies{Link: []string{".git"}}}, "not a path inside"},
		{"touch .git/worktrees", "", Spec{}, "git worktree"},
		{"rm -f .git/objects/$(git rev-parse :b | sed 's|..|&/|')", "", Spec{}, "git read-tree"},
	} {
		w := newWorld(t)
		before := w.user(c.setup + "\n" + inventory)
		_, err := w.tryWorktree(w.root, c.from, c.spec)
		wantError(t, err, c.want)
		says(t, w.leftovers(), "")
		equal(t, "repository", before, w.user(inventory))
	}
}

func TestThirtyWorktreesFromThreeProcesses(t *testing.T) {
	var group errgroup.Group
	if root := os.Getenv("WORKTREE_SOURCE"); root != "" {
		w := &world{newManager(os.Getenv("WORKTREE_HOME")), t, root}
		for range 10 {
			group.Go(func() error {
				_, err := w.tryWorktree(root, "", Spec{})
				return err
			})
		}
		must(0, group.Wait())
		return
	}
	w := newWorld(t)
	for range 3 {
		group.Go(func() error {
			cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
			cmd.Env = append(os.Environ(), "WORKTREE_SOURCE="+w.root, "WORKTREE_HOME="+w.home)
			if output, err := cmd.CombinedOutput(); err != nil {
				return fmt.Errorf("%w\n%s", err, output)
			}
			return nil
		})
	}
	must(0, group.Wait())
	equal(t, "branches", 30, strings.Count(w.user("git worktree list"), "[dshmcp/"))
	equal(t, "files", strings.Repeat("b\n", 30), sh(t, w.root+placeSuffix, "cat */b"))
}

func TestHomeCanBeMoved(t *testing.T) {
	for _, meanwhile := range []string{"", "git worktree prune"} {
		w := newWorld(t)
		w.WorktreeRoot = w.worktreesDir()
		task := w.task("echo one >>b")
		w.apply(task)
		sh(t, task.Path, "echo two >>b")
		moved := filepath.Join(t.TempDir(), "home")
		must(0, os.Rename(w.home, moved))
		w.Manager = newManager(moved)
		w.user(meanwhile)

		wantError(t, w.CheckUsable(task), "moved to "+w.worktreesDir())
		says(t, w.kept(task, false), "never applied")
		equal(t, "applied", []FileChange{{Path: "b", Added: 1}}, w.apply(task).Files)
		must(0, w.Remove(t.Context(), task, Removal{}))
		equal(t, "branches and worktrees", "2", strings.TrimSpace(w.user("(git branch; git worktree list) | wc -l")))
		says(t, sh(t, w.worktreesDir(), "ls"), "")
	}
}

func TestRestoredWorktreeUndoesNothing(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo n >n")
	w.apply(task)
	_, err := w.Restore(t.Context(), task)
	wantError(t, err, "still exists")
	must(0, w.Remove(t.Context(), task, Removal{}))
	equal(t, "branch recreated", true, must(w.Restore(t.Context(), task)))
	must(0, w.CheckUsable(task))
	equal(t, "applied", nil, w.apply(task).Files)
}

func TestDamagedColumnsAreErrors(t *testing.T) {
	for _, column := range []string{"{", "{}", "null", `{"path":7}`, `"text"`} {
		_, err := DecodeWorktree(column)
		wantError(t, err, "damaged")
		_, err = DecodeState(column)
		wantError(t, err, "damaged")
	}
	equal(t, "none", nil, must(DecodeWorktree("")))
	task := newWorld(t).task("")
	equal(t, "round trip", &task, must(DecodeWorktree(Encode(task))))
}
