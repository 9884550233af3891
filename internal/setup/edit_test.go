package setup

import (
	"path/filepath"
	"strings"
	"testing"
)

// roundTrip installs into a file and removes again, as LF and as Notepad saves it.
func roundTrip(t *testing.T, client Client, file func(*user) string, original string) {
	for _, text := range []string{original, byteOrderMark + strings.ReplaceAll(original, "\n", "\r\n")} {
		u := newUser(t)
		u.Client, u.Home = client, filepath.Join(u.dir, "it's 我的 #1 home")
		u.patch = filepath.Join(u.Home, patchFileName)
		u.write(file(u), text)
		u.run()
		same(t, "plugin", u.installed(), Plugin{"aaa111", true})
		entry, err := ReadEntry(client)
		check(t, err)
		same(t, "entry", []string{entry.Command, entry.Env["DSH_HOME"]}, []string{u.Executable, u.Home})
		if edited := u.read(file(u)); strings.Contains(text, "\r") && strings.Count(edited, "\r\n") != strings.Count(edited, "\n") {
			t.Errorf("mixed line endings in %q", edited)
		}
		u.Remove = true
		u.run()
		same(t, "file after removal", u.read(file(u)), text)
	}
}

var patchFiles = []string{
	"# Your patches\n[]\n",
	"[] # none yet\n",
	"--- []\n",
	"# pasted\u2028\u2028\n\n- id: a\n- id: b\n",
	"[\n]",
	"# Header\n\n# About a\n- id: a # trailing\n  config:\n    key: !!js process.env.KEY\n    text: |+\n      kept\n\n",
	"---\n  - insert:\n    - &a {id: a, name: b}\n  - insert: [*a]\n...\n",
	"- id: dshmcp\n  disabled: false",
	"[\n  {\"insert\": [{\"id\": \"中文\", \"name\": \"b\"}]}\n]\n",
}

func TestPatchFileRoundTrip(t *testing.T) {
	for _, text := range patchFiles {
		t.Run(text, func(t *testing.T) { roundTrip(t, Codex, func(u *user) string { return u.patch }, text) })
	}
}

func TestRowsWrittenByOthersAreRemoved(t *testing.T) {
	for text, want := range map[string]string{
		"- insert:\n  - id: a\n  - name: >-\n      file:///x\n    id: 'dshmcp'\n  # about b\n  - id: b\n": "- insert:\n  - id: a\n  # about b\n  - id: b\n",
		"- insert:\n  - id: dshmcp\n-\n  insert:\n  - id: dshmcp\n# end\n":                                "[]\n# end\n",
		`[{"insert":[{"id":"中文"}, {"id":"dshmcp","name":"}","config":{}}]}]`:                              `[{"insert":[{"id":"中文"}]}]`,
	} {
		list, err := parsePatches(text)
		check(t, err)
		list, err = list.withoutRows()
		check(t, err)
		same(t, "text", list.text, want)
	}
}

func TestPatchFileWithNoListGetsOne(t *testing.T) {
	for _, text := range []string{"", "# only a comment", "---\n"} {
		u := newUser(t)
		u.write(u.patch, text)
		u.run()
		u.Remove = true
		u.run()
		same(t, "file", strings.Fields(u.read(u.patch)), append(strings.Fields(text), "[]"))
	}
}

var codexConfigs = []string{
	"# Mine\nmodel = \"x\" # why\nodd = nan\nat = 1979-05-27T07:32:00+08:00\n\n[mcp_servers.other]\ncommand = 'c'\n[[skills.config]]\npath = 'p'\n",
	"notes = \"\"\"\n[mcp_servers.dshmcp]\ncommand = 'in a string'\n\"\"\"\n",
	"[mcp_servers]\nother = { command = 'c' }\n",
	"mcp_servers.other.command = 'c'\n",
	"mcp_servers = {other = {command = 'c'}} # inline\n",
}

func TestCodexConfigRoundTrip(t *testing.T) {
	for _, text := range codexConfigs {
		t.Run(text, func(t *testing.T) { roundTrip(t, Codex, func(u *user) string { return u.codex }, text) })
	}
}

func TestClaudeConfigRoundTrip(t *testing.T) {
	roundTrip(t, Claude, func(u *user) string { return u.claude },
		"{\n  \"id\": 12345678901234567890,\n  \"mcpServers\": {\"other\": {\"command\": \"c\"}},\n  \"projects\": {}\n}\n")
}

func TestUsersKeysInOurEntrySurvive(t *testing.T) {
	for _, text := range []string{
		"[ mcp_servers . \"dshmcp\" ]\ncommand = '/old' # moved\nargs = [\n 'serve', '--toolsets=all',\n]\ntool_timeout_sec = 60\nrequired = false\n\n[mcp_servers.dshmcp.env]\nA = 'b'\nDSH_HOME = '/elsewhere'\n\n[after]\n",
		"[mcp_servers]\ndshmcp = { command = '/old', args = ['serve', '--toolsets=all'], required = false, env = { A = 'b', DSH_HOME = '/elsewhere' } } # moved\n[after]\n",
		"mcp_servers.dshmcp.args = ['serve', '--toolsets=all'] # moved\nmcp_servers.dshmcp.env.A = 'b'\nmcp_servers.dshmcp.required = false\n[after]\n",
	} {
		u := newUser(t)
		u.write(u.codex, text)
		u.PreApprove = true
		contains(t, u.run(), "Updated command, ")
		u.PreApprove = false
		contains(t, u.run(), "up to date")
		contains(t, u.read(u.codex), "# moved\n")
		entry, err := ReadEntry(Codex)
		check(t, err)
		same(t, "entry", entry, Entry{
			File: u.codex, Found: true, Enabled: true, Command: u.Executable, Args: []string{"serve", "--toolsets=all"}, Env: map[string]string{"A": "b"},
			ParallelToolCalls: true, OmitToolsFrom: []string{"deferred", "code_mode"}, ApprovalMode: "approve", ToolTimeoutSec: 900,
			PassedVariables: []string{"DSH_HOME", "CODEX_HOME"}, UncutBytes: 4_000_000,
		})
		u.Remove = true
		u.run()
		if left := u.read(u.codex); strings.Contains(left, "dshmcp") || !strings.Contains(left, "[after]") {
			t.Errorf("left after removal:\n%s", left)
		}
	}
}

func TestEntryText(t *testing.T) {
	options := newUser(t).Options
	options.Executable = `C:\bin\dshmcp.exe`
	for client, want := range map[Client]string{
		Codex: `[mcp_servers.dshmcp]
command = 'C:\bin\dshmcp.exe'
args = ['serve']
required = true
env_vars = ['DSH_HOME', 'CODEX_HOME']
supports_parallel_tool_calls = true
omit_tools_from = ['deferred', 'code_mode']
tool_timeout_sec = 900
tools.` + strings.Join(DelegationTools, ".output_token_limit = 1000000\ntools.") + ".output_token_limit = 1000000\n",
		Claude: `{
  "mcpServers": {
    "dshmcp": {
      "type": "stdio",
      "command": "C:\\bin\\dshmcp.exe",
      "args": ["serve"],
      "alwaysLoad": true
    }
  }
}
`,
	} {
		options.Client = client
		text, err := EntryText(options)
		check(t, err)
		same(t, string(client), text, want)
	}
}
