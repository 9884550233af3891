// Package brief shortens texts and lists for messages.
package brief

import (
	"fmt"
	"strings"
	"unicode/utf8"
)

// End returns at most the last limit bytes of a text, from the start of a character. It keeps no hold on the rest.
func End(text string, limit int) string {
	start := max(0, len(text)-limit)
	for start < len(text) && !utf8.RuneStart(text[start]) {
		start++
	}
	return strings.Clone(text[start:])
}

// List names the first few of some things, and counts the rest.
func List(names []string) string {
	const most = 10
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
