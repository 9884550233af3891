package plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// oneTask starts a plan whose next line is the third, and belongs to its task if it is indented.
const oneTask = "tasks:\n- instruction: Do {item}.\n"

func TestOrdinaryFormsReadLikeCleanOnes(t *testing.T) {
	for typed, clean := range map[string]string{
		oneTask + "  worktree: no":                                oneTask + "  worktree: false",
		oneTask + "changes_tests: Yes":                            oneTask + "changesTests: true",
		oneTask + "maxTokens: 5_000_000":                          oneTask + "maxTokens: 5000000",
		"# A plan\n%YAML 1.2\n---\n" + oneTask + "---\n":          oneTask,
		strings.ReplaceAll(oneTask, "\n", "\r"):                   oneTask,
		"{tasks: [{instruction: 'Do {item}.'}]}":                  oneTask,
		oneTask + "check: npm test   # must pass":                 oneTask + "check: npm test",
		oneTask + "check: npm test # must pass":                   oneTask + "check: npm test",
		oneTask + "repairs: 1 #few":                               oneTask + "repairs: 1",
		oneTask + "#- instruction: no\n#1 was dropped":            oneTask,
		"tasks:\n- instruction: Do {item}. # why":                 oneTask,
		"tasks:\n- instruction: Port C#  # why":                   "tasks: [{instruction: 'Port C#'}]",
		oneTask + "check: make\n  test":                           oneTask + "check: make test",
		oneTask + "  items: cart, pay":                            oneTask + "  items: [cart, pay]",
		oneTask + "  items: |\n    the cart\n    - pay\n":         oneTask + "  items: [the cart, pay]",
		oneTask + "  items: '[3.10]'":                             oneTask + "  items: ['3.10']",
		oneTask + "  items: [True, !!str 010]":                    oneTask + "  items: ['True', '010']",
		oneTask + "  needs: the cart, pay":                        oneTask + "  needs: [the cart, pay]",
		oneTask + "protect: test/, *.{js,ts}":                     oneTask + "protect: [test/, '*.{js,ts}']",
		`{"tasks":[{"instruction":"Do {item}.","items":[3.10]}]}`: oneTask + "  items: ['3.10']",
		`{"tasks":[{"instruction":"\ud83d\ude00 a\/b"}]}`:         "tasks: [{instruction: 😀 a/b}]",

		"x-a: &a {model: m, name: lost}\nx-n: &n 3\ntasks:\n- {<<: *a, name: b, instruction: x, outputSchema: {maximum: *n}}": `
			{"tasks":[{"model":"m","name":"b","instruction":"x","outputSchema":{"maximum":3}}]}`,
		oneTask + "  outputSchema: {properties: {true: {const: null}, 404: false}}": `
			{"tasks":[{"instruction":"Do {item}.","outputSchema":{"properties":{"true":{"const":null},"404":false}}}]}`,
	} {
		got, err := read(typed)
		want, cleanErr := read(clean)
		if err != nil || cleanErr != nil {
			t.Errorf("%q gave %v, and its clean form %v", typed, err, cleanErr)
		} else if diff := cmp.Diff(schemaText(want), schemaText(got)); diff != "" {
			t.Errorf("%q: %s", typed, diff)
		}
	}
}

// refuses checks that each text is refused with a short message that holds the given words.
func refuses(t *testing.T, wanted map[string]string) {
	t.Helper()
	for text, want := range wanted {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 2000 {
			t.Errorf("%.150q gave %.300v, want %q", text, err, want)
		}
	}
}

