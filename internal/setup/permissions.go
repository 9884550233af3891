package setup

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"dshmcp/internal/base/paths"
)

// claudeRule allows all of our tools in Claude Code. Its rules are in settings.json, apart from its servers.
const claudeRule = "mcp__" + name

// neededTools are the least with which a delegation works, as Claude Code names them.
var neededTools = []string{claudeRule + "__dsh_delegate", claudeRule + "__dsh_wait"}

func claudeSettingsPath() (string, error) {
	return clientFile("CLAUDE_CONFIG_DIR", ".claude", "settings.json")
}

// editClaudeRule adds the rule, or on removal takes it out.
func (r *run) editClaudeRule() error {
	path, err := claudeSettingsPath()
	if err != nil {
		return err
	}
	file, settings, err := readDocument(path, jsonFormat{})
	if err != nil {
		return err
	}
	isListed := slices.Contains(wordsIn(lookup(settings, "permissions", "allow")), claudeRule)
	if isListed != r.Remove {
		if isListed {
			r.say("The tools are already allowed in %s", file.path)
		}
		return nil
	}
	text, err := toggleRule(file.text, settings)
	if err != nil {
		return fmt.Errorf("%s: %w; edit the rule %q in its list permissions.allow by hand", file.path, err, claudeRule)
	}
	if err := r.save(file, text); err != nil {
		return err
	}
	r.needsRestart = true
	if r.Remove {
		r.did("Removed", "remove", "the rule %s from %s%s", claudeRule, file.path, file.backupNote())
	} else {
		r.did("Allowed", "allow", "the tools by the rule %s in %s%s", claudeRule, file.path, file.backupNote())
	}
	return nil
}

// toggleRule changes single items of the list, so that the user's own keep their lines.
func toggleRule(text string, settings map[string]any) (edited string, err error) {
	listPath := []string{"permissions", "allow"}
	rules, isList := lookup(settings, listPath...).([]any)
	if !isList && lookup(settings, listPath...) != nil {
		return "", errLayout
	}
	isOurs := func(rule any) bool { return rule == claudeRule }
	wanted := slices.DeleteFunc(slices.Clone(rules), isOurs)
	switch {
	case len(wanted) < len(rules):
		edited = text
		for i, rule := range slices.Backward(rules) {
			if isOurs(rule) && err == nil {
				edited, err = jsonFormat{}.edit(edited, append(listPath, strconv.Itoa(i)), nil)
			}
		}
	case len(rules) > 0:
		wanted = append(wanted, claudeRule)
		last := gjson.Get(text, "permissions.allow."+strconv.Itoa(len(rules)-1))
		end := last.Index + len(last.Raw)
		gap := text[len(strings.TrimRight(text[:last.Index], " \t\r\n")):last.Index]
		edited = text[:end] + "," + gap + strconv.Quote(claudeRule) + text[end:]
	case strings.TrimSpace(text) == "":
		wanted = listOf(claudeRule)
		edited, err = sjson.Set("", "permissions.allow", wanted)
		edited = gjson.Get(edited, "@pretty").Raw
	default:
		wanted = listOf(claudeRule)
		edited, err = jsonFormat{}.edit(text, listPath, wanted)
	}
	if err != nil {
		return "", errLayout
	}
	expected, err := assign(settings, listPath, wanted)
	if err != nil {
		return "", err
	}
	return edited, verify(jsonFormat{}, edited, expected)
}

// ClaudeAccess is what Claude Code's settings say of our tools, in one project.
type ClaudeAccess struct {
	// Allowed means that a rule or the mode lets them run unasked.
	Allowed bool
	// Objections are the rules that deny them or ask for them. Those beat any that allow.
	Objections []ClaudeRule
	// Disabled means that the server is switched off for the project.
	Disabled bool
}

// ClaudeRule is one permission rule.
type ClaudeRule struct{ File, List, Rule string }

// ReadClaudeAccess reads the user's and the project's settings. It knows nothing of an administrator's.
func ReadClaudeAccess(project string) (access ClaudeAccess, err error) {
	userFile, err := claudeSettingsPath()
	if err != nil {
		return access, err
	}
	files := []string{userFile}
	for _, base := range []string{"settings.json", "settings.local.json"} {
		if file := filepath.Join(project, ".claude", base); !paths.Same(file, userFile) {
			files = append(files, file)
		}
	}
	unallowed := slices.Clone(neededTools)
	var mode any
	for _, file := range files {
		_, settings, err := readDocument(file, jsonFormat{})
		if err != nil {
			return access, err
		}
		access.Objections = append(access.Objections, objectionsIn(file, settings)...)
		for _, rule := range wordsIn(lookup(settings, "permissions", "allow")) {
			if strings.HasPrefix(rule, claudeRule) { // a wider pattern, such as mcp__*, allows nothing
				unallowed = slices.DeleteFunc(unallowed, func(tool string) bool { return covers(rule, tool) })
			}
		}
		mode = cmp.Or(lookup(settings, "permissions", "defaultMode"), mode)
	}
	access.Allowed = len(unallowed) == 0 || mode == "bypassPermissions"
	_, config, err := Claude.readConfig()
	disabled := lookup(config, "projects", filepath.ToSlash(project), "disabledMcpServers")
	access.Disabled = slices.Contains(wordsIn(disabled), name)
	return access, err
}

func objectionsIn(file string, settings map[string]any) (objections []ClaudeRule) {
	for _, list := range []string{"deny", "ask"} {
		for _, rule := range wordsIn(lookup(settings, "permissions", list)) {
			if slices.ContainsFunc(neededTools, func(tool string) bool { return covers(rule, tool) }) {
				objections = append(objections, ClaudeRule{file, list, rule})
			}
		}
	}
	return objections
}

func covers(rule, tool string) bool {
	matches, _ := path.Match(rule, tool)
	return matches || rule == claudeRule
}
