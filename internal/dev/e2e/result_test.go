//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestAPlansResultCanBeCorrectedAndShipped(t *testing.T) {
	w := apart(t).needs02()
	inTurn(w, aBranchHasEachTaskAsACommitOfTheUsers, aBranchHasNoUncommittedWork, aMovedCheckoutIsCheckedFirst)
	w.supervisorGone()
}

func TestAPlanOpensAgain(t *testing.T) {
	w := apart(t).needs02()
	inTurn(w, aSyncSendsBackOnlyWhatConflicts, aRequestReachesATaskAtEveryStage, aDropOutlivesItsSupervisor)
	w.supervisorGone()
}

// usersProject has an identity of its own, as a user's repository does.
func (w *world) usersProject(script string) {
	w.project("git config user.name Ada; git config user.email ada@example.invalid; " + script)
}

func (c *client) apply(receipt reply, pairs ...any) reply {
	c.w.t.Helper()
	arguments := args{"sessionIds": receipt.planID()}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i].(string)] = pairs[i+1]
	}
	for {
		applied := c.call("dsh_apply", arguments)
		if !applied.Get("checking").Exists() {
			return applied
		}
		c.ended(receipt)
	}
}

func (w *world) equal(what, got, want string) {
	w.t.Helper()
	if strings.TrimSpace(got) != want {
		w.t.Fatalf("%s is %q, want %q", what, got, want)
	}
}

func aBranchHasEachTaskAsACommitOfTheUsers(w *world) {
	w.usersProject("echo a >a")
	key := filepath.Join(w.outsideTemp(), "key")
	w.shell("ssh-keygen -q -t ed25519 -N '' -f " + key + "; git config gpg.format ssh; git config user.signingkey " + key)
	c := w.serve()
	receipt := c.plan(args{"check": "test -f a", "env": args{"API_TOKEN": "hunter2-hunter2", "MODE": "3.10"}},
		planTask("branch", "base", nil, lab.Bash("echo 1 >base"), lab.Say("Added \x1b[31mbase\x1b[0m.")),
		planTask("branch", "port", args{"items": []string{"x"}, "needs": "base", "subject": "Port {item} # now"},
			lab.Bash("cp base {item}"), lab.Say("Ported.")))
	c.ended(receipt).is("status", "completed")
	c.rows(receipt)["port/x"].is("files", `["x"]`, "usage.totalTokens", 300, "cost.estimate", true)
	w.shell("echo later >later; git add later; git commit -qm Later; git config commit.gpgsign true; echo mine >notes; git branch taken")
	before := w.git("status", "--porcelain", "--branch")

	contains(w.t, c.apply(receipt, "branch", "taken").str("refused.0.reason"), "already exists")
	c.apply(receipt, "branch", "port", "dryRun", true).is("branch.commits", 2)
	w.equal("the branches after a dry run", w.git("branch", "--list", "port"), "")
	c.apply(receipt, "branch", "port").is("branch", `{"name":"port","commits":2}`, "applied.0.files.#", 2)
	w.equal("the log", w.git("log", "--format=%an %ce|%s|%b", "HEAD..port"),
		"Ada ada@example.invalid|Port x # now|Ported.\n\nAda ada@example.invalid|branch-base|Added base.")
	w.equal("the files", w.git("ls-tree", "--name-only", "port"), "a\nbase\nlater\nx")
	contains(w.t, w.git("cat-file", "commit", "port"), "SSH SIGNATURE")
	w.equal("the checkout", w.git("status", "--porcelain", "--branch"), strings.TrimSpace(before))

	tip := w.git("rev-parse", "port")
	contains(w.t, w.cli("apply", receipt.planID(), "--branch", "port"), "already has")
	w.equal("the tip", w.git("rev-parse", "port"), strings.TrimSpace(tip))
	w.shell("git config gpg.ssh.program false")
	contains(w.t, c.apply(receipt, "branch", "other").str("refused.0.reason"), "gpg.ssh.program")
	w.shell("git config commit.gpgsign false; git switch -q port; git commit -q --allow-empty -m Mine; git switch -q -")
	contains(w.t, c.apply(receipt, "branch", "port").str("refused.0.reason"), "already exists")

	spec := w.cli("show", receipt.planID(), "--spec")
	if contains(w.t, spec, "$API_TOKEN", `"3.10"`); strings.Contains(spec, "hunter2") {
		w.t.Errorf("the spec has the secret:\n%s", spec)
	}
	w.write(filepath.Join(w.dir, "..", filepath.Base(w.dir)+".dshmcp", "again.yaml"), spec)
	contains(w.t, w.cli("plan", "--dry-run", w.dir+".dshmcp/again.yaml"), "base", "port/x")
	contains(w.t, w.cli("usage", receipt.planID(), "--json"), `"totalTokens":600`)
	c.call("dsh_discard", args{"sessionIds": receipt.planID()}).is("discarded.#", 1)

	single := c.delegate(args{"worktree": true, "taskName": "Add one"}, "branch-single", lab.Bash("echo 1 >one"), lab.Say("It is there."))
	c.pollUntil(single, "completed")
	w.cli("apply", single.id(), "--branch", "single")
	w.equal("a task's log", w.git("log", "--format=%an|%s|%b", "HEAD..single"), "Ada|Add one|It is there.")
	w.cli("discard", single.id())
}

