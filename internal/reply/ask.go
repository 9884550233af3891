package reply

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// ApprovalWait is the Kind of a Waiting that is no question.
const ApprovalWait = "approval"

// Ask is one entry of a Waiting's Detail, as a person is shown it: a question or an approval.
type Ask struct {
	ID string `json:"id"`

	Header      string   `json:"header,omitempty"`
	Question    string   `json:"question,omitempty"`
	Detail      string   `json:"detail,omitempty"`
	Options     []Option `json:"options,omitempty"`
	MultiSelect bool     `json:"multiSelect,omitempty"`

	ToolName string `json:"toolName,omitempty"`
	// Command is a shell's, or another tool's arguments. Directory is where it will run.
	Command   string `json:"command,omitempty"`
	Directory string `json:"directory,omitempty"`
	Reason    string `json:"reason,omitempty"`
}

// Option is one of the answers that a question offers.
type Option struct {
	Label       string `json:"label"`
	Description string `json:"description,omitempty"`
}

// Asks decodes the detail. An entry of an unknown shape is shown as it is.
func (w *Waiting) Asks() []Ask {
	asks := make([]Ask, len(w.Detail))
	for i, raw := range w.Detail {
		ask := &asks[i]
		if json.Unmarshal(raw, ask) != nil {
			ask.Detail = string(raw)
		}
		if !strings.HasPrefix(ask.ToolName, "bash") && !strings.HasPrefix(ask.ToolName, "pwsh") {
			ask.Command = WordArguments(ask.Command)
		}
	}
	return asks
}

// WordArguments writes a tool's JSON arguments one to a line. It leaves out only the two that ask for the approval,
// which its reason repeats. A text of several lines is indented, so that no line of it can pass for an argument.
func WordArguments(arguments string) string {
	parsed := gjson.Parse(arguments)
	if !parsed.IsObject() || !gjson.Valid(arguments) {
		return arguments
	}
	var lines []string
	for name, value := range parsed.ForEach {
		if name.Str == "sandbox_permissions" || name.Str == "justification" {
			continue
		}
		text := strings.TrimSuffix(value.String(), "\n")
		separator := ": "
		if strings.Contains(text, "\n") {
			separator = ":\n"
		}
		lines = append(lines, strings.ReplaceAll(name.Str+separator+text, "\n", "\n  "))
	}
	return strings.Join(lines, "\n")
}
