package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseJSON gives YAML's nodes, which keep what a map loses: lines, repeated keys and the spelling of numbers.
// The YAML library cannot do it, since it refuses some of JSON's escapes.
func parseJSON(text string) (*yaml.Node, error) {
	var syntax *json.SyntaxError
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); errors.As(err, &syntax) {
		offset := max(int(syntax.Offset)-1, 0)
		return nil, faultAt(lineAt(text, offset), "it is not valid JSON: %w%s", err, jsonHint(text, offset, err))
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	document := &yaml.Node{}
	open := []*yaml.Node{document}
	line := 1
	for values := 0; len(open) > 1 || values == 0; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += strings.Count(text[start:decoder.InputOffset()], "\n")
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		if values++; values > maxFileValues {
			return nil, faultAt(line, "it has over the limit of %d keys and values", maxFileValues)
		}
		node, parent := nodeOf(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return document.Content[0], nil
}

func nodeOf(token json.Token) *yaml.Node {
	switch token {
	case json.Delim('{'):
		return &yaml.Node{Kind: yaml.MappingNode}
	case json.Delim('['):
		return &yaml.Node{Kind: yaml.SequenceNode}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	if text, isText := token.(string); isText {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Style: yaml.DoubleQuotedStyle, Value: text}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(token)}
}

// jsonHint names the usual cause of an error at an offset.
func jsonHint(text string, offset int, err error) string {
	before, found := strings.TrimSpace(text[:offset]), text[offset]
	switch {
	case strings.Contains(err.Error(), "escape"):
		return `; write a backslash as \\, or a path with /`
	case strings.Contains(err.Error(), "in string literal"):
		return `; close the quotes, or write a line break as \n and a tab as \t`
	case found == '/' || found == '#':
		return "; JSON has no comments, so remove it or write the plan in YAML"
	case strings.HasSuffix(before, ",") && (found == '}' || found == ']'):
		return "; remove the comma before it"
	case strings.Contains(err.Error(), "after top-level value"):
		return "; a file holds one plan, and nothing after it"
	case strings.Contains(err.Error(), "looking for beginning"):
		return `; keys and text need straight double quotes, "like this"`
	}
	return ""
}
