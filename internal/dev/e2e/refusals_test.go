package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
)

// presetRow adds a preset to DSH 0.2.
func presetRow(id string, plugins ...args) args {
	config := args{"id": id, "plugins": append([]args{}, plugins...)}
	return args{"insert": []args{{"id": "preset-" + id, "name": "@deepseek-ai/dsh-agent-preset", "config": config}}}
}

func TestRequestToADeletedSessionIsRefused(t *testing.T) {
	w := shared(t)
	c := w.serve()
	task := c.delegate(args{"wait": true}, "to-delete", lab.Say("one")).is("status", "completed")
	w.must(os.RemoveAll(filepath.Dir(w.logOf(task))))
	again := task.session("instruction", lab.Script("after-deletion"))
	c.refused("dsh_delegate", again, "was deleted", "Nothing was sent")
	c.call("dsh_cancel", task.session("clearQueue", true)).is("withdrawn", nil)
	if calls := w.Model.Count("after-deletion", 0); calls != 0 {
		t.Errorf("the refused prompt ran %d times", calls)
	}
}

func TestRestartKeepsFencesAndRefusesASessionThatCannotLoad(t *testing.T) {
	w := bare(t).needs02()
	without := w.Patches
	w.must(w.AddPatch(presetRow("mine")))
	w.boot()
	c := w.serve()
	orphaned := c.delegate(args{"agentPreset": "mine", "wait": true}, "own-preset", lab.Say("one"))
	fenced := c.delegate(args{"wait": true}, "plain")
	attempt := fenced.session("requestId", "req-stalled", "attempt", 1, "mode", "queue", "terms", args{"holdMs": 0},
		"content", []args{{"type": "text", "text": lab.Script("stalled")}})
	_, err := w.bridge("fence", attempt)
	w.must(err)

	w.Kill()
	w.Patches = without
	w.restart()
	if _, err := w.bridge("prompt", attempt); !bridge.Refused(err, "fenced") {
		t.Errorf("an attempt that was declared not sent gave %v", err)
	}
	c.refused("dsh_delegate", orphaned.session("instruction", "two"), "cannot load", "mine", "Nothing was sent")
	c.call("dsh_poll", orphaned.session("timeoutMs", 0)).is("status", "completed", "output", "one")
}
