package e2e

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/tools/codex"
)

// Under DSHMCP_LONG the plan takes an hour, which is six times the cap of a wait that holds.
func TestAPlanCostsNoModelRequestUntilItsNews(t *testing.T) {
	t.Parallel()
	links, linkTime := 2, time.Duration(0)
	if os.Getenv("DSHMCP_LONG") != "" {
		links, linkTime = 8, 90*time.Second // together longer than a wait may hold
	}
	for _, client := range []string{"codex-terminal", "codex-app-server", "claude"} {
		t.Run(client, func(t *testing.T) {
			w := shared(t)
			var cancel context.CancelFunc
			w.ctx, cancel = context.WithTimeout(t.Context(), 2*time.Duration(links)*linkTime+patience)
			defer cancel()
			w.repository()
			var c *conversation
			switch client {
			case "codex-terminal":
				c, _ = w.codexTerminal()
			case "codex-app-server":
				c = w.codexAppServer()
			case "claude":
				c, _ = w.claudeTerminal(nil)
			}
			gate := "wake-" + client
			chain := []args{planTask(gate, "link-0", nil, lab.Bash("echo 1 > made.txt").Held(gate))}
			for i := 1; i <= links; i++ {
				after := args{"needs": []string{fmt.Sprint("link-", i-1)}}
				slowly := lab.Step{Text: "ok", Delay: linkTime}
				chain = append(chain, planTask(gate, fmt.Sprint("link-", i), after, slowly))
			}
			c.model.Call("dsh_plan", args{"workspace": w.dir, "tasks": chain})
			armed := c.call("dsh_wait", args{"wake": true})
			c.turn() // the user can type meanwhile
			c.hasMade(4)

			if client != "claude" {
				armed.is("willWake", true, "remaining", 1)
				c.model.Then(func([]string) ([]lab.ClientCall, string) {
					if said := gjson.Get(c.lastInput(), "content.0.text").Str; said != codex.WakeText {
						t.Errorf("Codex was woken with %s", c.lastInput())
					}
					return codexCall("dsh_wait", args{"wake": true}), ""
				})
			}
			end, began := c.endOfTurn(), time.Now()
			w.Model.Open(gate)
			w.must(c.shows(end))
			t.Logf("woken after %v", time.Since(began).Round(time.Second))
			if client == "claude" {
				contains(t, c.lastInput(), "NOT USER INPUT", `\"status\":\"completed\"`, "made.txt", `\"remaining\":0`)
				c.hasMade(5)
			} else {
				c.lastOutput().is("plans.0.status", "completed",
					"plans.0.changes.files.0.path", "made.txt", "remaining", 0)
				c.hasMade(6)
			}

			// The news was told once, and no second wake is on its way.
			made := len(c.log.Requests())
			c.call("dsh_wait", args{"wake": true}).is("plans", nil, "remaining", 0, "willWake", nil)
			c.hasMade(made + 2)
		})
	}
}

// queued returns what waits in the queue of a Codex home's only conversation.
func (w *world) queued(client *lab.Codex) func() []gjson.Result {
	w.t.Helper()
	app, err := client.AppServer(w.ctx)
	w.must(err)
	w.t.Cleanup(app.Close)
	thread := client.Requests()[0].Get("prompt_cache_key").Str
	return func() []gjson.Result {
		list, err := app.Request(w.ctx, "thread/queue/list", args{"threadId": thread})
		w.must(err)
		return list.Get("data").Array()
	}
}

func TestALaterWaitDisarmsCodexsWake(t *testing.T) {
	w := shared(t)
	c, client := w.codexTerminal()
	delegate := func(gate string) {
		c.model.Call("dsh_delegate", args{"instruction": lab.Script(gate, lab.Say(gate).Held(gate))})
		c.call("dsh_wait", args{"wake": true}).is("willWake", true)
	}
	delegate("disarm-early")
	queued := w.queued(client)
	c.call("dsh_wait", args{"timeoutMs": 0}).is("remaining", 1)
	w.Model.Open("disarm-early")
	c.call("dsh_wait", nil).is("tasks.0.output", "disarm-early")
	c.hasMade(7)

	// The wake-up is queued during a turn of the user's, in which the model then takes the news by itself.
	delegate("disarm-late")
	isQueued := make(chan struct{})
	c.model.Then(func([]string) ([]lab.ClientCall, string) {
		w.Model.Open("disarm-late")
		select {
		case <-isQueued:
		case <-w.ctx.Done():
		}
		return codexCall("dsh_wait", nil), ""
	})
	end := c.endOfTurn()
	w.must(c.say("Is there news?"))
	w.until("the wake-up is queued", func() bool { return len(queued()) == 1 })
	close(isQueued)
	w.must(c.shows(end))
	c.lastOutput().is("tasks.0.output", "disarm-late")
	c.turn()
	c.hasMade(13)
	if left := queued(); len(left) > 0 {
		t.Errorf("the queue still holds %v", left)
	}
}

