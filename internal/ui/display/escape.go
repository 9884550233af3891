// Package display writes tasks for a person at a terminal. Every text that it
// is given may be an agent's, so none reaches the terminal unescaped.
package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode"
	"unicode/utf8"
)

// hostile runes move the cursor, start a command or reorder what is shown.
func hostile(r rune) bool {
	if r <= unicode.MaxLatin1 {
		return unicode.IsControl(r) && r != '\n' && r != '\t'
	}
	return unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// spell writes hostile runes in the notation that JSON uses too.
func spell(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, hostile) {
		return text
	}
	var safe strings.Builder
	safe.Grow(len(text))
	for _, r := range text {
		if hostile(r) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Escape makes text safe for a terminal, and keeps its lines and tabs.
func Escape(text string) string { return spell(strings.ReplaceAll(text, "\r\n", "\n")) }

// Line is Escape for text that has to stay on one line.
func Line(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return r
	}, Escape(text))
}

// Escaping passes each write on through Escape.
type Escaping struct{ To io.Writer }

func (e Escaping) Write(text []byte) (int, error) {
	_, err := io.WriteString(e.To, Escape(string(text)))
	return len(text), err
}

// JSON writes a value that is safe for a terminal and decodes to exactly what it
// was: indented for a person, and on one line for a program.
func (s *Screen) JSON(value any) error {
	var buffer bytes.Buffer
	encoder := json.NewEncoder(&buffer)
	encoder.SetEscapeHTML(false)
	if s.IsTerminal() {
		encoder.SetIndent("", "  ")
	}
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := io.WriteString(s.out, spell(buffer.String()))
	return err
}
