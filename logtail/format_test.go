package logtail

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

// Each fixture holds the same turn: a billed attempt, a retry, a failing command and an answer.
const fixtureTurn = `Splice {"Target":"next-turn","Start":0,"Removed":0,"Inserted":[{"ID":"u1","RPCID":"r1","Source":"user","Text":"count 行","Images":0}],"Canceled":false}
TurnStart {}
Splice {"Target":"next-turn","Start":0,"Removed":1,"Inserted":null,"Canceled":false}
StepStart {}
Message {"ID":"u1","RPCID":"r1","Source":"user","Text":"count 行","Images":0}
Route {"provider":"p","model":"m"}
Retry {"attempt":1,"maxRetries":5,"error":{"code":"EMPTY_RESPONSE","message":"empty"}}
RetryStart {}
Reply {"ID":"a1","Text":"","Route":{"provider":"p","model":"m"},"Usage":{"uncachedInputTokens":100,"cacheReadTokens":40,"cacheWriteTokens":0,"outputTokens":10,"totalTokens":150,"Unreadable":false}}
ToolCall {"ID":"c1","Name":"bash","Arguments":"{\"command\":\"wc\"}"}
ToolResult {"CallID":"c1","IsError":false,"BadExit":true,"Text":"no file\n[exit code: 1]","Exit":{"Known":true,"Code":1,"Killed":false}}
StepStart {}
Reply {"ID":"a2","Text":"none","Route":{"provider":"p","model":"m"},"Usage":{"uncachedInputTokens":20,"cacheReadTokens":0,"cacheWriteTokens":3,"outputTokens":5,"totalTokens":28,"Unreadable":false}}
TurnEnd {"Kind":"completed","Cause":"","Note":"","Error":null}
`

func metered(events []Event) Meter {
	meter := Meter{KeepSamples: true}
	for _, event := range events {
		meter.Apply(event)
	}
	return meter
}

func expectFixtureTurn(t *testing.T, events []Event, lines []string) {
	t.Helper()
	if meter := metered(events); meter.Own != newTokens(127, 40, 3, 16) || len(meter.Samples) != 3 {
		t.Errorf("usage is %+v in %d samples", meter.Own, len(meter.Samples))
	}
	events = slices.DeleteFunc(events, func(event Event) bool { _, usage := event.Data.(Usage); return usage })
	if got := describe(events); got != fixtureTurn {
		t.Fatalf("the events are:\n%s", got)
	}
	if last, want := events[len(events)-1], gjson.Get(lines[len(lines)-1], "seq").Int(); last.Seq != want || last.Turn != 1 {
		t.Errorf("the ending is %+v, want seq %d", last, want)
	}
}

func TestEveryFormatGivesTheSameTurn(t *testing.T) {
	for version := range NewestFormat + 1 {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			lines := fixture(t, fmt.Sprintf("v%d.jsonl", version))
			eachEncoding(t, func(t *testing.T, e encoding) {
				expectFixtureTurn(t, scan(t, e.file(t, lines[0], strings.Join(lines[1:], "")), Full), lines)
			})
		})
	}
}

func TestLogAsAnEditorSavesIt(t *testing.T) {
	lines := fixture(t, "v4.jsonl")
	saved := "\ufeff" + strings.TrimSpace(strings.ReplaceAll(strings.Join(lines, ""), "\n", "\r\n"))
	expectFixtureTurn(t, scan(t, plain.file(t, saved), Full), lines)
}

func TestNewerFormatIsReadAsFarAsItIsKnown(t *testing.T) {
	lines := fixture(t, "v4.jsonl")
	lines[0] = header(NewestFormat+1, `,"novel":{}`)
	lines = slices.Insert(lines, 3, `{"type":"novel/event","data":{"turn":"x"},"ignorable":true}`+"\n")
	expectFixtureTurn(t, scan(t, compressed.file(t, lines...), Full), lines)
}

func TestBriefKeepsOnlyTheAssistantsText(t *testing.T) {
	got := describe(scan(t, plain.file(t, fixture(t, "v4.jsonl")...), Brief))
	if strings.Contains(got, "count") || strings.Contains(got, "no file") || !strings.Contains(got, `"none"`) || !strings.Contains(got, `"BadExit":true`) {
		t.Errorf("the events are:\n%s", got)
	}
}

// reply is an assistant message of turn 1 that used so many input tokens.
func reply(step int, input any) string {
	return fmt.Sprintf(`assistant/message {"turn":1,"step":%d,"message":{"content":[]},"usage":{"inputTokens":%v,"outputTokens":0}}`, step, input)
}

