//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestAPlanIsRightAboutHowEachTaskEnded(t *testing.T) {
	w := apart(t).needs02()
	inTurn(w, onlyFinishedWorkCompletes, aRejectedTaskHasOneStatus, artifactsLiveUntilTheDiscard,
		theUsersEditIsNotTheAgents, aPlanOutlivesItsRepository, aDiscardYieldsOnlyToNewWork,
		anAnsweredTaskWaitsForASlot, aSupervisorsErrorIsTold)
	w.supervisorGone()
}

func onlyFinishedWorkCompletes(w *world) {
	w.project("touch a")
	c := w.serve()
	task := func(name string, extra args, steps ...lab.Step) args {
		return planTask("ending", name, extra, steps...)
	}
	receipt := c.plan(args{"repairs": 0},
		task("quits", nil, lab.Bash("touch half"), lab.GiveUp("The API has gone.")),
		task("follows", args{"needs": "quits"}),
		task("blocked", nil, lab.Report("blocker", "There is no database."), lab.Say("I stopped."), lab.Say("Still none.")),
		task("idle", nil, lab.Say("It was done already."), lab.Say("Nothing was needed.")),
		task("reminded", nil, lab.Say("Shall I begin?"), lab.Bash("touch reminded"), lab.Say("Done.")),
		task("thinks", nil, lab.Bash("touch thinks-1"), lab.Bash("touch thinks-2").Despite(lab.ReasoningAlone())),
		task("long", nil, lab.Bash("touch long").Despite(lab.OutputLimit(), lab.BadArguments(), lab.ClosedInReply())),
		task("babbles", nil, lab.OutputLimit()),
	)
	c.ended(receipt).is("status", "failed", "counts", `{"completed":4,"failed":3,"skipped":1}`,
		"changes.files.#.path", `["long","reminded","thinks-1","thinks-2"]`,
		"unchanged", `[{"name":"idle","output":"It was done already."}]`)
	rows := c.rows(receipt)
	rows["quits"].is("status", "failed", "reason", "it gave up: The API has gone.")
	rows["follows"].is("status", "skipped")
	contains(w.t, rows["blocked"].is("status", "failed").str("reason"), "There is no database.")
	contains(w.t, rows["babbles"].is("status", "failed").str("reason"), "slipped")
	rows["idle"].is("output", "It was done already.")
	rows["reminded"].is("output", "Done.")
	if calls := len(w.Model.Calls(rows["idle"].id())); calls != 2 {
		w.t.Errorf("the task that changed nothing cost %d model calls", calls)
	}
	contains(w.t, w.toldTo(rows["quits"].id()), "give_up")
	contains(w.t, w.toldTo(rows["long"].id()), "output limit", "not valid JSON")
	c.call("dsh_apply", args{"sessionIds": receipt.planID()}).is("applied.0.files.#", 4)
}

func aRejectedTaskHasOneStatus(w *world) {
	w.project("touch a")
	c := w.serve()
	gate := filepath.Join(w.outsideTemp(), "open")
	check := "until test -e " + gate + "; do sleep 0.1; done; false"
	receipt := c.plan(args{"repairs": 0}, planTask("verdict", "t", args{"check": check}, lab.Bash("touch wrong")))
	c.untilTask(receipt, "t", "checking")
	task := c.rows(receipt)["t"]
	c.call("dsh_poll", task.session("timeoutMs", 0)).is("status", "running", "phase", "plan")
	verdict := c.later("dsh_poll", task.session())
	w.write(gate, "")
	contains(w.t, verdict().is("status", "failed").str("error.message"), "its check failed")

	c.ended(receipt).is("problems.0.status", "failed")
	c.call("dsh_list_sessions", nil).is(`items.#(sessionId=="`+task.id()+`").status`, "failed")
	listed := reply{lab.ToolResult{Text: w.cli("tasks", "--json")}, w.t}
	contains(w.t, listed.Text, `"failed"`)
	for _, command := range []string{"wait", "follow"} {
		w.exits(3, []string{command, task.id()})
	}
	c.call("dsh_apply", args{"sessionIds": task.id()}).is("applied.#", 0, "refused.#", 1)
	w.exits(1, []string{"apply", task.id()})
	contains(w.t, w.cli("apply", "--force", task.id()), "wrong")
}

func artifactsLiveUntilTheDiscard(w *world) {
	w.project("echo reports/ >.gitignore")
	c := w.serve()
	present := func(path string) lab.Step { return tool("present", args{"files": []args{{"path": path}}}) }
	receipt := c.plan(args{"check": "mkdir -p reports; touch reports/by-check"},
		planTask("artifact", "audit", nil, lab.Bash("mkdir -p reports; echo found >reports/audit.md"), present("reports/audit.md")),
		planTask("artifact", "both", nil, lab.Bash("mkdir -p reports; echo code >code; touch reports/source"), present("code")))
	ended := c.ended(receipt).is("status", "completed", "unchanged", nil, "changes.files.#.path", `["code"]`,
		`artifacts.#(name=="audit").files`, `["reports/audit.md"]`, `artifacts.#(name=="both").files`, `["reports/source"]`)
	contains(w.t, ended.str(`artifacts.#(name=="both").note`), "without")
	w.supervisorGone()

	folder := ended.str(`artifacts.#(name=="audit").path`)
	contains(w.t, string(w.read(filepath.Join(folder, "reports", "audit.md"))), "found")
	for name, content := range map[string]string{"audit": "found", "both": "code"} {
		outcome := c.call("dsh_poll", c.rows(receipt)[name].session("timeoutMs", 0))
		path := outcome.str("deliverables.0.path")
		if !filepath.IsAbs(path) {
			path = filepath.Join(ended.str(`artifacts.#(name=="`+name+`").path`), path)
		}
		contains(w.t, string(w.read(path)), content)
	}
	w.cli("apply", receipt.planID())
	w.cli("discard", receipt.planID())
	if _, err := os.Stat(filepath.Dir(folder)); err == nil {
		w.t.Errorf("%s is left beside the checkout", filepath.Dir(folder))
	}
}

