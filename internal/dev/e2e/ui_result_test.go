package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dshmcp/internal/dev/lab"
)

// judged writes a line to a file, and has the reviewer who sees that line in a diff give the verdict.
func (w *world) judged(file, line string, verdict args) lab.Step {
	w.Model.Teach("+"+line, lab.Step{Tool: "submit_result", Args: verdict}, lab.Say("judged"))
	return lab.Bash(fmt.Sprintf("echo %s > %s", line, file))
}

// paste puts a text in a field at once. Typing a script would take a key press for each letter.
func (p *page) paste(selector, text string) {
	p.w.t.Helper()
	p.aim(selector, "")
	p.do(chromedp.Focus(chromedp.CSS(selector)))
	p.is(fmt.Sprintf("(document.activeElement.select(), document.execCommand('insertText', false, %q))", text), true)
}

func (w *world) identify() {
	w.git("config", "user.name", "Pat")
	w.git("config", "user.email", "pat@example.invalid")
}

func TestPageTakesAFinishedPlanToABranch(t *testing.T) {
	w := shared(t)
	w.write(filepath.Join(w.dir, ".gitignore"), "*.csv\n")
	w.write(filepath.Join(w.dir, "tests", "price_test.sh"), "grep -q one a.txt\n")
	w.repository()
	w.identify()
	c := w.serve()
	const name = "ui-morning"
	receipt := c.plan(args{"name": "Morning after", "check": "sh tests/price_test.sh", "finalCheck": "echo left-$((6*7)); test ! -e bad.txt", "maxCost": 5},
		planTask(name, "cart", args{"review": "Be strict.", "subject": "Add the cart"},
			w.judged("cart.txt", "ui-morning-floor", args{"approve": false, "objections": []string{"It rounds down."}}), lab.Say("first try"),
			w.judged("cart.txt", "ui-morning-round", args{"approve": true}), lab.Say("second try")),
		planTask(name, "pay", args{"subject": "Add payments"}, lab.Bash("echo card > pay.txt; echo 1 > rates.csv"), lab.Say("paid")),
		planTask(name, "bad", nil, lab.Bash("echo bad > bad.txt"), lab.Say("done")),
		planTask(name, "worse", args{"needs": "bad"}, lab.Bash("echo worse > worse.txt"), lab.Say("done")),
		planTask(name, "idle", nil, lab.Say("It was right already."), lab.Say("As I said.")),
		planTask(name, "rename", args{"subject": "Rename one"}, lab.Bash("sed -i s/one/uno/ a.txt tests/price_test.sh"), lab.Say("renamed")))
	c.ended(receipt).is("status", "failed", "counts.completed", 6)
	p, _ := w.board()
	row := fmt.Sprintf(".row[data-id=%q]", receipt.planID())
	p.search(receipt.planID())
	p.click(row, "not applied")
	p.shows("#plan dl", "bad.txt · failed", "of at most $5.00, an estimate")
	p.shows("#plan-concerns", "left-42", "changing earlier tests", "tests/price_test.sh",
		"1 task changed nothing", "It was right already.", "rates.csv")

	p.click("#plan-tasks summary", "cart")
	p.shows("#plan-tasks details[open]", "1 repair", "$0.", "It rounds down.", "review: approved", "Reviewer 2", "cart.txt")
	p.click("#plan-tasks > details > summary", "cart")

	p.click("#plan-concerns button", "pay")
	p.shows("#plan-tasks details[open]", "+card")
	p.paste("#plan-tasks details[open] textarea", lab.Script("ui-morning-again", lab.Bash("echo cash >> pay.txt"), lab.Say("cash too")))
	p.aim("#plan-tasks button", "Send correction")
	p.press(kb.Enter)
	p.shows("#plan-tasks details[open]", "corrected at", "cash too", "+cash", "1 file changed")
	p.lacks("#plan-tasks", "final answer")
	p.shows("#plan .title", "failed")

	p.click(".chips button", "only pay")
	p.click("#plan-tasks > details:nth-child(3) > summary", "bad")
	p.click("#plan-tasks > details:nth-child(3) button", "Drop task")
	p.shows("dialog", "The work of bad", "worse")
	p.click("dialog button", "Drop it")
	p.shows(row, "2 dropped")
	p.shows("#plan .title", "completed")
	p.shows("#plan dl", "bad.txt · passed")

	p.click("#plan button", "Discard")
	p.shows("dialog", "never applied", "rates.csv")
	p.click("dialog button", "Go back")

	p.click("#plan button", "Make branch")
	p.shows("dialog", "rename (tests/price_test.sh)")
	p.click("dialog button", "Accept the tests")
	p.shows(planOutcome, "Made the branch morning-after")
	p.shows(row, "on branch morning-after")
	w.expect("git log --format='%an %s' HEAD..morning-after | sort -u", "Pat Add payments\nPat Add the cart\nPat Rename one\n")
	w.expect("git show morning-after:pay.txt; git ls-tree --name-only morning-after bad.txt worse.txt; git status --short", "card\ncash\n")

	// Whoever has only the token cannot set an agent to work.
	p.do(chromedp.Reload())
	p.click("#plan-tasks summary", "pay")
	p.shows("#plan-tasks details[open]", "cannot send instructions")
	refusal := p.post("tasks/"+c.rows(receipt)["pay"].id()+"/correction", "{text: 'more'}")
	contains(t, refusal, "cannot send instructions")
}

