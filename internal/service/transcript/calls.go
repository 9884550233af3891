package transcript

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/actors/status"
	"dshmcp/internal/base/brief"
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

// isPlanReview is true of the call by which an agent asks for a review of its own plan.
func (c call) isPlanReview() bool { return c.Name == "exit_plan_mode" }

// wasInterrupted is true of the result that a restarted DSH makes up for a call. Its text is advice for the model.
func wasInterrupted(result logtail.ToolResult) bool {
	return result.IsError && strings.HasPrefix(result.Text, "The tool call was interrupted")
}

// action is the whole of what the call would do.
func (c call) action() string {
	if c.isCommand() {
		return gjson.Get(c.Arguments, "command").Str
	}
	return strings.TrimSpace(c.Name + "\n" + reply.WordArguments(c.Arguments))
}

func (c call) directory() string {
	if !c.isCommand() {
		return ""
	}
	return gjson.Get(c.Arguments, "workdir").Str
}

func (c call) asCommand(time int64, how string) Utterance {
	text := reply.Clip(c.action(), commandBytes)
	return Utterance{Source: Command, Kind: how, Time: time, Text: text, Directory: c.directory()}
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
	said.Output, said.Failed = brief.End(strings.TrimSpace(brief.Plain(result.Text)), outputBytes), command.Failed
	switch {
	case c.inBackground:
		said.Kind = "started as a background job"
	case wasInterrupted(result):
		said.Kind, said.Output = "cut short when DSH stopped", ""
	}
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
