package setup

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/config"
)

// NoCommand, as the command that starts DSH, unsets it.
const NoCommand = "none"

// networkVariables lead DSH to its model. Codex keeps them from dshmcp, and a login by ssh may never have had them.
var networkVariables = []string{
	"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "all_proxy", "no_proxy",
	"NODE_USE_ENV_PROXY", "NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "DEEPSEEK_BASE_URL",
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// startsDSH reports whether the home has dsh_command.
func (r *run) startsDSH() bool {
	settings, err := config.Load(r.Home, os.Getenv)
	return err == nil && len(settings.DSHCommand) > 0
}

// saveDSHCommand writes dsh_command and dsh_env into our own config.toml.
func (r *run) saveDSHCommand() error {
	if r.DSHCommand == "" {
		return nil
	}
	file, table, err := readDocument((&config.Config{Home: r.Home}).File(), settingsTOML)
	if err != nil {
		return err
	}
	settings := draft{table: table}
	commandKey, envKey := spelling(table, "dsh_command"), spelling(table, "dsh_env")
	isUnset := strings.EqualFold(strings.TrimSpace(r.DSHCommand), NoCommand)
	if isUnset {
		settings.delete(commandKey, envKey)
	} else if err := draftDSHCommand(&settings, commandKey, envKey, r.DSHCommand); err != nil {
		return fmt.Errorf("--dsh-command %w", err)
	}
	if len(settings.changes) == 0 {
		r.say("dsh_command in %s is up to date", file.path)
		return nil
	}
	text, err := applyChanges(settingsTOML, file.text, nil, settings.changes)
	if err != nil {
		return fmt.Errorf("%s: %w; set dsh_command there by hand", file.path, err)
	}
	if err := r.save(file, text); err != nil {
		return err
	}
	if isUnset {
		r.did("Removed", "remove", "dsh_command and dsh_env from %s%s", file.path, file.backupNote())
		return nil
	}
	saved, _ := settings.get(envKey).(map[string]any)
	r.did("Saved", "save", "dsh_command, with %s, in %s%s", strings.Join(slices.Sorted(maps.Keys(saved)), ", "),
		file.path, file.backupNote())
	if os.Getenv("DEEPSEEK_API_KEY") != "" && saved["DEEPSEEK_API_KEY"] == nil {
		r.say("Warning: DEEPSEEK_API_KEY is not saved, and Codex and ssh do not pass it on; " +
			"enter the key under Settings, Models in DSH")
	}
	return nil
}

// spelling is a setting's key as the file has it, since settings are read in any letter case.
func spelling(table map[string]any, key string) string {
	for present := range table {
		if strings.EqualFold(strings.ReplaceAll(present, "_", ""), strings.ReplaceAll(key, "_", "")) {
			return present
		}
	}
	return key
}

// draftDSHCommand takes a line as it would be typed in a shell, with any NAME=value before the program.
func draftDSHCommand(settings *draft, commandKey, envKey, line string) error {
	words, err := config.SplitCommand(line)
	if err != nil {
		return err
	}
	variables := map[string]any{"PATH": lastingPath()}
	for _, name := range networkVariables {
		if variables[name] = nil; os.Getenv(name) != "" {
			variables[name] = os.Getenv(name)
		}
	}
	for ; len(words) > 0 && assignment.MatchString(words[0]); words = words[1:] {
		if name, value, _ := strings.Cut(words[0], "="); name != "DSH_HOME" { // DSH is always given this home
			variables[name] = value
		}
	}
	if len(words) == 0 {
		return fmt.Errorf("names no program; give one, or %s", NoCommand)
	}
	if words[0], err = FindProgram(words[0]); err != nil {
		return fmt.Errorf("names a program that cannot be run: %w", err)
	}
	settings.set(listOf(words...), commandKey)
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		settings.set(variables[name], envKey, name)
	}
	return nil
}

// FindProgram returns the absolute path of a command's first word. It keeps links, which outlast an upgrade.
func FindProgram(word string) (string, error) {
	program, err := paths.Expand(word)
	if err == nil && filepath.Base(word) != word {
		program, err = filepath.Abs(program)
	}
	if err != nil {
		return "", err
	}
	return exec.LookPath(program)
}

// lastingPath is PATH without the folders that depend on where, or by what, setup was run: npx adds several.
func lastingPath() string {
	var kept []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		isNpms := strings.HasSuffix(filepath.ToSlash(dir), "/node_modules/.bin") || filepath.Base(dir) == "node-gyp-bin"
		if filepath.IsAbs(dir) && !isNpms && !slices.Contains(kept, dir) {
			kept = append(kept, dir)
		}
	}
	return strings.Join(kept, string(os.PathListSeparator))
}
