package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshmcp/internal/base/lenient"
)

var (
	// jsonStart is how JSON begins, and a plan in YAML hardly ever does.
	jsonStart = regexp.MustCompile(`^\s*(/[/*]|[{\[]\s*["{/])`)
	fence     = regexp.MustCompile("(?m)^(```|~~~)")
	lineEnds  = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// ReadFile fills target, which is a *Spec or embeds one, from a file in JSON or YAML.
// What could be misread is refused, with its line.
func ReadFile(name string, file io.Reader, target any) error {
	text, err := readText(file)
	if err != nil {
		return err
	}
	// Broken JSON is often good YAML with another meaning, so it is never tried as that.
	parse := parseYAML
	if strings.EqualFold(filepath.Ext(name), ".json") || jsonStart.MatchString(text) {
		parse = parseJSON
	}
	root, err := parse(text)
	if err != nil {
		if at := fence.FindStringIndex(text); at != nil {
			return faultAt(lineAt(text, at[0]), "this is a Markdown fence; keep only what is between the fences")
		}
		return err
	}
	if root.Kind != yaml.MappingNode {
		return faultAt(root.Line, "a plan starts with its fields, and lists its tasks under `tasks:`")
	}
	document, err := new(converter).value(root, place{})
	if err != nil {
		return err
	}
	err = lenient.Decode(target, document)
	var refused *lenient.FieldError
	if errors.As(err, &refused) {
		return faultAt(lineOfPath(root, refused.Path), "%w", err)
	}
	return err
}

// readText takes UTF-8, or UTF-16 with a byte order mark. The lines that it returns end with \n.
func readText(file io.Reader) (string, error) {
	decoded := transform.NewReader(file, unicode.BOMOverride(transform.Nop))
	content, err := io.ReadAll(io.LimitReader(decoded, MaxBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(content) > MaxBytes:
		return "", fmt.Errorf("it is over the limit of %d bytes", MaxBytes)
	case len(bytes.TrimSpace(content)) == 0:
		return "", errEmpty
	}
	text := lineEnds.Replace(string(content))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", faultAt(number, "the text is not UTF-8; save the file as UTF-8")
		}
	}
	return text, nil
}

var errEmpty = errors.New("it is empty")

func faultAt(line int, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", line, fmt.Errorf(format, args...))
}

func lineAt(text string, offset int) int { return 1 + strings.Count(text[:offset], "\n") }

// lineOfPath follows keys and indexes as far as they are written out below a node.
func lineOfPath(node *yaml.Node, path []string) int {
	line := node.Line
	for _, step := range path {
		parent := node
		for i, child := range parent.Content {
			if parent.Kind == yaml.SequenceNode && strconv.Itoa(i) == step {
				node, line = child, child.Line
			}
			if parent.Kind == yaml.MappingNode && i%2 == 0 && child.Value == step {
				node, line = parent.Content[i+1], child.Line
			}
		}
		if node == parent {
			break
		}
	}
	return line
}

// WriteFile writes a plan in YAML, as ReadFile takes it.
func WriteFile(file io.Writer, spec Spec) error {
	// By way of JSON, which has the fields' names and their order.
	text, err := json.Marshal(struct {
		Rules
		Tasks []Task `json:"tasks"`
	}{spec.Rules, spec.Tasks})
	if err != nil {
		return err
	}
	root, err := parseJSON(string(text))
	if err != nil {
		return err
	}
	dropStyles(root)
	encoder := yaml.NewEncoder(file)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(root), encoder.Close())
}

// dropStyles leaves it to the encoder to quote what needs that.
func dropStyles(node *yaml.Node) {
	node.Style = 0
	for _, child := range node.Content {
		dropStyles(child)
	}
}
