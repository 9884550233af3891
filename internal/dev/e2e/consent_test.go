package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

// allowing is a call that allows a task's pending approval, from a client that can show forms.
// With an answer, it is the call that the client repeats after showing one.
func allowing(task reply, approvalID string, answer args) args {
	params := args{
		"name": "dsh_approval", "arguments": task.session("approvalId", approvalID, "decision", "allow"),
		"_meta": args{
			"io.modelcontextprotocol/protocolVersion":    modernVersion,
			"io.modelcontextprotocol/clientCapabilities": args{"elicitation": args{}},
		},
	}
	if answer != nil {
		params["inputResponses"] = args{"consent": answer}
	}
	return params
}

func choosing(decision string) args {
	return args{"action": "accept", "content": args{"decision": decision}}
}

// result gives a tool call's whole result, since a form is not in its text.
func (c *client) result(params args) reply {
	c.w.t.Helper()
	result, err := c.Request(c.w.ctx, "tools/call", params)
	c.w.must(err)
	return reply{lab.ToolResult{Text: result.Raw}, c.w.t}
}

func (c *client) pendingApproval(task reply) string {
	c.w.t.Helper()
	return c.pollUntil(task, "waiting").is("waiting.kind", "approval").str("waiting.detail.0.id")
}

func TestOnlyTheFormsChoiceDecidesAnApproval(t *testing.T) {
	w := shared(t)
	c := w.serve()
	task := c.delegate(nil, "form", lab.Escalate("echo one\necho \x1b[2Ktwo"), lab.Escalate("echo allowed"), echo)
	first := c.pendingApproval(task)
	const form = "inputRequests.consent.params."

	// An answer to a form that was never sent only gets the form.
	shown := c.result(allowing(task, first, choosing("allow"))).is("resultType", "input_required",
		form+"requestedSchema.required", `["decision"]`, form+"requestedSchema.properties.decision.enum", `["reject","allow"]`)
	contains(t, shown.str(form+"message"), `"form"`, w.dir, "> echo one\n> echo ")
	if strings.Contains(shown.str(form+"message"), "\x1b") {
		t.Error("the agent's escape sequence reached the form")
	}

	for _, noChoice := range []args{
		{"action": "decline"}, {"action": "cancel"}, {"action": "accept"}, choosing("yes"),
		{"action": "decline", "content": args{"decision": "allow"}},
	} {
		contains(t, c.result(allowing(task, first, noChoice)).is("isError", true).Text, "still pending")
		c.peek(task).is("status", "waiting", "waiting.detail.0.id", first)
		c.result(allowing(task, first, nil)).is("resultType", "input_required")
	}
	contains(t, c.result(allowing(task, first, choosing("reject"))).str("content.0.text"), `"decision":"reject"`)

	// The answer to one form is no answer to the next.
	var second string
	w.until("the next approval is asked", func() bool {
		second = c.pendingApproval(task)
		return second != first
	})
	c.result(allowing(task, second, choosing("allow"))).is("resultType", "input_required")
	contains(t, c.result(allowing(task, second, choosing("allow"))).str("content.0.text"), `"decision":"allow"`)
	c.pollUntil(task, "completed").is("output", "allowed\n", "commands.failed", 1)
}

func TestAFormReachesAClientOfAnOlderProtocol(t *testing.T) {
	w := shared(t)
	c := w.spawn(nil, "serve")
	_, err := c.Request(w.ctx, "initialize", args{
		"protocolVersion": "2025-06-18", "capabilities": args{"elicitation": args{}}, "clientInfo": args{"name": "test", "version": "0"},
	})
	w.must(err)
	task := c.delegate(nil, "old-form", lab.Escalate("echo allowed"), echo)
	decided := c.later("dsh_approval", task.session("approvalId", c.pendingApproval(task), "decision", "allow"))

	var formID string
	w.until("the form is sent", func() bool {
		formID = gjson.Get("["+strings.Join(c.Received(), ",")+"]", `#(method=="elicitation/create").id`).Str
		return formID != ""
	})
	c.peek(task).is("status", "waiting")
	response, err := json.Marshal(args{"jsonrpc": "2.0", "id": formID, "result": choosing("allow")})
	w.must(err)
	w.must(c.SendLine(string(response)))
	decided().is("decision", "allow")
	c.pollUntil(task, "completed").is("output", "allowed\n")
}

// Where a sandbox hides nothing, an agent can read the whole DSH home, and write only elsewhere.
func TestWhatAnAgentCanReadFakesNoConsent(t *testing.T) {
	w := private(t, "")
	c := w.serve()
	task := c.delegate(nil, "faked", lab.Escalate("touch escaped"))
	id := c.pendingApproval(task)

	host := gjson.ParseBytes(w.read(w.ConnectionFile()))
	consent, err := json.Marshal(task.session("waitId", id))
	w.must(err)
	plugin := fmt.Sprintf("http://127.0.0.1:%d/direct.consent", host.Get("port").Int())
	contains(t, w.post(plugin, string(consent), "Authorization", "Bearer "+host.Get("token").Str).body, "key-unknown")

	// It plays the client of the user's HTTP server.
	url := w.serveHTTP("delegate")
	for range 2 {
		request := rpcRequest(1, "tools/call", allowing(task, id, choosing("allow")))
		headers := []string{"Mcp-Protocol-Version", modernVersion, "Mcp-Method", "tools/call", "Mcp-Name", "dsh_approval"}
		contains(t, w.post(url, request, headers...).body, "approvals.allow_client")
	}

	// It plays the client of a server of its own, on a copy of the home.
	copied := t.TempDir()
	w.must(os.Symlink(filepath.Join(w.Home, "sessions"), filepath.Join(copied, "sessions")))
	w.must(os.CopyFS(filepath.Join(copied, "dshmcp"), os.DirFS(w.state())))
	own := w.serve("DSH_HOME=" + copied)
	for range 2 {
		contains(t, own.result(allowing(task, id, choosing("allow"))).is("isError", true).Text, "key")
	}

	// It starts a task in a folder where that task could register a key.
	c.result(allowing(task, id, nil)).is("resultType", "input_required")
	c.delegate(args{"workspace": w.Home, "wait": true}, "in-the-home", lab.Say("ok"))
	contains(t, c.result(allowing(task, id, choosing("allow"))).is("isError", true).Text, "could fake a person's consent")

	c.peek(task).is("status", "waiting", "waiting.detail.0.id", id)
}
