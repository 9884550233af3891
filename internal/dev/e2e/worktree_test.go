package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

// moveOutOfTemp moves a bare world's home and workspace out of the temporary folder, which the sandbox opens
// or hides. The user's home folder, with the caches in it, is then read-only to agents.
func (w *world) moveOutOfTemp() {
	root, err := filepath.EvalSymlinks(w.outsideTemp())
	w.must(err)
	w.t.Cleanup(w.Kill)
	w.Env = append(w.Env, "HOME="+root)
	w.dir = filepath.Join(root, "project")
	w.must(os.Mkdir(w.dir, 0o700))
	w.must(os.CopyFS(filepath.Join(root, ".dsh"), os.DirFS(w.Home)))
	w.Home = filepath.Join(root, ".dsh")
}

func TestProjectsPassTheirTestsInAWorktree(t *testing.T) {
	w := bare(t).needs02()
	w.moveOutOfTemp()
	w.boot()
	node, err := lab.Node(w.ctx)
	w.must(err)
	goTool, err := exec.LookPath("go")
	w.must(err)
	w.sh(`git init -q ../money; cd ../money; printf 'package money\nconst Cents = 100\n' >money.go; git add .
		git commit -qm m
		cd ../project; git init -q; git -c protocol.file.allow=always submodule -q add ../money money
		echo 'module shop' >go.mod
		printf 'package main\nimport "shop/money"\nfunc main() { println("cents", money.Cents) }\n' >main.go
		for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done
		echo '*.sec filter=crypt' >.gitattributes; echo plain >key.sec
		printf 'node_modules/\n.env\ndist/\n' >.gitignore; echo .env >.worktreeinclude
		git add .; git commit -qm shop
		mkdir -p node_modules/pad dist; echo 'module.exports = "padded"' >node_modules/pad/index.js
		echo MODE=test >.env; touch dist/old
		echo 'require("assert").equal(require("pad") + process.env.MODE, "paddedtest")' >shop.test.js`)
	c := w.serve()
	receipt := c.delegate(args{"worktree": true, "from": "checkout", "link": []string{"node_modules"}}, "project",
		lab.Bash(node+" --env-file=.env --test shop.test.js && grep plain key.sec"),
		lab.Bash(goTool+" run ."),
		lab.Bash("! touch ~/file && touch node_modules/file && mkdir $npm_config_cache"))
	contains(t, receipt.is("notes.#", 1).str("notes.0"), `"dist/"`)
	outcome := c.poll(receipt)
	contains(t, c.call("dsh_read", receipt.session("what", "commands")).str("text"), "pass 1", "cents 100")
	outcome.is("commands", `{"run":3,"failed":0}`, "changes", nil)
	contains(t, w.Model.Calls(receipt.id())[0].Messages[0].Text, `"dist/"`,
		`changes to them are not kept: "node_modules"`)
	contains(t, w.cli("apply", receipt.id()), "The task changed nothing.")
	w.cli("discard", receipt.id())
	w.expect("cat .env; ls node_modules", "MODE=test\npad\n")

	// Without the cache, the same command fails.
	c.poll(c.delegate(nil, "no-cache", lab.Bash(goTool+" run ."))).is("commands.failed", 1)
}

func TestHomeCanBeMoved(t *testing.T) {
	w := private(t, "").needs02()
	// The worktrees of a repository that lies inside another are in the home.
	w.sh("git init -q; mkdir inner")
	w.dir = filepath.Join(w.dir, "inner")
	w.repository()
	c := w.serve()
	receipt := c.completed(inWorktree, "before-move", "echo work > work.txt")
	c.hangUp()
	w.must(w.Stop())
	moved := w.Home + "-moved"
	w.must(os.Rename(w.Home, moved))
	w.Home = moved
	w.must(w.Start(w.ctx))
	w.cli("setup", "--client", "none")
	w.must(w.AwaitPlugin(w.ctx))

	c = w.serve()
	contains(t, c.poll(receipt).is("status", "completed").str("worktree.path"), moved)
	contains(t, c.call("dsh_read", receipt.session("what", "diff")).str("text"), "+work")
	c.refused("dsh_delegate", receipt.session("instruction", "more"), "moved to "+moved)
	next := c.completed(args{"worktree": true, "from": receipt.id()}, "after-move", "echo more >> work.txt")
	w.cli("apply", receipt.id(), next.id())
	w.cli("discard", receipt.id(), next.id())
	w.expect("cat work.txt; git branch --list 'dshmcp/*'; git worktree list | sed 1d", "work\nmore\n")
}

