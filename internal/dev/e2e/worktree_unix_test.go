//go:build unix

package e2e

import (
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

func TestPruneTakesNothingInUseAndLeavesNothing(t *testing.T) {
	w := private(t, "")
	w.repository()
	c := w.serve()
	prune := func() gjson.Result { return gjson.Parse(w.cli("prune", "--older-than", "0", "--json")) }
	keeps := func(receipt reply, why string) {
		t.Helper()
		contains(t, prune().Get(`#(sessionId=="`+receipt.id()+`").kept`).String(), why)
	}
	owner := c.completed(inWorktree, "owner", "echo a > from-a.txt")
	path := owner.str("worktree.path")
	w.cli("apply", owner.id())

	reviewer := c.delegate(args{"workspace": path}, "reviewer", lab.Say("reviewed").Held("reviewer"))
	w.reached("reviewer")
	keeps(owner, reviewer.id()+" is using its worktree")
	branched := c.completed(args{"worktree": true, "from": owner.id()}, "branched", "cat from-a.txt > from-b.txt")
	w.Model.Open("reviewer")
	c.poll(reviewer)
	keeps(owner, branched.id()+" was branched from")
	contains(t, w.ends(1, "discard", "--force", owner.id()), "branched from")
	w.cli("apply", branched.id())
	w.expect("cat from-b.txt", "a\n")

	// A server that dies while DSH is making the session leaves a worktree that no task has.
	w.must(w.Signal(syscall.SIGSTOP))
	doomed := w.command(nil, "run", "--worktree", "--name", "orphan", "never sent")
	w.must(doomed.Start())
	w.until("the worktree exists", func() bool { return strings.Contains(w.git("worktree", "list"), "orphan") })
	w.must(doomed.Process.Kill())
	_ = doomed.Wait()
	w.must(w.Signal(syscall.SIGCONT))

	// DSH is down, so its workspaces can only go when it starts.
	spent := w.cli("usage", "--by", "model", "--json")
	c.hangUp()
	w.must(w.Stop())
	if pruned := prune(); len(pruned.Array()) != 3 || pruned.Get("#.kept").Raw != "[]" {
		t.Errorf("pruned: %s", pruned)
	}
	w.expect(`git branch --list 'dshmcp/*'; git worktree list | sed 1d; test ! -e "$PWD.dshmcp"`, "")
	w.expect("cd '"+w.state()+"'; "+
		"find objects checkouts -type f ! -path '*/locks/repository-*' ! -path '*/exposed/*'", "")
	if after := w.cli("usage", "--by", "model", "--json"); after != spent {
		t.Errorf("usage was %s and is %s", spent, after)
	}
	w.must(w.Start(w.ctx))
	w.until("the workspace is gone", func() bool { return !w.hasWorkspace(path) })
}
