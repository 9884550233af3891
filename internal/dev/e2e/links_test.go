package e2e

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	markdownLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

func anchorsIn(page []byte) (anchors []string) {
	for _, match := range heading.FindAllSubmatch(page, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(string(match[1])), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheDocsLeadsSomewhere(t *testing.T) {
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/dev/*.md"} {
		pages, _ := filepath.Glob(filepath.Join("../../..", pattern))
		if len(pages) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
		for _, page := range pages {
			text, err := os.ReadFile(page)
			if err != nil {
				t.Fatal(err)
			}
			for _, link := range markdownLink.FindAllStringSubmatch(string(text), -1) {
				file, anchor := cmp.Or(link[1], filepath.Base(page)), link[2]
				path := filepath.Join(filepath.Dir(page), file)
				_, err := os.Stat(path)
				target, _ := os.ReadFile(path) // a folder has no anchors
				if err != nil || anchor != "" && !slices.Contains(anchorsIn(target), anchor) {
					t.Errorf("%s has the dead link %s", page, link[0])
				}
			}
		}
	}
}