func theUsersEditIsNotTheAgents(w *world) {
	w.project("mkdir tests; echo old >tests/kept")
	c := w.serve()
	receipt := c.plan(args{"protect": "tests/", "repairs": 0}, planTask("users-edit", "t", args{"worktree": false},
		lab.Bash("touch work").Held("users-edit"), lab.Bash("echo agent >>tests/kept; rm tests/kept"),
		tool("read", args{"file_path": "tests/kept"}), tool("write", args{"file_path": "tests/kept", "content": "agent"})))
	w.reached("users-edit")
	w.shell("echo user >saved; mv saved tests/kept")
	w.Model.Open("users-edit")
	c.ended(receipt).is("status", "completed")
	if kept := w.shell("cat tests/kept"); kept != "user\n" {
		w.t.Errorf("the protected file has %q", kept)
	}
}

func aPlanOutlivesItsRepository(w *world) {
	w.project("touch a")
	c := w.serve()
	receipt := c.plan(nil, planTask("stranded", "t", nil, lab.Bash("echo paid >work")))
	c.ended(receipt).is("status", "completed")
	w.supervisorGone()

	place, plan := w.dir, args{"sessionIds": receipt.planID()}
	w.dir = filepath.Join(w.outsideTemp(), "moved")
	w.must(os.Rename(place, w.dir))
	c.call("dsh_discard", plan).is("refused.#", 1)
	_, advice, _ := strings.Cut(c.call("dsh_apply", plan).str("refused.0.reason"), "git diff ")
	contains(w.t, w.shell("git diff "+advice), "+paid")

	w.cli("discard", "--force", receipt.planID())
	contains(w.t, w.cli("show", receipt.planID()), "completed")
}

func aDiscardYieldsOnlyToNewWork(w *world) {
	w.project("touch a")
	c := w.serve()
	receipt := c.plan(nil, planTask("overtaken", "first", nil, lab.Bash("echo paid >work")))
	c.ended(receipt).is("status", "completed")
	plan := args{"sessionId": receipt.planID()}
	discardAround := func(meanwhile func()) reply {
		env, gate := w.slowGit("diff-tree")
		discarded := w.serve(env...).later("dsh_discard", args{"sessionIds": receipt.planID(), "force": true})
		w.until("the discard has read the plan", func() bool {
			_, err := os.Stat(gate + ".reached")
			return err == nil
		})
		meanwhile()
		w.must(os.Remove(gate))
		return discarded()
	}

	refusal := discardAround(func() {
		c.plan(args{"planId": receipt.planID()}, planTask("overtaken", "second", nil, lab.Bash("echo more >>work").Held("overtaken")))
	})
	contains(w.t, refusal.str("refused.0.reason"), "cancel it first")
	w.Model.Open("overtaken")
	c.ended(receipt).is("status", "completed")
	contains(w.t, w.onHead(receipt, "work"), "paid\nmore")

	discardAround(func() { c.call("dsh_cancel", plan) }).is("discarded.0", receipt.planID())
}

func anAnsweredTaskWaitsForASlot(w *world) {
	w.configure("max_running = 1\n")
	w.project("touch a")
	c := w.serve()
	readOnly := args{"permissions": "read-only"}
	receipt := c.plan(nil, planTask("slot", "asks", readOnly, lab.Ask("q", "Go on?", "yes"), lab.Say("Answered.")),
		planTask("slot", "takes", readOnly, lab.Say("ok").Held("slot-taken")))
	w.reached("slot-taken")
	asks := c.rows(receipt)["asks"]
	c.call("dsh_answer", asks.session("answers", answer("q", "yes"))).is("delivered", 1)
	// A task that did not wait would have ended long before this poll does.
	c.call("dsh_poll", asks.session("timeoutMs", 2000)).is("status", "running")
	if calls := w.Model.Count("slot-asks", 1); calls != 0 {
		w.t.Errorf("the answered task made %d model calls while another had the only slot", calls)
	}
	w.Model.Open("slot-taken")
	c.ended(receipt).is("counts", `{"completed":2}`)
}

func aSupervisorsErrorIsTold(w *world) {
	w.project("touch a")
	c := w.serve()
	w.supervisorGone()
	w.configure("max_runing = 4\n")
	receipt := c.plan(nil, planTask("typo", "t", nil, lab.Bash("touch b")))
	contains(w.t, c.planUntil(receipt, "waiting").str("reason"), "supervisor", "max_runing")
	w.configure("")
	w.until("the plan completes", func() bool {
		return c.call("dsh_poll", args{"sessionId": receipt.planID(), "timeoutMs": 200}).str("status") == "completed"
	})
}
