package e2e

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/plugin"
)

// released is the same world, with the released dshmcp for its commands and servers.
func (w *world) released() *world {
	w.t.Helper()
	path, err := lab.BuildReleased(w.ctx)
	w.must(err)
	old := *w
	old.dshmcp = path
	return &old
}

// loadedPlugin is the hash of the plugin that DSH runs now, or empty.
func (w *world) loadedPlugin() string {
	connection, _ := os.ReadFile(w.ConnectionFile())
	return gjson.GetBytes(connection, "plugin").Str
}

// No step here waits for DSH: each command must have taken effect when it returns.
func TestSetupAndRemoveTakeEffectBeforeTheyReturn(t *testing.T) {
	w := bare(t)
	w.Home += " 我的 #1" // these need escaping in a file URL
	w.must(w.Start(w.ctx))
	for round := range 2 {
		contains(t, w.cli("setup", "--client", "none"), "DSH is running and has loaded the plugin")
		contains(t, w.cli("run", lab.Script(fmt.Sprint("fresh-", round), lab.Say("at once"))), "at once")
		said := w.cli("setup", "--client", "none", "--remove")
		if !strings.Contains(said, "DSH has unloaded the plugin") || strings.Contains(said, "restart") ||
			w.loadedPlugin() != "" {
			t.Fatalf("DSH runs the plugin %q, and setup said:\n%s", w.loadedPlugin(), said)
		}
	}
}

func TestUpgradeReachesARunningDSHAndItsTasksLoseNothing(t *testing.T) {
	w := bare(t)
	old := w.released()
	old.boot()
	oldServer := old.serve()

	// One agent reports for longer than DSH takes to notice the upgrade, so that any moment without the
	// tool would show.
	const reports = 60
	var steps []lab.Step
	for i := range reports {
		report := lab.Report("progress", fmt.Sprint(i))
		report.Delay = 50 * time.Millisecond
		steps = append(steps, report)
	}
	reporting := oldServer.delegate(nil, "reporting", slices.Insert(steps, 0, lab.Bash("true").Held("reporting"))...)
	asking := oldServer.delegate(args{"wait": true}, "asking", lab.Ask("q", "Still there?", "yes"), echo).
		is("status", "waiting")
	approving := oldServer.delegate(args{"wait": true}, "approving", lab.Escalate("true")).is("status", "waiting")
	denied := oldServer.delegate(nil, "denied", lab.Escalate("touch forbidden").Held("upgraded"), lab.Say("went on"))
	oldServer.call("dsh_approval", denied.session("mode", "deny"))

	w.Model.Open("reporting")
	contains(t, w.cli("setup", "--client", "none"), "DSH is running and has loaded the plugin",
		"Deleted the plugin files")
	if loaded := w.loadedPlugin(); loaded != plugin.Hash() {
		t.Fatalf("DSH runs the plugin %q, want %s", loaded, plugin.Hash())
	}
	if patch := string(w.read(w.Home + "/cordis.patch.yml")); strings.Count(patch, "id:") != 1 {
		t.Errorf("the patch file is left as:\n%s", patch)
	}

	w.Model.Open("upgraded")
	c := w.serve()
	c.pollUntil(denied, "completed").is("output", "went on", "commands.failed", 1)
	oldServer.refused("dsh_poll", denied.request(), "restart the client")
	oldServer.refused("dsh_wait", nil, "restart the client")
	oldServer.refused("dsh_delegate", args{"instruction": "too late"}, "restart the client")
	c.call("dsh_list_sessions", nil).is("count", 4)
	c.peek(asking).is("status", "waiting", "waiting.detail.0.question", "Still there?")
	if w.Version == lab.RC8 { // its cards cannot be taken back, so a person answers
		gui := w.gui()
		card, err := gui.Await(w.ctx, asking.id(), "question/requested", 1)
		w.must(err)
		w.must(gui.Answer(w.ctx, card, "q", "yes"))
	} else {
		c.call("dsh_answer", asking.session("answers", answer("q", "yes")))
		c.call("dsh_approval",
			approving.session("approvalId", approving.str("waiting.detail.0.id"), "decision", "reject"))
		c.pollUntil(approving, "completed").is("commands.failed", 1)
	}
	contains(t, c.pollUntil(asking, "completed").str("output"), "yes")

	w.until("the reporting agent has ended", func() bool { return w.Model.Count("reporting", reports+1) == 1 })
	c.call("dsh_poll", reporting.request("afterMessageSeq", reports-1)).
		is("messages.#", 1, "messages.0.seq", reports, "messages.0.message", reports-1)
	w.diagnosed(0, "plugin", "ok")
}
