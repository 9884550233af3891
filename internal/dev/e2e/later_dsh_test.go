package e2e

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

// No DSH after 0.2.1 can be installed, so this runs a 0.2.1 that is edited as it loads. Its parts share one boot.
func TestLaterDSH(t *testing.T) {
	w := bare(t)
	preload, err := filepath.Abs(filepath.Join("testdata", "later-dsh.mjs"))
	w.must(err)
	w.Version = lab.V021Source
	w.Env = append(w.Env, fmt.Sprintf("NODE_OPTIONS=--require %q", filepath.ToSlash(preload)))
	w.must(w.AddPatch(lab.NestedSubagents(2)))
	w.boot()
	c := w.serve()

	w.diagnosed(0, "dsh", "ok").is(`#(name=="dsh parts")#`, "[]")
	aNamedSubagentGivesItsResult(c)
	aCancelStopsEachLevel(c)
	aCancelStopsASubagentThatOutlivedItsParent(c)
	aPlansTaskRunsWithoutReminders(c)
}

func aNamedSubagentGivesItsResult(c *client) {
	receipt := c.delegate(nil, "named",
		lab.Subagent("named-child", lab.Say("found it").Held("named")), lab.Say("the answer").After("found it"))
	c.between(receipt, "subagents")
	c.w.Model.Open("named")
	c.pollUntil(receipt, "completed").is("output", "the answer")
	if !slices.Contains(c.w.Model.Calls(receipt.id())[0].Tools, "schedule_edit") {
		c.w.t.Fatal("the preload has not edited DSH")
	}

	tools := c.w.serveToolsets("all").call("dsh_tool_list", receipt.session())
	contains(c.w.t, tools.Text, `"bash"`)
}

func aCancelStopsEachLevel(c *client) {
	hearts := []string{"child", "childs-job", "grandchild"}
	receipt := c.delegate(nil, "levels",
		remind(3600),
		lab.Subagent("levels-child",
			lab.Subagent("levels-grandchild", lab.Bash(heartbeat("grandchild"))),
			lab.Job(heartbeat("childs-job")),
			lab.Bash(heartbeat("child"))),
		lab.Say("a preamble"))
	c.between(receipt, "subagents")
	for _, heart := range hearts {
		c.w.until(heart+" runs", func() bool { return c.w.exists(heart) })
	}
	c.call("dsh_cancel", receipt.session()).is("reminders", nil)
	c.poll(receipt).is("status", "cancelled")
	c.expectStopped(receipt, "levels-next", hearts...)
}

func aCancelStopsASubagentThatOutlivedItsParent(c *client) {
	receipt := c.delegate(nil, "orphan",
		lab.Subagent("orphan-child", lab.Subagent("orphan-grandchild", lab.Bash(heartbeat("orphan"))), lab.Say("I left")),
		lab.Say("the answer").After("I left"))
	c.pollUntil(receipt, "completed")
	c.w.until("the grandchild runs", func() bool { return c.w.exists("orphan") })
	c.call("dsh_cancel", receipt.session())
	c.expectStopped(receipt, "orphan-next", "orphan")
}

func aPlansTaskRunsWithoutReminders(c *client) {
	c.w.commit(map[string]string{"base.txt": "base\n"})
	receipt := c.plan(args{}, planTask("later", "write", nil, lab.Bash("echo x > new.txt"), lab.Say("written")))
	c.ended(receipt).is("status", "completed")
	tools := c.w.Model.Calls(c.rows(receipt)["write"].id())[0].Tools
	isReminderTool := func(name string) bool { return strings.HasPrefix(name, "schedule_") }
	if !slices.Contains(tools, "bash") || slices.ContainsFunc(tools, isReminderTool) {
		c.w.t.Errorf("a plan's task has the tools %v", tools)
	}
}

// lackingParts takes from DSH each way to stop a subagent, and the way to deny a tool.
const lackingParts = `export const inject = ['subagents', 'tools']
export function apply(ctx) {
	const subagents = Object.getPrototypeOf(ctx.get('subagents'))
	delete subagents.drainChildren
	delete subagents.interrupt
	delete Object.getPrototypeOf(ctx.get('tools')).restrict
	ctx.on('agent/created', ({ agent }) => {
		if (agent.session.header.origin === 'subagent') agent.cancel = () => {}
	})
}`

func TestWhatRestsOnAMissingPartIsNeverDone(t *testing.T) {
	w := bare(t).needs02()
	w.must(w.AddPlugin(lackingParts))
	w.boot()
	c := w.serve()
	contains(t, w.diagnosed(1, "dsh parts", "failed").Text, "tools.restrict", "subagents.drainChildren")

	receipt := c.delegate(nil, "deaf", lab.Subagent("deaf-child", lab.Say("never").Held("deaf")), lab.Say("a preamble"))
	c.between(receipt, "subagents")
	w.reached("deaf")
	c.call("dsh_cancel", receipt.session())
	contains(t, c.poll(receipt).is("status", "unknown").str("reason"), "DSH did not stop")

	plan := c.plan(args{}, planTask("lacking", "refused", nil, lab.Say("never")))
	contains(t, c.planUntil(plan, "failed", "paused").Text, "lacks tools.restrict")
}

func TestASessionWhosePromptNeverCameIsArchived(t *testing.T) {
	w := private(t, "").needs02()
	c, tap := w.serveToolsets("all"), w.tap()
	tap.Decide(func(method string) lab.Fault {
		if method == "create" {
			return lab.DropReply
		}
		return lab.Pass
	})
	request := args{"instruction": lab.Script("unheard", lab.Say("at last")), "idempotencyKey": "unheard", "wait": true}
	c.refused("dsh_delegate", request, "Nothing was sent")
	tap.Decide(nil)
	sessions := func() reply { return c.call("session_list", args{}) }
	w.until("the session is archived", func() bool { return sessions().Get("sessions.0.archived").Bool() })

	c.call("dsh_delegate", request).is("output", "at last", "notes", nil)
	sessions().is("total", 1, "sessions.0.archived", false)
}

func TestASupportedDSHLacksNoPart(t *testing.T) {
	shared(t).diagnosed(0, "dsh", "ok").is(`#(name=="dsh parts")#`, "[]")
}
