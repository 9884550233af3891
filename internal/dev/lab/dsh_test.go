package lab

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t *testing.T, what string, got, expected T) {
	t.Helper()
	if got != expected {
		t.Errorf("%s = %.200v, want %.200v", what, any(got), any(expected))
	}
}

// bounded leaves time for a first install.
func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestDSH(t *testing.T) {
	ctx := bounded(t)
	dsh, err := NewDSH(ctx)
	check(t, err)
	defer dsh.Close()
	check(t, dsh.Start(ctx))
	gui, err := dsh.OpenGUI(ctx)
	check(t, err)
	defer gui.Close()
	dir, err := dsh.Workspace()
	check(t, err)

	begin := func(t *testing.T, steps ...Step) string {
		session, err := dsh.NewSession(ctx, dir)
		check(t, err)
		check(t, dsh.Prompt(ctx, session, "before "+Script(t.Name(), steps...)+" after"))
		return session
	}
	await := func(t *testing.T, session, frameType string, nth int) Frame {
		frame, err := gui.Await(ctx, session, frameType, nth)
		check(t, err)
		return frame
	}
	ending := func(t *testing.T, session string) string {
		return await(t, session, "turn/end", 1).Payload.Get("event.data.reason.kind").Str
	}
	answer := func(t *testing.T, session string, nth int) string {
		return await(t, session, "assistant/message", nth).Payload.Get(`event.data.message.content.#(type=="text").text`).Str
	}

	t.Run("tools and echo", func(t *testing.T) {
		session := begin(t, Parallel(Bash("echo a > a.txt"), Bash("echo second")), Step{Echo: true, Reasoning: "hm"})
		want(t, "ending", ending(t, session), "completed")
		want(t, "answer", strings.TrimSpace(answer(t, session, 2)), "second")
		_, err := os.Stat(filepath.Join(dir, "a.txt"))
		check(t, err)
		calls := dsh.Model.Calls(session)
		if len(calls) != 2 || calls[1].Step != 1 || calls[0].Model == "" || calls[0].System == "" || !slices.Contains(calls[0].Tools, "bash") {
			t.Errorf("calls = %.50v", calls)
		}
		usage := await(t, session, "assistant/message", 1).Payload.Get("event.data.usage.[inputTokens,cacheReadTokens,outputTokens]")
		want(t, "usage", usage.Raw, "[100,40,10]")

		check(t, dsh.Prompt(ctx, session, "no script"))
		want(t, "answer past the end", answer(t, session, 3), "done")
		check(t, dsh.Prompt(ctx, session, Script("newer", Step{Text: "长", Repeat: 70_000})))
		want(t, "long answer", answer(t, session, 4), strings.Repeat("长", 70_000))
	})
	t.Run("failures", func(t *testing.T) {
		want(t, "401", ending(t, begin(t, Step{Status: 401})), "error")
		want(t, "length", ending(t, begin(t, Step{Text: "cut", Finish: "length"})), "max-tokens")
	})
	t.Run("retry", func(t *testing.T) {
		session := begin(t, Say("recovered").Despite(Fail(500)))
		want(t, "answer", answer(t, session, 1), "recovered")
		want(t, "calls", len(dsh.Model.Calls(session)), 2)
		want(t, "count", dsh.Model.Count(t.Name(), 0), 1)
	})
	t.Run("mishaps", func(t *testing.T) {
		mishaps := []Step{BadArguments(), OutputLimit(), ReasoningAlone(), ClosedInQueue(), ClosedInReply()}
		session := begin(t, Bash("true").Despite(Busy(), Overloaded()), Say("at last").Despite(mishaps...))
		for turn, expected := range []string{
			`["error","MALFORMED_RESPONSE"]`, `["max-tokens"]`, `["completed"]`,
			`["error","STREAM_CLOSED"]`, `["error","STREAM_CLOSED"]`,
		} {
			reason := await(t, session, "turn/end", turn+1).Payload.Get("event.data.reason.[kind,error.code]")
			want(t, "ending", reason.Raw, expected)
			check(t, dsh.Prompt(ctx, session, "carry on"))
		}
		await(t, session, "turn/end", len(mishaps)+1)
		want(t, "plays of the last step", dsh.Model.Count(t.Name(), 1), 1)
		for retry, expected := range []string{`["SERVER",503]`, `["SERVER"]`} {
			failure := await(t, session, "llm/retry", retry+1).Payload.Get("event.data.failure.[code,status]")
			want(t, "failure", failure.Raw, expected)
		}
	})
	t.Run("gate", func(t *testing.T) {
		session := begin(t, Step{Text: "early late", Early: 5, Gate: "g"})
		check(t, dsh.Model.Reached(ctx, "g"))
		dsh.Model.Open("g")
		want(t, "answer", answer(t, session, 1), "early late")
	})
	t.Run("question and approval", func(t *testing.T) {
		session := begin(t, Ask("q", "Which?", "red", "blue"), Escalate("echo granted"), Step{Echo: true})
		question := await(t, session, "question/requested", 1)
		check(t, gui.Answer(ctx, question, "q", "blue"))
		approval := await(t, session, "approval/requested", 1)
		want(t, "pending cards", len(gui.Pending(session)), 1)
		check(t, gui.Decide(ctx, approval, true))
		want(t, "answer", strings.TrimSpace(answer(t, session, 3)), "granted")
		want(t, "pending cards", len(gui.Pending(session)), 0)
	})
	t.Run("headers of a failure", func(t *testing.T) {
		session := begin(t, Fail(429, "Retry-After", "30"))
		failure := await(t, session, "turn/end", 1).Payload.Get("event.data.reason.error")
		want(t, "failure", failure.Get("[code,providerRetryAfterMs]").Raw, `["RATE_LIMIT",30000]`)
	})
	t.Run("subagent", func(t *testing.T) {
		session := begin(t, Subagent("child", Say("child's words").Held("child")), Say("thanks").After("child's words"))
		want(t, "preamble", answer(t, session, 2), Waiting)
		dsh.Model.Open("child")
		want(t, "answer", answer(t, session, 3), "thanks")
	})
	t.Run("job", func(t *testing.T) {
		session := begin(t, Job("until [ -e go ]; do sleep 0.05; done"), Say("job seen").After(JobEnded))
		want(t, "preamble", answer(t, session, 2), Waiting)
		check(t, os.WriteFile(filepath.Join(dir, "go"), nil, 0o600))
		want(t, "answer", answer(t, session, 3), "job seen")
	})
	t.Run("goal", func(t *testing.T) {
		session := begin(t, Goal("count", 9), Say("begun"), Say("one"), Say("two"), CompleteGoal(), Step{Echo: true})
		want(t, "phase", gjson.Get(answer(t, session, 6), "goal.[phase,roundsStarted]").Raw, `["complete",3]`)
	})
	t.Run("kill and restart", func(t *testing.T) {
		// In the sandbox a command does not know its own process id, so its command line names it.
		marker := "sleeper-" + rand.Text()
		session := begin(t, Bash("touch started; exec -a "+marker+" sleep 600"))
		check(t, Until(ctx, func() bool {
			_, err := os.Stat(filepath.Join(dir, "started"))
			return err == nil
		}))
		dsh.Kill()
		check(t, Until(ctx, func() bool {
			commands, _ := filepath.Glob("/proc/*/cmdline")
			return !slices.ContainsFunc(commands, func(file string) bool {
				command, _ := os.ReadFile(file)
				return strings.Contains(string(command), marker)
			})
		}))
		sibling := dsh.Sibling()
		defer sibling.Close()
		for _, d := range []*DSH{dsh, sibling} {
			check(t, d.Start(ctx))
			events, err := d.History(ctx, session)
			check(t, err)
			want(t, "the history has events", len(events) > 0, true)
		}
		check(t, dsh.Stop())
		want(t, "PID after Stop", dsh.PID(), 0)
	})
}

func TestNodeSuitsDSH(t *testing.T) {
	for version, suits := range map[string]bool{"v20.20.2": false, "v22.18.0": false, "v22.19.0\n": true, "v23.11.0": false, "v24.0.0": true, "": false} {
		want(t, version, nodeSuitsDSH(version), suits)
	}
}
