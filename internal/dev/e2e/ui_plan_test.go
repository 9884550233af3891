package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

const planOutcome = "#plan > .stack > .outcome"

func TestPageShowsAPlanAndAppliesIt(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	const check = `test -e "$DSHMCP_ITEM.txt" || { seq 900; printf '\033[31mno %s yet\033[0m\n' "$DSHMCP_ITEM"; exit 1; }`
	write := lab.Bash("echo ported > {item}.txt")
	receipt := c.plan(args{"name": "Port the shop", "check": "test -e a.txt", "repairs": 1},
		planTask("ui-plan", "schema", nil, lab.Report("blocker", "no table yet"), lab.Ask("q", "Which table?", "orders"),
			lab.Bash("echo orders > schema.txt")),
		planTask("ui-plan", "port", args{"items": []string{"cart", "pay"}, "needs": "schema", "check": check},
			lab.Say("All done!"), write, lab.Say("Now it is.")),
		planTask("ui-plan", "doomed", args{"needs": "schema", "check": "echo never-$((6*7)); false"}, lab.Say("tried")),
		planTask("ui-plan", "docs", args{"needs": []string{"port", "doomed"}}, lab.Say("never")))
	p, _ := w.board()
	row := fmt.Sprintf(".row[data-id=%q]", receipt.planID())
	p.shows(row, "Port the shop", "0 of 5 completed")

	// A task that needs a person is not hidden in its plan.
	p.shows("#rows", "in Port the shop")
	p.click(row, "Port the shop")
	p.counts(".node", 4)
	p.counts(".graph path", 4)
	p.shows("#plan-tasks", "needs you", "no table yet", "waits for schema", "waits for doomed, port")
	p.click("#plan-tasks summary", "needs you")
	p.click("a", "Open its conversation")
	p.click("label", "orders")
	p.click("button", "Send answer")
	p.shows("#task-outcome", "was sent")
	p.press(kb.Escape)

	p.shows("#plan .title", "failed")
	p.shows(row, "3 of 5 completed · 1 failed · 1 skipped")
	p.lacks("#rows", "in Port the shop")
	p.shows("#plan dl", "test -e a.txt · passes", "subagents included")
	p.click(".node", "port")
	p.counts("#plan-tasks > details", 2)
	p.click("#plan-tasks summary", "port/pay")
	p.shows("#plan-tasks details[open]", "1 repair", "tokens", "check: passed", "sent back", "900\nno pay yet", "Now it is.",
		"its changes", "1 file changed", "pay.txt")
	p.is(`(() => {
		const output = document.querySelector('#plan-tasks .output'), text = output.firstChild
		return [text.offsetHeight > output.offsetHeight, /u001b|give_up/.test(text.innerText),
			Math.round(text.getBoundingClientRect().bottom - output.getBoundingClientRect().bottom)]
	})()`, "true,false,0")
	p.click(".chips button", "only port")
	p.click(".chips button", "1 failed")
	p.counts("#plan-tasks > details", 1)
	p.shows("#plan-concerns", "1 task failed: its check failed with exit code 1")
	p.click("#plan-concerns button", "doomed")
	p.shows("#plan-tasks", "its check failed with exit code 1", "never-42")

	// The board's search reaches a task that never started, and leads to it.
	p.search("port the shop skipped docs")
	p.click(".row", "it needs doomed")
	p.shows("#plan-tasks details[open]", "docs", "instruction")
	p.search("")

	p.click("#plan button", "Diff")
	p.shows("#plan-body", "3 files changed", "+ported")
	p.shows("#plan .review", "Applying changes 3 files", "only the 3 of its 5 tasks")
	p.click("#plan button", "Discard")
	p.shows("dialog", "never applied")
	p.click("dialog button", "Go back")
	p.shows(planOutcome, "Nothing was discarded")

	// The checkout changes between the review and the click.
	p.aim("#plan button", "Apply")
	p.eval("window.reviewed = aimedAt")
	w.write(filepath.Join(w.dir, "cart.txt"), "mine\n")
	p.eval("reviewed.click()")
	p.shows(planOutcome, "Nothing was applied", "conflicts with your checkout in cart.txt")
	w.expect("cat cart.txt; rm cart.txt; ls", "mine\na.txt\n")
	p.shows(row, "not applied")
	p.click("#plan button", "Apply")
	p.shows(planOutcome, "Applied 3 files")
	w.expect("cat cart.txt pay.txt schema.txt", "ported\nported\norders\n")
	p.shows("#plan .review", "has been applied")
	p.click("#plan button", "Discard")
	p.shows(planOutcome, "Discarded")
	p.is(fmt.Sprintf("document.querySelector(%q).innerText", row+" .fate"), "applied")
	w.expect("git for-each-ref refs/dshmcp/plans", "")
}

