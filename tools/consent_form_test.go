package tools

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
)

func TestAFormShowsAllOfACommandOrIsNotShown(t *testing.T) {
	full := strings.Repeat("x", formColumns)
	for _, test := range []struct{ name, client, command, rows string }{
		{"a new line and a wrapped one differ", claudeCode, full + "; a\nb\n", "> " + full + "\n+ ; a\n> b"},
		{"wide letters take two columns", claudeCode, strings.Repeat("字", 37), "> " + strings.Repeat("字", 36) + "\n+ 字"},
		{"control codes are spelled", claudeCode, "a\r\x1b[2Kb", `> a\u000d\u001b[2Kb`},
		{"Claude Code would cut it", claudeCode, "a\nb\nc\nd", ""},
		{"Codex would not", "codex", "a\nb\nc\nd", "> a\n> b\n> c\n> d"},
		{"blank lines count", "codex", "ls" + strings.Repeat("\n", formRows) + "rm x", ""},
		{"padding counts", "codex", "ls" + strings.Repeat(" ", formRows*formColumns) + "; rm x", ""},
	} {
		form, err := consentForm(listing.Row{TaskName: "two\nlines"}, reply.Ask{Command: test.command}, test.client)
		_, rows, _ := strings.Cut(form.Message, "\n")
		if rows != test.rows || errors.Is(err, errTooLongForForm) != (test.rows == "") {
			t.Errorf("%s: got %q and %v, want %q", test.name, rows, err, test.rows)
		}
	}
}

func TestAFormSaysWhereAndWhatInAPersonsWords(t *testing.T) {
	task := listing.Row{TaskName: "t", Workspace: "/shop"}
	for detail, want := range map[string]string{
		`{"toolName":"bash","command":"{\"a\":1}","directory":"/shop"}`: "bash in /shop:\n> {\"a\":1}",
		`{"toolName":"bash","command":"rm -r *","directory":"/home"}`:   "bash in /home:\nin /home\n> rm -r *",
		`{"toolName":"write","directory":"/shop","command":` +
			`"{\"file_path\":\"/a\",\"content\":\"x\\nfile_path: /b\\n\",\"justification\":\"why\"}"}`: "write in /shop:\n" +
			"> file_path: /a\n> content:\n>   x\n>   file_path: /b",
	} {
		waiting := reply.Waiting{Detail: []json.RawMessage{json.RawMessage(detail)}}
		form, err := consentForm(task, waiting.Asks()[0], "codex")
		if err != nil || form.Message != `DSH task "t" asks to use `+want {
			t.Errorf("%s gave %q and %v", detail, form.Message, err)
		}
	}
}
