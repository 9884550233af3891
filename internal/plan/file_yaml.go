package plan

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// yamlMarks are the characters of which every node needs one. The library builds all
// its nodes before we see any, so only a count of these can bound its memory.
const yamlMarks = "\n\u0085\u2028\u2029,:-?[{"

// newerVersion is refused by the library, which reads such a document well.
var newerVersion = regexp.MustCompile(`^((?:\s*#.*\n)*\s*%YAML[ \t]+1\.)2`)

// parseYAML returns the top node of the file's one document.
func parseYAML(text string) (root *yaml.Node, err error) {
	marks := 0
	for _, mark := range yamlMarks {
		marks += strings.Count(text, string(mark))
	}
	if marks > maxFileValues {
		return nil, fmt.Errorf("it has %d line breaks, commas, colons, dashes and brackets, over the limit of %d "+
			"for YAML; put long material in a file, or write the plan in JSON", marks, maxFileValues)
	}
	if strings.Contains(text, "%YAML") {
		text = newerVersion.ReplaceAllString(text, "${1}1")
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		switch {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errEmpty
		case errors.Is(err, io.EOF):
			return root, findLostText(text, root)
		case err != nil:
			return nil, explainYAML(text, err)
		case document.Content[0].ShortTag() == "!!null":
			// A --- with nothing after it does no harm.
		case root != nil:
			return nil, faultAt(document.Line, "--- starts a second document, and a file holds one plan; "+
				"remove it, and put all the tasks in one list")
		default:
			root = document.Content[0]
		}
	}
}

var (
	yamlFault     = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	// inBlock is a fault for which the library gives the line before the list or object that holds it.
	inBlock      = regexp.MustCompile(`^did not find expected (key|node content|'|<document start>)`)
	tabIndent    = regexp.MustCompile(`(?m)^ *-?\t`)
	oddSpace     = regexp.MustCompile(`(?m)^ *(-|(- )?\w+:)?[\x{a0}\x{3000}]`)
	unprintable  = regexp.MustCompile(`[^\t\n\x{85}\P{Cc}]`)
	quoteTheText = "put text in quotes if it holds `: ` or starts with a sign such as * & ! { [ @ ` or a quote"
)

// explainYAML adds the line and the usual cause to the library's error.
func explainYAML(text string, err error) error {
	parts := yamlFault.FindStringSubmatch(err.Error())
	line, _ := strconv.Atoi(parts[1]) // it names none for the first
	problem := parts[2]
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		line = lineAt(text, max(strings.Index(text, "*"+anchor[1]), 0))
		return faultAt(line, "*%.80s names no anchor; put text that starts with * in quotes", anchor[1])
	}
	if at := unprintable.FindStringIndex(text); at != nil {
		return faultAt(lineAt(text, at[0]), "remove the control character %q", text[at[0]:at[1]])
	}
	// A tab is allowed within a block of text, so only one near the fault is to blame.
	for _, at := range tabIndent.FindAllStringIndex(text, 100) {
		if tabLine := lineAt(text, at[0]); tabLine >= line && (tabLine <= line+1 || strings.Contains(problem, "tab")) {
			return faultAt(tabLine, "it is indented with a tab, and YAML takes only spaces")
		}
	}
	if at := oddSpace.FindStringIndex(text); at != nil {
		return faultAt(lineAt(text, at[0]), "it has a no-break or wide space where YAML needs a plain one")
	}
	switch {
	case inBlock.MatchString(problem):
		return fmt.Errorf("line %d or below: %s; check the indents and brackets, and %s", line+1, problem, quoteTheText)
	case strings.Contains(problem, "escape") || strings.Contains(problem, "hexdecimal"):
		return faultAt(max(line, 1), "%s; put text that holds a backslash in single quotes", problem)
	}
	return faultAt(max(line, 1), "%.200s; check the indent, and %s", problem, quoteTheText)
}
