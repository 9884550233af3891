package plan

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"dshmcp/internal/base/brief"
)

// maxDetailBytes bounds what one agent is told of its item by a command.
const maxDetailBytes = 32 << 10

// Item is one that was found while the plan ran.
type Item struct {
	Name string
	// Detail reaches its agent as data.
	Detail string
}

func (t Task) validateSource() error {
	switch {
	case t.FindsItems() && len(t.Items) > 0, t.ItemsCommand != "" && t.ItemsFrom != "":
		return errors.New("give only one of items, itemsCommand and itemsFrom")
	case t.Rounds > 1 && t.ItemsCommand == "":
		return errors.New("rounds runs itemsCommand again, and the task has none")
	case len(t.ItemsFrom) > maxNameBytes+maxItemBytes:
		return errors.New("itemsFrom is too long to be TASK or TASK.FIELD")
	}
	return validateText("itemsCommand", t.ItemsCommand)
}

// ListingScript returns a command for bash that exits with the highest status of any stage of its pipes.
func ListingScript(command string) string {
	// It shares the command's first line, so that the lines in the shell's errors are the author's.
	const watch = `set -o pipefail; dshmcp_worst=0; ` +
		`dshmcp_note() { for dshmcp_status; do ((dshmcp_status <= dshmcp_worst)) || dshmcp_worst=$dshmcp_status; done; }; ` +
		`trap 'dshmcp_note "${PIPESTATUS[@]}"' ERR; trap 'dshmcp_note $?; exit $dshmcp_worst' EXIT; `
	return watch + strings.ReplaceAll(command, "\r\n", "\n")
}

// ItemsOfLines reads what an itemsCommand printed. Lines with one item are joined, in the order of their first.
func ItemsOfLines(output string) ([]Item, error) {
	var names []string
	details := map[string][]string{}
	for line := range strings.Lines(brief.Plain(strings.TrimPrefix(output, "\ufeff"))) {
		name, detail, _ := strings.Cut(strings.TrimSpace(line), "\t")
		name, detail = strings.TrimSpace(name), strings.TrimSpace(detail)
		if name == "" {
			continue
		}
		if !isItem(name) {
			return nil, fmt.Errorf("the line %.80q is no item: that is at most %d bytes, with no control character; "+
				"put the rest after a tab", name, maxItemBytes)
		}
		if _, isKnown := details[name]; !isKnown {
			names, details[name] = append(names, name), nil
		}
		if detail != "" {
			details[name] = append(details[name], detail)
		}
		if len(names) > MaxTasks {
			return nil, errTooManyItems
		}
	}
	items := make([]Item, len(names))
	for i, name := range names {
		items[i] = Item{Name: name, Detail: joinDetails(details[name])}
	}
	return items, nil
}

var errTooManyItems = fmt.Errorf("it lists more than the limit of %d items", MaxTasks)

func isItem(text string) bool {
	return strings.TrimSpace(text) != "" && len(text) <= maxItemBytes && !strings.ContainsFunc(text, unicode.IsControl)
}

func joinDetails(lines []string) string {
	detail := strings.Join(lines, "\n")
	if len(detail) <= maxDetailBytes {
		return detail
	}
	return fmt.Sprintf("%s\n(cut here; there are %d lines in all)", strings.ToValidUTF8(detail[:maxDetailBytes], ""), len(lines))
}

// ListIn returns the list in a task's result: the result itself, the named field or, with none, its only list.
// A field that the task's schema has may be absent.
func ListIn(result, field string, schema map[string]any) (list []json.RawMessage, err error) {
	var fields map[string]json.RawMessage
	value := json.RawMessage(result)
	if json.Unmarshal(value, &fields) == nil && fields != nil {
		if field == "" {
			field = onlyList(fields)
		}
		if value = fields[field]; value == nil && declares(schema, field) {
			return nil, nil
		}
	} else if field != "" {
		value = nil
	}
	if json.Unmarshal(value, &list) == nil {
		return list, nil
	}
	if field == "" {
		return nil, errors.New("is no list; name the field that is one, as TASK.FIELD")
	}
	return nil, fmt.Errorf("has no list named %q", field)
}

func onlyList(fields map[string]json.RawMessage) (only string) {
	for name, value := range fields {
		if !bytes.HasPrefix(value, []byte("[")) {
			continue
		}
		if only != "" {
			return ""
		}
		only = name
	}
	return only
}

func declares(schema map[string]any, field string) bool {
	properties, _ := schema["properties"].(map[string]any)
	return properties[field] != nil
}

// CheckSourceOf says why a task's results can have no list under a field, if its schema shows that beforehand.
func (t Task) CheckSourceOf(field string) error {
	switch {
	case t.OutputSchema == nil:
		return errors.New("has no outputSchema, and so no result")
	case field != "" && t.OutputSchema["properties"] != nil && !declares(t.OutputSchema, field):
		return fmt.Errorf("has no field %q in its outputSchema", field)
	}
	return nil
}

// ItemsOfList makes an item of each element, once. One that cannot be an item is data, under its position.
func ItemsOfList(elements []json.RawMessage) (items []Item, err error) {
	seen := map[Item]bool{}
	for i, element := range elements {
		var text string
		isText := json.Unmarshal(element, &text) == nil
		if !isText {
			text = string(element)
		}
		item := Item{Name: strings.TrimSpace(text)}
		switch {
		case item.Name == "":
			continue
		case !isItem(item.Name), !isText && strings.ContainsAny(text, "{["):
			item = Item{Name: strconv.Itoa(i + 1), Detail: text}
		}
		if !seen[item] {
			items, seen[item] = append(items, item), true
		}
	}
	if len(items) > MaxTasks {
		return nil, errTooManyItems
	}
	return items, nil
}
