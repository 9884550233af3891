package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	example  = regexp.MustCompile("(?ms)^```.*?^```$")
	comment  = regexp.MustCompile(`(?m) +# .*$`)
	codeSpan = regexp.MustCompile("`[^`]+`")
	// A link within a page is left out, since it follows a translated heading.
	link   = regexp.MustCompile(`\]\([^#)][^)]*\)`)
	figure = regexp.MustCompile(`\d+(?:[.,]\d+)*`)
)

// untranslated has, by kind, the parts of a README that are the same in any language.
func untranslated(t *testing.T, name, otherName string) map[string][]string {
	t.Helper()
	data, err := os.ReadFile("../../../" + name)
	if err != nil {
		t.Fatal(err)
	}
	before, after, isLinked := strings.Cut(strings.ReplaceAll(string(data), "\r\n", "\n"), "]("+otherName+")")
	if !isLinked {
		t.Fatalf("%s has no link to %s", name, otherName)
	}
	text := before + after
	prose := strings.Join(strings.Fields(example.ReplaceAllString(text, "")), " ")
	parts := map[string][]string{
		"commands": codeSpan.FindAllString(prose, -1),
		"links":    link.FindAllString(prose, -1),
		"figures":  figure.FindAllString(prose, -1),
	}
	for _, found := range parts {
		slices.Sort(found) // a sentence may have them in another order
	}
	for _, block := range example.FindAllString(text, -1) {
		parts["examples"] = append(parts["examples"], comment.ReplaceAllString(block, ""))
	}
	return parts
}

func TestBothReadmesHaveTheSameCommandsAndExamples(t *testing.T) {
	english := untranslated(t, "README.md", "README.zh-CN.md")
	chinese := untranslated(t, "README.zh-CN.md", "README.md")
	for _, kind := range []string{"examples", "commands", "links", "figures"} {
		if len(english[kind]) == 0 || !slices.Equal(english[kind], chinese[kind]) {
			t.Errorf("the %s differ.\nREADME.md:       %q\nREADME.zh-CN.md: %q", kind, english[kind], chinese[kind])
		}
	}
}
