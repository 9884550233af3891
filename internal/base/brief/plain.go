package brief

import (
	"regexp"
	"strings"
)

// terminalCode is a colour or a move of the cursor, a title or a link, or a choice of character set.
var terminalCode = regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[78=>M])`)

// Plain is a command's output without its terminal codes. Of a line that was written over, it keeps the last state.
func Plain(output string) string {
	lines := strings.Split(terminalCode.ReplaceAllString(output, ""), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = line[strings.LastIndexByte(line, '\r')+1:]
	}
	return strings.Join(lines, "\n")
}
