package plan

import (
	"strings"
	"unicode"
)

// maxSubjectLength is where Git's hosts cut the first line of a commit's message.
const maxSubjectLength = 72

// SubjectFor is the first line of the commit of the task that is made for an item.
func (t Task) SubjectFor(item string) string {
	if t.Subject == "" {
		return SubjectOf(t.InstructionFor(item))
	}
	if item == "" {
		return t.Subject
	}
	return strings.Join(strings.Fields(strings.ReplaceAll(t.Subject, itemPlaceholder, item)), " ")
}

// SubjectOf takes an instruction's first sentence, cut at a word if it is long.
func SubjectOf(instruction string) string {
	sentence := strings.TrimLeft(strings.TrimSpace(instruction), "# ")
	for _, end := range []string{"\n", ". ", "。"} {
		sentence, _, _ = strings.Cut(sentence, end)
	}
	isGap := func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }
	subject := []rune(strings.TrimRight(strings.Join(strings.FieldsFunc(sentence, isGap), " "), ".:"))
	if len(subject) <= maxSubjectLength {
		return string(subject)
	}
	start := string(subject[:maxSubjectLength-1])
	if gap := strings.LastIndexByte(start, ' '); gap > len(start)/2 {
		start = start[:gap]
	}
	return start + "…"
}
