package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"dshmcp/internal/dev/lab"
)

// fieldNames are the names that the shipped Go gives to JSON fields, in a tag or as a map's key.
var fieldNames = sync.OnceValues(func() (map[string]bool, error) {
	named := regexp.MustCompile(`json:"(\w+)|"(\w+)":|\["(\w+)"\] =`)
	names, source := map[string]bool{}, os.DirFS("../../..")
	err := fs.WalkDir(source, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case path == "internal/dev" || path == ".git" && entry.IsDir():
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		text, err := fs.ReadFile(source, path)
		for _, match := range named.FindAllStringSubmatch(string(text), -1) {
			names[cmp.Or(match[1:]...)] = true
		}
		return err
	})
	return names, err
})

// lastStep splits a path into its parent and its last name, which may be the one in a query such as #(name=="x").
var lastStep = regexp.MustCompile(`^(?:(.*)\.)?(?:(\w+)|#\((\w*).*\))$`)

// checkCouldBePresent refuses a path whose absence proves nothing, since it is mistyped or its parent is absent too.
func (r reply) checkCouldBePresent(path string) error {
	parts := lastStep.FindStringSubmatch(path)
	if parts == nil {
		return errors.New("it does not end in a name, an index or a query")
	}
	parent, name := parts[1], cmp.Or(parts[2], parts[3])
	if parent != "" && !r.Get(parent).Exists() {
		if isQuery := parts[2] == ""; isQuery {
			return r.checkCouldBePresent(parent) // an empty list may be left out
		}
		return fmt.Errorf("there is no %s at all", parent)
	}
	if name == "" {
		return nil // the query is on plain values
	}
	names, err := fieldNames()
	if _, isNoIndex := strconv.Atoi(name); err == nil && isNoIndex != nil && !names[name] {
		return fmt.Errorf("no reply has a field %q", name)
	}
	return err
}

func TestOnlyAPathThatCouldBePresentIsTakenForAbsent(t *testing.T) {
	r := reply{lab.ToolResult{Text: `{"tasks":[{}]}`}, t}
	for path, isSound := range map[string]bool{
		"plans": true, `notes.#(%"*x*")`: true, "tasks.0.repeated": true, "tasks.1": true, `tasks.#(status=="a.b")`: true,
		"plnas": false, `ntoes.#(%"*x*")`: false, "tasks.0.repaeted": false, "task.0.repeated": false, `tasks.#(statsu=="x")`: false,
	} {
		if err := r.checkCouldBePresent(path); (err == nil) != isSound {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
