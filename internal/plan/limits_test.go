package plan

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
)

// numbered joins count copies of a format, in which %[1]d is the copy's number and %[2]d the next.
func numbered(count int, format string) string {
	copies := make([]string, count)
	for i := range copies {
		copies[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(copies, ",")
}

func withSchema(schema string) string {
	return `{"tasks":[{"instruction":"x","outputSchema":` + schema + `}]}`
}

func compile(t testing.TB, text string) *Schema {
	t.Helper()
	var shape map[string]any
	if err := json.Unmarshal([]byte(text), &shape); err != nil {
		t.Fatal(err)
	}
	schema, err := CompileSchema(shape)
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestEveryKindOfReferenceCountsTowardsTheLimit(t *testing.T) {
	wanted := map[string]string{}
	for name, reference := range map[string]string{
		`"$id":"urn:x:d%[1]d"`:      `{"$ref":"urn:x:d%[2]d"}`,
		`"$anchor":"d%[1]d"`:        `{"$ref":"#d%[2]d"}`,
		`"$dynamicAnchor":"d%[1]d"`: `{"$dynamicRef":"#d%[2]d"}`,
		`"title":"d%[1]d"`:          `{"$dynamicRef":"#/$defs/d%[2]d"}`,
	} {
		doubling := numbered(40, `"d%[1]d":{`+name+`,"allOf":[`+reference+`,`+reference+`]}`)
		wanted[withSchema(`{"$defs":{`+doubling+`,"d40":{`+fmt.Sprintf(name, 40)+`}}}`)] = "expand to more than"
	}
	refuses(t, wanted)
}

func TestWhatIsCompiledOrExpandedHasALimit(t *testing.T) {
	rule := func(text string) string { return `{"tasks":[{"instruction":"x"}],` + text + `}` }
	tasks := func(count int, fields string) string {
		return `{"tasks":[` + numbered(count, `{"instruction":"x",`+fields+`}`) + `]}`
	}
	repeats := func(count int) string { return strings.Repeat("a{1000}", count) }
	long := strings.Repeat("x", 15_000)
	refuses(t, map[string]string{
		withSchema(`{"anyOf":[{"type":"string"},{"$ref":"#"}]}`):                                "form a loop",
		withSchema(`{"anyOf":[` + strings.Repeat("{},", 4000) + `{}]}`):                         "limit of 4000 objects",
		withSchema(`{"pattern":"` + repeats(101) + `"}`):                                        "limit of 100000 characters",
		tasks(12, `"outputSchema":{"pattern":"%[1]d`+repeats(90)+`"}`):                          "limit of 1000000 characters",
		tasks(150, `"outputSchema":{"title":"%[1]d`+long+`"}`):                                  "different schemas and checks",
		tasks(150, `"check":"echo %[1]d\necho `+long+`"`):                                       "different schemas and checks",
		rule(`"check":"` + strings.Repeat(`a\n`, 8000) + `"`):                                   "too many lines",
		rule(`"setup":"` + strings.Repeat(`{\n`, 500) + "a" + strings.Repeat(`\n}`, 500) + `"`): "nests too deeply",
		rule(`"protect":["` + strings.Repeat("{a,a}", 40) + `"]`):                               "braces written out",
		rule(`"protect":["` + long + `"]`):                                                      "protect[0] is 15000 bytes",
		rule(`"link":["*/*/*/*/*"]`):                                                            "wildcards at 5 levels",
		rule(`"env":{` + numbered(99, `"V%[1]d":"$V%[2]d${V%[2]d}"`) + `}`):                     "env.V0 is over the limit",
		rule(`"env":{` + numbered(20, `"V%[1]d":"`+long+`"`) + `}`):                             "env is over the limit",
		rule(`"protect":["test/, docs/"]`):                                                      "several globs",
		rule(`"protect":["*.{js, ts}"]`):                                                        "several globs",
		rule(`"protect":["./"]`):                                                                "matches no file",
	})
	if _, err := read(rule(`"env":{"PATH":"$A:$PATH","A":"$PATH"},"protect":["*.{js,ts}"],"link":["*/*/lib"]`)); err != nil {
		t.Errorf("a plan within the limits gave %v", err)
	}
}

func TestAResultCannotMakeAValidationRunAway(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + "1" + strings.Repeat("]", depth) }
	const twice = `"allOf":[{"items":{"%[1]s":"%[2]s"}},{"items":{"%[1]s":"%[2]s"}}]`
	for _, test := range []struct{ schema, result, want string }{
		{fmt.Sprintf(`{`+twice+`}`, "$ref", "#"), nested(60), "limit of work"},
		{fmt.Sprintf(`{"$schema":"https://json-schema.org/draft/2019-09/schema",`+twice+`}`, "$recursiveRef", "#"),
			nested(60), "limit of work"},
		// Only the running validation finds that the anchor is the outer one.
		{fmt.Sprintf(`{"$ref":"urn:inner","$defs":{"inner":{"$id":"urn:inner","$dynamicAnchor":"n","items":{"$dynamicRef":"#n"}},
			"a b":{"$defs":{"outer":{"$dynamicAnchor":"n",`+twice+`}}}}}`, "$dynamicRef", "#n"), nested(60), "limit of work"},
		{`{"items":{"anyOf":[` + strings.Repeat(`{"type":"null"},`, 999) + `{}]}}`,
			"[" + strings.Repeat("1,", 2000) + "1]", "limit of work"},
		{`{"allOf":[` + strings.Repeat(`{"additionalProperties":false},`, 999) + `{}]}`,
			"{" + numbered(5000, `"%[1]d":1`) + "}", "limit of work"},
		{`{}`, nested(65), "nested deeper"},
		{`{"minimum":1}`, "1e99999999", "over 400 digits"},
	} {
		schema := compile(t, test.schema)
		if fault := schema.Fault(test.result); !strings.Contains(fault, test.want) {
			t.Errorf("%.100s gave %q, want %q", test.schema, fault, test.want)
		}
		if fault := schema.Fault("[[1]]"); fault != "" {
			t.Errorf("%.100s then refused a small result: %s", test.schema, fault)
		}
	}
}

func TestAPatternStopsAtTheDeadline(t *testing.T) {
	schema := compile(t, `{"pattern":"a"}`)
	schema.compiled.Format = nil // so that only the pattern can see the time
	schema.meter.start()
	schema.meter.deadline = time.Time{}
	if fault := schema.fault(`"a"`); !strings.Contains(fault, "limit of work") {
		t.Errorf("the fault is %q", fault)
	}
}

func TestTheMeterChangesNoVerdict(t *testing.T) {
	schema := compile(t, `{"$schema":"http://json-schema.org/draft-07/schema#","items":{"properties":{
		"kind":{"enum":["bug","idea"]},"not":{"not":{"const":1}},"day":{"format":"date"},"id":{"pattern":"^a+$"}}}}`)
	const good = `{"kind":"bug","not":2,"day":"2026-01-02","id":"aa"}`
	for result, want := range map[string]string{
		"[" + strings.Repeat(good+",", 4900) + good + "]": "",
		`[{"kind":"x"}]`: "at '/0/kind': value must be one of 'bug', 'idea'",
		`[{"not":1}]`:    "at '/0/not'",
		`[{"day":"x"}]`:  "is not valid date",
		`[{"id":"ab"}]`:  "does not match pattern '^a+$'",
	} {
		if fault := schema.Fault(result); !strings.Contains(fault, want) || want == "" && fault != "" {
			t.Errorf("%.60s gave %q, want %q", result, fault, want)
		}
	}
}

func BenchmarkReadTheLargestPlan(b *testing.B) {
	text := "tasks:\n" + strings.Repeat("- instruction: "+strings.Repeat("word ", 300)+"\n  check: make test\n", MaxTasks)
	for b.Loop() {
		if _, err := read(text); err != nil {
			b.Fatal(err)
		}
	}
}
