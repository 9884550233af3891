package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

func TestClaudesWindowsInOneFolderKeepTheirOwnNews(t *testing.T) {
	t.Parallel()
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			w := shared(t)
			var entry args
			if transport == "http" {
				entry = args{"type": "http", "url": w.serveHTTP("delegate")}
			}
			first, _ := w.claudeTerminal(entry)
			second, _ := w.claudeTerminal(entry)
			answering := func(text string) args {
				return args{"workspace": w.dir, "instruction": lab.Script("own", lab.Say(text))}
			}
			first.call("dsh_delegate", answering("the first's"))
			second.call("dsh_delegate", answering("the second's"))
			second.call("dsh_wait", args{"until": "all"}).is("tasks.#.output", `["the second's"]`, "remaining", 0)
			first.call("dsh_wait", args{"until": "all"}).is("tasks.#.output", `["the first's"]`, "remaining", 0)
		})
	}
}

// asClaude is a server that Claude Code started for a conversation.
func (w *world) asClaude(session string) *client {
	w.t.Helper()
	c := w.spawn([]string{"CLAUDE_CODE_SESSION_ID=" + session}, "serve")
	_, err := c.Initialize(w.ctx, "claude-code")
	w.must(err)
	return c
}

func TestClaudeIsToldWhatTheReleasedServerStoredForIt(t *testing.T) {
	w := bare(t)
	w.released().boot()
	old := w.released().asClaude("old")
	old.delegate(args{"wait": true}, "heard", lab.Say("heard")).is("output", "heard")
	old.delegate(nil, "unheard", lab.Report("finding", "found"), lab.Say("unheard"))
	old.hangUp()
	w.cli("setup", "--client", "none")
	for _, session := range []string{"first", "second"} {
		c := w.asClaude(session)
		c.call("dsh_wait", args{"until": "all"}).
			is("tasks.#.output", `["unheard"]`, "tasks.0.messages.0.message", "found", "remaining", 0)
		c.call("dsh_wait", nil).is("tasks.#", 0, "remaining", 0)
	}
}

func TestClientsThatNothingTellsApartLoseNoOutcome(t *testing.T) {
	w := shared(t)
	w.repository()
	// Any program that Claude Code starts has its variable, and it names no conversation of theirs.
	owner, other := w.serve("CLAUDE_CODE_SESSION_ID=a"), w.serve("CLAUDE_CODE_SESSION_ID=b")
	owner.delegate(nil, "owed", lab.Report("finding", "found"), lab.Say("the owner's"))
	owner.call("dsh_plan", args{"workspace": w.dir, "tasks": []args{planTask("owed", "only", nil, lab.Say("ok"))}})
	other.call("dsh_wait", args{"until": "all"}).is("tasks.0.output", "the owner's", "plans.#", 1, "remaining", 0)
	owner.call("dsh_wait", nil).is("tasks.0.output", "the owner's", "tasks.0.messages.0.message", "found",
		"tasks.0.repeated", true, "plans.0.status", "completed", "plans.0.repeated", true, "remaining", 0)
	owner.call("dsh_wait", nil).is("tasks.#", 0, "plans", nil)

	// What does not fit in one reply comes with the next.
	const long = 4
	for i := range long {
		owner.delegate(nil, fmt.Sprint("owed-", i), lab.Say(strings.Repeat("x", 40_000)))
	}
	for other.call("dsh_wait", args{"until": "all"}).Get("remaining").Int() > 0 {
	}
	for left := long - 1; left >= 0; left-- {
		owner.call("dsh_wait", nil).is("tasks.#", 1, "tasks.0.outputTruncated", true, "remaining", left)
	}
}

func TestHTTPClientsWithNoSessionLoseNoOutcome(t *testing.T) {
	w := shared(t)
	url := w.serveHTTP("delegate")
	call := func(tool string, arguments args) reply {
		answered := w.post(url, modernRequest(1, "tools/call", args{"name": tool, "arguments": arguments}),
			"Mcp-Protocol-Version", modernVersion, "Mcp-Method", "tools/call", "Mcp-Name", tool)
		body := answered.body[strings.Index(answered.body, "{"):] // a slow reply is an event
		return reply{lab.ToolResult{Text: gjson.Get(body, "result.content.0.text").Str}, t}
	}
	task := call("dsh_delegate", args{"workspace": w.dir, "instruction": lab.Script("nobody", lab.Say("somebody's"))})
	call("dsh_wait", nil).is("tasks.0.output", "somebody's", "tasks.0.repeated", nil, "remaining", 0)
	for _, arguments := range []args{{}, {"sessionIds": []string{task.id()}}} {
		call("dsh_wait", arguments).is("tasks.0.output", "somebody's", "tasks.0.repeated", true, "remaining", 0)
	}
}

