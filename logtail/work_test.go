package logtail

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// decodeRow gives the data of the one event that a row yields.
func decodeRow(t *testing.T, row string, detail Detail) any {
	t.Helper()
	events := scan(t, plain.file(t, header(NewestFormat, ""), rows(0, row)), detail)
	if len(events) != 1 {
		t.Fatalf("%.200s gave %d events", row, len(events))
	}
	return events[0].Data
}

func quoted(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded)
}

// eachResult decodes a tool's text in each place where DSH logs one, and with each Detail.
func eachResult(t *testing.T, text string, check func(ToolResult)) {
	t.Helper()
	content := fmt.Sprintf(`[{"type":"text","text":%s}]`, quoted(text))
	for _, row := range []string{
		`tool/result {"message":{"content":` + content + `}}`,
		`tool/result {"message":{"content":[{"type":"tool-result","content":` + content + `}]}}`,
		`tool/result {"message":{"content":[{"text":` + quoted(text) + `,"type":"text"}]}}`,
		`tool/ptc-dispatch {"subCallId":"c","content":` + content + `}`,
	} {
		check(decodeRow(t, row, Brief).(ToolResult))
		check(decodeRow(t, row, Full).(ToolResult))
	}
}

func TestCommandsExitIsFoundBehindWhateverFollowsIt(t *testing.T) {
	long := strings.Repeat("a line of output\n", 5000)
	path := strings.Repeat(`C:\deep`, 40)
	spilled := "\n\n(Omitted 9 bytes. Full formatted result stored at: " + path + ". Use read.)"
	const reset = "\nThe persistent bash shell was reset; the next call starts with a fresh directory and environment."
	code := func(n int) Exit { return Exit{Known: true, Code: n} }
	killed := Exit{Known: true, Killed: true}
	for ending, want := range map[string]Exit{
		"[exit code: 1]":                      code(1),
		"[exit code: -1073741510]":            code(-1073741510),
		"[exit code: 2]" + spilled:            code(2),
		"[Command finished with exit code 0]": code(0),
		"[Command finished with exit code 3]": code(3),
		"[shell exited: code 4]" + reset:      code(4),
		"[shell exited: code 0]" + reset:      code(0),

		"[shell exited: code 5]" + reset + spilled:            code(5),
		"[Command timed out or OOM]" + reset:                  killed,
		"[shell killed by signal: SIGKILL]" + reset:           killed,
		"[timed out after 9ms]\n[killed by signal: SIGTERM]":  killed,
		"[exit code: 1]\n[Command finished with exit code 0]": code(0),

		"[exit code: 1]\nand more": {},
		"all passed" + spilled:     {},
		"[1, 2]":                   {},
	} {
		eachResult(t, long+ending, func(result ToolResult) {
			if result.Exit != want || result.BadExit != want.Failed() {
				t.Errorf("%q gave %+v, want %+v", ending, result.Exit, want)
			}
		})
	}
}

func TestResultsNameWhatTheyStarted(t *testing.T) {
	reminder := `{"id":"schedule-1","kind":"after","prompt":"` + strings.Repeat("x", 5000) + `"}`
	for text, want := range map[string]Effect{
		"started subagent c1":                             {StartedSubagent, "c1"},
		"message delivered to agent c1":                   {MessagedSubagent, "c1"},
		"message queued as the next turn for subagent c1": {MessagedSubagent, "c1"},
		"interrupt requested for agent c1":                {InterruptedSubagent, "c1"},
		"started background job bash-1":                   {StartedJob, "bash-1"},
		reminder:                                          {SetReminder, "schedule-1"},
		`{"id":"schedule-1","deleted":true}`:              {DeletedReminder, "schedule-1"},
		`{"id":"schedule-1","deleted":false}`:             {},
		"started subagent c1\n[status: running]":          {},
		"it started subagent c1":                          {},
	} {
		eachResult(t, text, func(result ToolResult) {
			if result.Effect != want {
				t.Errorf("%.60q gave %+v, want %+v", text, result.Effect, want)
			}
		})
	}
}

func TestMessagesNameTheirSenders(t *testing.T) {
	const jobEnded = "background job bash-1 (bash: make) finished [status: completed, exit code: 2]. Read its output."
	failedJob := Sender{ID: "bash-1", Ended: true, Exit: Exit{Known: true, Code: 2}}
	for _, c := range []struct {
		source, text string
		want         Sender
	}{
		{`"kind":"subagent-settled","senderSessionId":"c1"`, "", Sender{ID: "c1", Ended: true}},
		{`"kind":"agent-message","senderSessionId":"c1"`, "", Sender{ID: "c1"}},
		{`"kind":"goal","round":3`, "", Sender{ID: GoalID, Round: 3}},
		{`"kind":"tool-jobs"`, jobEnded, failedJob},
		{`"kind":"plugin","plugin":"tool-jobs"`, jobEnded, failedJob},
		{`"kind":"schedule"`, "[SCHEDULE REMINDER]\nschedule_id_json: \"s1\"", Sender{ID: "s1", Ended: true}},
		{`"kind":"schedule"`, "[SCHEDULE REMINDER BATCH]\n[{\"schedule_id\":\"s1\"}]", Sender{ID: "s1"}},
		{`"kind":"plugin:dshmcp"`, "", Sender{ID: PluginID}},
		{`"kind":"user"`, jobEnded, Sender{}},
	} {
		row := fmt.Sprintf(`user/message {"source":{%s},"content":[{"type":"text","text":%s}]}`,
			c.source, quoted(c.text))
		if got := decodeRow(t, row, Brief).(Message).From; got != c.want {
			t.Errorf("%s gave %+v, want %+v", row, got, c.want)
		}
	}
}

func TestEventsOfBackgroundWork(t *testing.T) {
	for _, c := range []struct {
		row  string
		want any
	}{
		{`session/end-seed {}`, Reloaded{}},
		{`subagent/catalog {"childId":"c1"}`, Subagent{ID: "c1"}},
		{`subagent/descriptor {"label":"count them"}`, SubagentLabel("count them")},
		{
			`goal/change {"operation":"block","goal":{"blockedReason":{"code":"round-limit","message":"m"}}}`,
			Goal{"block", Failure{"round-limit", "m"}},
		},
		{
			`job/settled {"jobId":"j","toolCall":{"callId":"c"},"status":"completed",` +
				`"cause":"producer","detail":"exit code: 1; x"}`,
			JobEnd{"j", "c", "producer", Exit{Known: true, Code: 1}},
		},
		{
			`todo/write {"todos":[{"status":"completed"},{"content":"b","status":"in_progress"},{"status":"pending"}]}`,
			Todos{Done: 1, Total: 3, Current: "b"},
		},
		{
			`tool/call {"callId":"c","name":"job_kill","arguments":"{\"job_id\":\"j\"}"}`,
			ToolCall{ID: "c", Name: "job_kill", JobID: "j"},
		},
	} {
		if got := decodeRow(t, c.row, Brief); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s gave %+v, want %+v", c.row, got, c.want)
		}
	}
}

func TestEventsOfLaterDSH(t *testing.T) {
	for row, want := range map[string]any{
		`subagent/catalog {"version":3,"childId":"c","name":"reviewer"}`: Subagent{ID: "c", Name: "reviewer"},
		`workspace-root/change {"cwd":"/elsewhere"}`:                     Directory("/elsewhere"),
	} {
		if got := decodeRow(t, row, Brief); got != want {
			t.Errorf("%s gave %#v", row, got)
		}
	}
}
