package earlier

import (
	"encoding/json"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// mixedFiles hold tests or their settings beside dependencies or code, which the task's work may need.
// Each function returns the later text with the earlier tests, and whether that is another text.
var mixedFiles = map[string]func(before, after string) (string, bool){
	"package.json":     earlierScripts,
	"pyproject.toml":   earlierTools,
	"setup.cfg":        wholeIfTestsAreMentioned,
	"Cargo.toml":       wholeIfTestsAreMentioned,
	"pom.xml":          wholeIfTestsAreMentioned,
	"build.gradle":     wholeIfTestsAreMentioned,
	"build.gradle.kts": wholeIfTestsAreMentioned,
	"CMakeLists.txt":   wholeIfTestsAreMentioned,
}

func isMixed(file string) bool { return mixedFiles[path.Base(file)] != nil || path.Ext(file) == ".rs" }

func withEarlierTests(file, before, after string) (text string, differs bool) {
	if path.Ext(file) == ".rs" {
		return earlierTestModule(before, after)
	}
	return mixedFiles[path.Base(file)](before, after)
}

func packageScripts(manifest string) map[string]string {
	var fields struct{ Scripts map[string]string }
	_ = json.Unmarshal([]byte(manifest), &fields) // one that is not valid has none
	return fields.Scripts
}

// earlierScripts keeps a new script, unless npm would run it unasked around an earlier one.
func earlierScripts(before, after string) (string, bool) {
	var old, restored map[string]json.RawMessage
	if json.Unmarshal([]byte(before), &old) != nil || json.Unmarshal([]byte(after), &restored) != nil || restored == nil {
		return "", false
	}
	oldScripts, newScripts := packageScripts(before), packageScripts(after)
	scripts := map[string]string{}
	for name, script := range newScripts {
		if oldScripts[strings.TrimPrefix(strings.TrimPrefix(name, "pre"), "post")] == "" {
			scripts[name] = script
		}
	}
	maps.Copy(scripts, oldScripts)
	differs := !maps.Equal(scripts, newScripts)
	restored["scripts"], _ = json.Marshal(scripts)
	sameValue := func(a, b json.RawMessage) bool {
		var valueA, valueB any
		_, _ = json.Unmarshal(a, &valueA), json.Unmarshal(b, &valueB)
		return reflect.DeepEqual(valueA, valueB)
	}
	keys := []string{"jest", "mocha", "ava", "tap", "c8", "nyc", "eslintConfig", "eslintIgnore"}
	differs = putBack(restored, old, keys, sameValue) || differs
	text, err := json.MarshalIndent(restored, "", "  ")
	return string(text) + "\n", differs && err == nil
}

func earlierTools(before, after string) (string, bool) {
	var old, restored map[string]any
	if toml.Unmarshal([]byte(before), &old) != nil || toml.Unmarshal([]byte(after), &restored) != nil || restored == nil {
		return "", false
	}
	oldTools, _ := old["tool"].(map[string]any)
	tools, hasTools := restored["tool"].(map[string]any)
	if !hasTools {
		tools = map[string]any{}
		restored["tool"] = tools
	}
	keys := []string{"pytest", "coverage", "tox", "mypy", "pyright", "ruff", "pylint"}
	differs := putBack(tools, oldTools, keys, reflect.DeepEqual)
	text, err := toml.Marshal(restored)
	return string(text), differs && err == nil
}

// putBack gives some keys their old values, and reports whether any had another.
func putBack[V any](table, old map[string]V, keys []string, same func(a, b V) bool) (differed bool) {
	for _, key := range keys {
		value, existed := old[key]
		differed = differed || !same(table[key], value)
		delete(table, key)
		if existed {
			table[key] = value
		}
	}
	return differed
}

var testSetting = regexp.MustCompile(`(?i)skip|surefire|failsafe|exclude|ignore_?failures|failure_?ignore|enabled|onlyIf|` +
	`autotests|harness|\btest\s*[={]|\[\[test|add_test|addopts|testpaths|includes?\b.*test`)

// wholeIfTestsAreMentioned is for the files whose settings cannot be told from their dependencies.
func wholeIfTestsAreMentioned(before, after string) (string, bool) {
	settings := func(text string) []string {
		lines := strings.Split(strings.ReplaceAll(text, "\r", ""), "\n")
		return slices.DeleteFunc(lines, func(line string) bool { return !testSetting.MatchString(line) })
	}
	return before, !slices.Equal(settings(before), settings(after))
}

// testModule starts the tests that Rust keeps at the end of a source file.
var testModule = regexp.MustCompile(`(?m)^#\[cfg\(test\)\]\s*(pub )?mod \w+ *\{`)

func earlierTestModule(before, after string) (string, bool) {
	old := testModule.FindStringIndex(before)
	if old == nil {
		return "", false
	}
	code := after
	if changed := testModule.FindStringIndex(after); changed != nil {
		code = after[:changed[0]]
	}
	restored := code + before[old[0]:]
	return restored, restored != after
}
