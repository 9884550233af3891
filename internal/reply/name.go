package reply

import (
	"cmp"
	"strings"
	"unicode"
)

// The most characters in a name that is taken from a text, and in one that somebody chose.
const (
	maxNameLength      = 60
	maxGivenNameLength = 200
)

// TaskName is the start of a text's first line, without the title prefix or control codes.
func TaskName(text, titlePrefix string) string { return nameOf(text, titlePrefix, maxNameLength) }

// GivenName is TaskName for a name that somebody chose. It keeps more, since two may differ only at the end.
func GivenName(name, titlePrefix string) string { return nameOf(name, titlePrefix, maxGivenNameLength) }

func nameOf(text, titlePrefix string, length int) string {
	line, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), titlePrefix)), "\n")
	words := strings.FieldsFunc(Clip(line, 8*length), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff'
	})
	name := []rune(strings.Join(words, " "))
	return cmp.Or(strings.TrimSpace(string(name[:min(len(name), length)])), "task")
}
