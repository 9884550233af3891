package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dshmcp/internal/dev/lab"
)

// post calls the API as the page would, and returns the error if there is one.
func (p *page) post(path, body string) string {
	return p.eval(fmt.Sprintf("import('./api.js').then(({call}) => call(%q, %s)).catch(String)", path, body))
}

// cannotAllow checks that the button is off, and that the server would refuse it too.
func (p *page) cannotAllow(task reply) {
	p.w.t.Helper()
	p.is(`[...document.querySelectorAll('button:not(.steers)')]
		.find((each) => each.innerText === 'Allow once').disabled`, true)
	approvalID := p.w.printed("show", task.id()).str("requests.0.waiting.detail.0.id")
	refusal := p.post("approval", fmt.Sprintf("{sessionId: %q, approvalId: %q, allow: true}", task.id(), approvalID))
	contains(p.w.t, refusal, "approvals.allow_client")
}

func TestPageAllowsOnlyForWhoeverSawTheTerminal(t *testing.T) {
	w := shared(t)
	c := w.serve()
	task := c.delegate(nil, "ui-consent", lab.Escalate("touch first.txt"), lab.Escalate("touch second.txt"),
		lab.Escalate("touch third.txt"), lab.Say("ok"))
	terminal, err := lab.OpenTerminal(w.ctx, w.command(nil, "ui"))
	w.must(err)
	t.Cleanup(terminal.Close)
	printed := func(pattern string) (found string) {
		t.Helper()
		w.until("the terminal shows "+pattern, func() bool {
			found = regexp.MustCompile(pattern).FindString(terminal.Screen())
			return found != ""
		})
		return found
	}
	address := printed(`http://\S+#token=\w{26}`)

	// The first to open the address can allow, in a new tab too.
	p := w.browse(address)
	p.is("import('./api.js').then(({personKey}) => personKey.value !== '')", true)
	p.search(task.id())
	p.counts("#rows .row", 1)
	x, y := p.aim(".row", "ui-consent")
	p.do(chromedp.MouseClickXY(x, y, chromedp.ButtonMiddle))
	tab := p.newTab()
	tab.clickImpatiently("Allow once")
	w.until("the first command has run", func() bool { return w.exists("first.txt") })

	// Whoever finds the address later, as in the browser's history, cannot.
	later := w.browse(address)
	later.is("location.hash", "")
	later.open(task)
	later.shows("#task-wait", "second.txt", "only the first time")
	later.cannotAllow(task)
	later.click("button", "Show a code")
	later.is("document.activeElement.ariaLabel", "Code")
	later.press("AAAAA-AAAAA", kb.Enter)
	later.shows("#task-wait", "not the code")

	// A code from the terminal moves the proof to that page.
	later.eval("document.activeElement.select()")
	later.press(printed(`[A-Z2-7]{5}-[A-Z2-7]{5}`), kb.Enter)
	later.click("button", "Allow once")
	tab.shows("#task-wait", "third.txt", "only the first time")
	tab.cannotAllow(task)

	// Nothing that the browser stores is proof, so a reload loses it.
	later.do(chromedp.Reload())
	later.shows("#task-wait", "third.txt", "only the first time")
	later.click("button", "Reject")
	c.pollUntil(task, "completed")
	w.expect("ls", "first.txt\nsecond.txt\n")
}

func TestPageSaysThatItCannotAllowAnAgentThatCouldFakeTheProof(t *testing.T) {
	w := private(t, "")
	task := w.serve().delegate(args{"workspace": w.state("..")}, "ui-at-home", lab.Escalate("true"), lab.Say("ok"))
	p, _ := w.board()
	p.open(task)
	p.shows("#task-wait", "could fake a person's consent")
	p.lacks("#task-wait", "Show a code")
	p.click("button", "Reject")
	p.shows("#task .title", "completed")
}

func TestPageWhoseAddressIsInAFileAllowsOnlyByTheSetting(t *testing.T) {
	w := private(t, "")
	task := w.serve().delegate(nil, "ui-on-disk",
		lab.Escalate("touch never.txt"), lab.Escalate("touch set.txt"), lab.Say("ok"))
	printed, err := os.Create(filepath.Join(t.TempDir(), "address"))
	w.must(err)
	defer printed.Close()
	server := w.command(nil, "ui")
	server.Stdout = printed
	w.must(server.Start())
	t.Cleanup(func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	})
	var address string
	w.until("the address is printed", func() bool {
		_, err := fmt.Sscanf(string(w.read(printed.Name())), "%s\n", &address)
		return err == nil
	})
	p := w.browse(address)
	p.is("location.hash", "")
	p.open(task)
	p.shows("#task-wait", "wrote its address to a file", "Decide in DSH")
	contains(t, p.post("code", "{}"), "no terminal")
	p.cannotAllow(task)
	p.click("button", "Reject")
	p.shows("#task-wait", "set.txt")
	w.configure("approvals.allow_client = true\n")
	p.click("button", "Allow once")
	p.shows("#task .title", "completed")
	w.expect("ls", "set.txt\n")
}

func TestPageApprovesAnAgentsOwnPlan(t *testing.T) {
	w := shared(t)
	c := w.serve()
	task := c.delegate(args{"wait": true}, "ui-review-1", lab.Say("ok"))
	w.must(w.SlashCommand(w.ctx, task.id(), "/plan"))
	propose := lab.Step{Tool: "exit_plan_mode", Args: args{"plan": "# Plan\nMend the cart."}}
	review := c.delegate(task.session("wait", true), "ui-review-2", propose, lab.Say("going ahead"))
	p, _ := w.board()
	p.open(task)
	p.shows("#task-wait", "Mend the cart.")
	p.click("label", review.str("waiting.detail.0.intent.approve"))
	p.click("button", "Send answer")
	p.shows("#task-body", "going ahead", "question: plan review", "Mend the cart.", "Approved.")
}
