package e2e

import (
	"cmp"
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

// checkCouldBePresent refuses a path whose absence proves nothing, since it is mistyped or its parent is absent too.
func (r reply) checkCouldBePresent(path string) error {
	name := path
	if dot := strings.LastIndex(path, "."); dot >= 0 {
		name = path[dot+1:]
		if parent := path[:dot]; !r.Get(parent).Exists() {
			return fmt.Errorf("there is no %s at all", parent)
		}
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
		"plans": true, "tasks.0.repeated": true, "tasks.1": true,
		"plnas": false, "tasks.0.repaeted": false, "task.0.repeated": false,
	} {
		if err := r.checkCouldBePresent(path); (err == nil) != isSound {
			t.Errorf("%s gives %v", path, err)
		}
	}
}
