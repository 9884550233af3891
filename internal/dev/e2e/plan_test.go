package e2e

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout/gitwork"
	"dshmcp/internal/dev/lab"
)

// planTask is a task whose script has its name, after a prefix that keeps labels apart on the shared DSH.
func planTask(prefix, name string, extra args, steps ...lab.Step) args {
	task := args{"name": name, "instruction": lab.Script(prefix+"-"+name, steps...)}
	if extra["items"] != nil {
		task["instruction"] = lab.ItemScript(prefix+"-{item}", steps...)
	}
	maps.Copy(task, extra)
	return task
}

func numbered(count int) (items []string) {
	for i := range count {
		items = append(items, fmt.Sprint(i+1))
	}
	return items
}

// plan submits one, and fails the test if its supervisor raced or panicked.
func (c *client) plan(arguments args, tasks ...args) reply {
	c.w.t.Helper()
	c.w.watchSupervisor()
	whole := args{"tasks": tasks}
	maps.Copy(whole, arguments)
	return c.call("dsh_plan", whole)
}

func (w *world) watchSupervisor() {
	w.t.Cleanup(func() {
		log, _ := os.ReadFile(plans.LogPath(w.state()))
		if strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "panic") {
			w.t.Errorf("the supervisor logged:\n%s", log)
		} else if w.t.Failed() && len(log) > 0 {
			w.t.Logf("the supervisor logged:\n%s", log)
		}
	})
}

func (r reply) planID() string { return r.str("planId") }

// ended polls a plan past its other news.
func (c *client) ended(receipt reply) reply {
	c.w.t.Helper()
	return c.planUntil(receipt, "completed", "failed", "cancelled")
}

func (c *client) planUntil(receipt reply, statuses ...string) reply {
	c.w.t.Helper()
	for {
		last := c.call("dsh_poll", args{"sessionId": receipt.planID()})
		status := last.str("status")
		for _, wanted := range statuses {
			if status == wanted {
				return last
			}
		}
		if status != "running" && status != "pending" {
			c.w.t.Fatalf("the plan is not %v: %s", statuses, last.Text)
		}
	}
}

// rows are a plan's tasks by name.
func (c *client) rows(receipt reply) map[string]reply {
	c.w.t.Helper()
	rows := map[string]reply{}
	for line := range strings.Lines(c.call("dsh_read", args{"sessionId": receipt.planID()}).str("text")) {
		rows[gjson.Get(line, "name").Str] = reply{lab.ToolResult{Text: line}, c.w.t}
	}
	return rows
}

func (c *client) untilTask(receipt reply, name, status string) {
	c.w.t.Helper()
	c.w.until(name+" is "+status, func() bool { return c.rows(receipt)[name].str("status") == status })
}

// onHead is a file as the plan's head has it. Only a plan that began at a commit of the user's has a reference.
func (w *world) onHead(receipt reply, path string) string {
	w.t.Helper()
	head := "refs/dshmcp/plans/" + receipt.planID()
	if w.git("for-each-ref", head) == "" {
		head = gitwork.AnchorRevision(receipt.planID())
	}
	return w.git("show", head+":"+path)
}

// toldTo is all that a session's model was sent as the user.
func (w *world) toldTo(sessionID string) (text string) {
	calls := w.Model.Calls(sessionID)
	for _, message := range calls[len(calls)-1].Messages {
		if message.Role != "assistant" {
			text += message.Text + "\n"
		}
	}
	return text
}

func (w *world) supervisorGone() {
	w.t.Helper()
	w.until("the supervisor has left", func() bool { return !plans.Running(w.state()) })
}

func (w *world) killSupervisor() {
	w.t.Helper()
	process, err := os.FindProcess(plans.PID(w.state()))
	w.must(err)
	w.must(process.Kill())
}

func (w *world) commit(files map[string]string) {
	w.t.Helper()
	for name, content := range files {
		w.write(filepath.Join(w.dir, name), content)
	}
	w.git("init", "-q")
	w.git("add", ".")
	w.git("commit", "-qm", "start")
}

