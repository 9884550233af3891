package reply

import (
	"cmp"
	"strings"
	"unicode"
)

const maxNameLength = 60

// TaskName is the first line of a text, without the title prefix or control codes.
func TaskName(text, titlePrefix string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(strings.TrimPrefix(strings.TrimSpace(text), titlePrefix)), "\n")
	words := strings.FieldsFunc(Clip(line, 8*maxNameLength), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || r == '\ufeff'
	})
	name := []rune(strings.Join(words, " "))
	return cmp.Or(strings.TrimSpace(string(name[:min(len(name), maxNameLength)])), "task")
}