func TestUsageIsExact(t *testing.T) {
	const (
		attempt   = `assistant/attempt {"turn":1,"step":1,"stream":[{"chunk":{"usage":{"inputTokens":1,"outputTokens":0}}},{"chunk":{"usage":{"inputTokens":2,"outputTokens":0}}}]}`
		retry     = `llm/retry-started {"turn":1,"step":1}`
		summary   = `compaction/summary {"usage":{"inputTokens":500,"outputTokens":0}}`
		inherited = `session/end-seed {"inherited":true}`
	)
	type totals struct {
		own, inherited, compaction int64
		samples, ignored           int
	}
	for name, test := range map[string]struct {
		header string
		events []string
		want   totals
	}{
		"steps add up":                     {"", []string{reply(1, 10), reply(2, 20)}, totals{own: 30, samples: 2}},
		"a later count corrects":           {"", []string{attempt, reply(1, 10), reply(1, 9)}, totals{own: 9, samples: 1}},
		"a retried attempt was billed":     {"", []string{attempt, retry, attempt, retry, reply(1, 10)}, totals{own: 14, samples: 3}},
		"compaction is apart":              {"", []string{reply(1, 10), summary}, totals{own: 10, compaction: 500, samples: 1}},
		"a rewrite is no new call":         {"", []string{reply(1, 10), reply(2, 10) + `,"surfaceOp":{"op":"replace"}`}, totals{own: 10, samples: 1}},
		"bad counts are left out":          {"", []string{reply(1, 1.5), reply(2, -1), reply(3, `"7"`), reply(4, "null"), reply(5, 3)}, totals{own: 3, samples: 1, ignored: 4}},
		"a resume inherits nothing":        {"", []string{reply(1, 10), `session/end-seed {}`, reply(2, 1)}, totals{own: 11, samples: 2}},
		"a v0 fork":                        {`,"seedLength":2`, []string{reply(1, 10), summary, reply(2, 1)}, totals{own: 1, inherited: 10, samples: 1}},
		"a fork of a fork, from v2":        {`,"isSeeded":true`, []string{reply(1, 10), inherited, reply(2, 5), inherited, reply(3, 1)}, totals{own: 1, inherited: 15, samples: 1}},
		"a fork does not correct a parent": {`,"isSeeded":true`, []string{reply(1, 10), inherited, reply(1, 1)}, totals{own: 1, inherited: 10, samples: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			m := metered(scan(t, plain.file(t, header(0, test.header), rows(0, test.events...)), Brief))
			if got := (totals{m.Own.Total, m.Inherited.Total, m.Compaction.Total, len(m.Samples), m.IgnoredSamples}); got != test.want {
				t.Errorf("got %+v, want %+v", got, test.want)
			}
		})
	}
}

func TestForkIsCutAfterPackedRows(t *testing.T) {
	const packed = `{"type":"text-chunks",%s"data":{"texts":["a","b","c"]}}` + "\n"
	for name, log := range map[string]string{
		"cut after an event":     header(0, `,"seedLength":4`) + fmt.Sprintf(packed, `"seq0":0,`) + title(3, "parent") + title(4, "child"),
		"cut after a packed row": header(0, `,"seedLength":4`) + title(0, "parent") + fmt.Sprintf(packed, `"seq0":1,"time0":1,`) + title(4, "child"),
		"rows without a seq": header(0, `,"seedLength":4`) + fmt.Sprintf(packed, "") +
			`{"type":"session/title","data":{"title":"parent"}}` + "\n" + `{"type":"session/title","data":{"title":"child"}}`,
	} {
		if got := describe(scan(t, plain.file(t, log), Brief)); got != "Title \"parent\"\nSeedEnd {}\nTitle \"child\"\n" {
			t.Errorf("%s gives:\n%s", name, got)
		}
	}
}

func TestTranscriptMarksWhatWasInherited(t *testing.T) {
	lines := fixture(t, "v4.jsonl")
	entries, err := Transcript(plain.file(t, append(lines, rows(len(lines)-1, `session/end-seed {"inherited":true}`, `turn/start {"turn":2}`, `user/message {"id":"u2"}`))...))
	must(t, err)
	if len(entries) != 7 || !entries[5].Inherited || entries[6].Inherited || entries[0].Turn != 1 || entries[6].Turn != 2 {
		t.Errorf("the entries are %+v", entries)
	}
}

func TestEarlyMessagesHaveNoWrapper(t *testing.T) {
	events := scan(t, plain.file(t, header(0, ""), rows(0,
		`assistant/message {"content":[{"type":"text","text":"early"}]}`, `tool/result {"callId":"c1","content":[],"isError":true}`)), Brief)
	if len(events) != 2 || events[0].Data != (Reply{Text: "early"}) || events[1].Data != (ToolResult{CallID: "c1", IsError: true}) {
		t.Errorf("the events are:\n%s", describe(events))
	}
}