func aBranchHasNoUncommittedWork(w *world) {
	w.usersProject("echo a >a")
	w.shell("echo 'PAY=secret' >.env; echo helper >helper")
	c := w.serve()
	receipt := c.plan(args{"check": "test ! -f uses || test -f helper"},
		planTask("dirty", "apart", nil, lab.Bash("echo b >b")), planTask("dirty", "rests", nil, lab.Bash("touch uses")))
	c.ended(receipt).is("status", "completed")
	contains(w.t, c.apply(receipt, "branch", "work").str("refused.0.reason"), "uncommitted", "helper")
	w.shell("git add helper; git commit -qm Helper")
	contains(w.t, c.apply(receipt, "branch", "work").is("branch.commits", 2).str("notes"), ".env")
	if pushed := w.pushed(); strings.Contains(pushed, "secret") || !strings.Contains(pushed, "uses") {
		w.t.Errorf("a push sends:\n%s", pushed)
	}
}

func aMovedCheckoutIsCheckedFirst(w *world) {
	w.usersProject(`echo 'price() { :; }' >lib.sh; echo price >use-cart.sh`)
	c := w.serve()
	gate := filepath.Join(w.outsideTemp(), "open")
	check := "until test ! -f slow -o -f " + gate + "; do sleep 0.1; done; . ./lib.sh; for f in use-*; do . ./$f || exit 1; done"
	receipt := c.plan(args{"check": check},
		planTask("moved", "pay", nil, lab.Bash("echo price >use-pay.sh"), lab.Say("Done."), lab.Bash("echo amount >use-pay.sh")))
	c.ended(receipt).is("status", "completed", "check.runs", 2)
	w.shell("sed -i s/price/amount/ lib.sh use-cart.sh; touch slow; git switch -qc hotfix; git add -A; git commit -qm Rename")

	plain := args{"sessionIds": receipt.planID()}
	c.call("dsh_apply", plain).is("checking.0", receipt.planID(), "applied.#", 0)
	verdict := c.later("dsh_wait", nil)
	w.killSupervisor()
	w.write(gate, "")
	contains(w.t, verdict().is("plans.0.applyCheck.passed", false).str("plans.0.applyCheck.tail"), "price")
	contains(w.t, c.call("dsh_apply", plain).str("refused.0.reason"), "price: command not found")
	w.equal("the checkout", w.git("status", "--porcelain"), "")

	c.apply(receipt, "onConflict", "sync").is("syncing.0", receipt.planID())
	c.ended(receipt).is("status", "completed")
	contains(w.t, c.apply(receipt).is("applied.0.files.#.path", `["use-pay.sh"]`).str("notes"), "hotfix")
	w.equal("the task's file", w.shell("cat use-pay.sh"), "amount")
}

func aSyncSendsBackOnlyWhatConflicts(w *world) {
	w.usersProject("seq 9 >list")
	c := w.serve()
	receipt := c.plan(args{"check": "! grep -q '^<<<' list"},
		planTask("sync", "edit", nil, lab.Bash("sed -i 1s/.*/agent/ list"), lab.Say("Done."), lab.Bash("(echo both; seq 2 9) >list")),
		planTask("sync", "after", args{"needs": "edit"}, lab.Bash("echo b >b")),
		planTask("sync", "apart", nil, lab.Bash("echo c >c")))
	c.ended(receipt).is("status", "completed")
	w.shell("sed -i 1s/.*/person/ list; echo 'PAY=secret' >.env")
	c.apply(receipt).is("conflicts.0.files", `["list"]`, "syncing", nil)
	w.exits(7, []string{"apply", receipt.planID(), "--on-conflict", "sync"}, "opened again")
	c.ended(receipt).is("status", "completed", "counts", `{"completed":3}`)
	rows := c.rows(receipt)
	contains(w.t, w.toldTo(rows["edit"].is("repairs", 1).id()), "the user's newer files", "conflicts in list")
	for _, name := range []string{"after", "apart"} {
		if calls := len(w.Model.Calls(rows[name].is("repairs", 0).id())); calls != 2 {
			w.t.Errorf("%s cost %d model calls", name, calls)
		}
	}
	c.apply(receipt).is("applied.0.files.#.path", `["b","c","list"]`)
	w.equal("the line", w.shell("head -1 list"), "both")
	if pushed := w.pushed(); strings.Contains(pushed, "secret") {
		w.t.Errorf("a push sends:\n%s", pushed)
	}

	// A conflict that the user settles by the advised merge reads as applied.
	w.shell("rm .env; git add -A; git commit -qm Applied")
	byHand := c.plan(nil, planTask("sync", "by-hand", nil, lab.Bash("sed -i 1s/.*/agent/ list")))
	c.ended(byHand)
	w.shell("sed -i 1s/.*/person/ list; git commit -qam Mine")
	advice := regexp.MustCompile(`git merge [\w/-]+`).FindString(c.apply(byHand).str("notes"))
	w.shell(advice + " || true; (echo settled; seq 2 9) >list; git commit -qam Merge")
	c.apply(byHand).is("applied.0.already", true, "conflicts.#", 0)
	c.call("dsh_discard", args{"sessionIds": byHand.planID()}).is("discarded.#", 1)
}

