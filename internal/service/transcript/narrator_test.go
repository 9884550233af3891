package transcript

import (
	"slices"
	"strings"
	"testing"

	"dshmcp/logtail"
)

func enqueue(start int, ids ...string) logtail.Splice {
	splice := logtail.Splice{Target: "next-turn", Start: start}
	for _, id := range ids {
		splice.Inserted = append(splice.Inserted, delegated(id))
	}
	return splice
}

func delegated(id string) logtail.Message {
	return logtail.Message{RPCID: "req-" + id, Source: "user", Text: id}
}

func bash(id, command string) logtail.ToolCall {
	return logtail.ToolCall{ID: id, Name: "bash", Arguments: `{"command":"` + command + `"}`}
}

func TestNarration(t *testing.T) {
	claim := logtail.Splice{Target: "next-turn", Removed: 1}
	withdraw := logtail.Splice{Target: "next-turn", Removed: 1, Canceled: true}
	ask := logtail.ToolCall{ID: "q", Name: "ask_user_question", Arguments: `{"questions":[` +
		`{"id":"a","header":"H","question":"One?","options":[{"label":"x"}]},{"id":"b","question":"Two?"}]}`}
	const asked = "question: H: One?\n- x\nTwo?"
	review := logtail.ToolCall{ID: "r", Name: "exit_plan_mode", Arguments: `{"plan":"# Plan"}`}
	const reviewed = "question plan review: # Plan"
	const sentBack = "Error: The user chose to keep planning; their feedback: add tests"
	for name, c := range map[string]struct {
		events []any
		want   []string
	}{
		"a prompt is told once, and those behind it are queued": {
			[]any{enqueue(0, "one", "two"), logtail.TurnStart{}, claim, delegated("one")},
			[]string{"task: one", "task queued: two"},
		},
		"a wake is no withdrawal": {
			[]any{enqueue(0, "one", "two"), withdraw, withdraw, enqueue(0, "two"), logtail.TurnStart{}},
			[]string{"task withdrawn: one", "task queued: two"},
		},
		"a turn fails before it logs its prompt": {
			[]any{enqueue(0, "one"), logtail.TurnStart{}, claim, logtail.TurnEnd{}},
			[]string{"task not given to the model: one"},
		},
		"each answer follows its question": {
			[]any{ask, logtail.ToolResult{
				CallID: "q", Text: `{"answers":[{"id":"a","selected":["x"]},{"id":"b","custom":"y"}]}`,
			}},
			[]string{asked, "answer: One? → x\nTwo? → y"},
		},
		"a turn's end cuts calls short": {
			[]any{ask, bash("c", "make"), logtail.TurnEnd{}},
			[]string{asked, "answer not given: The turn ended first.", "command failed: refused or cut short: make"},
		},
		"a command that waits for approval has not begun": {
			[]any{bash("c", "rm x"), bash("d", "ls"), logtail.ApprovalAsked{ID: "a", CallID: "c"}},
			[]string{"approval: rm x", "command no result yet: ls"},
		},
		"a job's end beats what the command printed": {
			[]any{
				bash("c", "lie"), logtail.JobStart{CallID: "c"}, logtail.JobEnd{CallID: "c", Exit: logtail.Exit{Known: true}},
				logtail.ToolResult{CallID: "c", Exit: logtail.Exit{Known: true, Code: 9}},
			},
			[]string{"command exit 0: lie"},
		},
		"a crash leaves no background job": {
			[]any{bash("c", "make"), logtail.JobStart{CallID: "c"}, logtail.ToolResult{
				CallID: "c", IsError: true, Text: "The tool call was interrupted after it was recorded.",
			}},
			[]string{"command cut short when DSH stopped: make"},
		},
		"a plan's review is a question": {
			[]any{
				review, logtail.ToolResult{CallID: "r", IsError: true, Text: sentBack},
				review, logtail.ToolResult{CallID: "r", Text: "Plan approved — plan mode exited"},
			},
			[]string{reviewed, "answer: Keep planning. add tests", reviewed, "answer: Approved."},
		},
		"a background job is told of twice": {
			[]any{
				bash("c", "serve"), logtail.JobStart{CallID: "c"}, logtail.ToolResult{CallID: "c"}, logtail.TurnEnd{},
				logtail.JobEnd{CallID: "c", Exit: logtail.Exit{Known: true, Code: 2}},
			},
			[]string{"command started as a background job: serve", "command failed: exit 2, as a background job: serve"},
		},
	} {
		var open unfinished
		var said []Utterance
		for _, data := range c.events {
			// Any event may begin a stretch, and a stretch may be read again.
			for _, counts := range []bool{false, true} {
				teller := narrator{unfinished: open.clone()}
				if told := teller.hear(logtail.Event{Data: data}); counts {
					said, open = append(said, told...), teller.unfinished
				}
			}
		}
		var got []string
		for _, utterance := range append(said, (&narrator{unfinished: open}).pending()...) {
			got = append(got, strings.TrimSpace(utterance.Source+" "+utterance.Kind)+": "+utterance.Text)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}
