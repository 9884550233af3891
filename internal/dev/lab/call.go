package lab

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// parseModelCall reads a request of either wire.
func parseModelCall(request gjson.Result) ModelCall {
	fields := request.Map()
	call := ModelCall{
		Model:  fields["model"].Str,
		Effort: cmp.Or(fields["reasoning_effort"].Str, fields["output_config"].Get("effort").Str),
		System: contentText(fields["system"]),
	}
	if fields["thinking"].Get("type").Str == "disabled" {
		call.Effort = "off"
	}
	for _, tool := range fields["tools"].Array() {
		call.Tools = append(call.Tools, cmp.Or(tool.Get("name").Str, tool.Get("function.name").Str))
	}
	for _, message := range fields["messages"].Array() {
		switch role, content := message.Get("role").Str, message.Get("content"); {
		case role == "system":
			call.System += contentText(content)
		case role == "user" && content.IsArray():
			call.Messages = append(call.Messages, splitUserMessage(content)...)
		default:
			callsTool := message.Get("tool_calls.0").Exists() || content.Get(`#(type=="tool_use")`).Exists()
			call.Messages = append(call.Messages, Message{role, contentText(content), callsTool})
		}
	}
	return call
}

// splitUserMessage parts the tool results and prompts that the Messages wire packs into one message.
func splitUserMessage(content gjson.Result) (messages []Message) {
	for _, block := range content.Array() {
		if block.Get("type").Str == "tool_result" {
			messages = append(messages, Message{Role: "tool", Text: contentText(block.Get("content"))})
		} else {
			messages = append(messages, Message{Role: "user", Text: block.Get("text").Str})
		}
	}
	return messages
}

// findStep sets Label and Step, and returns the step that answers the call and whether it is due.
func (c *ModelCall) findStep(messages []Message) (step Step, due bool) {
	var steps []Step
	var told []string // since the script
	for _, message := range slices.Backward(messages) {
		if message.Role == "assistant" {
			if message.isStep() {
				c.Step++
			}
			continue
		}
		if script, ok := findScript(message.Text); ok && message.Role == "user" {
			c.Label, steps = script.Label, script.Steps
			break
		}
		told = append(told, message.Text)
	}
	if c.Step >= len(steps) {
		return Say("done"), true
	}
	step = steps[c.Step]
	due = step.Awaits == "" ||
		slices.ContainsFunc(told, func(text string) bool { return strings.Contains(text, step.Awaits) })
	return c.complete(step), due
}

// complete applies a step's Times, Repeat, Echo and Fill.
func (c *ModelCall) complete(step Step) Step {
	if step.Times > 0 {
		failure := Step{Status: step.Status, Headers: step.Headers, Error: step.Error}
		step.Status, step.Mishaps = 0, slices.Repeat([]Step{failure}, step.Times)
	}
	step.Text = strings.Repeat(step.Text, max(step.Repeat, 1))
	if step.Echo {
		step.Text += c.fromToolResult(`(?s)(.*)`)
	}
	if len(step.Fill) == 0 {
		return step
	}
	filled := object{}
	maps.Copy(filled, step.Args)
	for name, pattern := range step.Fill {
		text := c.fromToolResult(pattern)
		filled[name] = text
		if number, err := strconv.Atoi(text); err == nil {
			filled[name] = number
		}
	}
	step.Args = filled
	return step
}

// fromToolResult returns the pattern's first group in the newest tool result that matches it.
func (c *ModelCall) fromToolResult(pattern string) string {
	expression := regexp.MustCompile(pattern)
	for _, message := range slices.Backward(c.Messages) {
		if message.Role != "tool" {
			continue
		}
		if match := expression.FindStringSubmatch(message.Text); match != nil {
			return match[1]
		}
	}
	return ""
}