func aRequestReachesATaskAtEveryStage(w *world) {
	w.usersProject("echo a >a")
	c := w.serve()
	gate := filepath.Join(w.outsideTemp(), "open")
	receipt := c.plan(args{"repairs": 0, "check": "until test ! -f merging -o -f " + gate + "; do sleep 0.1; done; test ! -f broken"},
		planTask("stage", "running", nil, lab.Bash("echo 1 >running").Held("stage-running"), lab.GiveUp("Too hard.")),
		planTask("stage", "merging", nil, lab.Bash("echo 1 >merging")),
		planTask("stage", "failed", nil, lab.GiveUp("No.")),
		planTask("stage", "skipped", args{"needs": "failed"}, lab.Bash("cp failed skipped")),
		planTask("stage", "cancelled", args{"check": "sleep 600"}, lab.Bash("touch cancelled")))
	correct := func(name, command string, extra ...any) reply {
		request := c.rows(receipt)[name].session(extra...)
		request["instruction"] = lab.Script("stage-"+name+"-"+command[5:6], lab.Bash(command), lab.Say("Corrected."))
		return c.call("dsh_delegate", request)
	}
	c.untilTask(receipt, "cancelled", "checking")
	c.call("dsh_cancel", c.rows(receipt)["cancelled"].session())
	c.rows(receipt)["cancelled"].is("status", "cancelled")
	w.reached("stage-running")
	correct("running", "echo 2 >running")
	c.untilTask(receipt, "merging", "merging")
	whileMerging := correct("merging", "echo 2 >merging")
	c.untilTask(receipt, "skipped", "skipped")
	correct("failed", "echo 2 >failed")
	c.peek(whileMerging).is("status", "running")
	w.Model.Open("stage-running")
	w.write(gate, "")
	c.pollUntil(whileMerging, "completed").is("output", "Corrected.")
	c.ended(receipt).is("counts", `{"cancelled":1,"completed":4}`)

	// After the end, on the head, and once however often it is sent.
	first := correct("merging", "echo 3 | cat skipped - >merging", "idempotencyKey", "once")
	correct("merging", "echo 3 | cat skipped - >merging", "idempotencyKey", "once").is("replayed", true, "requestId", first.str("requestId"))
	c.ended(receipt)
	w.ranOnce("stage-merging-3")
	c.apply(receipt, "branch", "all").is("branch.commits", 4)
	w.equal("the files", w.git("show", "all:running", "all:merging"), "2\n2\n3")

	correct("running", "echo 4 >broken")
	contains(w.t, c.ended(receipt).str("problems.0.reason"), "what it had merged before stays")
	w.equal("the head", w.onHead(receipt, "running"), "2")
}

func aDropOutlivesItsSupervisor(w *world) {
	w.usersProject("echo a >a")
	c := w.serve()
	gate := filepath.Join(w.outsideTemp(), "open")
	w.write(gate, "")
	receipt := c.plan(args{"check": "until test -f " + gate + "; do sleep 0.1; done"},
		planTask("drop", "bad", nil, lab.Bash("touch bad")), planTask("drop", "needy", args{"needs": "bad"}, lab.Bash("touch needy")),
		planTask("drop", "good", nil, lab.Bash("touch good").Held("drop-good")))
	c.untilTask(receipt, "needy", "completed")
	w.Model.Open("drop-good")
	c.ended(receipt)
	c.apply(receipt).is("applied.0.files.#", 3)
	bad := c.rows(receipt)["bad"]
	contains(w.t, c.call("dsh_discard", args{"sessionIds": bad.id(), "force": true}).str("refused.0.reason"), "drop")

	w.must(os.Remove(gate))
	c.call("dsh_plan", args{"planId": receipt.planID(), "drop": "bad"}).is("alsoDropped", `["needy"]`)
	w.until("the new head is being checked", func() bool {
		return c.call("dsh_poll", args{"sessionId": receipt.planID(), "timeoutMs": 0}).Get("checking").Exists()
	})
	w.killSupervisor()
	contains(w.t, c.apply(receipt, "force", true).str("refused.0.reason"), "being made again")
	w.git("gc", "-q", "--prune=now")
	w.write(gate, "")
	c.ended(receipt).is("status", "completed", "counts", `{"completed":1,"dropped":2}`, "changes.files.#.path", `["good"]`)
	c.call("dsh_poll", bad.session("timeoutMs", 0)).is("status", "dropped")
	c.apply(receipt)
	w.equal("the checkout", w.git("status", "--porcelain"), "?? good")
	w.cli("discard", receipt.planID())
	w.equal("the worktrees", w.shell("git worktree list | wc -l"), "1")
}
