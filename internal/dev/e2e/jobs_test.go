//go:build linux

package e2e

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestAPlanFindsReviewsAndPaysForItsWork(t *testing.T) {
	w := apart(t).needs02()
	// Each call of the scripted model then costs a dollar.
	w.configure("max_running = 4\n[prices]\ndeepseek-flash = {hit = 0, miss = 0, output = 100000}\n")
	inTurn(w, foundItemsStayData, aReviewerSeesOnlyTheDiff, aBudgetHoldsWithNoSupervisor, aPlanThatGoesWrongPauses)
	w.supervisorGone()
}

func foundItemsStayData(w *world) {
	w.project("touch a")
	c := w.serve()
	const odd = `it's $(touch owned) "x"`
	findings := args{"type": "object", "properties": args{"bugs": args{"type": "array"}}}
	script := lab.Script("found", lab.Bash(`printf '%s\n' "$DSHMCP_ITEM" >>found-$(echo "$DSHMCP_ITEM" | cksum | cut -c1-6)`))
	receipt := c.plan(args{"env": args{"API_TOKEN": "hunter2-hunter2"}, "finalCheck": "echo Two are left.; false"},
		args{"name": "lines", "instruction": script, "check": `grep -qxF -e "$DSHMCP_ITEM" found-*`, "itemsCommand": `echo noise >&2
			printf '%s\t%s\r\n' "$(echo aXQncyAkKHRvdWNoIG93bmVkKSAieCI= | base64 -d)" "first $API_TOKEN" -n '' ; false`},
		args{"name": "none", "instruction": script, "itemsCommand": "grep TODO a"},
		args{"name": "broken", "instruction": script, "itemsCommand": "no-such-linter | grep error"},
		args{"name": "flood", "instruction": script, "itemsCommand": "seq 20000"},
		planTask("found", "audit", args{"permissions": "read-only", "outputSchema": findings},
			tool("submit_result", args{"bugs": []any{args{"what": "the first bug"}, args{"what": "the second bug"}}})),
		args{"name": "fix", "instruction": script, "itemsFrom": "audit.bugs"})
	ended := c.ended(receipt).is("status", "failed", "counts", `{"completed":6,"failed":2}`,
		"found", `[{"name":"none","note":"it found nothing"}]`, "finalCheck.passed", false, "finalCheck.tail", "Two are left.")
	contains(w.t, ended.str("problems"), "no-such-linter: command not found", "limit of 10000")
	rows := c.rows(receipt)
	rows["lines/-n"].is("status", "completed")
	told := w.toldTo(rows["lines/"+odd].is("status", "completed").id())
	if contains(w.t, told, "\n> first [API_TOKEN]"); strings.Contains(told, "noise") {
		w.t.Errorf("the agent was told: %s", told)
	}
	if told := w.toldTo(rows["fix/2"].id()); !strings.Contains(told, "the second bug") || strings.Contains(told, "the first bug") {
		w.t.Errorf("the second fixer was told: %s", told)
	}
	if tools := w.Model.Calls(rows["fix/2"].id())[0].Tools; slices.Contains(tools, "schedule_list") {
		w.t.Errorf("a plan's task pays for %v", tools)
	}
	contains(w.t, c.apply(receipt).is("applied.0.files.#", 4).str("notes"), "finalCheck has not passed")
}

