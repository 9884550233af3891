package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
)

// How much is kept of a command, and of the end of its output.
const (
	commandBytes = 4000
	outputBytes  = 2000
)

// call is a tool call that has no result yet, or whose job has no end.
type call struct {
	logtail.ToolCall
	time int64
	// isJob is set once DSH runs it as one, and jobExit once that has ended.
	isJob   bool
	jobExit logtail.Exit
	// inBackground is set once its job has outlasted it.
	inBackground bool
	// approvalID is set while it waits for a decision.
	approvalID string
}

func (c call) isCommand() bool  { return c.Name == "bash" || c.Name == "pwsh" }
func (c call) isQuestion() bool { return c.Name == "ask_user_question" }

// action is the whole of what the call would do.
func (c call) action() string {
	if c.isCommand() {
		return gjson.Get(c.Arguments, "command").Str
	}
	return strings.TrimSpace(c.Name + " " + c.Arguments)
}

func (c call) asCommand(time int64, how string) Utterance {
	return Utterance{Source: Command, Kind: how, Time: time, Text: reply.Clip(c.action(), commandBytes)}
}

// ran tells of a command at its result.
func (c call) ran(result logtail.ToolResult, time int64) Utterance {
	// A job's end, unlike the marker in a result, is not something that the command could print.
	exit := cmp.Or(c.jobExit, result.Exit)
	if !exit.Known && !result.IsError {
		exit.Known = true // success has no marker
	}
	command := status.Command{Exit: exit, Failed: result.IsError || exit.Failed()}
	said := c.asCommand(time, HowItEnded(command))
	if c.inBackground {
		said.Kind = "started as a background job"
	}
	output := strings.TrimSpace(result.Text)
	said.Output, said.Failed = strings.ToValidUTF8(output[max(0, len(output)-outputBytes):], ""), command.Failed
	return said
}

// HowItEnded is a few words on a command's end.
func HowItEnded(command status.Command) string {
	var how string
	switch exit := command.Exit; {
	case exit.Killed:
		how = "failed: killed or timed out"
	case exit.Known && command.Failed:
		how = fmt.Sprintf("failed: exit %d", exit.Code)
	case exit.Known:
		how = fmt.Sprintf("exit %d", exit.Code)
	case command.Failed:
		how = "failed: refused or cut short"
	default:
		how = "no exit code in the log"
	}
	if command.Background {
		how += ", as a background job"
	}
	if command.Subagent != "" {
		how += ", by a subagent"
	}
	return how
}

// questionsIn words the arguments of the question tool.
func questionsIn(arguments string) string {
	var lines []string
	for _, question := range gjson.Get(arguments, "questions").Array() {
		text := question.Get("question").Str
		if header := question.Get("header").Str; header != "" {
			text = header + ": " + text
		}
		lines = append(lines, text)
		for _, option := range question.Get("options").Array() {
			lines = append(lines, "- "+option.Get("label").Str)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), arguments)
}

// answered tells of a question's result. One that holds no answers is quoted: it says why not.
func (c call) answered(result logtail.ToolResult, time int64) Utterance {
	if text := answersIn(result.Text, c.Arguments); text != "" && !result.IsError {
		return Utterance{Source: Answer, Time: time, Text: text}
	}
	return Utterance{Source: Answer, Kind: "not given", Time: time, Text: result.Text, Failed: true}
}

// answersIn words the answers in a text, each after its question if there are several. It is empty if there are none.
func answersIn(text, asking string) string {
	questions := map[string]string{}
	for _, question := range gjson.Get(asking, "questions").Array() {
		questions[question.Get("id").Str] = question.Get("question").Str
	}
	var lines []string
	answers := gjson.Get(text, "answers").Array()
	for _, answer := range answers {
		var parts []string
		for _, label := range answer.Get("selected").Array() {
			parts = append(parts, label.Str)
		}
		if custom := answer.Get("custom").Str; custom != "" {
			parts = append(parts, custom)
		}
		line := cmp.Or(strings.Join(parts, ", "), "(skipped)")
		if id := answer.Get("id").Str; len(answers) > 1 {
			line = cmp.Or(questions[id], id) + " → " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}
