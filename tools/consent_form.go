package tools

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mattn/go-runewidth"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/ui/display"
)

// formID names the form within a call, and formField its one field.
const formID, formField = "consent", "decision"

// A form shows the whole command or is not shown, since a cut could hide what matters. Codex cuts a form to the
// terminal's height without saying so. Claude Code shows four rows, the heading's included, and wraps none.
const (
	formColumns      = 72
	formRows         = 10
	claudeFormRows   = 3
	longestFormLabel = 80
	longestReason    = 300
)

var errTooLongForForm = errors.New("the command is too long for this client's form, so the approval is still " +
	"pending; a person must decide in DSH or in dshmcp ui")

// consentForm has a required field, since some policies accept an empty form unasked.
// Reject is first, because a bare Enter picks the first choice.
func consentForm(task listing.Row, ask reply.Ask, client string) (mcp.ElicitationParams, error) {
	rows := markedRows("> ", ask.Command)
	if ask.Directory != "" && !isOwnFolder(task, ask.Directory) {
		// A heading may be cut, so a folder that the agent chose has rows of its own.
		rows = append(markedRows("in ", display.Line(ask.Directory)), rows...)
	}
	if len(rows) > formRows || (client == claudeCode && len(rows) > claudeFormRows) {
		return mcp.ElicitationParams{}, errTooLongForForm
	}
	label := func(text string) string { return reply.Clip(display.Line(text), longestFormLabel) }
	heading := fmt.Sprintf("DSH task %q asks to use %s in %s:",
		label(task.TaskName), label(ask.ToolName), label(cmp.Or(ask.Directory, task.Workspace)))
	choice := object{"type": "string", "title": "Allow this once?", "enum": []string{"reject", "allow"}}
	if ask.Reason != "" {
		choice["description"] = "Its reason: " + reply.Clip(display.Line(ask.Reason), longestReason)
	}
	return mcp.ElicitationParams{
		Message: heading + "\n" + strings.Join(rows, "\n"),
		RequestedSchema: object{
			"type": "object", "required": []string{formField}, "properties": object{formField: choice},
		},
	}, nil
}

func isOwnFolder(task listing.Row, directory string) bool {
	if task.Worktree != nil {
		return paths.Same(directory, task.Worktree.Path)
	}
	return paths.Same(directory, task.Workspace)
}

// markedRows marks each row, so that the agent's text cannot pass for the form's own, nor a new line for a wrapped one.
func markedRows(lineMark, text string) (rows []string) {
	for line := range strings.SplitSeq(strings.TrimRight(text, "\n"), "\n") {
		mark := lineMark
		for row := range strings.SplitSeq(runewidth.Wrap(display.Line(line), formColumns), "\n") {
			rows = append(rows, mark+row)
			mark = "+ "
		}
	}
	return rows
}
