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

// sh runs a script as the user would, in the workspace.
func (w *world) sh(script string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.ctx, "sh", "-ec", script)
	cmd.Dir = w.dir
	cmd.Env = append(w.Environ(), "GIT_AUTHOR_NAME=Test", "GIT_AUTHOR_EMAIL=test@example.invalid",
		"GIT_COMMITTER_NAME=Test", "GIT_COMMITTER_EMAIL=test@example.invalid")
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v: %s", script, err, output)
	}
	return string(output)
}

func (w *world) expect(script, want string) {
	w.t.Helper()
	if got := w.sh(script); got != want {
		w.t.Errorf("%s gives %q, want %q", script, got, want)
	}
}

// ends runs a command that must end with a status, and returns all that it wrote.
func (w *world) ends(want int, arguments ...string) string {
	w.t.Helper()
	stdout, stderr, code := w.try(arguments...)
	if code != want {
		w.t.Errorf("%v exited %d, want %d: %s%s", arguments, code, want, stdout, stderr)
	}
	return stdout + stderr
}

// completed runs one command as a request, and returns its receipt once it has ended.
func (c *client) completed(extra args, label, command string) reply {
	receipt := c.delegate(extra, label, lab.Bash(command))
	c.poll(receipt).is("status", "completed")
	return receipt
}

func tasksOf(receipts []reply, pairs ...any) args {
	arguments := args{}
	var sessionIDs []string
	for _, receipt := range receipts {
		sessionIDs = append(sessionIDs, receipt.id())
	}
	for n := 0; n < len(pairs); n += 2 {
		arguments[pairs[n].(string)] = pairs[n+1]
	}
	arguments["sessionIds"] = sessionIDs
	return arguments
}

func (w *world) hasWorkspace(path string) bool {
	return strings.Contains(w.api("workspace.list", nil).Raw, filepath.Base(path))
}

var inWorktree = args{"worktree": true}

func TestCoordinatorAppliesSettlesAndDiscards(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	first := c.completed(inWorktree, "finish-1", "sed -i s/one/uno/ a.txt")
	second := c.completed(inWorktree, "finish-2", "sed -i s/one/eins/ a.txt; echo b > b.txt")
	both := []reply{first, second}
	c.poll(first).is("worktree.path", first.str("worktree.path"), "worktree.applied", false)
	c.call("dsh_apply", tasksOf(both, "dryRun", true)).is("applied.#", 2)
	w.expect("git status --porcelain", "")

	c.call("dsh_apply", tasksOf(both)).is("applied.#.sessionId", `["`+first.id()+`"]`, "applied.0.files.#.path",
		`["a.txt"]`,
		"conflicts", `[{"sessionId":"`+second.id()+`","files":["a.txt"]}]`, "refused", "[]")
	w.expect("cat *.txt", "uno\ntwo\n")
	contains(t, w.ends(7, "apply", second.id()), "a.txt", "--on-conflict sync")
	c.call("dsh_list_sessions", args{"workspace": w.dir}).is("items.#.worktree.applied", "[false,true]")
	contains(t, c.call("dsh_discard", tasksOf(both[1:])).str("refused.0.reason"), "never applied", "force")

	synced := c.call("dsh_apply", tasksOf(both[1:], "onConflict", "sync")).is("conflicts.0.files", `["a.txt"]`)
	contains(t, synced.str("notes.0"), "Have its agent settle them")
	c.call("dsh_apply", tasksOf(both[1:])).is("conflicts.#", 1)
	c.completed(second.session(), "finish-3", "sed -i '/^[<=>]/d' a.txt")
	idle := c.delegate(second.session(), "finish-4", lab.Say("nothing more"))
	c.poll(idle)
	c.call("dsh_read", second.session("what", "diff")).is("text", "")
	contains(t, c.call("dsh_read", second.session("what", "unapplied")).str("text"), "+eins\n uno", "+b")
	contains(t, w.cli("show", second.id(), "--unapplied"), "+eins")
	if files := gjson.Get(w.cli("apply", second.id(), "--json"), "#.path").Raw; files != `["a.txt","b.txt"]` {
		t.Errorf("apply --json lists %s", files)
	}
	w.expect("cat a.txt", "eins\nuno\ntwo\n")
	c.poll(idle).is("worktree.applied", true)

	w.sh("echo touched up > a.txt; git add .; git commit -qm take")
	if !w.hasWorkspace(first.str("worktree.path")) {
		t.Error("DSH has no workspace for the worktree")
	}
	c.call("dsh_discard", tasksOf(both)).is("discarded.#", 2, "refused", "[]")
	w.expect("git branch --list 'dshmcp/*'; git worktree list | sed 1d", "")
	if _, err := os.Stat(first.str("worktree.path")); err == nil || w.hasWorkspace(first.str("worktree.path")) {
		t.Errorf("the folder (%v) or its DSH workspace stays", err)
	}
	c.poll(first).is("status", "completed", "worktree", nil)
	contains(t, c.call("dsh_read", first.session("what", "diff")).str("text"), "+uno")
	c.refused("dsh_delegate", first.session("instruction", "more"), "was discarded", "Nothing was sent")
}

