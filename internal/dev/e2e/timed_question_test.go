package e2e

import (
	"fmt"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestTimedQuestionStaysOpenForAsLongAsDSHKeepsIt(t *testing.T) {
	w := bare(t).needs02()
	timed := args{"id": "ask", "name": "@deepseek-ai/dsh-tool-ask-user", "config": args{"mode": "timed", "timeout": 1}}
	w.must(w.AddPatch(presetRow("timed", timed)))
	w.boot()
	c := w.serve()
	ask := lab.Ask("db", "Which database?", "SQLite", "Postgres")

	// While the agent works on, the task is running, and shows the question.
	preset := args{"agentPreset": "timed"}
	busy := c.delegate(preset, "busy", ask, lab.Say("meanwhile").Held("meanwhile"), lab.Say("used"))
	w.reached("meanwhile")
	c.pollUntil(busy, "running").is("waiting.detail.0.question", "Which database?")
	c.call("dsh_answer", busy.session("answers", answer("db", "Postgres"))).is("delivered", 1)
	c.refused("dsh_answer", busy.session("answers", answer("db", "SQLite")))
	w.Model.Open("meanwhile")
	c.pollUntil(busy, "completed").is("output", "used", "waiting", nil)

	// After its turn, and after a restart of DSH, an answer starts a turn whose result is news.
	ended := c.delegate(preset, "ended", ask, lab.Say("I will wait"), lab.Say("SQLite it is"))
	c.pollUntil(ended, "completed").is("output", "I will wait", "waiting.detail.0.id", "db")
	listed := fmt.Sprintf("#(sessionId==%q).attention", ended.id())
	// The second listing starts from the summaries that the first has stored.
	for range 2 {
		w.printed("tasks").is(listed, "user-question")
	}
	w.Kill()
	w.printed("tasks").is(listed, nil)
	w.restart()
	c = w.serve()
	w.until("the question is listed again", func() bool { return w.printed("tasks").str(listed) == "user-question" })
	w.until("the question shows again", func() bool { return c.peek(ended).str("waiting.detail.0.id") == "db" })
	c.call("dsh_answer", ended.session("answers", answer("db", "SQLite"))).is("delivered", 1)
	w.until("the answer's turn is told", func() bool {
		told := c.call("dsh_wait", args{"timeoutMs": 500})
		return told.Get(`tasks.#.followUps.#.output|@flatten|#(=="SQLite it is")`).Exists()
	})
	c.peek(ended).is("waiting", nil)
	w.printed("tasks").is(listed, nil)
	w.printed("show", ended.id()).is(`exchanges.#(source=="answer")#.kind`, `["not given in time","late"]`)
}