// Codex keeps a thread loaded for a minute after its window has left, and would run a message queued then.
func TestAThreadThatWasLeftIsWokenOnlyWhenItIsResumed(t *testing.T) {
	t.Parallel()
	for _, leave := range []string{"/quit", "/new"} {
		t.Run(leave[1:], func(t *testing.T) {
			w := shared(t)
			c, client := w.codexTerminal()
			if leave == "/quit" {
				// Another window keeps the server running.
				other, err := client.Terminal(w.ctx, w.dir)
				w.must(err)
				t.Cleanup(other.Close)
			}
			gate := "left" + leave
			c.model.Call("dsh_delegate", args{"instruction": lab.Script(gate, lab.Say("found later").Held(gate))})
			c.call("dsh_wait", args{"wake": true}).is("willWake", true)
			queued := w.queued(client)
			w.must(c.terminal.Say(w.ctx, leave))
			if leave == "/quit" {
				w.must(c.terminal.Exited(w.ctx))
			} else {
				w.until("the thread is new", func() bool { return !strings.Contains(c.terminal.Screen(), "Turn 1") })
				c.turn()
			}
			made := len(client.Requests())
			w.Model.Open(gate)
			w.until("the wake-up is queued or has run", func() bool {
				time.Sleep(time.Second) // each look is a call to Codex
				return len(client.Requests()) > made || len(queued()) > 0
			})
			c.hasMade(made)

			c.model.Call("dsh_wait", nil)
			end := c.endOfTurn()
			resumed, err := client.Terminal(w.ctx, w.dir, "resume", client.Requests()[0].Get("prompt_cache_key").Str)
			w.must(err)
			t.Cleanup(resumed.Close)
			w.must(resumed.See(w.ctx, end))
			c.lastOutput().is("tasks.0.output", "found later")
		})
	}
}

func TestAWaitHoldsWhereNothingCanWakeTheClient(t *testing.T) {
	t.Parallel()
	for _, client := range []string{"codex-exec", "codex-unknown-home", "claude-print", "other"} {
		t.Run(client, func(t *testing.T) {
			w := shared(t)
			delegation := args{"instruction": lab.Script(client, lab.Step{Text: "held for", Delay: 4 * time.Second})}
			model := (&lab.Playlist{}).Call("dsh_delegate", delegation).Call("dsh_wait", args{"wake": true})
			model.Then(func(outputs []string) ([]lab.ClientCall, string) { return nil, outputs[1] })
			var said string
			var err error
			switch client {
			case "codex-exec":
				said, err = w.codexOnEntry(model.Play, `"CODEX_HOME"`).Exec(w.ctx, w.dir, "Ask DSH.")
			case "claude-print":
				said, err = w.claudeOnEntry(model.Play, nil).Print(w.ctx, w.dir, "Ask DSH.")
			case "codex-unknown-home":
				released := w.codexOnEntry(model.Play, "")
				app, err := released.AppServer(w.ctx)
				w.must(err)
				defer app.Close()
				thread, err := app.StartThread(w.ctx, args{"cwd": w.dir})
				w.must(err)
				w.must(app.Turn(w.ctx, thread, "Ask DSH."))
				said = released.Outputs()[1]
			case "other":
				c := w.serve()
				c.call("dsh_delegate", delegation)
				said = c.call("dsh_wait", args{"wake": true}).Text
			}
			w.must(err)
			reply{lab.ToolResult{Text: said}, t}.is("tasks.0.output", "held for", "willWake", nil)
		})
	}
}

func TestClaudeIsWokenByAnotherServerAfterAResume(t *testing.T) {
	w := shared(t)
	const session = "7c1f4a52-9d3e-4b68-8a07-2e5f6c9b1d34"
	c, claude := w.claudeTerminal(nil, "--session-id", session)
	c.model.Call("dsh_delegate", args{"instruction": lab.Script("resumed", lab.Say("found later").Held("resumed"))})
	contains(t, c.call("dsh_wait", args{"wake": true}).Text, "server-side task wait-")
	w.must(c.terminal.Say(w.ctx, "/exit"))
	w.must(c.shows("Exit and stop tasks"))
	w.must(c.terminal.Press("Enter"))
	w.must(c.terminal.Exited(w.ctx))

	end := c.endOfTurn()
	w.Model.Open("resumed")
	resumed, err := claude.Terminal(w.ctx, w.dir, "--resume", session)
	w.must(err)
	w.inTerminal(resumed, c)
	w.must(c.shows(end))
	contains(t, c.lastInput(), "found later")
	c.hasMade(4)
	c.call("dsh_wait", nil).is("tasks.#", 0, "remaining", 0)
}
