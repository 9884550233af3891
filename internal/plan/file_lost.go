package plan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// source is a YAML file's text, in which a node's line and column show what its value has left out.
type source struct {
	runes      []rune
	lineStarts []int
	// aliased holds the nodes that an alias names.
	aliased map[*yaml.Node]bool
}

// findLostText refuses a value of which YAML takes a part for a tag, an anchor or a comment,
// where its writer is likely to have meant text.
func findLostText(text string, root *yaml.Node) error {
	s := source{runes: []rune(text), lineStarts: []int{0}, aliased: map[*yaml.Node]bool{}}
	for i, character := range s.runes {
		if character == '\n' || character == '\u0085' || character == '\u2028' || character == '\u2029' {
			s.lineStarts = append(s.lineStarts, i+1)
		}
	}
	s.noteAliases(root)
	return s.check(root, root, false)
}

func (s source) noteAliases(node *yaml.Node) {
	s.aliased[node.Alias] = true
	for _, child := range node.Content {
		s.noteAliases(child)
	}
}

// check takes a node, the nearest key above it, and whether it is an entry of a list.
func (s source) check(key, node *yaml.Node, isEntry bool) error {
	start := s.startOf(node)
	hasOwnTag := node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!")
	// The node keeps no trace of a lone !.
	hasLoneTag := node.Style&yaml.TaggedStyle == 0 && node.Kind == yaml.ScalarNode && s.at(start) == '!'
	if hasOwnTag || hasLoneTag {
		return faultAt(node.Line, "YAML drops a ! at the start of a value; put the whole value in quotes")
	}
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		return s.checkUnquoted(key, node, start, isEntry)
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			key = child
		} else if err := s.check(key, child, node.Kind == yaml.SequenceNode); err != nil {
			return err
		}
	}
	return nil
}

var curlyQuoted = regexp.MustCompile(`^[“‘„].*[”’“]$`)

func (s source) checkUnquoted(key, node *yaml.Node, start int, isEntry bool) error {
	field := fieldName(key.Value)
	end := s.endOf(node, start)
	isOneThingALine := isCommand(field) || isList(field) && !isEntry
	switch {
	case node.Anchor != "" && !s.aliased[node] && !isExtension(key.Value):
		return faultAt(node.Line, "YAML drops &%.80s as an anchor that nothing uses; put the whole value in quotes",
			node.Anchor)
	case field != "instruction" && curlyQuoted.MatchString(node.Value):
		return faultAt(node.Line, "curly quotes would be part of the value; use straight ones")
	case isOneThingALine && node.Line > key.Line && slices.Contains(s.runes[start:end], '\n'):
		return faultAt(node.Line, "YAML joins these lines into one; write `%.80s: |` to keep them apart", key.Value)
	case s.isCutAtHash(key, node, end):
		return faultAt(node.Line, "YAML takes # for a comment, and cuts %.80s short there; put the whole value in "+
			"quotes, or write a comment with two spaces before the # and one after it", key.Value)
	}
	return nil
}

// isCutAtHash reports whether the comment after a value reads like more of the value.
func (s source) isCutAtHash(key, node *yaml.Node, end int) bool {
	hash := s.skipSpace(end)
	if s.at(hash) != '#' {
		return false
	}
	field, gap, next := fieldName(key.Value), string(s.runes[end:hash]), s.at(hash+1)
	isNumbered := unicode.IsDigit(next)
	if lastBreak := strings.LastIndex(gap, "\n"); lastBreak >= 0 {
		isIndentedBelowKey := len(gap)-lastBreak > key.Column
		return field == "instruction" && isNumbered && isIndentedBelowKey
	}
	isClose, touchesWord := len(gap) <= 1, !unicode.IsSpace(next)
	switch {
	case field == "instruction":
		endsSentence := strings.TrimRight(node.Value, ".!?。") != node.Value
		return touchesWord || isClose && !endsSentence
	case node.Tag != "!!str":
		return isNumbered
	case isCommand(field) && isClose && !touchesWord:
		_, err := parseShell(node.Value) // it fails if the # was within the shell's quotes
		return err != nil
	}
	return isNumbered || isClose && touchesWord
}

// startOf finds where a node's tag or value begins, which is after its anchor.
func (s source) startOf(node *yaml.Node) int {
	if node.Line > len(s.lineStarts) {
		return len(s.runes)
	}
	start := min(s.lineStarts[node.Line-1]+node.Column-1, len(s.runes))
	if s.at(start) == '&' {
		start = s.skipSpace(start + 1 + len(node.Anchor))
	}
	return start
}

// endOf finds where an unquoted value ends. It differs from its source only in white space.
func (s source) endOf(node *yaml.Node, start int) int {
	end := start
	for _, character := range node.Value {
		if !unicode.IsSpace(character) {
			end = s.skipSpace(end) + 1
		}
	}
	return min(end, len(s.runes))
}

func (s source) skipSpace(from int) int {
	for from < len(s.runes) && unicode.IsSpace(s.runes[from]) {
		from++
	}
	return from
}

// at gives a line break for a place outside the text.
func (s source) at(index int) rune {
	if index < 0 || index >= len(s.runes) {
		return '\n'
	}
	return s.runes[index]
}
