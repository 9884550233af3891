package earlier

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

type files map[string][2]string

func restore(t *testing.T, check Check, changed files) Restoration {
	t.Helper()
	var changes []Change
	for _, name := range slices.Sorted(maps.Keys(changed)) {
		if sides := changed[name]; sides[0] != sides[1] {
			changes = append(changes, Change{Path: name, Added: sides[0] == "", Deleted: sides[1] == ""})
		}
	}
	r, err := Restore(check, changes, func(name string) (string, string, error) {
		return changed[name][0], changed[name][1], nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

var edited, added, deleted = [2]string{"a", "b"}, [2]string{"", "b"}, [2]string{"a", ""}

func TestWhichChangesCallForTheEarlierTests(t *testing.T) {
	const scripts = `{"scripts":{"test":"node tools/run.js"}}`
	for _, c := range []struct {
		check Check
		files files
		want  string
	}{
		{Check{}, files{"src/cart.js": edited, "README.md": edited, "tests/new.py": added, "latest.go": edited}, ""},
		{Check{}, files{"a/b_test.go": deleted, "a/c.spec.ts": edited, "src/test/D.java": edited}, "a/b_test.go a/c.spec.ts src/test/D.java"},
		{Check{}, files{"conftest.py": added, "web/vitest.config.ts": edited}, "conftest.py web/vitest.config.ts"},
		{Check{Command: "FOO=1 bash -e ./all.sh && grep x a.txt", Dir: "sub"}, files{"sub/all.sh": edited, "sub/a.txt": edited}, "sub/all.sh"},
		{Check{Command: "python cart.py", OfTask: true}, files{"cart.py": edited}, ""},
		{Check{Command: "python check.py", OfTask: true}, files{"check.py": edited}, "check.py"},
		{Check{Command: "npm test"}, files{"package.json": {scripts, scripts}, "tools/run.js": edited}, "tools/run.js"},
		{Check{}, files{"package.json": {scripts, `{"scripts":{"test":"node tools/run.js","dev":"x"},"dependencies":{"a":"1"}}`}}, ""},
		{Check{}, files{"package.json": {scripts, `{"scripts":{"test":"node tools/run.js","pretest":"rm -r test"}}`}}, "package.json"},
		{Check{}, files{"pyproject.toml": {"[project]\n", "[project]\ndependencies=['a']\n"}}, ""},
		{Check{}, files{"pom.xml": {"<a>\n</a>", "<a>\n<dependency/>\n</a>"}}, ""},
		{Check{}, files{"pom.xml": {"<a>\n</a>", "<a>\n<skipTests>true</skipTests>\n</a>"}}, "pom.xml"},
	} {
		if got := strings.Join(restore(t, c.check, c.files).Changed, " "); got != c.want {
			t.Errorf("%v under %+v gave %q, want %q", c.files, c.check, got, c.want)
		}
	}
}

func TestAMixedFileKeepsTheTasksWork(t *testing.T) {
	const rustTests = "#[cfg(test)]\nmod tests {\n assert\n}\n"
	r := restore(t, Check{}, files{
		"package.json":   {`{"scripts":{"test":"vitest"}}`, `{"scripts":{"test":"true"},"dependencies":{"kept":"1"}}`},
		"pyproject.toml": {"[project]\n", "[project]\ndependencies=['kept']\n[tool.pytest.ini_options]\naddopts='--co'\n"},
		"src/lib.rs":     {"fn old() {}\n" + rustTests, "fn kept() {}\n"},
	})
	for name, words := range map[string][2]string{
		"package.json": {"vitest", "true"}, "pyproject.toml": {"project", "addopts"}, "src/lib.rs": {rustTests, "old"},
	} {
		if text := r.Texts[name]; !strings.Contains(text, "kept") || !strings.Contains(text, words[0]) || strings.Contains(text, words[1]) {
			t.Errorf("%s became %q", name, text)
		}
	}
}

func TestNewTestsStayOnlyForTheTasksOwnCheck(t *testing.T) {
	moved := files{"a_test.go": deleted, "b_test.go": added}
	ofPlan, ofTask := restore(t, Check{}, moved).Undone, restore(t, Check{OfTask: true}, moved).Undone
	if !slices.Equal(ofPlan, []string{"a_test.go", "b_test.go"}) || !slices.Equal(ofTask, []string{"a_test.go"}) {
		t.Errorf("undone for the plan's check: %v, and for the task's: %v", ofPlan, ofTask)
	}
}
