package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

func TestUpgradeCarriesOnAPlanInMidRun(t *testing.T) {
	w := bare(t)
	w.repository()
	old := *w
	var err error
	old.dshmcp, err = lab.BuildReleasedWithPlans(w.ctx)
	w.must(err)
	old.boot()
	oldServer := old.serve()
	planIn := func(tasks ...args) reply {
		w.watchSupervisor()
		return oldServer.inThread("thread", "dsh_plan", args{"check": "true", "tasks": tasks})
	}

	w.write(filepath.Join(w.dir, ".env"), "PAY_KEY=never-added\n")
	delegated := oldServer.delegate(args{"worktree": true, "from": "checkout"}, "upgrade-delegated", lab.Bash("cp .env copy"))
	oldServer.pollUntil(delegated, "completed")
	planIn(planTask("upgrade", "heard", nil, lab.Say("ok")))
	oldServer.inThread("thread", "dsh_wait", args{"until": "all"}).is("plans.0.status", "completed", "remaining", 0)
	oldServer.inThread("thread", "dsh_list_sessions", nil) // which confirms the reply before it
	receipt := planIn(
		planTask("upgrade", "first", nil, lab.Bash("echo 1 > first.txt")),
		planTask("upgrade", "second", args{"needs": []string{"first"}}, lab.Bash("cp first.txt second.txt").Held("upgraded")),
		planTask("upgrade", "third", args{"needs": []string{"second"}}, lab.Bash("cp second.txt third.txt")),
	)
	w.reached("upgraded")
	oldSupervisor := plans.PID(w.state())
	contains(t, w.pushed(), "never-added")

	w.cli("setup", "--client", "none")
	w.until("a new supervisor runs", func() bool {
		return plans.PID(w.state()) != oldSupervisor && plans.Running(w.state())
	})
	contains(t, string(w.read(plans.LogPath(w.state()))), "the state folder has gone")
	if backups, _ := filepath.Glob(w.state("state.db.backup-before-*")); len(backups) != 1 {
		t.Errorf("the backups are %v", backups)
	}
	oldServer.refused("dsh_wait", nil, "restart the client")
	if _, stderr, code := old.try("plans"); code == 0 || !strings.Contains(stderr, "upgrade dshmcp") {
		t.Errorf("the older dshmcp exited %d: %s", code, stderr)
	}

	if pushed := w.pushed(); strings.Contains(pushed, "never-added") {
		t.Errorf("after the upgrade, a push sends:\n%s", pushed)
	}
	w.git("gc", "-q", "--prune=now")

	w.Model.Open("upgraded")
	c := w.serve()
	c.inThread("thread", "dsh_wait", args{"until": "all"}).is("plans.#", 1, "plans.0.planId", receipt.planID(),
		"plans.0.status", "completed", "plans.0.changes.files.#", 3, "remaining", 0)
	w.ranOnce("upgrade-first", "upgrade-second", "upgrade-third")
	c.call("dsh_apply", args{"sessionIds": []string{receipt.planID(), delegated.id()}}).is("applied.#", 2)
	contains(t, string(w.read(filepath.Join(w.dir, "copy"))), "never-added")
	contains(t, string(w.read(filepath.Join(w.dir, "third.txt"))), "1")

	// The first task was merged by the older dshmcp.
	c.rows(receipt)["first"].is("files", `["first.txt"]`, "usage.totalTokens", 300)
	w.cli("plan", "--drop", receipt.planID(), "third")
	w.git("config", "user.name", "Ada")
	w.git("config", "user.email", "ada@example.invalid")
	w.cli("apply", receipt.planID(), "--branch", "upgraded")
	if log := w.git("log", "--format=%s", "--name-only", "HEAD..upgraded"); log != "upgrade-second\n\nsecond.txt\nupgrade-first\n\nfirst.txt\n" {
		t.Errorf("the branch has %q", log)
	}
	w.supervisorGone()
}

// pushed is all that the widest push sends.
func (w *world) pushed() string {
	remote := w.t.TempDir()
	w.git("init", "-q", "--bare", remote)
	w.git("push", "-q", "--mirror", remote)
	return w.git("-C", remote, "log", "--all", "-p")
}

func TestAPlanIsFoundWithoutItsHintFiles(t *testing.T) {
	w := private(t, "")
	c := w.serve()
	c.plan(nil, planTask("hintless", "only", nil, lab.Say("ok").Held("hintless")))
	w.reached("hintless")
	w.killSupervisor()
	w.supervisorGone()
	w.must(os.RemoveAll(w.state("bells")))

	c.call("dsh_list_sessions", nil).is("plans.#", 1)
	w.Model.Open("hintless")
	c.call("dsh_wait", args{"until": "all"}).is("plans.0.status", "completed", "remaining", 0)
	w.supervisorGone()
}
