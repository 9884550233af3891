package plan

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestLinesBecomeItemsHoweverTheyWerePrinted(t *testing.T) {
	const want = `[{a b.py 1: first
3: third} {c.py 2: second} {d.py }]`
	for _, output := range []string{
		"a b.py\t1: first\nc.py\t2: second\na b.py\t3: third\nd.py\n",
		"\ufeffa b.py\t1: first\r\n\r\nc.py \t 2: second\r\n  \x1b[1ma b.py\x1b[0m\t3: third\r\nd.py\t\r\nd.py",
	} {
		if items, err := ItemsOfLines(output); err != nil || fmt.Sprint(items) != want {
			t.Errorf("%q gave %q, %v", output, items, err)
		}
	}
	if _, err := ItemsOfLines(strings.Repeat("x", maxItemBytes+1)); err == nil {
		t.Error("a line that is too long was taken as an item")
	}
	items, _ := ItemsOfLines(strings.Repeat("a\t0123456789\n", 10_000))
	if detail := items[0].Detail; len(detail) > maxDetailBytes+100 || !strings.Contains(detail, "10000 lines") {
		t.Errorf("a detail of %d bytes ends with %q", len(detail), detail[len(detail)-60:])
	}
}

func TestAResultsListBecomesItems(t *testing.T) {
	schema := map[string]any{"properties": map[string]any{"bugs": true}}
	for _, c := range []struct{ result, field, want string }{
		{`["a","b","a",""]`, "", "[{a } {b }]"},
		{`{"note":"x","bugs":[7,{"line":1},"two\nlines"]}`, "", "[{7 } {2 {\"line\":1}} {3 two\nlines}]"},
		{`{"bugs":["a"],"more":["b"]}`, "more", "[{b }]"},
		{`{}`, "bugs", "[]"},
		{`{}`, "bogs", `has no list named "bogs"`},
		{`{"bugs":"a"}`, "bugs", `has no list named "bugs"`},
		{`{"bugs":["a"],"more":["b"]}`, "", "is no list; name the field that is one, as TASK.FIELD"},
	} {
		elements, err := ListIn(c.result, c.field, schema)
		items, _ := ItemsOfList(elements)
		got := fmt.Sprint(items)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("%s under %q gave %s", c.result, c.field, got)
		}
	}
}

func TestASubjectIsTheFirstSentence(t *testing.T) {
	for instruction, want := range map[string]string{
		"Port {item}. Keep its tests.":         "Port cart.js",
		"\n## Port {item}:\r\nas follows":      "Port cart.js",
		"移植 {item}。保留测试。":                      "移植 cart.js",
		strings.Repeat("word ", 20) + "{item}": strings.Repeat("word ", 13) + "word…",
	} {
		if got := (Task{Instruction: instruction}).SubjectFor("cart.js"); got != want {
			t.Errorf("%q gave %q", instruction, got)
		}
	}
}

func TestAWrittenPlanReadsBackTheSame(t *testing.T) {
	spec := Spec{Rules: Rules{
		Check: "! grep x", FinalCheck: "a\n  b # c", MaxCost: 0.25, Repairs: new(0), Escalate: Escalation{ReasoningEffort: "max"},
		Env: map[string]any{"V": "3.10", "ON": "yes"},
	}, Tasks: []Task{
		{Name: "007", Instruction: " Fix bug #412: {item}\n\tnow\x1b ", Items: []string{"3.10", "no", "a, b"}},
		{Instruction: "null", ItemsFrom: "007.list", OutputSchema: map[string]any{"enum": []any{"true", true}}},
	}}
	var file bytes.Buffer
	if err := WriteFile(&file, spec); err != nil {
		t.Fatal(err)
	}
	text := file.String()
	var read Spec
	if err := ReadFile("plan.yaml", &file, &read); err != nil || !reflect.DeepEqual(read, spec) {
		got, _ := json.Marshal(read)
		t.Errorf("%s\nreads as %s, %v", text, got, err)
	}
}

func TestFieldsThatContradictEachOtherAreRefused(t *testing.T) {
	for cause, task := range map[string]Task{
		"only one of":    {Items: []string{"a"}, ItemsCommand: "ls"},
		"has none":       {ItemsFrom: "a", Rounds: 2},
		"never pasted":   {ItemsCommand: "ls", Check: "test -f {item}"},
		"read-only task": {Review: "x", Permissions: ReadOnly},
		"one line":       {Subject: "a\nb"},
	} {
		task.Instruction = "Do {item}."
		if err := (Spec{Tasks: []Task{task}}).Validate(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%+v gave %v", task, err)
		}
	}
}
