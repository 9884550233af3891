package service

import (
	"fmt"
	"strings"

	"dshmcp/actors"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/transcript"
)

// How much is shown of a command, and of the end of its output.
const (
	commandBytes      = 1000
	passedOutputBytes = 300
)

// commandsText lists a request's shell commands, each with how it ended and the end of its output.
func commandsText(snapshot *actors.Snapshot, request actors.Request) (string, error) {
	commands, err := snapshot.Commands(request.Record.ID)
	var text strings.Builder
	for _, command := range commands {
		// Only these two kinds of line start at the margin, so no output can pass for one.
		shown := indented(reply.Clip(command.Text, commandBytes))
		fmt.Fprintf(&text, "$ %s\n[%s]\n", shown, transcript.HowItEnded(command))
		output := strings.TrimRight(command.Output, "\n")
		if !command.Failed && len(output) > passedOutputBytes {
			output = "…" + brief.End(output, passedOutputBytes)
		}
		if output != "" {
			fmt.Fprintf(&text, "  %s\n", indented(output))
		}
	}
	return text.String(), err
}

func indented(text string) string { return strings.ReplaceAll(text, "\n", "\n  ") }
