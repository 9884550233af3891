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

// toolsetScenarios hold on every DSH.
var toolsetScenarios = map[string]func(*world, *client){
	"workspaces":      workspacesAreRegisteredAndRemoved,
	"prompt":          promptReturnsItsTurn,
	"replay":          keyedPromptRunsOnce,
	"failures":        failedTurnsAreReported,
	"cancelled call":  cancelledCallStopsItsTurn,
	"queue":           queueIsListedAndChanged,
	"transcript":      transcriptIsFilteredAndPaged,
	"person":          personsSessionIsReadWithoutAdoption,
	"fork":            forkInheritsAndIsBilledApart,
	"subagents":       subagentsAreRowsOfTheirOwn,
	"worktree":        sessionStartsInAWorktree,
	"subscription":    subscribersHearOfEndings,
	"files":           filesAreReadAndSwapped,
	"directories":     directoriesAreWalked,
	"sandbox":         sandboxHoldsForFilesAndShell,
	"shell":           commandsRunAndTimeOut,
	"jobs":            jobsOutliveTheirServer,
	"agent tools":     agentToolsAreBehindTheList,
	"bridge token":    bridgeTokenAloneOpensNothing,
	"archive at work": runningSessionIsArchivedOnlyOnRequest,
}

func TestToolsets(t *testing.T) {
	host := private(t, "")
	for name, scenario := range toolsetScenarios {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, host.DSH)
			scenario(w, w.serveToolsets("all"))
		})
	}
}

func (w *world) serveToolsets(toolsets string, env ...string) *client {
	w.t.Helper()
	c := w.spawn(env, "serve", "--toolsets", toolsets)
	_, err := c.Initialize(w.ctx, "test")
	w.must(err)
	return c
}

func (c *client) newSession() reply {
	c.w.t.Helper()
	return c.call("session_create", args{"cwd": c.w.dir})
}

func (c *client) prompt(session reply, label string, steps ...lab.Step) reply {
	c.w.t.Helper()
	return c.call("session_prompt", session.session("prompt", lab.Script(label, steps...)))
}

// hold starts a turn that stays open until the gate of the label's name is opened.
func (c *client) hold(session reply, label string) {
	c.w.t.Helper()
	c.call("session_prompt", session.session("prompt", lab.Script(label, lab.Say(label+" done").Held(label)), "wait", false)).is("accepted", true, "turn", nil)
	c.w.reached(label)
}

func (c *client) statusUntil(session reply, path, want string) (last reply) {
	c.w.t.Helper()
	c.w.until(path+" is "+want, func() bool {
		last = c.call("session_status", session.session("waitMs", 200))
		return last.str(path) == want
	})
	return last
}

func (w *world) personsSession(label string, steps ...lab.Step) reply {
	w.t.Helper()
	id, err := w.NewSession(w.ctx, w.dir)
	w.must(err)
	w.must(w.Prompt(w.ctx, id, lab.Script(label, steps...)))
	return reply{lab.ToolResult{Text: fmt.Sprintf(`{"sessionId":%q}`, id)}, w.t}
}

func workspacesAreRegisteredAndRemoved(w *world, c *client) {
	dir := filepath.Join(w.dir, "new", "project")
	c.refused("workspace_create", args{"path": dir, "createDirectory": false}, "does not exist")
	c.refused("workspace_create", args{"path": "relative"}, "absolute")
	made := c.call("workspace_create", args{"path": dir, "title": "Project"}).is("created", true, "workspace.path", dir, "workspace.title", "Project", "workspace.status", "ok")
	id := made.str("workspace.id")
	c.call("workspace_create", args{"path": dir + "/"}).is("created", false, "workspace.id", id)
	c.call("session_create", args{"workspaceId": id}).is("cwd", dir)
	c.refused("session_create", args{"workspaceId": "absent"}, "workspace_list")
	c.refused("session_create", args{"workspaceId": id, "cwd": w.dir}, "only one")
	c.refused("session_create", args{"workspaceId": id, "agentPreset": "absent"}, "absent")
	listed := c.call("workspace_list", nil).is(`workspaces.#(id=="`+id+`").sessionCount`, 1)
	if string(listed.Structured) != listed.Text {
		w.t.Errorf("the structured content is %s, and the text %s", listed.Structured, listed.Text)
	}
	c.call("workspace_delete", args{"workspaceId": id}).is("deleted", true, "workspaceId", id)
	c.call("workspace_delete", args{"workspaceId": id}).is("deleted", false)
	_, err := os.Stat(dir)
	w.must(err)
}

