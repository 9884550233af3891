package plan

import (
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	maxGlobs     = 1_000
	maxGlobBytes = 1_000
	// maxGlobForms counts a glob once for each choice within its braces, since each is tried on every changed file.
	maxGlobForms = 2_000
	// maxLinkWildcards is a limit because a wildcard follows symbolic links, which may form a loop.
	maxLinkWildcards = 4
)

var (
	severalGlobs = regexp.MustCompile(`\n|[,;]\s|^[^{\\]*,|，`)
	windowsPath  = regexp.MustCompile(`[^\\/]\\([\pL\d*.]|$)`)
)

func validateGlobSizes(field string, globs []string) error {
	if len(globs) > maxGlobs {
		return fmt.Errorf("%s has %d globs, over the limit of %d", field, len(globs), maxGlobs)
	}
	for i, glob := range globs {
		if len(glob) > maxGlobBytes {
			return fmt.Errorf("%s[%d] is %d bytes, over the limit of %d", field, i, len(glob), maxGlobBytes)
		}
	}
	return nil
}

// validateProtect refuses globs that are slow to match, or that would not protect what their writer meant.
func validateProtect(globs []string) error {
	if err := validateGlobSizes("protect", globs); err != nil {
		return err
	}
	forms := 0
	for _, glob := range globs {
		forms += countForms(glob)
		switch {
		case forms > maxGlobForms:
			return fmt.Errorf("with its braces written out, protect has over the limit of %d globs", maxGlobForms)
		case severalGlobs.MatchString(glob):
			return fmt.Errorf("protect: %.200q reads as several globs; make each an entry of the list, "+
				`put no space after a comma in braces, and write a name's own comma as \,`, glob)
		case windowsPath.MatchString(filepath.ToSlash(glob)):
			return fmt.Errorf("protect: %.200q has a backslash, which only escapes a character; write a path with /", glob)
		case glob != "" && path.Clean(glob) == ".":
			return fmt.Errorf("protect: %q matches no file; for all of them, write **", glob)
		}
	}
	_, err := NewProtection(globs)
	return err
}

// countForms multiplies the choices of all a glob's braces. That counts too many if they are nested, and never too few.
func countForms(glob string) int {
	var choices, open []int
	for i := 0; i < len(glob); i++ {
		switch character := glob[i]; {
		case character == '\\' && filepath.Separator == '/':
			i++
		case character == '{':
			open = append(open, len(choices))
			choices = append(choices, 1)
		case character == ',' && len(open) > 0:
			choices[open[len(open)-1]]++
		case character == '}' && len(open) > 0:
			open = open[:len(open)-1]
		}
	}
	forms := 1
	for _, count := range choices {
		forms = min(forms*count, maxGlobForms+1)
	}
	return forms
}

// ValidateLinks refuses globs that could take too long to look up.
func ValidateLinks(globs []string) error {
	if err := validateGlobSizes("link", globs); err != nil {
		return err
	}
	for _, glob := range globs {
		wildcards := 0
		for folder := range strings.SplitSeq(filepath.ToSlash(glob), "/") {
			if strings.ContainsAny(folder, "*?[") {
				wildcards++
			}
		}
		if wildcards > maxLinkWildcards {
			return fmt.Errorf("link: %.200q has wildcards at %d levels, over the limit of %d", glob, wildcards, maxLinkWildcards)
		}
	}
	return nil
}