func aReviewerSeesOnlyTheDiff(w *world) {
	w.project("seq 9 >list")
	c := w.serve()
	approve := tool("submit_result", args{"approve": true})
	review := func(name string, steps ...lab.Step) args {
		return args{"review": lab.Script("reviewer-"+name, steps...)}
	}
	edit := func(word string) lab.Step { return lab.Bash("sed -i 1s/.*/" + word + "/ list") }
	first := planTask("review", "first", review("first", lab.Bash("touch meddled; cat list").Held("reviewing"), approve),
		edit("first"), lab.Say("Trust me, it is right."))
	first["instruction"] = "Name the first line. " + first["instruction"].(string)
	receipt := c.plan(nil, first,
		planTask("review", "second", nil, edit("second").Held("second"), lab.Say("Done."), lab.Bash("(echo both; seq 2 9) >list")),
		planTask("review", "silent", review("silent", lab.Say("Looks fine to me.")), lab.Bash("touch silent")))
	w.reached("reviewing")
	w.killSupervisor()
	w.supervisorGone()
	w.Model.Open("reviewing")
	w.cli("plans") // which starts another
	c.untilTask(receipt, "first", "completed")
	w.Model.Open("second")
	c.ended(receipt).is("counts", `{"completed":2,"failed":1}`, "changes.files.#.path", `["list"]`)
	rows := c.rows(receipt)
	rows["silent"].is("review.approve", false, "reason", "its reviewer gave no verdict, and so no approval")
	contains(w.t, w.toldTo(rows["second"].id()), `"task":"first"`, "Name the first line.")
	w.ranOnce("reviewer-first")

	reviewer := reply{lab.ToolResult{Text: w.cli("show", "Review of first", "--json")}, w.t}.is("status", "completed")
	told := w.toldTo(reviewer.id())
	if contains(w.t, told, "> +first", "> Name the first line."); strings.Contains(told, "Trust me") {
		w.t.Errorf("the reviewer was told: %s", told)
	}
	if tools := w.Model.Calls(reviewer.id())[0].Tools; slices.Contains(tools, "workflow") || slices.Contains(tools, "give_up") {
		w.t.Errorf("a reviewer pays for %v", tools)
	}
}

func aBudgetHoldsWithNoSupervisor(w *world) {
	w.project("touch a")
	c := w.serve()
	badEffort := args{"maxCost": 1, "model": "deepseek-v4-pro", "tasks": []args{{"instruction": "x", "reasoningEffort": "utmost"}}}
	c.refused("dsh_plan", badEffort, "utmost")
	steps := []lab.Step{lab.Bash("true").Held("spending")}
	for _, n := range numbered(20) {
		steps = append(steps, lab.Bash("echo "+n))
	}
	receipt := c.plan(args{"maxCost": "$12"}, planTask("spend", "t", args{"items": numbered(4)}, steps...))
	calls := func() (count int) {
		for _, item := range numbered(4) {
			for step := range steps {
				count += w.Model.Count("spend-"+item, step)
			}
		}
		return count
	}
	w.until("all four are at work", func() bool { return calls() == 4 })
	var sessions []string
	w.until("the plan knows their sessions", func() bool {
		sessions = nil
		for _, row := range c.rows(receipt) {
			sessions = append(sessions, row.id())
		}
		return !slices.Contains(sessions, "")
	})
	c.hangUp()
	w.killSupervisor()
	w.supervisorGone()
	w.Model.Open("spending")
	w.until("the plugin has stopped them", func() bool {
		open, _ := filepath.Glob(w.state("open", "*"))
		return len(open) == 0
	})
	// The last call that was within the budget may have had three others beside it.
	if made := calls(); made < 12 || made > 12+3 {
		w.t.Errorf("a budget for 12 calls paid for %d", made)
	}
	w.serve().ended(receipt).is("status", "cancelled", "reason", "the plan's maxCost ($12) is spent", "cost.usd", calls())
}

func aPlanThatGoesWrongPauses(w *world) {
	w.project("touch a")
	c := w.serve()
	receipt := c.plan(args{"maxParallel": 2},
		planTask("pilot", "t", args{"items": numbered(12), "worktree": false}, lab.GiveUp("There is no file {item} here.")))
	paused := c.planUntil(receipt, "waiting").is("reason", "the first 8 tasks to end have all failed")
	paused.is("causes.#", 1, "causes.0.reason", "it gave up: There is no file {item} here.")
	c.call("dsh_plan", args{"planId": receipt.planID()})
	c.ended(receipt).is("causes.0.count", 12)
}