func TestPageServesAPlanOfThousandsOfTasks(t *testing.T) {
	w := bare(t)
	tasks := []args{
		{"name": "first", "instruction": "x"},
		{"name": "all", "instruction": "x", "items": numbered(2000), "needs": "first"},
	}
	for i := range 1000 {
		tasks = append(tasks, args{"name": fmt.Sprint("named-", i), "instruction": "x", "needs": "all"})
	}
	// No supervisor can start while a folder is in the place of its log.
	w.must(os.MkdirAll(plans.LogPath(w.state()), 0o700))
	receipt := w.serve().plan(args{"name": "Huge"}, tasks...)
	p, _ := w.board()
	p.shows("#fault", "No plan is moving")
	w.must(os.Remove(plans.LogPath(w.state())))
	p.lacks("#fault", "No plan is moving")
	p.counts("#rows .row", 1)
	p.click(".row", "0 of 3001 completed")
	p.shows(".graph", "0 of 2,000", "named-4 and 995 more")
	p.counts(".node", 7)
	p.counts("#plan-tasks > details", 50)
	p.click("button", "Next")
	p.shows("#plan", "51 to 100 of 3,001")
	p.do(chromedp.SendKeys(chromedp.CSS("#plan input[type=search]"), "blocked named-999"))
	p.counts("#plan-tasks > details", 1)
	p.shows("#plan-tasks", "named-999", "waits for all")
	p.do(chromedp.SendKeys(chromedp.CSS("#plan input[type=search]"), " waits for first"))
	p.shows("#plan", "No task matches")
	p.search("huge blocked waits for first")
	p.shows("#rest", "1,800 ")
	p.search("huge")
	p.shows("#rows .row:first-child", "0 of 3001 completed")

	// A question does not outlive the panel that asked it.
	p.click("button", "Cancel plan")
	p.shows("dialog", "will be stopped")
	p.eval("history.back()")
	p.counts("dialog", 0)
	p.click(".row", "0 of 3001 completed")

	p.click("button", "Cancel plan")
	p.click("dialog button", "Cancel the plan")
	p.shows("#plan .title", "cancelled")
	w.printed("plans").is("0.planId", receipt.planID(), "0.counts.cancelled", 3001)
	w.supervisorGone()
}

func TestPageResumesAPlanOnceTheKeyIsMended(t *testing.T) {
	w := private(t, "")
	w.repository()
	c := w.serve()
	w.Model.RefuseWhen(func(int) lab.Step { return lab.Step{Status: 401, Error: "the key is not valid"} })
	const check = `printf '\033[1mstep %s\033[0m\n' $((6*7)); until [ -e go ]; do sleep 0.1; done`
	receipt := c.plan(args{"name": "Tidy up", "repairs": 0},
		planTask("ui-key", "in-place", args{"worktree": false, "check": check}, lab.Bash("echo here >> a.txt"), lab.Say("ok")))
	p, _ := w.board()
	p.click(".row", "Tidy up")
	p.shows("#plan .ask", "paused", "the key is not valid")

	// With the key still bad it pauses again, and no task fails for that.
	w.Model.TakeLoad()
	p.click("button", "Resume")
	w.until("the key is refused again", func() bool {
		_, refused := w.Model.TakeLoad()
		return refused > 0
	})
	c.planUntil(receipt, "waiting").is("counts.failed", nil)
	w.Model.RefuseWhen(nil)
	p.click("button", "Resume")
	p.is("document.querySelector('#plan .checking pre').innerText.trim()", "step 42")
	p.lacks("#plan", "paused")

	// It completes while the page asks whether to cancel it.
	p.click("button", "Cancel plan")
	p.shows("dialog", "will be stopped")
	w.write(filepath.Join(w.dir, "go"), "")
	c.ended(receipt).is("status", "completed")
	p.click("dialog button", "Cancel the plan")
	p.shows(planOutcome, "had already ended as completed")
	w.expect("cat a.txt", "one\ntwo\nhere\n")
	p.click("#plan button", "Diff")
	p.shows("#plan-body", "in-place", "1 file changed", "+here")

	// A plan that lacks a setup command takes it on the page.
	gems := c.plan(args{"name": "Add a gem", "check": "test ! -e Gemfile || test -e installed"},
		planTask("ui-key", "gem", nil, lab.Bash("echo rake > Gemfile"), lab.Say("ok")))
	p.click(".row", "Add a gem")
	p.shows("#plan .ask", "needs a setup command")
	p.paste("#plan .ask textarea", "touch installed")
	p.click("button", "Resume")
	p.shows("#plan .title", "completed")
	c.ended(gems).is("status", "completed")
	w.supervisorGone()
}
