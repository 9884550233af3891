package plan

import (
	"math"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

const (
	// maxFileValues counts keys and values, and those of an anchor once for each alias.
	maxFileValues = 500_000
	maxFileDepth  = 128
)

// converter turns nodes into the values that JSON would give. The library's own
// conversion is quadratic in the keys of an object, and has no bound on an alias's text.
type converter struct{ values, bytes int }

// place is where a node stands in a plan.
type place struct {
	depth int
	// field is the fieldName of the nearest key.
	field    string
	inSchema bool
}

// fieldName spells a key in one way, as far as this package needs to tell the fields apart.
func fieldName(key string) string {
	const longest = len("items_command")
	if len(key) > longest {
		return ""
	}
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(key, "_", ""), "-", ""))
}

func isCommand(field string) bool {
	return field == "check" || field == "setup" || field == "finalcheck" || field == "itemscommand"
}

func isList(field string) bool {
	return field == "items" || field == "needs" || field == "protect" || field == "link" || field == "drop"
}

// isExtension reports whether a key at the top of a file is only there to hold anchors.
func isExtension(key string) bool {
	return strings.HasPrefix(key, "x-") || strings.HasPrefix(key, "X-")
}

func (c *converter) value(node *yaml.Node, at place) (any, error) {
	if err := c.count(node, at); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		at.depth++ // an anchor may hold its own alias
		return c.value(node.Alias, at)
	case yaml.MappingNode:
		return c.object(node, at)
	case yaml.SequenceNode:
		return c.list(node, at)
	}
	return scalar(node, at)
}

func (c *converter) count(node *yaml.Node, at place) error {
	c.values++
	c.bytes += len(node.Value)
	switch {
	case c.values > maxFileValues:
		return faultAt(node.Line, "with its aliases written out, it has over the limit of %d keys and values", maxFileValues)
	case c.bytes > MaxBytes:
		return faultAt(node.Line, "with its aliases written out, it is over the limit of %d bytes", MaxBytes)
	case at.depth > maxFileDepth:
		return faultAt(node.Line, "it is nested deeper than the limit of %d", maxFileDepth)
	}
	return nil
}

func (c *converter) list(node *yaml.Node, at place) (list []any, err error) {
	at.depth++
	list = make([]any, len(node.Content))
	for i, child := range node.Content {
		if list[i], err = c.value(child, at); err != nil {
			return nil, err
		}
	}
	return list, nil
}

func (c *converter) object(node *yaml.Node, at place) (map[string]any, error) {
	object, lines := map[string]any{}, map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		key, child := node.Content[i], node.Content[i+1]
		line := key.Line
		if key.Kind == yaml.AliasNode {
			key = key.Alias
		}
		if key.Kind != yaml.ScalarNode {
			return nil, faultAt(line, "a key must be text; put a value that starts with { or [ in quotes")
		}
		if first, isRepeated := lines[key.Value]; isRepeated {
			return nil, faultAt(line, "%.80q is given already on line %d; keep one, or start a new task with a dash",
				key.Value, first)
		}
		lines[key.Value] = line
		err := c.count(key, at)
		switch {
		case err != nil, at.depth == 0 && isExtension(key.Value):
		case key.Tag == "!!merge":
			err = c.merge(object, child, at)
		default:
			field := fieldName(key.Value)
			object[key.Value], err = c.value(child, place{at.depth + 1, field, at.inSchema || field == "outputschema"})
		}
		if err != nil {
			return nil, err
		}
	}
	return object, nil
}

// merge follows a << key. An object's own keys win, and then those of the first source.
func (c *converter) merge(object map[string]any, node *yaml.Node, at place) error {
	at.depth++
	merged, err := c.value(node, at)
	if err != nil {
		return err
	}
	sources, areSeveral := merged.([]any)
	if !areSeveral {
		sources = []any{merged}
	}
	for _, source := range sources {
		fields, isObject := source.(map[string]any)
		if !isObject {
			return faultAt(node.Line, "<< takes an object, or a list of objects")
		}
		// Copies count too, or a chain of merges would be quadratic.
		c.values += len(fields)
		for key, value := range fields {
			if _, isSet := object[key]; !isSet {
				object[key] = value
			}
		}
	}
	return nil
}

// scalar keeps a value as it is spelt, so that the item 1.10 does not become 1.1.
// The fields that are numbers or truths accept text. Only a schema needs real ones.
func scalar(node *yaml.Node, at place) (value any, err error) {
	tag := node.ShortTag()
	switch {
	case tag == "!!null":
		return nil, nil
	case !at.inSchema && isMangledPath(node, at.field):
		return nil, faultAt(node.Line, `a backslash in %.80q was read as an escape; write the path with /`, node.Value)
	case !at.inSchema || tag == "!!str" || tag == "!!timestamp":
		return node.Value, nil
	}
	if err := node.Decode(&value); err != nil {
		return nil, faultAt(node.Line, "%.200s", err)
	}
	if number, isNumber := value.(float64); isNumber && (math.IsInf(number, 0) || math.IsNaN(number)) {
		return nil, faultAt(node.Line, "JSON has no number %s", node.Value)
	}
	return value, nil
}

// isMangledPath reports whether a value is such as "src\new\test.ts", which holds a line break and a tab.
func isMangledPath(node *yaml.Node, field string) bool {
	if node.Style&yaml.DoubleQuotedStyle == 0 || !isList(field) && field != "workspace" {
		return false
	}
	text := strings.TrimSpace(node.Value)
	return !strings.Contains(text, " ") && strings.ContainsFunc(text, unicode.IsControl)
}