// Claude Code's limit on silence is five minutes, and is lowered here to just over the time between two notices.
// It checks that limit every 30 s.
func TestClaudeOutwaitsItsLimitOnSilenceOverHTTP(t *testing.T) {
	w := shared(t)
	silent := lab.Script("silence", lab.Step{Text: "worth the wait", Delay: 100 * time.Second})
	model := (&lab.Playlist{}).Call("dsh_delegate", args{"workspace": w.dir, "instruction": silent})
	model.Call("dsh_wait", nil)
	model.Then(func(outputs []string) ([]lab.ClientCall, string) { return nil, outputs[1] })
	claude := w.claudeOnEntry(model.Play, args{"type": "http", "url": w.serveHTTP("delegate")})
	claude.Env = append(claude.Env, "CLAUDE_CODE_MCP_TOOL_IDLE_TIMEOUT=70000")
	said, err := claude.Print(w.ctx, w.dir, "Ask DSH.")
	w.must(err)
	reply{lab.ToolResult{Text: said}, t}.is("tasks.0.output", "worth the wait")
}

func TestACodexSubagentsTasksReachItsParent(t *testing.T) {
	w := shared(t)
	subagent := (&lab.Playlist{}).
		Call("dsh_delegate", args{"instruction": lab.Script("nested", lab.Say("the subagent's").Held("nested"))}).
		Call("dsh_wait", args{"wake": true, "timeoutMs": 500})
	subagent.Then(func(outputs []string) ([]lab.ClientCall, string) {
		if strings.Contains(outputs[1], "willWake") {
			t.Errorf("a subagent was promised a wake: %s", outputs[1])
		}
		return nil, "Delegated."
	})
	own := func(tool string, arguments args) lab.ClientScript {
		return func([]string) ([]lab.ClientCall, string) { return []lab.ClientCall{{Tool: tool, Args: arguments}}, "" }
	}
	parent := (&lab.Playlist{}).
		Then(own("collaboration.spawn_agent", args{"task_name": "child", "message": "Ask DSH.", "fork_turns": "none"})).
		Then(own("collaboration.wait_agent", args{"timeout_ms": patience.Milliseconds()})).
		Then(func([]string) ([]lab.ClientCall, string) {
			w.Model.Open("nested")
			return codexCall("dsh_wait", nil), ""
		}).
		Then(func(outputs []string) ([]lab.ClientCall, string) { return nil, outputs[len(outputs)-1] })
	hasBegun := false
	codex := w.codexOnEntry(func(outputs []string) ([]lab.ClientCall, string) {
		isParent := !hasBegun || len(outputs) > 0 && strings.Contains(outputs[0], "child")
		if !isParent {
			return subagent.Play(outputs)
		}
		hasBegun = true
		return parent.Play(outputs)
	}, `"CODEX_HOME"`)
	said, err := codex.Exec(w.ctx, w.dir, "Have a subagent ask DSH.")
	w.must(err)
	reply{lab.ToolResult{Text: said}, t}.is("tasks.0.output", "the subagent's", "remaining", 0)
}

func TestCodexCutsNoReplyWithAnyModel(t *testing.T) {
	t.Parallel()
	for name, leastPage := range map[string]int{"gpt-6.3-astra": 31_000, "some-other-model": 9_000} {
		t.Run(name, func(t *testing.T) {
			w := shared(t)
			const tasks = 5
			text := strings.Repeat("第 \"quoted\" 👩‍💻\n", 2000)
			told := map[string]bool{}
			codex := w.codexOnEntry(func(outputs []string) (calls []lab.ClientCall, _ string) {
				if len(outputs) == 0 {
					for i := range tasks {
						script := lab.Script(fmt.Sprint("large-", i), lab.Say(text))
						calls = append(calls, codexCall("dsh_delegate", args{"instruction": script})...)
					}
					return calls, ""
				}
				last := gjson.Parse(outputs[len(outputs)-1])
				for _, task := range last.Get(`tasks.#(status=="completed")#.sessionId`).Array() {
					told[task.Str] = true
				}
				switch {
				case len(outputs) == tasks || last.Get("remaining").Int() > 0:
					return codexCall("dsh_wait", args{"until": "all"}), ""
				case last.Get("tasks").Exists():
					return codexCall("dsh_read", args{"sessionId": gjson.Get(outputs[0], "sessionId").Str}), ""
				}
				return nil, fmt.Sprint(len(told))
			}, "")
			codex.Model = name
			said, err := codex.Exec(w.ctx, w.dir, "Fan out.")
			w.must(err)
			outputs := codex.Outputs()
			for _, output := range outputs {
				if !gjson.Valid(output) || strings.Contains(output, " truncated") {
					t.Fatalf("Codex cut a reply to %d bytes: %.300s", len(output), output)
				}
			}
			if page := outputs[len(outputs)-1]; said != fmt.Sprint(tasks) || len(page) < leastPage {
				t.Errorf("the model heard of %s tasks, and read a page of %d bytes", said, len(page))
			}
		})
	}
}

func TestClaudeShowsAReplyOfARaisedSizeWhole(t *testing.T) {
	w := shared(t)
	script := lab.Script("raised", lab.Say(strings.Repeat("word ", 16_000)+"END"))
	model := (&lab.Playlist{}).Call("dsh_delegate", args{"instruction": script, "wait": true})
	claude := w.claudeOnEntry(model.Play, nil)
	claude.Env = append(claude.Env, "DSHMCP_MAX_REPLY_BYTES=100000")
	_, err := claude.Print(w.ctx, w.dir, "Ask DSH.")
	w.must(err)
	contains(t, claude.Outputs()[0], `word END"`)
}
