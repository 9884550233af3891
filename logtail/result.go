package logtail

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// This file reads what DSH says only in the text of a tool's result. It looks
// at the text's two ends in the row's JSON, so that a long text is never unescaped.

// Exit is how a command or a job ended.
type Exit struct {
	// Known is false while it runs, and when the log does not say.
	Known bool
	Code  int
	// Killed is set when a signal or a timeout ended it. It then has no Code.
	Killed bool
}

// Failed reports whether it is known to have ended badly.
func (e Exit) Failed() bool { return e.Killed || e.Code != 0 }

// Effect is what a tool's result says of background work. Any command can
// print such words, so it counts only for a tool that has this effect.
type Effect struct {
	Kind EffectKind
	// ID may also be a subagent's name.
	ID string
}

// EffectKind is one of the constants below, or empty.
type EffectKind string

// The kinds of Effect.
const (
	StartedSubagent     EffectKind = "started subagent"
	MessagedSubagent    EffectKind = "messaged subagent"
	InterruptedSubagent EffectKind = "interrupted subagent"
	StartedJob          EffectKind = "started job"
	SetReminder         EffectKind = "set reminder"
	DeletedReminder     EffectKind = "deleted reminder"
	LeftQuestionOpen    EffectKind = "left question open"
)

// reminderOpening begins the result of a tool that sets or deletes a reminder.
const reminderOpening = `{\"id\":\"schedule-`

// pendingOpening begins the result of a timed question that nobody answered in time.
const pendingOpening = `{\"pending\":true`

var effects = []struct {
	kind    EffectKind
	opening string
}{
	{StartedSubagent, "started subagent "},
	{MessagedSubagent, "message delivered to agent "},
	{MessagedSubagent, "message queued as the next turn for subagent "},
	{InterruptedSubagent, "interrupt requested for agent "},
	{StartedJob, "started background job "},
	{StartedJob, "started background subagent job "},
}

func effectOf(content string) Effect {
	_, text, _ := strings.Cut(content, `"text":"`)
	for _, effect := range effects {
		rest, found := strings.CutPrefix(text, effect.opening)
		if !found {
			continue
		}
		// The id must end the text, or else this is output that happens to begin so.
		if id, _, _ := strings.Cut(rest, `"`); !strings.ContainsAny(id, ` \`) {
			return Effect{Kind: effect.kind, ID: strings.Clone(id)}
		}
	}
	if strings.HasPrefix(text, pendingOpening) {
		return Effect{Kind: LeftQuestionOpen}
	}
	if !strings.HasPrefix(text, reminderOpening) {
		return Effect{}
	}
	record := gjson.Parse(gjson.Get(content, "0.text").Str)
	switch {
	case record.Get("deleted").Bool():
		return Effect{Kind: DeletedReminder, ID: field(record, "id")}
	case record.Get("kind").Exists():
		return Effect{Kind: SetReminder, ID: field(record, "id")}
	}
	return Effect{}
}

// footers are the notes that DSH puts after a command's exit marker: where the
// whole of a long output is, and that the persistent shell was reset.
var footers = []struct{ opening, closing string }{
	{`\n\n(Omitted `, `.)`},
	{`\nThe persistent `, `environment.`},
}

// lastText is the JSON of content up to the quote that closes its last text.
func lastText(content string) string {
	if text, found := strings.CutSuffix(content, `"}]`); found && !strings.HasSuffix(text, `"type":"text`) {
		return text
	}
	raw := gjson.Get(content, `@reverse.#(type=="text").text`).Raw
	return strings.TrimSuffix(raw, `"`)
}

// withoutFooters takes the end of a text.
func withoutFooters(text string) string {
	for _, footer := range footers {
		if !strings.HasSuffix(text, footer.closing) {
			continue
		}
		start := max(0, len(text)-footerBytes)
		if at := strings.LastIndex(text[start:], footer.opening); at >= 0 {
			text = text[:start+at]
		}
	}
	return text
}

var (
	exitMarker = regexp.MustCompile(`^\[(?:exit code:|Command finished with exit code|shell exited: code) (-?\d+)\]$`)
	killMarker = regexp.MustCompile(
		`^\[(?:(?:shell )?killed by signal: \w+|timed out after \d+ms|Command timed out or OOM|shell exited)\]$`)
	jobStatus = regexp.MustCompile(`\[status: (\w+)(?:, ([^\]]*))?`)
)

// lastMarker is the bracketed marker that ends a result, or empty.
func lastMarker(content string) string {
	text := withoutFooters(lastText(content))
	if !strings.HasSuffix(text, "]") {
		return ""
	}
	tail := text[max(0, len(text)-tailBytes):]
	return tail[max(0, strings.LastIndexByte(tail, '[')):]
}

func commandExit(marker string) Exit {
	if marker == "" {
		return Exit{}
	}
	if code, err := strconv.Atoi(capture(exitMarker, marker)); err == nil {
		return Exit{Known: true, Code: code}
	}
	if killMarker.MatchString(marker) {
		return Exit{Known: true, Killed: true}
	}
	return Exit{}
}

// jobStatusExit reads the last status line of a text about a job.
func jobStatusExit(text string) Exit {
	at := strings.LastIndex(text, "[status: ")
	if at < 0 {
		return Exit{}
	}
	match := jobStatus.FindStringSubmatch(text[at:])
	if match == nil {
		return Exit{}
	}
	return jobExit(match[1], match[2])
}

func jobExit(state, detail string) Exit {
	switch state {
	case "completed":
		number, _, _ := strings.Cut(strings.TrimPrefix(detail, "exit code: "), ";")
		code, _ := strconv.Atoi(number) // only a command has one
		return Exit{Known: true, Code: code}
	case "killed", "failed":
		return Exit{Known: true, Killed: true}
	}
	return Exit{}
}

func resultOf(callID string, body gjson.Result, detail Detail) ToolResult {
	content := body.Get("content")
	marker := lastMarker(content.Raw)
	result := ToolResult{
		CallID:  callID,
		IsError: body.Get("isError").Bool(),
		Exit:    commandExit(marker),
		JobExit: jobStatusExit(marker),
		Effect:  effectOf(content.Raw),
	}
	result.BadExit = result.Exit.Failed()
	if detail == Full {
		result.Text = textOf(content, "\n")
	}
	return result
}