func TestPageSettlesWorkThatNoLongerFitsTheCheckout(t *testing.T) {
	w := shared(t)
	w.repository()
	w.identify()
	c := w.serve()
	const name = "ui-moved"
	clashing := c.plan(args{"name": "Clashing"}, planTask(name, "edit", nil,
		lab.Bash("echo agent > a.txt"), lab.Say("done"), lab.Bash("echo both > a.txt"), lab.Say("settled")))
	red := c.plan(args{"name": "Reddening", "check": "echo saw-$((6*7)); ! { test -e rule && test -e old.txt; }"}, planTask(name, "add", nil,
		lab.Bash("echo x > old.txt"), lab.Say("done"), lab.Bash("mv old.txt new.txt"), lab.Say("mended")))
	byHand := c.plan(args{"name": "By hand"}, planTask(name, "hand", nil, lab.Bash("echo agent > hand.txt"), lab.Say("done")))
	alone := c.delegate(args{"worktree": true, "wait": true}, "ui-moved-alone",
		lab.Bash("echo agent > b.txt"), lab.Say("done"), lab.Bash("echo both > b.txt"), lab.Say("settled"))
	unwanted := c.delegate(args{"worktree": true, "wait": true}, "ui-moved-unwanted", lab.Bash("echo x > c.txt"), lab.Say("done"))
	for _, plan := range []reply{clashing, red, byHand} {
		c.ended(plan).is("status", "completed")
	}
	w.sh("for f in a.txt b.txt hand.txt rule; do echo mine > $f; done; git add .; git commit -qm mine")
	p, _ := w.board()
	open := func(id string) (fate string) {
		row := fmt.Sprintf(".row[data-id=%q]", id)
		p.search(id)
		p.click(row, "not applied")
		return fmt.Sprintf("document.querySelector(%q).innerText", row+" .fate")
	}

	fate := open(byHand.planID())
	p.shows("#plan .review", "conflicts with your checkout in hand.txt", "git merge")
	w.sh("git merge refs/dshmcp/plans/" + byHand.planID() + " || echo both > hand.txt; git commit -qam merged")
	p.shows("#plan .review", "has been applied")
	p.is(fate, "applied")

	fate = open(clashing.planID())
	p.shows("#plan .review", "conflicts with your checkout in a.txt")
	p.click("button", "Have the tasks settle it")
	p.shows("#plan .review", "Applying changes 1 file")
	p.click("#plan button", "Apply")
	p.is(fate, "applied")

	fate = open(red.planID())
	p.shows("#plan .review", "its check would first run")
	p.click("#plan button", "Apply")
	p.shows("#plan .review", "Together with your checkout", "saw-42", "Skip the check")
	p.click("button", "Have the tasks settle it")
	p.shows("#plan-tasks", "1 repair")
	p.shows("#plan .review", "Applying changes 1 file")
	p.click("#plan button", "Apply")
	p.is(fate, "applied")

	fate = open(alone.id())
	p.click("button", "Have the agent settle it")
	p.shows("#task .review", "Applying changes 1 file")
	p.click("#task button", "Apply")
	p.is(fate, "applied")
	w.expect("cat a.txt b.txt hand.txt new.txt", "both\nboth\nboth\nx\n")

	fate = open(unwanted.id())
	p.click("#task button", "Discard")
	p.click("dialog button", "Discard anyway")
	p.is(fate, "discarded")
}

func TestPageShowsFoundItemsAndEarlierAttempts(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	const name = "ui-found"
	long := strings.Repeat("and-so-on-", 7)
	receipt := c.plan(args{"name": "Found and tried " + long + "timbuktu", "repairs": 0},
		planTask(name, long+"samarkand", args{"permissions": "read-only"}, lab.Say("read")),
		args{"name": "lint", "itemsCommand": "printf 'x\\ny\\n'", "instruction": lab.ItemScript(name+"-{item}", lab.GiveUp("{item} is generated"))},
		args{"name": "none", "itemsCommand": "true", "instruction": "Mend {item}."},
		planTask(name, "hard", args{"escalate": args{"reasoningEffort": "max"}}, lab.GiveUp("it is too hard")))
	c.ended(receipt).is("status", "failed")
	p, _ := w.board()
	p.search(receipt.planID())
	p.click(fmt.Sprintf(".row[data-id=%q]", receipt.planID()), "Found and tried")
	p.shows("#plan-concerns", "2 tasks failed", "{item} is generated", "lint/x", "lint/y", "it found nothing")
	p.click("#plan-concerns button", "hard")
	p.shows("#plan-tasks details[open]", "escalated", "an earlier attempt failed", "it is too hard")
	p.click("#plan-tasks .entry a", "Open it")
	p.lacks("#plan-tasks", "escalated")
	p.shows("#plan-tasks details[open]", "hard", "Open its conversation")

	p.search("timbuktu samarkand")
	p.counts("#rows .row", 1)
	p.shows("#rows strong", long+"samarkand")
}
