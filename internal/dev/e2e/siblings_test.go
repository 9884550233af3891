package e2e

import (
	"errors"
	"os"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
)

func (w *world) sibling() *world {
	w.t.Helper()
	other := *w
	other.DSH = w.Sibling()
	w.t.Cleanup(other.Close)
	return &other
}

// holders counts the DSH processes that have a task loaded.
func (w *world) holders(task reply, processes ...*world) (count int) {
	w.t.Helper()
	for _, process := range processes {
		hosts := bridge.NewHosts(w.state(), func() string { return "" })
		defer hosts.Close()
		identity := gjson.ParseBytes(w.read(process.ConnectionFile()))
		for _, running := range hosts.Running(w.ctx) {
			if running.Instance == identity.Get("instance").Str {
				hosts.PreferredWebPort = running.WebPort
			}
		}
		held, err := hosts.Call(w.ctx, "holds", task.session("asker", "~"))
		w.must(err)
		if string(held) == "true" {
			count++
		}
	}
	return count
}

func TestTaskStaysWithTheDSHThatHoldsIt(t *testing.T) {
	w := private(t, "")
	c := w.serve()
	first := c.delegate(nil, "first", lab.Say("one").Held("first"))
	w.reached("first")

	// Calls go to the newest DSH first.
	newer := w.sibling()
	newer.restart()
	second := w.serve().delegate(first.session(), "second", lab.Say("two"))
	w.Model.Open("first")
	c.poll(first).is("output", "one")
	c.poll(second).is("output", "two")
	if old, both := w.holders(first, w), w.holders(first, w, newer); old != 1 || both != 1 {
		t.Errorf("the first DSH holds the task %d times, and both %d", old, both)
	}

	cut := c.delegate(first.session(), "cut", lab.Say("never").Held("cut"))
	w.reached("cut")
	w.Kill()
	newer.Kill()
	started := make(chan error)
	go func() { started <- newer.Start(w.ctx) }()
	w.must(errors.Join(w.Start(w.ctx), <-started, w.AwaitPlugin(w.ctx), newer.AwaitPlugin(w.ctx)))
	c.pollUntil(cut, "interrupted")
	c.delegate(first.session("wait", true), "last", lab.Say("three")).is("output", "three")
	if count := w.holders(first, w, newer); count != 1 {
		t.Errorf("after a restart of both, %d hold the task", count)
	}
	w.printed("show", w.logOf(first), "--json").is("requests.#.status", `["completed","completed","interrupted","completed"]`)
	w.ranOnce("first", "second", "cut", "last")
}

func TestSessionLockedByADSHWithoutThePluginIsRefused(t *testing.T) {
	w := bare(t).needs02()
	w.boot()
	id, err := w.NewSession(w.ctx, w.dir)
	w.must(err)
	w.must(os.Remove(w.ConnectionFile()))
	w.sibling().restart()
	w.serve().refused("dsh_delegate", args{"sessionId": id, "instruction": "x"}, "another DSH process has this session open", "Nothing was sent")
}