// slowGit puts a git on the path that holds one subcommand until the returned file is removed.
// While it waits, there is a file of that name with ".reached" after it.
func (w *world) slowGit(subcommand string) (env []string, gate string) {
	git, err := exec.LookPath("git")
	w.must(err)
	dir := w.t.TempDir()
	gate = filepath.Join(dir, "gate")
	w.write(gate, "")
	script := "#!/bin/sh\ncase \"$*\" in *" + subcommand + "*) while test -e " + gate +
		"; do touch " + gate + ".reached; sleep 0.05; done;; esac\nexec " + git + " \"$@\"\n"
	w.must(os.WriteFile(filepath.Join(dir, "git"), []byte(script), 0o700))
	return []string{"PATH=" + dir + string(os.PathListSeparator) + os.Getenv("PATH")}, gate
}

func TestASlowSnapshotMissesNothingAndAFailedOneIsANote(t *testing.T) {
	w := shared(t)
	w.repository()
	w.sh("echo .env >.git/info/exclude; echo mine >.env")
	env, gate := w.slowGit("ls-files")
	c := w.serve(env...)
	slow := c.delegate(nil, "slow-snapshot", lab.Bash("echo x >> a.txt; rm .env"))
	w.until("the agent calls its tool", func() bool { return c.peek(slow).str("pendingTool") != "" })
	c.call("dsh_poll", slow.request("timeoutMs", 1000)).is("status", "running")
	w.expect("cat .env", "mine\n")
	w.must(os.Remove(gate))
	contains(t, c.poll(slow).is("status", "completed", "changes.files.#.path", `["a.txt"]`).str("changes.note"), `".env"`)

	w.write(filepath.Join(w.dir, ".git", "index"), "damaged")
	failed := c.delegate(nil, "failed-snapshot", lab.Bash("echo y >> a.txt"))
	contains(t, c.poll(failed).str("changes.note"), "not measured", "index")
	c.refused("dsh_read", failed.session("what", "diff"), "index")
}

func TestDetachedRunWaitsForItsSnapshot(t *testing.T) {
	w := shared(t)
	w.repository()
	env, gate := w.slowGit("ls-files")
	run := w.command(env, "run", "--detach",
		lab.Script("detached-snapshot", lab.Bash("echo x >> a.txt").Held("detached-snapshot")))
	var id strings.Builder
	run.Stdout = &id
	w.must(run.Start())
	w.reached("detached-snapshot")
	w.must(os.Remove(gate))
	w.must(run.Wait())
	w.Model.Open("detached-snapshot")
	changes := gjson.Get(w.cli("follow", strings.TrimSpace(id.String()), "--json"), "changes|@ugly").Raw
	contains(t, changes, `{"files":[{"path":"a.txt","added":1,"removed":0}]}`)
}

func TestReleasedWorktreesKeepWorking(t *testing.T) {
	w := bare(t)
	w.repository()
	released := w.released()
	released.boot()
	old := released.serve()
	start := func(extra args, label, command string) reply {
		receipt := old.delegate(extra, label, lab.Bash(command).Held(label))
		w.afterCapture(old, receipt, label)
		w.until("it is measured", func() bool { return old.poll(receipt).Get("changes.files.0").Exists() })
		return receipt
	}
	applied := start(inWorktree, "released-applied", "echo unwanted >> a.txt; echo junk > debug.txt")
	deleted := start(inWorktree, "released-deleted", "echo saved > saved.txt")
	released.cli("apply", applied.id())
	old.hangUp()
	w.sh("git checkout -q a.txt; rm -rf '" + deleted.str("worktree.path") + "'")

	w.cli("setup", "--client", "none")
	if moved, _ := os.ReadDir(w.state("state.db.backup-files")); len(moved) != 3 {
		t.Errorf("the backup holds %v, and not the objects of two requests and one apply", moved)
	}
	w.must(os.RemoveAll(w.state("state.db.backup-files")))
	w.cli("prune") // which sweeps the objects that nothing holds
	c := w.serve()
	c.poll(applied).is("worktree.applied", true)
	contains(t, c.call("dsh_read", applied.session("what", "diff")).str("text"), "+unwanted")
	c.completed(applied.session(), "released-more", "rm debug.txt")
	both := []reply{applied, deleted}
	c.call("dsh_apply", tasksOf(both)).is("applied.#", 2)
	w.expect("git status --porcelain", "?? saved.txt\n")
	c.call("dsh_discard", tasksOf(both)).is("discarded.#", 2)
}
