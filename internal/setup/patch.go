package setup

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

const patchFileName = "cordis.patch.yml"

// reloadPrefix begins the id of the row that an upgrade adds for a moment.
const reloadPrefix = name + "-reload-"

// row is one of our plugins in a patch file.
type row struct{ id, module string }

func isOurs(id any) bool {
	text, _ := id.(string)
	return text == name || strings.HasPrefix(text, reloadPrefix)
}

// patchList is a parsed DSH patch file: a YAML list of patches, each of which
// inserts plugin rows or overrides one. The parser only locates our row; edits
// splice the text, since encoding the tree again would restyle the user's lines.
type patchList struct {
	text    string
	root    *yaml.Node // nil when there are only comments
	patches []map[string]any
}

func parsePatches(text string) (*patchList, error) {
	list := &patchList{text: text}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var document yaml.Node
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return list, nil
	} else if err != nil {
		return nil, err
	}
	if err := decoder.Decode(new(yaml.Node)); !errors.Is(err, io.EOF) {
		return nil, errors.Join(errors.New("it goes on after the end of the list"), err)
	}
	switch root := document.Content[0]; {
	case root.Kind == yaml.SequenceNode:
		list.root = root
		return list, root.Decode(&list.patches)
	case root.Tag == "!!null" && root.Value == "":
		return list, nil
	}
	return nil, errors.New("DSH expects a list of patches")
}

func readPatches(path string) (*userFile, *patchList, error) {
	file, err := readUserFile(path)
	if err != nil {
		return nil, nil, err
	}
	list, err := parsePatches(file.text)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read %s; mend it and try again: %w", path, err)
	}
	return file, list, nil
}

// split separates the modules that our rows name from everything else.
func (l *patchList) split() (modules []string, others []any) {
	for _, patch := range l.patches {
		rest := maps.Clone(patch)
		if rows, _ := patch["insert"].([]any); len(rows) > 0 {
			rows = slices.DeleteFunc(slices.Clone(rows), func(row any) bool {
				ours := isOurs(lookup(row, "id"))
				if ours {
					modules = append(modules, fmt.Sprint(lookup(row, "name")))
				}
				return ours
			})
			if rest["insert"] = rows; len(rows) == 0 {
				continue
			}
		}
		others = append(others, rest)
	}
	return modules, others
}

func (l *patchList) modules() []string {
	modules, _ := l.split()
	return modules
}

// withRows returns the list with our rows, of which it must have none yet. They
// go first, because a patch can override only the rows before it.
func (l *patchList) withRows(rows ...row) (*patchList, error) {
	var modules, flowRows []string
	lines := []string{"- insert:"}
	for _, row := range rows {
		modules = append(modules, row.module)
		lines = append(lines, "    - id: "+row.id, fmt.Sprintf("      name: %q", row.module))
		flowRows = append(flowRows, fmt.Sprintf(`{"id": %q, "name": %q}`, row.id, row.module))
	}
	block := func(indent int) string {
		margin := strings.Repeat(" ", indent)
		return margin + strings.Join(lines, "\n"+margin) + "\n"
	}
	if l.root == nil {
		return l.edited(insertLines(l.text, len(l.text), block(0)), modules...)
	}
	at := l.offset(l.root)
	start, end := lineStart(l.text, at), lineEnd(l.text, at)
	switch {
	case l.root.Style&yaml.FlowStyle == 0:
		// The comments right above the first patch stay with it.
		for start > 0 && isComment(l.text[lineStart(l.text, start-1):start]) {
			start = lineStart(l.text, start-1)
		}
		return l.edited(insertLines(l.text, start, block(l.root.Column-1)), modules...)
	case strings.TrimSpace(l.text[start:end]) == "[]":
		text := insertLines(l.text, start, block(0))
		return l.edited(text[:len(text)-len(l.text[start:])]+l.text[end:], modules...)
	}
	patch := `{"insert": [` + strings.Join(flowRows, ", ") + `]}`
	if len(l.patches) > 0 {
		patch += ","
	}
	return l.edited(l.text[:at+1]+patch+l.text[at+1:], modules...)
}

// withoutRows returns the list without any row of ours, and still a list.
func (l *patchList) withoutRows() (*patchList, error) {
	modules := l.modules()
	if len(modules) == 0 {
		return l, nil
	}
	for _, patch := range l.root.Content {
		rows := field(patch, "insert")
		for _, row := range rows.Content {
			if !isOurs(field(row, "id").Value) {
				continue
			}
			text := l.cut(rows, row)
			if len(rows.Content) == 1 {
				text = l.cut(l.root, patch)
			}
			shorter, err := l.edited(text, modules[1:]...)
			if err != nil {
				return nil, err
			}
			return shorter.withoutRows()
		}
	}
	return nil, errLayout
}

var errLayout = errors.New("its layout cannot be edited safely")

// edited accepts a new text if our rows name these modules and no other data changed.
func (l *patchList) edited(text string, modules ...string) (*patchList, error) {
	list, err := parsePatches(text)
	if err != nil || list.root == nil {
		return nil, errLayout
	}
	_, before := l.split()
	if found, after := list.split(); !slices.Equal(found, modules) || !sameData(before, after) {
		return nil, errLayout
	}
	return list, nil
}

// cut returns the text without one mapping of a sequence.
func (l *patchList) cut(sequence, item *yaml.Node) string {
	at := l.offset(item)
	if sequence.Style&yaml.FlowStyle != 0 {
		return cutFlowItem(l.text, at)
	}
	dash := max(strings.LastIndexByte(l.text[:at], '-'), 0)
	start, end := lineStart(l.text, dash), lineEnd(l.text, dash)
	var kept string
	if sequence == l.root && len(sequence.Content) == 1 {
		kept = "[]" + l.text[start+len(strings.TrimRight(l.text[start:end], "\r\n")):end]
	}
	for line := range strings.Lines(l.text[end:]) {
		if isComment(line) || strings.TrimSpace(line) == "" {
			kept += line
		} else if len(line)-len(strings.TrimLeft(line, " ")) <= dash-start {
			break
		}
		end += len(line)
	}
	return l.text[:start] + kept + l.text[end:]
}

// cutFlowItem removes the {...} that starts at an offset, and one comma beside it.
func cutFlowItem(text string, start int) string {
	for end := start + 1; end <= len(text); end++ {
		// The parser gives no end positions: take the first brace that completes it.
		if text[end-1] != '}' || yaml.Unmarshal([]byte(text[start:end]), new(yaml.Node)) != nil {
			continue
		}
		if after, ok := strings.CutPrefix(strings.TrimLeft(text[end:], " \t\r\n"), ","); ok {
			return text[:start] + after
		}
		if before, ok := strings.CutSuffix(strings.TrimRight(text[:start], " \t\r\n"), ","); ok {
			return before + text[end:]
		}
		return text[:start] + text[end:]
	}
	return text
}

// yamlBreak matches all that the parser counts as the end of a line.
var yamlBreak = regexp.MustCompile("\r\n|[\n\r\u0085\u2028\u2029]")

// offset converts a node's line and column, which counts characters.
func (l *patchList) offset(node *yaml.Node) int {
	at := 0
	for _, span := range yamlBreak.FindAllStringIndex(l.text, node.Line-1) {
		at = span[1]
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRuneInString(l.text[at:])
		at += size
	}
	return min(at, len(l.text)-1)
}

// field returns the value of a mapping's key, or an empty node.
func field(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return mapping.Content[i+1]
		}
	}
	return new(yaml.Node)
}

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }
