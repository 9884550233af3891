package e2e

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

// contract is what dshmcp needs of a DSH, whichever adapter serves it.
var contract = map[string]func(w *world, c *client){
	"a task is created, titled and completed":   completesATask,
	"the queue, a steer and a cancel":           queuesSteersAndCancels,
	"a withdrawn prompt is not sent again":      dropsARepeatedPrompt,
	"refusals name their cause":                 refusesWithACause,
	"a question is held, or shared with a GUI":  holdsQuestions,
	"a rejected approval leaves no card":        withdrawsAnApproval,
	"a model pick leaves the default alone":     keepsTheDefaultModel,
	"usage is DSH's own, with retries and fork": countsAsDSHDoes,
}

func TestContract(t *testing.T) {
	t.Parallel()
	// Each of the plugin's two adapters is held to it.
	for _, version := range slices.Compact([]lab.Version{lab.DefaultVersion(), lab.RC8}) {
		t.Run(string(version), func(t *testing.T) {
			host := bare(t)
			host.Version = version
			host.boot()
			adapter := gjson.GetBytes(host.read(host.ConnectionFile()), "adapter").Str
			if (adapter == "sessionController") == (version == lab.RC8) {
				t.Fatalf("the plugin chose the %s adapter", adapter)
			}
			for name, clause := range contract {
				t.Run(name, func(t *testing.T) {
					w := newWorld(t, host.DSH)
					clause(w, w.serve())
				})
			}
		})
	}
}

// bridge calls the plugin as a server would.
func (w *world) bridge(method string, params args) (gjson.Result, error) {
	hosts := bridge.NewHosts(w.state(), func() string { return "" })
	defer hosts.Close()
	value, err := hosts.Call(w.ctx, method, params)
	return gjson.ParseBytes(value), err
}

func completesATask(w *world, c *client) {
	receipt := c.delegate(args{"agentPreset": "STANDARD"}, "whole", lab.Bash("exit 3"), lab.Report("finding", "seen"), lab.Say("done"))
	c.pollUntil(receipt, "completed").is("output", "done", "usage.totalTokens", 450, "warning", nil)
	c.call("dsh_poll", receipt.request("afterMessageSeq", 0)).is("messages.0.message", "seen")
	var title logtail.Title
	cursor, err := logtail.Scan(w.logOf(receipt), logtail.Brief, func(event logtail.Event) {
		if latest, ok := event.Data.(logtail.Title); ok {
			title = latest
		}
	})
	w.must(err)
	if title != "子代理：whole" || cursor.Header.Cwd != w.dir || cursor.Header.Version != w.Version.LogFormat() {
		w.t.Errorf("the log is titled %q and has the header %+v", title, cursor.Header)
	}
}

func queuesSteersAndCancels(w *world, c *client) {
	first := c.delegate(nil, "first", lab.Bash("true").Held("first"))
	w.reached("first")
	steer := c.delegate(first.session("mode", "steer"), "steer", lab.Say("never").Held("steer"))
	queued := c.delegate(first.session(), "queued", lab.Say("its own"))
	w.Model.Open("first")
	w.reached("steer")
	c.peek(steer).is("status", "running")
	c.peek(queued).is("status", "pending")
	c.call("dsh_cancel", first.session())
	c.poll(first).is("status", "cancelled")
	c.poll(steer).is("status", "cancelled")
	c.poll(queued).is("output", "its own")
}

func dropsARepeatedPrompt(w *world, c *client) {
	busy := c.delegate(nil, "busy", lab.Say("end").Held("busy"))
	w.reached("busy")
	prompt := busy.session("requestId", "repeated", "attempt", 1, "mode", "queue", "terms", args{}, "content", []args{{"type": "text", "text": "again"}})
	for _, step := range []struct {
		method string
		params args
		queued string
	}{{"prompt", prompt, `["repeated"]`}, {"cancel", busy.session("requestId", "repeated"), "[]"}, {"prompt", prompt, "[]"}} {
		value, err := w.bridge(step.method, step.params)
		w.must(err)
		if got := value.Get("live.queued").Raw; got != step.queued {
			w.t.Errorf("after %s the queue is %s, want %s", step.method, got, step.queued)
		}
	}
	w.Model.Open("busy")
	c.poll(busy).is("status", "completed")
}

func refusesWithACause(w *world, c *client) {
	task := c.delegate(args{"wait": true}, "refusals")
	for _, call := range []struct {
		method string
		params args
		code   string
	}{
		{"attach", args{"sessionId": "session-none", "load": true}, "session-not-found"},
		{"selectModel", task.session("model", args{"provider": "none", "model": "none"}), "model-unavailable"},
		{"create", args{"requestId": "r", "workspace": w.dir, "agentPreset": "none"}, "unknown-preset"},
	} {
		if _, err := w.bridge(call.method, call.params); !bridge.Refused(err, call.code) || errors.Is(err, bridge.ErrInDoubt) {
			w.t.Errorf("%s gave %v, want %s", call.method, err, call.code)
		}
	}
}

func holdsQuestions(w *world, c *client) {
	echoed := lab.Step{Echo: true}
	held := c.delegate(args{"wait": true}, "held", lab.Ask("q", "Which?", "tea", "milk"), echoed).is("status", "waiting", "waiting.intercepted", true)
	c.call("dsh_answer", held.session("answers", answer("q", "tea")))
	contains(w.t, c.poll(held).str("output"), "tea")

	gui := w.gui()
	shown := c.delegate(args{"wait": true, "takeover": false}, "shown", lab.Ask("q", "Which?", "tea", "milk"), echoed).is("waiting.intercepted", false)
	card, err := gui.Await(w.ctx, shown.id(), "question/requested", 1)
	w.must(err)
	w.must(gui.Answer(w.ctx, card, "q", "milk"))
	contains(w.t, c.poll(shown).str("output"), "milk")
}

func withdrawsAnApproval(w *world, c *client) {
	gui := w.gui()
	asking := c.delegate(args{"wait": true}, "approval", lab.Escalate("true"), lab.Say("went on")).is("waiting.kind", "approval")
	_, err := gui.Await(w.ctx, asking.id(), "approval/requested", 1)
	w.must(err)
	c.call("dsh_approval", asking.session("approvalId", asking.str("waiting.detail.0.id"), "decision", "reject"))
	c.poll(asking).is("output", "went on")
	w.until("the card is withdrawn", func() bool { return len(gui.Pending(asking.id())) == 0 })
}

func keepsTheDefaultModel(w *world, c *client) {
	before := c.call("dsh_models", nil).str("default")
	contains(w.t, w.lastModel(c.delegate(args{"wait": true, "model": "deepseek-v4-pro"}, "picked").is("notes", nil)), "deepseek-v4-pro")
	c.call("dsh_models", nil).is("default", before)
}

func countsAsDSHDoes(w *world, c *client) {
	retried := lab.Step{Text: "parent", Status: 500, Times: 1, Tokens: lab.Tokens{Input: 7, CacheHit: 300, Output: 21}}
	parent := c.delegate(args{"wait": true}, "usage", lab.Bash("true"), retried).is("output", "parent", "usage.totalTokens", 478)
	fork := w.api("session.fork", parent.session()).Get("sessionId").Str
	w.until("DSH has written the fork", func() bool {
		_, err := logtail.Find(filepath.Join(w.Home, "sessions"), fork, w.dir)
		return err == nil
	})
	child := c.delegate(args{"sessionId": fork, "wait": true}, "usage-fork", lab.Say("child")).is("output", "child", "usage.totalTokens", 150)
	for _, bucket := range []string{"uncachedInputTokens", "cacheReadTokens", "cacheWriteTokens", "outputTokens"} {
		dsh := func(task reply) int64 {
			return w.api("session.history", task.session()).Get("projections.values.tokenUsage." + bucket).Int()
		}
		parent.is("usage."+bucket, dsh(parent))
		// DSH's figure for a fork includes what it inherited.
		child.is("usage."+bucket, dsh(child)-dsh(parent))
	}
	w.printed("show", w.logOf(child), "--json").is("requests.#", 1, "usage.totalTokens", 150)
}

// failsAfterAccepting makes DSH queue a prompt that holds the word "accepted-then-failed", and then throw.
const failsAfterAccepting = `export const inject = ['sessionController']
export function apply(ctx) {
  const controller = Object.getPrototypeOf(ctx.sessionController)
  const { prompt } = controller
  controller.prompt = async function (request, signal) {
    const accepted = await prompt.call(this, request, signal)
    if (JSON.stringify(request.content).includes('accepted-then-failed')) throw new Error('scripted failure')
    return accepted
  }
}`

func TestFailureAfterAcceptingIsNotCalledUnsent(t *testing.T) {
	w := bare(t).needs02()
	w.must(w.AddPlugin(failsAfterAccepting))
	w.boot()
	c := w.serve()
	task := c.delegate(args{"wait": true}, "sound")
	c.delegate(task.session(), "accepted-then-failed", lab.Say("once")).is("status", "accepted")
	c.call("dsh_poll", task.session()).is("output", "once")
	w.ranOnce("accepted-then-failed")
}

// freezesTheDefault leaves the plugin no way to keep a model pick from becoming the user's default.
const freezesTheDefault = `export const inject = ['agentDefaultModel']
export function apply({ agentDefaultModel: defaults }) {
  const value = Object.getPrototypeOf(defaults).saveSelection
  Object.defineProperty(defaults, 'saveSelection', { value, configurable: false, writable: true })
}`

func TestReceiptSaysWhenTheDefaultModelChanged(t *testing.T) {
	w := bare(t)
	w.must(w.AddPlugin(freezesTheDefault))
	w.boot()
	c := w.serve()
	contains(t, c.delegate(args{"model": "deepseek-v4-pro"}, "unprotected").str("notes"), "changed the user's DSH default")
	w.until("the default has changed", func() bool { return c.call("dsh_models", nil).str("default.model") == "deepseek-v4-pro" })
}
