package setup

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Client is an MCP client whose configuration setup can write.
type Client string

// The clients.
const (
	Codex  Client = "codex"
	Claude Client = "claude" // Claude Code
	None   Client = "none"
)

// ToolTimeoutSec is the tool timeout that Codex needs to outlast the longest wait.
const ToolTimeoutSec = 900

// configFormat edits a client's file as text, so that the rest keeps its form.
type configFormat interface {
	// entryPath is the key of our entry.
	entryPath() []string
	decode(text string) (map[string]any, error)
	// edit sets the value at a path; nil deletes it.
	edit(text string, path []string, value any) (string, error)
}

func (c Client) format() configFormat {
	if c == Codex {
		return codexTOML{}
	}
	return claudeJSON{}
}

func (c Client) title() string {
	if c == Codex {
		return "Codex"
	}
	return "Claude Code"
}

func (c Client) readConfig() (*userFile, map[string]any, error) {
	variable, folder, base := "CODEX_HOME", ".codex", "config.toml"
	if c == Claude {
		variable, folder, base = "CLAUDE_CONFIG_DIR", "", ".claude.json"
	} else if c != Codex {
		return nil, nil, fmt.Errorf("client %q has no configuration file", c)
	}
	dir := os.Getenv(variable)
	if dir == "" {
		home, err := os.UserHomeDir()
		if err != nil {
			return nil, nil, fmt.Errorf("%w: set it, or %s", err, variable)
		}
		dir = filepath.Join(home, folder)
	}
	file, err := readUserFile(filepath.Join(dir, base))
	if err != nil {
		return nil, nil, err
	}
	config, err := c.format().decode(file.text)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s; mend it and try again: %w", file.path, err)
	}
	return file, config, nil
}

// change sets a key of our entry; a nil value deletes it.
type change struct {
	path  []string
	value any
}

// entryChanges brings an entry, which may be nil, up to date. It leaves alone
// what the user added, and any choice of theirs with which dshmcp still works.
func (o Options) entryChanges(entry any) []change {
	var changes []change
	set := func(value any, path ...string) {
		if !sameData(lookup(entry, path...), value) {
			changes = append(changes, change{path, value})
		}
	}
	setIfAbsent := func(value any, key string) {
		if lookup(entry, key) == nil {
			set(value, key)
		}
	}
	if o.Client == Claude {
		set("stdio", "type")
	}
	set(o.Executable, "command")
	if args, _ := lookup(entry, "args").([]any); !slices.Contains(args, any("serve")) {
		set([]any{"serve"}, "args")
	}
	if o.Client == Codex {
		// Codex otherwise omits a server that is slow to start, queues a cancel behind
		// an open wait, hides the tools behind a search or a script, and drops DSH_HOME.
		setIfAbsent(true, "required")
		setIfAbsent(true, "supports_parallel_tool_calls")
		setIfAbsent([]any{"deferred", "code_mode"}, "omit_tools_from")
		if passed, _ := lookup(entry, "env_vars").([]any); !slices.Contains(passed, any("DSH_HOME")) {
			set(append(slices.Clone(passed), "DSH_HOME"), "env_vars")
		}
		if number(lookup(entry, "tool_timeout_sec")) < ToolTimeoutSec {
			set(int64(ToolTimeoutSec), "tool_timeout_sec")
		}
		if o.PreApprove {
			set("approve", "default_tools_approval_mode")
		}
	}
	home := filepath.Clean(o.Home)
	if user, err := os.UserHomeDir(); err != nil || home != filepath.Join(user, ".dsh") {
		set(home, "env", "DSH_HOME")
	} else if lookup(entry, "env", "DSH_HOME") != home {
		set(nil, "env", "DSH_HOME") // it names a home other than the one being set up
	}
	return changes
}