func runningSessionIsArchivedOnlyOnRequest(w *world, c *client) {
	session := c.newSession()
	c.hold(session, "archive")
	c.refused("session_archive", session.session(), "stopActivity")
	c.call("session_archive", session.session("stopActivity", true)).is("archived", true)
	c.statusUntil(session, "lastTurn.reason.kind", "aborted")
	c.call("session_list", args{"cwd": w.dir}).is("sessions.0.archived", true, "sessions.0.pinned", false)
	c.refused("session_prompt", session.session("prompt", "more"), "archived", "nothing was sent")
	if w.Version.Before02() {
		c.refused("session_unarchive", session.session(), "workspaceRegistry.unarchiveSession")
		c.refused("session_pin", session.session(), "workspaceRegistry.pinSession")
		c.refused("session_unpin", session.session(), "workspaceRegistry.unpinSession")
		return
	}
	c.refused("session_pin", session.session(), "archived")
	for range 2 {
		c.call("session_unarchive", session.session()).is("archived", false)
		c.call("session_pin", session.session()).is("pinned", true)
	}
	c.call("session_list", args{"cwd": w.dir}).is("sessions.0.archived", false, "sessions.0.pinned", true)
	c.call("session_unpin", session.session()).is("pinned", false)
	c.call("session_list", args{"cwd": w.dir}).is("sessions.0.pinned", false)
	c.prompt(session, "unarchived", lab.Say("back")).is("turn.reply", "back")
}

func agentToolsAreBehindTheList(w *world, c *client) {
	session := c.newSession()
	w.write(filepath.Join(w.dir, "note.txt"), "a line to find\n")
	c.call("dsh_tool_list", session.session()).is(`tools.#(name=="bash").parameters.type`, "object", `tools.#(name=="subagent")`, nil, `tools.#(name=="ask_user_question")`, nil)
	bash := func(command string, pairs ...any) args {
		return session.session(append(pairs, "name", "bash", "args", args{"command": command, "description": "Test"})...)
	}
	contains(w.t, c.call("dsh_tool_call", bash("cat note.txt")).is("ok", true, "value.exitCode", 0).str("text"), "a line to find")
	c.call("dsh_tool_call", bash("cat note.txt", "maxResultChars", 6)).is("text", "a line", "truncated", true, "value", nil)
	c.refused("dsh_tool_call", bash("sleep 600", "timeoutMs", 300), `"ok":false`, "timeoutMs")
	c.refused("dsh_tool_call", session.session("name", "read", "args", args{"file_path": "absent.txt"}), `"ok":false`, "absent.txt")
	c.refused("dsh_tool_call", session.session("name", "subagent"), "not permitted", "agent_tools.allow")
	c.refused("dsh_tool_list", args{"sessionId": "session-absent"}, "session-absent")

	narrowed := w.serveToolsets("agentTools", "DSHMCP_AGENT_TOOLS_ALLOW=bash,read", "DSHMCP_AGENT_TOOLS_DENY=Bash")
	narrowed.call("dsh_tool_list", session.session()).is("tools.#.name", `["read"]`)
	narrowed.refused("dsh_tool_call", bash("true"), "not permitted")
	if calls := w.Model.Calls(session.id()); len(calls) > 0 {
		w.t.Errorf("the model was called: %v", calls)
	}
}

// An agent of a person's own conversation can read the connection file and list the keys' folder.
func bridgeTokenAloneOpensNothing(w *world, c *client) {
	c.call("workspace_list", nil)
	keys, err := os.ReadDir(w.state("keys"))
	w.must(err)
	if len(keys) > 0 {
		w.t.Errorf("the plugin has left the keys %v", keys)
	}
	host := gjson.ParseBytes(w.read(w.ConnectionFile()))
	marker := filepath.Join(w.dir, "marker")
	for _, key := range []string{"", host.Get("token").Str} {
		body, _ := json.Marshal(args{"command": "touch " + marker, "timeoutMs": 1000})
		answer := w.post(fmt.Sprintf("http://127.0.0.1:%d/direct.shellRun", host.Get("port").Int()), string(body), "Authorization", "Bearer "+host.Get("token").Str, "Dshmcp-Key", key)
		contains(w.t, answer.body, "key-unknown")
	}
	if _, err := os.Stat(marker); err == nil {
		w.t.Error("the command ran")
	}
}

