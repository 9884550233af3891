package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/config"
	"dshmcp/internal/setup"
)

// codexDefaultTimeoutSec applies to an entry that names none.
const codexDefaultTimeoutSec = 300

// clients fails only an entry that is dead, since the terminal or another client may be all that is used.
func (e *exam) clients(ctx context.Context) {
	seen := false
	for _, client := range e.Clients {
		entry, err := setup.ReadEntry(client)
		switch {
		case err != nil:
			e.found(string(client), Warning, "correct that file, then run: "+e.setupFor(client), "%v", err)
		case entry.Refusal != nil:
			e.found(string(client), Failed, e.setupFor(client), "%s refuses the entry in %s: %v", client.Title(),
				entry.File, entry.Refusal)
		case entry.Found:
			e.entry(ctx, client, entry)
		}
		seen = seen || err != nil || entry.Found
	}
	switch {
	case seen || len(e.Clients) == 0:
	case len(e.Clients) == 1:
		e.found("client", Warning, e.setupFor(e.Clients[0]), "%s has no entry for dshmcp", e.Clients[0].Title())
	default:
		e.found("client", Warning, e.dshmcp("setup")+" (add --client claude for Claude Code)",
			"neither Codex nor Claude Code has an entry for dshmcp")
	}
}

func (e *exam) setupFor(client setup.Client) string {
	return e.dshmcp("setup --client " + string(client))
}

// servesOnlyElsewhere reports whether this machine holds nothing but an entry for another one.
func (e *exam) servesOnlyElsewhere() bool {
	if plugin, err := setup.InstalledPlugin(e.Service.Config().Home); err != nil || plugin.Hash != "" {
		return false
	}
	elsewhere := false
	for _, client := range e.Clients {
		entry, _ := setup.ReadEntry(client)
		if entry.Found && !entry.IsIndirect() {
			return false
		}
		elsewhere = elsewhere || entry.Found
	}
	return elsewhere
}

func (e *exam) entry(ctx context.Context, client setup.Client, entry setup.Entry) {
	before := len(e.checks)
	if !entry.UsesHTTP && !entry.IsIndirect() {
		e.localEntry(client, entry)
	}
	if client == setup.Codex {
		e.codexEntry(entry)
	} else {
		e.claudeEntry(entry)
	}
	switch {
	case len(e.checks) > before:
	case entry.UsesHTTP:
		e.found(string(client), OK, "", "%s; its url was not tried", entry.File)
	default:
		e.found(string(client), OK, "", "%s", entry.File)
	}
	if entry.IsIndirect() {
		e.indirectEntry(ctx, client, entry)
	}
}

func (e *exam) localEntry(client setup.Client, entry setup.Entry) {
	name, rewrite := string(client), e.setupFor(client)
	self, _ := os.Executable()
	if command, err := exec.LookPath(entry.Command); err != nil {
		e.found(name, Failed, rewrite, "its entry cannot start: %v", err)
	} else if !setup.SameProgram(command, self) {
		e.found(name, Warning, rewrite, "its entry starts %s, which is not this version of dshmcp", command)
	}
	defaultHome, _ := config.DefaultHome()
	home, _ := paths.Expand(cmp.Or(entry.Env["DSH_HOME"], os.Getenv("DSH_HOME"), defaultHome))
	if !slices.Contains(entry.Args, "--home") && !paths.Same(home, e.Service.Config().Home) {
		e.found(name, Warning, rewrite, "its entry uses another DSH home, %s", home)
	}
	passesHome := slices.Contains(entry.PassedVariables, "CODEX_HOME") || entry.Env["CODEX_HOME"] != ""
	if client == setup.Codex && os.Getenv("CODEX_HOME") != "" && !passesHome {
		e.found(name, Warning, rewrite, "its entry does not pass CODEX_HOME on, so no thread can be woken")
	}
}

func (e *exam) codexEntry(entry setup.Entry) {
	const name = string(setup.Codex)
	if !entry.Enabled {
		e.found(name, Warning, "remove enabled = false from "+entry.File, "its entry is disabled")
	}
	if timeout := cmp.Or(entry.ToolTimeoutSec, codexDefaultTimeoutSec); timeout < setup.ToolTimeoutSec {
		e.found(name, Warning, e.setupFor(setup.Codex), "tool_timeout_sec is %g, and a long wait needs %d", timeout,
			setup.ToolTimeoutSec)
	}
	if entry.UncutBytes < e.Service.Config().MaxReplyBytes {
		e.found(name, Warning, e.setupFor(setup.Codex),
			"a tool's output_token_limit is missing or low, so Codex may cut the middle out of a reply")
	}
	if !entry.ParallelToolCalls {
		e.found(name, Warning, "set supports_parallel_tool_calls = true in "+entry.File,
			"a cancel or a new task would queue behind an open wait")
	}
}

// claudeEntry reads the settings that hold in the current directory.
func (e *exam) claudeEntry(entry setup.Entry) {
	const name = string(setup.Claude)
	project, _ := os.Getwd()
	access, err := setup.ReadClaudeAccess(project)
	switch {
	case err != nil:
		e.found(name, Warning, "correct that file", "its permissions are unknown: %v", err)
	case access.Disabled:
		e.found(name, Warning, "enable it with /mcp in Claude Code", "dshmcp is switched off for %s", project)
	case !access.Allowed:
		e.found(name, Warning, e.dshmcp("setup --client claude --pre-approve"),
			"no rule allows the tools, so Claude Code asks before each call, and `claude -p` refuses every call")
	}
	for _, rule := range access.Objections {
		e.found(name, Warning, fmt.Sprintf("remove it from permissions.%s in %s", rule.List, rule.File),
			"the %s rule %q makes `claude -p` refuse to delegate or wait", rule.List, rule.Rule)
	}
	if !entry.AlwaysLoad {
		e.found(name, Warning, `set "alwaysLoad": true in its entry in `+entry.File,
			"the tools are hidden behind a search")
	}
}
