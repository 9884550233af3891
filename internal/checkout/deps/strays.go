package deps

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// textLocks list every package that an install leaves, by name.
var textLocks = []string{
	"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "yarn.lock", "bun.lock",
	"uv.lock", "poetry.lock", "Pipfile.lock",
}

// seeds come with a Python environment, whatever is installed in it.
var seeds = []string{"pip", "setuptools", "wheel"}

// HasStrays reports whether a given folder holds a package that the checkout's lock files do not name, such as one
// of another branch's. Code could import it and pass, and would then fail in a fresh clone.
func (p Project) HasStrays() bool {
	known := map[kind]map[string]bool{}
	for file, text := range p.Before {
		if slices.Contains(textLocks, path.Base(file)) {
			known[kindOf(file)] = addWords(known[kindOf(file)], text)
		}
	}
	for _, given := range p.Given {
		family, names := node, nodePackagesIn(given.Source)
		if IsEnvironment(given.Source) {
			family, names = python, nil
			for name, installed := range installedIn(given.Source, p.Checkout) {
				if installed.local == "" && !slices.Contains(seeds, name) {
					names = append(names, name)
				}
			}
		}
		isStray := func(name string) bool { return !known[family][spelling(name)] }
		if known[family] != nil && slices.ContainsFunc(names, isStray) {
			return true
		}
	}
	return false
}

// addWords reads any lock file alike. A stray that is named like some other word in it goes unseen.
func addWords(words map[string]bool, text string) map[string]bool {
	if words == nil {
		words = map[string]bool{}
	}
	isGap := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '-' }
	for word := range strings.FieldsFuncSeq(spelling(text), isGap) {
		words[word] = true
	}
	return words
}

var separators = strings.NewReplacer("_", "-", ".", "-")

func spelling(name string) string { return separators.Replace(strings.ToLower(name)) }

// nodePackagesIn gives a scoped package by its name within the scope.
func nodePackagesIn(folder string) (names []string) {
	if filepath.Base(folder) != nodeModules {
		return nil
	}
	plain, _ := fs.Glob(os.DirFS(folder), "[^.]*/package.json") // the patterns are good
	scoped, _ := fs.Glob(os.DirFS(folder), "@*/*/package.json")
	for _, manifest := range append(plain, scoped...) {
		// A link is one of the workspace's own packages, or pnpm's, which has no strays.
		if info, err := os.Lstat(filepath.Join(folder, path.Dir(manifest))); err == nil && info.IsDir() {
			names = append(names, path.Base(path.Dir(manifest)))
		}
	}
	return names
}
