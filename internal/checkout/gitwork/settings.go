package gitwork

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
)

// Settings are a repository's configuration from every scope, by key.
type Settings map[string]string

// Settings reads the configuration. A Folder with no GitDir has the user's and the system's alone.
func (f Folder) Settings(ctx context.Context) (Settings, error) {
	reader := inGitDir(f.GitDir)
	if f.GitDir == "" {
		reader = git{env: []string{"GIT_DIR=" + os.DevNull}}
	}
	listing, err := reader.run(ctx, "config", "--list", "-z")
	settings := Settings{}
	for _, entry := range splitNUL(listing) {
		key, value, hasValue := strings.Cut(entry, "\n")
		if !hasValue {
			value = "true"
		}
		settings[key] = value
	}
	return settings, err
}

// SHA256 reports whether the repository names its objects by that hash.
func (s Settings) SHA256() bool { return s["extensions.objectformat"] == "sha256" }

// Sparse reports whether some tracked files are left out of the working tree on purpose.
func (s Settings) Sparse() bool { return s["core.sparsecheckout"] == "true" }

// Filter turns files between their stored and their working form, as Git LFS and git-crypt do.
type Filter struct {
	Name    string `json:"name"`
	Clean   string `json:"clean,omitempty"`
	Smudge  string `json:"smudge,omitempty"`
	Process string `json:"process,omitempty"`
}

// Commands are the filter's shell commands.
func (f Filter) Commands() []string {
	return slices.DeleteFunc([]string{f.Clean, f.Smudge, f.Process}, func(command string) bool { return command == "" })
}

// Filters lists the filters that have a command, by name.
func (s Settings) Filters() []Filter {
	names := map[string]bool{}
	for key := range s {
		rest, isFilter := strings.CutPrefix(key, "filter.")
		if dot := strings.LastIndexByte(rest, '.'); isFilter && dot > 0 {
			names[rest[:dot]] = true
		}
	}
	var filters []Filter
	for _, name := range slices.Sorted(maps.Keys(names)) {
		prefix := "filter." + name
		filter := Filter{Name: name, Clean: s[prefix+".clean"], Smudge: s[prefix+".smudge"],
			Process: s[prefix+".process"]}
		if len(filter.Commands()) > 0 {
			filters = append(filters, filter)
		}
	}
	return filters
}

// Refusing returns a filter of the same name that fails with a reason, so that its files are not taken as they are.
func (f Filter) Refusing(reason string) Filter {
	command := "echo '" + strings.NewReplacer("'", `'\''`, "%", "%%").Replace(reason) + "' >&2; false"
	return Filter{Name: f.Name, Clean: command, Smudge: command}
}

// Partial reports whether the repository fetches some of its objects only when they are needed.
func (s Settings) Partial() bool {
	for key, value := range s {
		if key == "extensions.partialclone" || strings.HasSuffix(key, ".promisor") && value == "true" {
			return true
		}
	}
	return false
}