func TestWhatCouldBeMisreadIsRefusedWithItsLine(t *testing.T) {
	refuses(t, map[string]string{
		oneTask + "  check: ! grep -q old a.js":          "line 3: YAML drops a !",
		oneTask + "  check: !grep -q old a.js":           "line 3: YAML drops a !",
		oneTask + "- {name: 购物车, check: &c ! grep a}":    "line 3: YAML drops a !",
		oneTask + "- instruction: &mut self must go":     "line 3: YAML drops &mut",
		oneTask + "- instruction: Fix #412, but keep it": "line 3: YAML takes #",
		oneTask + "- instruction: Drop the # signs":      "line 3: YAML takes #",
		oneTask + "- instruction: Fix\n    issue #412":   "line 3: YAML takes #",
		oneTask + "- instruction: Fix\n    #412 at once": "line 3: YAML takes #",
		oneTask + "  items:\n  - issue #412":             "line 4: YAML takes #",
		oneTask + "  name: #412":                         "line 3: YAML takes #",
		oneTask + `check: grep "a # b" c`:                "line 3: YAML takes #",
		oneTask + "check:\n  make test\n  make lint":     "line 4: YAML joins these lines",
		oneTask + "  items:\n    -cart\n    -pay":        "line 4: YAML joins these lines",
		oneTask + "  items: cart pay":                    "line 3: tasks[0].items is one text",
		oneTask + "  items:":                             "items is empty",
		oneTask + "  items: ''":                          "items is empty",
		oneTask + `  items: ["src\api\new.ts"]`:          "line 3: a backslash",
		oneTask + "protect: [“test/”]":                   "line 3: curly quotes",
		oneTask + "protect: test/; docs/":                "line 3: protect is one text",
		oneTask + "protect:\n- *.js":                     "line 4: did not find expected alphabetic",
		oneTask + "check: *nothing":                      "line 3: *nothing names no anchor",
		oneTask + "check: [ -f a ]":                      "line 3: check must be text",
		oneTask + "maxTokens: 5.000":                     "line 3: maxTokens must be a whole number",
		oneTask + "  nedds: a":                           "line 3: unknown argument",
		oneTask + "---\n" + oneTask:                      "line 3: --- starts a second document",
		oneTask + "  instruction: again":                 `line 3: "instruction" is given already on line 2`,
		"name:\u00a0a\n" + oneTask:                       "line 1: it has a no-break",
		oneTask + "\tname: a":                            "line 3: it is indented with a tab",
		oneTask + "- instruction: Note: this":            "line 3: mapping values are not allowed",
		oneTask + "  outputSchema: {maximum: .inf}":      "line 3: JSON has no number",
		oneTask + "name: caf\xe9":                        "line 3: the text is not UTF-8",
		"```yaml\n" + oneTask + "```":                    "line 1: this is a Markdown fence",
		"- instruction: x":                               "line 1: a plan starts with its fields",
		"{\x00\"\x00":                                    "line 1: the text is not UTF-8",
		"{\"name\": \"a\",\n\"name\": \"b\"}":            `line 2: "name" is given already on line 1`,
		"{\"name\": \"a\",\n// why\n\"check\": \"b\"}":   "JSON has no comments",
		"{\"name\": \"a\",\n}":                           "line 2: it is not valid JSON",
		`{"name": "src\api"}`:                            "write a backslash as",
		`{"tasks":[{"items":["src\new\test.ts"]}]}`:      "line 1: a backslash",
		"{\"tasks\":[\n{\"instruction\":\"x\"},\n{}\n]}": "line 3: tasks[1].instruction is required",
	})
}

func TestAFileNamedJSONIsNeverReadAsYAML(t *testing.T) {
	err := ReadFile("PLAN.JSON", strings.NewReader("{tasks: [{instruction: x // why\n}]}"), &Spec{})
	if err == nil || !strings.Contains(err.Error(), "not valid JSON") {
		t.Errorf("the error is %v", err)
	}
}

func TestAFileCannotExpandPastItsLimits(t *testing.T) {
	doubling := "x-0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	longAnchor := "x-a: &a " + strings.Repeat("x", 100_000) + "\n"
	refuses(t, map[string]string{
		doubling + "link: *a39":                                   "limit of 500000 keys and values",
		longAnchor + "link: [" + strings.Repeat("*a,", 200) + "]": "over the limit of 16777216 bytes",
		"link: &a [*a]":                                           "nested deeper",
		"env: &a {<<: *a}":                                        "nested deeper",
		"link: [" + strings.Repeat("a,", maxFileValues) + "]":     "over the limit of 500000 for YAML",
		`{"link":[` + strings.Repeat("1,", maxFileValues) + "1]}": "limit of 500000 keys and values",
		oneTask + strings.Repeat("  instruction: do it\n", 5000):  "line 3:",
	})
}