func TestPlanRunsInOrderAndIsAppliedOnce(t *testing.T) {
	w := shared(t)
	w.repository()
	w.write(filepath.Join(w.dir, "mine.txt"), "uncommitted\n")
	c := w.serve()
	arguments := args{"check": "test -f mine.txt", "setup": "echo junk > made-by-setup", "idempotencyKey": "order"}
	tasks := []args{
		planTask("order", "schema", nil, lab.Bash("cp mine.txt schema.txt"),
			lab.Report("progress", "half"), lab.Say("table made")),
		planTask("order", "port",
			args{"items": []string{"cart", "pay"}, "needs": "schema", "check": `test -s "$DSHMCP_ITEM.txt"`},
			lab.Bash("cp schema.txt {item}.txt"), lab.Say("{item} moved")),
		planTask("order", "review", args{"needs": "port", "permissions": "read-only"},
			lab.Bash("cat cart.txt pay.txt"), echo),
	}
	receipt := c.plan(arguments, tasks...).is("status", "accepted", "count", 4)
	c.plan(arguments, tasks...).is("planId", receipt.planID(), "replayed", true)

	c.call("dsh_wait", nil).is("tasks.#", 0, "remaining", 0, "plans.#", 1, "plans.0.status", "completed",
		"plans.0.counts", `{"completed":4}`, "plans.0.check.passed", true, "plans.0.usage.totalTokens", 9*150,
		"plans.0.changes.files.#.path", `["cart.txt","pay.txt","schema.txt"]`, "plans.0.problems", nil)
	c.call("dsh_wait", nil).is("plans", nil, "remaining", 0)
	review := c.rows(receipt)["review"]
	contains(t, review.str("output"), "uncommitted\nuncommitted")
	contains(t, w.toldTo(review.id()), `{"task":"port/cart","answer":"cart moved"}`)
	if tools := w.Model.Calls(review.id())[0].Tools; strings.Contains(strings.Join(tools, " "), "schedule_create") {
		t.Errorf("a plan's task can set reminders: %v", tools)
	}
	if status := w.git("status", "--porcelain"); status != "?? mine.txt\n" {
		t.Errorf("before the apply, the checkout has %q", status)
	}

	c.refused("dsh_poll", args{"sessionId": "plan-0000"}, "no such plan")
	c.call("dsh_discard", args{"sessionIds": receipt.planID()}).is("refused.#", 1)
	c.call("dsh_apply", args{"sessionIds": receipt.planID()}).is("applied.0.files.#", 3)
	c.call("dsh_apply", args{"sessionIds": receipt.planID()}).is("applied.0.files.#", 0)
	c.call("dsh_discard", args{"sessionIds": receipt.planID()}).is("refused.#", 0)
	w.git("gc", "-q", "--prune=now")
	contains(t, c.call("dsh_read", args{"sessionId": receipt.planID(), "what": "diff"}).str("text"), "+++ b/pay.txt")
	if refs, worktrees := w.git("for-each-ref"), w.git("worktree", "list"); strings.Count(refs+worktrees, "\n") != 2 {
		t.Errorf("the plan has left:\n%s%s", refs, worktrees)
	}
}

func TestNothingWrongLandsOnTheHead(t *testing.T) {
	w := shared(t)
	// The check fails when the files in budget/ add up to more than 10.
	const check = `for f in tests/*.sh; do sh "$f" || exit 1; done`
	w.commit(map[string]string{
		"budget/base": "0\n",
		"tests/budget.sh": `s=0; for n in $(cat budget/*); do s=$((s+n)); done; ` +
			`[ $s -le 10 ] || { echo "over budget: $s"; exit 1; }` + "\n",
	})
	c := w.serve()
	receipt := c.plan(args{"check": check, "protect": "tests/", "repairs": 1},
		planTask("wrong", "liar", args{"check": "cat liar.txt"}, lab.Say("All tests pass."),
			lab.Bash("echo honest > liar.txt"), lab.Say("Now they do.")),
		planTask("wrong", "stubborn", nil, lab.Bash("echo 99 > budget/stubborn"),
			lab.Say("All tests pass."), lab.Say("They do!")),
		planTask("wrong", "vandal", nil,
			lab.Bash("echo 99 > budget/vandal; rm tests/budget.sh; echo : > tests/none.sh")),
		planTask("wrong", "after", args{"needs": "vandal"}),
		planTask("wrong", "first", nil, lab.Bash("echo 6 > budget/first").Held("wrong-first")),
		planTask("wrong", "second", nil, lab.Bash("echo 6 > budget/second").Held("wrong-second"),
			lab.Say("Mine passes."),
			lab.Bash("echo $((10 - $(cat budget/first))) > budget/second")),
	)
	w.reached("wrong-second")
	w.Model.Open("wrong-first")
	c.untilTask(receipt, "first", "completed")
	w.Model.Open("wrong-second")

	c.ended(receipt).is("status", "failed", "counts", `{"completed":3,"failed":2,"skipped":1}`, "check.passed", true,
		"problems.#.name", `["stubborn","vandal","after"]`,
		"problems.1.reason", "it changed protected files: tests/budget.sh, tests/none.sh",
		"changes.files.#.path", `["budget/first","budget/second","liar.txt"]`)
	rows := c.rows(receipt)
	contains(t, rows["stubborn"].str("tail"), "over budget")
	contains(t, w.toldTo(rows["liar"].is("repairs", 1, "output", "Now they do.").id()), "liar.txt: No such file")
	contains(t, w.toldTo(rows["second"].is("repairs", 1).id()), "over budget: 12", "others have done meanwhile")
	if got := w.onHead(receipt, "budget/second"); got != "4\n" {
		t.Errorf("the head has %q", got)
	}
	contains(t, c.call("dsh_apply", args{"sessionIds": receipt.planID()}).Text, "only the 3 of its 6 tasks")

	// A task takes the failed one's place, and what was skipped for that runs.
	c.plan(args{"planId": receipt.planID()},
		planTask("wrong-again", "vandal", nil, lab.Bash("echo 0 > budget/vandal"))).is("count", 1)
	c.ended(receipt).is("counts", `{"completed":5,"failed":1}`)
	c.call("dsh_apply", args{"sessionIds": receipt.planID()}).is("applied.0.files.#.path", `["budget/vandal"]`)
}

