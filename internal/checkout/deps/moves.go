package deps

import (
	"net/url"
	"path/filepath"
	"strings"
)

// Move says that what lay under one folder now lies under another.
type Move struct{ From, To string }

// Moves are tried in order, so a folder comes before one that holds it.
type Moves []Move

// Path returns where a path lies now.
func (m Moves) Path(name string) (moved string, hasMoved bool) {
	for _, move := range m {
		if route, err := filepath.Rel(move.From, name); err == nil && filepath.IsLocal(route) {
			return filepath.Join(move.To, route), true
		}
	}
	return name, false
}

// spellings are the ways in which a file may hold a path: as it is, with slashes, in a string literal and in a URL.
var spellings = []func(string) string{
	func(name string) string { return name },
	filepath.ToSlash,
	func(name string) string { return strings.ReplaceAll(name, `\`, `\\`) },
	func(name string) string { return (&url.URL{Path: filepath.ToSlash(name)}).EscapedPath() },
}

// Text replaces the moved folders wherever a text names them.
func (m Moves) Text(text string) string {
	for _, move := range m {
		done := map[string]bool{}
		for _, spell := range spellings {
			if from := spell(move.From); !done[from] {
				done[from] = true
				text = replacePath(text, from, spell(move.To))
			}
		}
	}
	return text
}

// replacePath leaves alone a longer name that merely holds the path, such as /src/shop-api for /src/shop.
func replacePath(text, from, to string) string {
	var replaced strings.Builder
	for {
		before, after, found := strings.Cut(text, from)
		replaced.WriteString(before)
		if !found {
			return replaced.String()
		}
		if before != "" && isInName(before[len(before)-1]) || after != "" && isInName(after[0]) {
			replaced.WriteString(from)
		} else {
			replaced.WriteString(to)
		}
		text = after
	}
}

func isInName(c byte) bool {
	return c >= 0x80 || c == '.' || c == '_' || c == '-' ||
		'0' <= c && c <= '9' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
}
