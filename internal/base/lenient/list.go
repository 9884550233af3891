package lenient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// assignList also takes one item alone, or a list written out as text.
func (d *decoding) assignList(name string, field reflect.Value, tag reflect.StructTag, value any) (err error) {
	items, isList := value.([]any)
	if text, isText := value.(string); isText && tag.Get("verbatim") == "" {
		if items, err = itemsInText(name, tag, text); err != nil {
			return err
		}
	} else if !isList {
		items = []any{value}
	}
	list := reflect.MakeSlice(field.Type(), len(items), len(items))
	for i, item := range items {
		index := strconv.Itoa(i)
		if item == nil {
			return within(index, fmt.Errorf("%s[%d] is null; leave it out", name, i))
		}
		if err := d.assign(name+"["+index+"]", list.Index(i), tag, item); err != nil {
			return within(index, err)
		}
	}
	field.Set(list)
	return nil
}

func itemsInText(name string, tag reflect.StructTag, text string) (items []any, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if tag.Get("entries") != "" {
		decoder.UseNumber() // 3.10 keeps its zero
	}
	if json.Valid([]byte(text)) && decoder.Decode(&items) == nil {
		return items, nil
	}
	parts := []string{text}
	if tag.Get("split") != "" {
		parts = strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(", \t\r\n", r) })
	}
	if kind := tag.Get("entries"); kind != "" {
		var isClear bool
		if parts, isClear = entriesOf(strings.TrimSpace(text), kind == "names"); !isClear {
			return nil, fmt.Errorf(`%s is one text, %s, which could be one entry or several; write a list, as ["a", "b"]`,
				name, quote(text))
		}
	}
	for _, part := range parts {
		if part = strings.TrimSpace(part); part != "" {
			items = append(items, part)
		}
	}
	return items, nil
}

// entriesOf divides a text at its lines or, if it has only one, at its commas.
// A space may divide entries or belong to one, so only names can have it: a wrong name is refused later.
func entriesOf(text string, areNames bool) (entries []string, isClear bool) {
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		return nil, false
	}
	if strings.Contains(text, "\n") {
		for line := range strings.Lines(text) {
			entry := strings.TrimPrefix(strings.TrimSpace(line), "- ")
			entries = append(entries, strings.TrimSuffix(entry, ","))
		}
		return entries, true
	}
	entries = splitOutsideBraces(text)
	for _, entry := range entries {
		if !areNames && strings.ContainsAny(strings.TrimSpace(entry), " \t\u00a0;\"'，、；") {
			return nil, false
		}
	}
	return entries, true
}

// splitOutsideBraces divides a text at its commas, but for those of a glob such as *.{js,ts}.
func splitOutsideBraces(text string) (parts []string) {
	start, depth := 0, 0
	for i, character := range text {
		switch {
		case character == '{':
			depth++
		case character == '}':
			depth--
		case character == ',' && depth <= 0:
			parts = append(parts, text[start:i])
			start = i + 1
		}
	}
	return append(parts, text[start:])
}