// applyChanges edits the text, and accepts the result only if it decodes to the
// old data with just those changes.
func applyChanges(format configFormat, text string, changes []change) (string, error) {
	expected, err := format.decode(text)
	if err != nil {
		return "", err
	}
	for _, change := range changes {
		path := slices.Concat(format.entryPath(), change.path)
		if text, err = format.edit(text, path, change.value); err != nil {
			return "", errLayout
		}
		if expected, err = assign(expected, path, change.value); err != nil {
			return "", err
		}
	}
	if actual, err := format.decode(text); err != nil || !sameData(withoutEmptyTables(actual), withoutEmptyTables(expected)) {
		return "", errLayout
	}
	return text, nil
}

func (r *run) editClient() error {
	file, config, err := r.Client.readConfig()
	if err != nil {
		return err
	}
	entry := lookup(config, r.Client.format().entryPath()...)
	changes := []change{{}} // delete the whole entry
	if !r.Remove {
		changes = r.entryChanges(entry)
	} else if entry == nil {
		r.say("%s has no %s entry in %s", r.Client.title(), name, file.path)
		return nil
	}
	if len(changes) == 0 {
		r.say("The %s entry in %s is up to date", r.Client.title(), file.path)
		return nil
	}
	text, err := applyChanges(r.Client.format(), file.text, changes)
	if err != nil {
		return fmt.Errorf("%s: %w; edit its %s entry by hand, and run setup with --client none", file.path, err, name)
	}
	if !r.DryRun {
		if err := file.backUp(); err != nil {
			return err
		}
		if err := file.write(text); err != nil {
			return err
		}
	}
	switch {
	case r.Remove:
		r.did("Removed", "remove", "the %s entry from %s%s", r.Client.title(), file.path, file.backupNote())
	case entry == nil:
		r.did("Added", "add", "the %s entry to %s%s", r.Client.title(), file.path, file.backupNote())
	default:
		var keys []string
		for _, change := range changes {
			keys = append(keys, strings.Join(change.path, "."))
		}
		r.did("Updated", "update", "%s of the %s entry in %s%s", strings.Join(keys, ", "), r.Client.title(), file.path, file.backupNote())
	}
	if !r.DryRun {
		r.say("Restart %s to apply the change", r.Client.title())
	}
	return nil
}

// EntryText is the entry that Run would write for Home, Executable, Client and
// PreApprove, to copy by hand. For None it is the JSON that most clients take.
func EntryText(options Options) (string, error) {
	text, err := applyChanges(options.Client.format(), "", options.entryChanges(nil))
	if options.Client != Codex {
		text = gjson.Get(text, "@pretty").Raw
	}
	return text, err
}

// Entry is our entry in a client's configuration, as it stands. The fields from
// Enabled on are Codex's; a timeout is 0 when the client's default applies.
type Entry struct {
	File    string            `json:"-"`
	Found   bool              `json:"-"`
	Command string            `json:"command"`
	Args    []string          `json:"args"`
	Env     map[string]string `json:"env"` // may hold the user's secrets

	Enabled           bool     `json:"enabled"`
	Required          bool     `json:"required"`
	ParallelToolCalls bool     `json:"supports_parallel_tool_calls"`
	OmitToolsFrom     []string `json:"omit_tools_from"`
	ApprovalMode      string   `json:"default_tools_approval_mode"`
	StartupTimeoutSec float64  `json:"startup_timeout_sec"`
	ToolTimeoutSec    float64  `json:"tool_timeout_sec"`
}

// ReadEntry reads our entry from Codex or Claude Code.
func ReadEntry(client Client) (Entry, error) {
	file, config, err := client.readConfig()
	if err != nil {
		return Entry{}, err
	}
	found := lookup(config, client.format().entryPath()...)
	entry := Entry{File: file.path, Found: found != nil, Enabled: found != nil}
	data, err := json.Marshal(found)
	if err == nil {
		err = json.Unmarshal(data, &entry)
	}
	if err != nil {
		return entry, fmt.Errorf("the %s entry in %s is malformed: %w", name, file.path, err)
	}
	return entry, nil
}
