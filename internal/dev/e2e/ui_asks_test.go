package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"dshmcp/internal/dev/lab"
)

// freeze keeps the page from hearing of any change, as if it had come a moment too late. thaw undoes it.
func (p *page) freeze() (thaw func()) {
	p.eval(`(() => {
		const fetchNow = fetch, thawed = new Promise((resolve) => (window.thaw = resolve))
		window.fetch = (url, options) => options.method ? fetchNow(url, options) : thawed.then(() => fetchNow(url, options))
	})()`)
	p.shows("#fault", "does not answer")
	return func() { p.eval("thaw()") }
}

func TestPageAnswersOnlyTheQuestionThatItShowsAndKeepsTheRecord(t *testing.T) {
	w := shared(t)
	c := w.serve()
	ask := lab.Ask("db", "Which database?", "Postgres", "MySQL")
	ask.Args["questions"].([]any)[0].(args)["header"] = "Storage"
	task := c.delegate(nil, "ui-again", ask, ask, ask, ask,
		lab.Escalate("touch refused.txt"), lab.Bash("echo out-$((6*7)); exit 3"), lab.Say("over"))
	other := c.delegate(args{"wait": true}, "ui-other", lab.Say("nothing"))
	p, _ := w.board()
	p.open(task)
	p.shows("#task-wait", "Storage", "Which database?")
	answered := func(count int) {
		t.Helper()
		w.until("the agent has its answer", func() bool { return w.Model.Count("ui-again", count) == 1 })
	}

	// The same question again gets a fresh card.
	p.click("label", "MySQL")
	p.click("button", "Send answer")
	answered(1)
	p.is("document.querySelector('#task-wait form:has(fieldset):not(:has(:checked)) button').disabled", false)

	// A draft outlives a look at another task, and Enter sends it.
	p.do(chromedp.SendKeys(chromedp.CSS("#task-wait textarea"), "SQLite"))
	p.open(other)
	p.open(task)
	p.is("document.activeElement.value", "SQLite")
	p.press(kb.Enter)
	answered(2)
	p.is("document.querySelector('#task-wait textarea').value", "")

	// Someone else answers first, and the next question has the same id.
	p.do(chromedp.SendKeys(chromedp.CSS("#task-wait textarea"), "too late"))
	thaw := p.freeze()
	w.cli("answer", task.id(), "Postgres")
	answered(3)
	c.pollUntil(task, "waiting")
	p.click("button", "Send answer")
	p.shows("#task-outcome", "already settled")
	thaw()
	p.shows("#task-outcome", "was not sent", "too late")
	p.is("document.querySelector('#task-wait textarea').value", "")

	c.delegate(task.session(), "ui-waits-its-turn", lab.Say("later"))
	p.shows("#task-body", "task: queued", "ui-waits-its-turn")
	contains(t, w.cli("show", task.id()), "| ui-waits-its-turn")
	w.cli("answer", task.id(), "--custom", "the last")
	p.click("button", "Reject")
	p.shows("#task-body", "later", "question", "Storage: Which database?", "SQLite", "decision: rejected",
		"touch refused.txt", "command: failed: exit 3")
	p.lacks("#task-body", "queued")
	p.click("summary", "The end of its output")
	p.shows("#task-body", "out-42")

	record := w.printed("show", task.id())
	record.is(`exchanges.#(source=="answer")#.text`, `["MySQL","SQLite","Postgres","the last"]`,
		`exchanges.#(source=="decision").kind`, "rejected", `exchanges.#(source=="approval").text`, "touch refused.txt")
	contains(t, w.cli("show", task.id()), "Asked and decided", "| Storage: Which database?", "decision  rejected",
		"Commands\n", "failed: exit 3  echo out-")
	read := c.call("dsh_read", task.session("what", "transcript")).str("text")
	contains(t, read, "## question, ", "> SQLite", "## decision rejected, ")
	if strings.Contains(read, "## command") {
		t.Errorf("the caller pays to read commands: %s", read)
	}
}

func TestPageActsOnceOnTwoClicks(t *testing.T) {
	w := shared(t)
	c := w.serve()
	p, _ := w.board()
	asking := c.delegate(nil, "ui-twice",
		lab.Escalate("touch first.txt"), lab.Escalate("touch second.txt"), lab.Say("ok"))
	p.open(asking)
	p.shows("#task-wait", "first.txt")
	p.clickImpatiently("Allow once")
	p.shows("#task-wait", "second.txt")
	p.click("button", "Reject")
	c.pollUntil(asking, "completed")
	if !w.exists("first.txt") || w.exists("second.txt") {
		t.Errorf("first.txt exists: %v, second.txt: %v", w.exists("first.txt"), w.exists("second.txt"))
	}

	first := c.delegate(nil, "ui-twice-1", lab.Step{Status: 401}.Held("ui-twice-1"))
	w.reached("ui-twice-1")
	var queued []reply
	for i := range 3 {
		label := fmt.Sprint("ui-twice-queued-", i)
		queued = append(queued, c.delegate(first.session(), label, lab.Say("ran").Held(label)))
	}
	w.Model.Open("ui-twice-1")
	p.open(first)
	p.search(shortID(first.id()) + " parked")
	p.counts("#rows .row", 1)
	p.clickImpatiently("Run the queue")
	w.reached("ui-twice-queued-0")
	p.clickImpatiently("Cancel this request")
	w.reached("ui-twice-queued-1")
	c.peek(queued[0]).is("status", "cancelled")

	// A button that the page has yet to take away does nothing either.
	p.is("document.querySelector('#task-body').innerText.match(/task: queued/g).length", 1)
	thaw := p.freeze()
	w.Model.Open("ui-twice-queued-1")
	w.reached("ui-twice-queued-2")
	c.pollUntil(queued[1], "completed")
	p.click("button", "Cancel this request")
	p.shows("#task-outcome", "nothing was done")
	thaw()
	w.Model.Open("ui-twice-queued-2")
	c.pollUntil(queued[2], "completed")
}