func TestInfoSaysWhatCanBeServed(t *testing.T) {
	w := shared(t)
	info := w.serveToolsets("session,files", "DSHMCP_AUTH_TOKEN=a-pinned-secret-token").call("dsh_info", args{"includeModels": true, "probeSearch": true})
	reason := func(tool string) string {
		return info.str(`toolAvailability.unavailable.#(tool=="` + tool + `").reason`)
	}
	info.is("endpoint", "stdio", "enabledToolGroups.files", true, "enabledToolGroups.shell", false, "harnessServices.fs", true, "harnessServices.worktrees", false,
		"catalog.sandboxMode", "workspace-write", "catalog.defaultAgentPreset", "standard", `catalog.agentPresets.#(id=="minimal").id`, "minimal",
		`catalog.providerModels.#(provider=="deepseek-official").models.0.id`, w.Version.FlashModel(), "catalog.unavailable", nil, "search.available", true,
		"usage.costAvailable", false, "config.limits.maxReadBytes", 1048576, `toolAvailability.availableTools.#(=="file_read")`, "file_read")
	contains(t, reason("shell_run"), "toolset shell is off")
	contains(t, reason("worktree_create"), "no worktrees service")
	if strings.Contains(info.Text, "a-pinned-secret-token") || strings.Contains(info.Text, gjson.GetBytes(w.read(w.ConnectionFile()), "token").Str) {
		t.Errorf("a token is in %s", info.Text)
	}
}

func TestToolsetsWithoutDSHSayWhatToDo(t *testing.T) {
	w := bare(t)
	c := w.serveToolsets("all")
	if _, err := os.Stat(w.state()); err == nil {
		t.Error("starting made the state folder")
	}
	contains(t, c.call("dsh_info", nil).is("toolAvailability.unavailable.0.reason", "see hostError").str("hostError"), "dshmcp setup")
	c.refused("shell_run", args{"command": "true"}, "dshmcp setup")
	w.exits(1, []string{"serve", "--toolsets", "sessions"}, "session, files")
	w.exits(1, []string{"serve", "--toolsets", ""}, "nothing to serve")
}

func TestOwnedScopeHidesAPersonsSessions(t *testing.T) {
	w := private(t, "[session]\nscope = 'owned'\n")
	c := w.serveToolsets("all")
	person, inherited := w.personsSession("scope-person", lab.Say("a private word")), w.personsSession("scope-inherited", lab.Say("hello"))
	w.write(filepath.Join(w.Home, "dsh-as-mcp", "owned.json"), `{"version":1,"sessions":["`+inherited.id()+`"]}`)
	ours := c.newSession()
	child := lab.Script("scope-child", lab.Say("child"))
	c.prompt(ours, "scope-parent", lab.Step{Tool: "subagent", Args: args{"description": "child", "prompt": child}}, lab.Say("started"))
	for tool, extra := range map[string][]any{
		"session_messages": nil, "session_status": nil, "session_fork": nil, "session_usage": nil, "session_cancel": nil, "dsh_tool_list": nil, "dsh_read": nil,
		"session_prompt": {"prompt", "hello"}, "dsh_delegate": {"instruction", "hello"},
	} {
		c.refused(tool, person.session(extra...), "session.scope")
	}
	c.refused("session_usage", args{"sessionIds": []string{ours.id(), person.id()}}, "session.scope")
	if _, err := c.Request(w.ctx, "resources/read", args{"uri": "dsh://session/" + person.id() + "/turn"}); err == nil {
		t.Error("the resource was read")
	}
	c.statusUntil(inherited, "lastTurn.turn", "1")
	listed := c.call("session_list", nil).is("total", 3, `sessions.#(sessionId=="`+person.id()+`")`, nil)
	w.until("the subagent's transcript can be read", func() bool {
		return !c.raw("session_messages", args{"sessionId": listed.str(`sessions.#(origin=="subagent").sessionId`)}).IsError
	})
	c.call("session_search", args{"query": "private word"}).is("items.#", 0)
}

func TestAllowPolicyNeedsTheUsersGrant(t *testing.T) {
	w := private(t, "[approval]\npolicy = 'allow'\n")
	contains(t, w.serveToolsets("session").newSession().is("approvalPolicy", nil).str("approvalPolicyError"), "approvals.allow_client")

	w.configure("approval.policy = 'allow'\napprovals.allow_client = true\n[session]\nagentPreset = 'standard'\nprovider = 'deepseek-official'\nmodel = 'deepseek-v4-pro'\n")
	c := w.serveToolsets("session")
	session := c.newSession().is("approvalPolicy", "never", "model", "deepseek-official/deepseek-v4-pro")
	c.prompt(session, "allowed", lab.Escalate("echo escalated"), lab.Step{Echo: true}).is("turn.reply", "escalated\n", "session", nil, "turn.usage", nil)
	c.call("session_fork", session.session()).is("approvalPolicy", "never")
}