func TestUnfinishedWorkNeedsForce(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	receipt := c.delegate(inWorktree, "unfinished", lab.Bash("echo half > half.txt"),
		lab.Say("never").Held("unfinished"))
	task := []reply{receipt}
	w.reached("unfinished")
	contains(t, c.call("dsh_apply", tasksOf(task, "force", true)).str("refused.0.reason"), "not finished")
	contains(t, w.ends(1, "discard", "--force", receipt.id()), "not finished")
	c.refused("dsh_delegate", args{"instruction": "x", "workspace": w.dir, "worktree": true, "from": receipt.id()},
		"not finished")
	c.call("dsh_cancel", receipt.session())
	c.pollUntil(receipt, "cancelled")
	contains(t, c.call("dsh_apply", tasksOf(task)).str("refused.0.reason"), "did not complete", "force")
	c.call("dsh_apply", tasksOf(task, "force", true, "dryRun", true)).is("applied.0.files.#", 1)

	prefix := strings.TrimPrefix(receipt.id(), "session-")[:8]
	w.git("tag", prefix)
	c.refused("dsh_delegate", args{"instruction": "x", "workspace": w.dir, "worktree": true, "from": prefix}, "is both")
	c.refused("dsh_delegate", args{"instruction": "x", "workspace": w.dir, "from": "HEAD"}, "add worktree")

	// With its folder deleted, the stored diff is what is left.
	w.must(os.RemoveAll(receipt.str("worktree.path")))
	c.refused("dsh_delegate", receipt.session("instruction", "more"), "is gone", "Nothing was sent")
	contains(t, w.ends(1, "apply", receipt.id()), "did not complete")
	contains(t, w.ends(1, "apply", "--force", receipt.id(), "no-such-task"), "half.txt", "did not complete", "stored diff",
		"no such task")
	w.expect("cat half.txt", "half\n")
}

func TestCommandsSayHowTheyFailed(t *testing.T) {
	w := shared(t)
	c := w.serve()
	receipt := c.delegate(nil, "how-failed", lab.Bash("echo fine"),
		lab.Bash("echo '[exit 0]'; echo 2 tests broke >&2; exit 3"))
	c.poll(receipt).is("commands", `{"run":2,"failed":1}`)
	text := c.call("dsh_read", receipt.session("what", "commands")).str("text")
	contains(t, text, "$ echo fine\n[exit 0]\n  fine\n", "exit 3\n[failed: exit 3]\n  [exit 0]\n", "  2 tests broke")
	if shown := w.cli("show", receipt.id(), "--commands"); shown != text {
		t.Errorf("show --commands prints %q", shown)
	}
}