func TestConflictIsSettledByItsAuthor(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	receipt := c.plan(nil,
		planTask("conflict", "first", nil, lab.Bash("echo first >> a.txt").Held("conflict-first")),
		planTask("conflict", "second", nil, lab.Bash("echo second >> a.txt").Held("conflict-second"), lab.Say("Done."),
			lab.Say("I left the markers."), lab.Bash("sed -i '/^[<=>]\\{7\\}/d' a.txt"), lab.Say("Settled.")),
	)
	w.reached("conflict-second")
	w.Model.Open("conflict-first")
	c.untilTask(receipt, "first", "completed")
	w.Model.Open("conflict-second")
	c.ended(receipt).is("status", "completed")
	second := c.rows(receipt)["second"].is("repairs", 2, "output", "Settled.")
	contains(t, w.toldTo(second.id()), "There are conflicts in a.txt", "left unsettled in a.txt")
	if got := w.onHead(receipt, "a.txt"); got != "one\ntwo\nsecond\nfirst\n" {
		t.Errorf("the head has %q", got)
	}
}

func TestResultsHaveTheirSchemasShape(t *testing.T) {
	w := shared(t)
	c := w.serve()
	submit := func(arguments args) lab.Step { return lab.Step{Tool: "submit_result", Args: arguments} }
	shaped := args{"outputSchema": args{
		"type": "object", "required": []string{"n"}, "properties": args{"n": args{"minimum": 1}},
	}}
	receipt := c.plan(args{"repairs": 1, "wait": true},
		planTask("shape", "tool", shaped, submit(args{"n": 0}), submit(args{"n": 1})),
		planTask("shape", "fenced", shaped, lab.Say("Here:\n```json\n{\"n\": 2}\n```")),
		planTask("shape", "repaired", shaped, lab.Say("Three."), lab.Say(`{"n":3}`)),
		planTask("shape", "list", args{"outputSchema": args{"type": "array"}}, submit(args{"result": []int{4}})),
		planTask("shape", "never", shaped, lab.Say(`{"m":5}`), lab.Say(`{"m":5}`)),
	)
	c.ended(receipt).is("status", "failed", "problems.#.name", `["never"]`,
		"results.#.result", `[{"n":1},{"n":2},{"n":3},[4]]`)
	rows := c.rows(receipt)
	contains(t, w.toldTo(rows["tool"].is("repairs", 0).id()), "minimum")
	contains(t, rows["never"].str("tail"), "missing property 'n'")
	rows["repaired"].is("repairs", 1)
}