func TestPageShowsAllThatAnAgentAsks(t *testing.T) {
	w := shared(t)
	c := w.serve()
	w.write(filepath.Join(w.dir, "sub", "keep"), "")
	elsewhere := lab.Escalate("touch made.txt")
	elsewhere.Args["workdir"] = "sub"
	write := lab.Step{Tool: "write", Args: args{
		"file_path": "notes.txt", "content": "first\nsecond\n", "sandbox_permissions": "danger-full-access", "justification": "To keep it",
	}}
	twins := lab.Ask("q", "Which harbour?", "Oslo", "Riga")
	twins.Args["questions"] = append(twins.Args["questions"].([]any), args{"id": "q", "question": "Which cargo?"})
	name := strings.Repeat("a long name ", 6) + "that ends in zanzibar"
	task := c.delegate(args{"taskName": name}, "ui-cards", twins, elsewhere, write, lab.Say("all asked"))
	p, _ := w.board()
	row := fmt.Sprintf(".row[data-id=%q]", task.id())
	p.search("zanzibar which cargo")
	p.click(row, "needs answer")

	p.click("label", "Riga")
	p.do(chromedp.Focus(chromedp.CSS("#task-wait fieldset:last-of-type textarea")), chromedp.KeyEvent("salt"),
		chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(kb.ModifierShift)), chromedp.KeyEvent("tar"), chromedp.KeyEvent(kb.Enter))
	p.shows("#task-wait", "touch made.txt", "In the folder "+filepath.Join(w.dir, "sub"))
	p.shows("#task-body", "Which harbour? → Riga", "Which cargo? → salt\ntar")
	p.aim("button", "Allow once")
	p.is("document.querySelector('#task-outcome').innerText", "")
	p.click("button", "Allow once")
	p.shows("#task-wait", "file_path: notes.txt", "content:\n  first\n  second")
	w.expect("ls sub", "keep\nmade.txt\n")
	p.click("button", "Reject")
	p.shows("#task-body", "all asked", "In the folder sub", "decision: rejected", "file_path: notes.txt")

	// A person's own turn is theirs to answer, in DSH.
	gui := w.gui()
	p.search("zanzibar")
	w.must(w.Prompt(w.ctx, task.id(), lab.Script("ui-cards-own", lab.Ask("own", "Is it mine?", "yes"))))
	p.shows(row, "needs answer", "Is it mine?")
	p.shows("#task-wait", "Is it mine?", "only in DSH")
	w.until("DSH shows it", func() bool { return len(gui.Pending(task.id())) == 1 })
	w.must(gui.Answer(w.ctx, gui.Pending(task.id())[0], "own", "yes"))
	p.lacks(row, "needs answer")

	// The job's end wakes the agent, whose model then fails.
	c.delegate(task.session("wait", true), "ui-cards-job", lab.Job("until [ -e go ]; do sleep 0.1; done"),
		lab.Say("started"), lab.Step{Status: 400, Error: "no such model"})
	w.write(filepath.Join(w.dir, "go"), "")
	p.shows(row+" .pill[data-tone=bad]", "follow-up failed")
	p.shows("#task dl", "no such model")
	w.printed("tasks", "--workspace", w.dir).is("0.status", "completed", "0.followUp", "failed")
}

func TestAnAnswerThatRacesWithDSHsOwnGUIIsDeliveredOrRefused(t *testing.T) {
	w := shared(t)
	c, gui := w.serve("DSHMCP_QUESTION_TIMEOUT_MS=1"), w.gui()
	const rounds = 8
	steps := slices.Repeat([]lab.Step{lab.Ask("q", "Who is first?", "client", "person")}, rounds)
	task := c.delegate(nil, "answer-race", steps...)
	var winners []string
	for round := range rounds {
		card, err := gui.Await(w.ctx, task.id(), "question/requested", round+1)
		w.must(err)
		var waitID string
		w.until("the caller sees this asking", func() bool {
			waiting := c.peek(task)
			waitID = waiting.str("waiting.waitId")
			return waitID != "" && waiting.str("waiting.intercepted") == "false"
		})
		// DSH may take an answer to a card that is gone without a word, so only the record says who won.
		byPerson := func() { _ = gui.Answer(w.ctx, card, "q", "person") }
		if round == 0 {
			byPerson()
		}
		byClient := c.later("dsh_answer", task.session("waitId", waitID, "answers", answer("q", "client")))
		if round == 1 {
			byClient()
		}
		if round > 0 {
			byPerson()
		}
		winner := "client"
		if outcome := byClient(); outcome.IsError {
			contains(t, outcome.Text, "already settled")
			winner = "person"
		}
		winners = append(winners, winner)
	}
	c.pollUntil(task, "completed")
	want, _ := json.Marshal(winners)
	contains(t, string(want), `["person","client",`)
	w.printed("show", task.id()).is(`exchanges.#(source=="answer")#.text`, string(want))
}
