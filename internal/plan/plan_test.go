package plan

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func read(text string) (spec Spec, err error) {
	err = ReadFile("-", strings.NewReader(text), &spec)
	if err == nil {
		err = spec.Validate()
	}
	return spec, err
}

func TestYAMLAsPeopleSaveItReadsLikeJSON(t *testing.T) {
	want, err := read(`{"repairs":1,"env":{"PORT":"08080"},"tasks":[
		{"name":"7","instruction":"Test on {item}.","items":["1.10","2026-01-02"],"outputSchema":{"minimum":3}}]}`)
	if err != nil {
		t.Fatal(err)
	}
	got, err := read("\ufeffrepairs: 1\r\nenv: {PORT: 08080}\r\n" +
		"tasks:\r\n- name: 7\r\n  instruction: Test on {item}.\r\n" +
		"  items: [1.10, 2026-01-02]\r\n  output_schema: {minimum: 3}\r\n")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(schemaText(want), schemaText(got)); diff != "" {
		t.Error(diff)
	}
}

func TestBadPlansAreRefusedByName(t *testing.T) {
	task := func(fields string) string { return `{"tasks":[{"name":"a","instruction":"Do {item}",` + fields + `}]}` }
	doubling := `"d0":{"type":"string"}`
	for i := 1; i < 40; i++ {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%[2]d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	nested := strings.Repeat(`{"items":`, 40) + "{}" + strings.Repeat("}", 40)
	for text, want := range map[string]string{
		`{}`:                      "tasks is required",
		``:                        "empty",
		task(`"items":[]`):        `task "a": items is empty`,
		task(`"items":["x"," "]`): "items[1] is empty",
		task(`"items":["x"],"check":"test -f {item}"`):                  "$DSHMCP_ITEM",
		task(`"items":["x"` + strings.Repeat(`,"x"`, MaxTasks) + `]`):   "10001 tasks",
		task(`"outputSchema":{"type":"objekt"}`):                        `task "a": outputSchema`,
		task(`"outputSchema":` + nested):                                "nested more than 32",
		task(`"outputSchema":{"$defs":{` + doubling + `}}`):             "expand to more than",
		`{"protect":["a["],"tasks":[{"instruction":"x"}]}`:              "not a glob",
		`{"protect":["!a"],"tasks":[{"instruction":"x"}]}`:              "negation",
		`{"env":{"A=B":"c"},"tasks":[{"instruction":"x"}]}`:             "not a variable's name",
		`{"env":{"A":["c"]},"tasks":[{"instruction":"x"}]}`:             "env.A must be text",
		`{"tasks":[{"instruction":"x"},{"instruction":"y","nedds":1}]}`: "tasks[1].nedds",
	} {
		if _, err := read(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.100s gave %v, want %q", text, err, want)
		}
	}
}

func TestSchemaFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		t.Error("the schema was fetched")
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "schema.json")
	if err := os.WriteFile(file, []byte("{}"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, location := range []string{server.URL + "/schema.json", "file://" + filepath.ToSlash(file)} {
		for _, keyword := range []string{"$ref", "$schema"} {
			_, err := CompileSchema(map[string]any{keyword: location})
			if err == nil || !strings.Contains(err.Error(), "never fetches") {
				t.Errorf("%s %s gave %v", keyword, location, err)
			}
		}
	}
	if _, err := CompileSchema(map[string]any{"$schema": "http://json-schema.org/draft-07/schema#"}); err != nil {
		t.Errorf("a draft that is built in was refused: %v", err)
	}
}

func TestResultIsFoundInAnAnswer(t *testing.T) {
	var shape map[string]any
	_ = json.Unmarshal([]byte(`{"type":"object","required":["n"],"properties":{"n":{"minimum":1}}}`), &shape)
	schema, err := CompileSchema(shape)
	if err != nil {
		t.Fatal(err)
	}
	for answer, want := range map[string]string{
		` { "n": 1 } `: `{"n":1}`,
		"Here:\r\n```json\r\n{\"n\": 2}\r\n```\r\nBye": `{"n":2}`,
		`See [this]. It is {"n": 3}, not {"m": 1}.`:    `{"n":3}`,
		`{"n":12345678901234567890}`:                   `{"n":12345678901234567890}`,
		`{"n":1} or {"n":2}`:                           "several",
		`{"n":0}`:                                      "minimum",
		`{"all":[{"n":1}], oops}`:                      "no JSON value",
		`{"all":[{"n":1}`:                              "no JSON value",
		"No issues.":                                   "no JSON value",
	} {
		result, fault := schema.Extract(answer)
		if string(result) != want && (result != nil || !strings.Contains(fault, want)) {
			t.Errorf("%q gave %s and %q, want %s", answer, result, fault, want)
		}
	}
}

func TestProtectionReadsLikeGitignore(t *testing.T) {
	protection, err := NewProtection([]string{"*_test.go", "fixtures/", "./ci/*.yml", "/Makefile", "spec/**/*.{js,ts}"})
	if err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{
		"a_test.go": true, "x/y/a_test.go": true, "x/fixtures/a/b": true, "ci/a.yml": true, "Makefile": true,
		"spec/a.ts": true, "a.go": false, "x/Makefile": false, "x/ci/a.yml": false, "spec/a.md": false,
	} {
		if protection.Covers(path) != want {
			t.Errorf("Covers(%q) is %t", path, !want)
		}
	}
}