func TestPlanTellsOnlyWhatNeedsItsCaller(t *testing.T) {
	w := shared(t)
	c := w.serve()
	receipt := c.plan(args{"maxParallel": 1},
		planTask("news", "asks", nil, lab.Report("progress", "started"), lab.Ask("db", "Which?", "A", "B"),
			lab.Report("blocker", "no disk").Held("news-blocker"), lab.Say("chosen").Held("news-end")),
		planTask("news", "quiet", nil, lab.Report("finding", "nothing")),
		planTask("news", "breaks", nil, lab.Fail(400).Held("news-breaks")),
	)
	asked := c.call("dsh_wait", nil).is("plans", nil, "remaining", 1, "tasks.#", 1, "tasks.0.waiting.detail.0.id", "db")
	// The one that asks has given up its slot.
	w.Model.Open("news-breaks")
	c.call("dsh_wait", nil).is("tasks.#", 0, "remaining", 1,
		"plans.0.status", "running", "plans.0.problems.#.name", `["breaks"]`)
	c.call("dsh_answer",
		args{"sessionId": asked.str("tasks.0.sessionId"), "answers": []args{{"id": "db", "selected": "A"}}})
	w.Model.Open("news-blocker")
	c.call("dsh_poll", args{"sessionId": receipt.planID()}).is("status", "running",
		"tasks.0.messages.1.message", "no disk")
	w.Model.Open("news-end")
	c.call("dsh_wait", nil).is("tasks.#", 0, "remaining", 0, "plans.0.counts", `{"completed":2,"failed":1}`)

	// The client gave no sign that it had that reply, so the next connection gets it again, and only once.
	c.Close()
	again := w.serve()
	again.call("dsh_wait", nil).is("plans.0.repeated", true, "plans.0.status", "failed", "remaining", 0)
	again.call("dsh_wait", nil).is("plans", nil, "tasks.#", 0, "remaining", 0, "elsewhere", nil)
}

func TestBadPlanIsRefusedWhole(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	good := planTask("refused", "good", nil)
	for word, bad := range map[string]args{
		"cycle":            {"name": "bad", "instruction": "x", "needs": "bad"},
		"no task has":      {"name": "bad", "instruction": "x", "needs": "nobody"},
		"two tasks":        {"name": "good", "instruction": "x"},
		"outputSchema":     {"name": "bad", "instruction": "x", "outputSchema": args{"type": 3}},
		"in DSH's catalog": {"name": "bad", "instruction": "x", "model": "no-such-model"},
	} {
		c.refused("dsh_plan", args{"tasks": []args{good, bad}}, word, bad["name"].(string))
	}
	c.refused("dsh_plan", args{"tasks": []args{good}, "from": "no-such-branch"}, "from")
	c.call("dsh_wait", nil).is("remaining", 0, "plans", nil)
	if refs := w.git("for-each-ref", "refs/dshmcp"); refs != "" {
		t.Errorf("refused plans left %s", refs)
	}

	red := c.plan(args{"check": "echo broken already; exit 3", "wait": true}, good)
	red.is("status", "failed", "check.passed", false, "check.tail", "broken already", "usage.totalTokens", 0,
		"reason", "the plan's check failed with exit code 3 before any task had run")
	if w.Model.Count("refused-good", 0) != 0 {
		t.Error("a task of a refused plan ran")
	}
}

func TestBudgetAndCancelStopAPlan(t *testing.T) {
	w := shared(t)
	c := w.serve()
	spender := lab.Subagent("budget-child",
		lab.Step{Tool: "bash", Args: lab.Bash("true").Args, Tokens: lab.Tokens{Input: 5000}},
		lab.Say("never").Held("budget-never"))
	budgeted := c.plan(args{"maxTokens": 4000, "maxParallel": 2},
		planTask("budget", "slow", nil, lab.Say("never").Held("budget-slow")),
		planTask("budget", "spender", nil, spender),
		planTask("budget", "later", nil),
	)
	c.ended(budgeted).is("status", "cancelled", "counts", `{"cancelled":3}`, "subagentUsage.totalTokens", 5000,
		"reason", "the plan's maxTokens (4000) is spent")

	receipt := c.plan(nil, planTask("cancel", "runs", nil, lab.Say("never").Held("cancel-runs")),
		planTask("cancel", "later", args{"needs": "runs"}))
	w.reached("cancel-runs")
	c.call("dsh_cancel", args{"sessionId": receipt.planID()}).is("accepted", true)
	c.ended(receipt).is("status", "cancelled", "counts", `{"cancelled":2}`)
	c.call("dsh_poll", c.rows(receipt)["runs"].session("timeoutMs", 0)).is("status", "cancelled")
	if w.Model.Count("budget-later", 0)+w.Model.Count("cancel-later", 0) != 0 {
		t.Error("a task started after the stop")
	}
}
