package display

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"dshmcp/actors/status"
)

// style is the parameter of a terminal's SGR sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "1;33"
	cyan   style = "36"
)

func styleOf(s status.Status) style {
	switch s {
	case status.Completed:
		return green
	case status.Running:
		return cyan
	case status.Waiting, status.Unknown:
		return yellow
	case status.Failed, status.Interrupted, status.Blocked:
		return red
	}
	return dim
}

// Screen is somewhere to write: a terminal, with colour and a size, or a pipe with neither.
type Screen struct {
	out io.Writer
	// size is nil unless out is a terminal.
	size func() (width, height int)
	// redraws is set for a terminal that obeys escape sequences.
	redraws, colour bool
}

// NewScreen writes to out, in colour if that is a terminal and NO_COLOR is not set.
func NewScreen(out io.Writer) *Screen {
	s := &Screen{out: out}
	if file, ok := out.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		s.size = func() (int, int) {
			width, height, _ := term.GetSize(int(file.Fd()))
			return width, height
		}
		s.redraws = understandsSequences(file) && os.Getenv("TERM") != "dumb"
		s.colour = s.redraws && os.Getenv("NO_COLOR") == ""
	}
	return s
}

// IsTerminal reports whether a person is looking.
func (s *Screen) IsTerminal() bool { return s.size != nil }

// Say writes one escaped line, or several if the text has them.
func (s *Screen) Say(format string, args ...any) {
	fmt.Fprintln(s.out, Escape(fmt.Sprintf(format, args...)))
}

func (s *Screen) paint(look style, safe string) string {
	if !s.colour || look == plain {
		return safe
	}
	return "\x1b[" + string(look) + "m" + safe + "\x1b[0m"
}

// heading writes a line that starts with a coloured word.
func (s *Screen) heading(look style, word string, rest ...string) {
	line := s.paint(look, Line(word))
	for _, part := range rest {
		if part != "" {
			line += "  " + Line(part)
		}
	}
	fmt.Fprintln(s.out, line)
}

// quote sets an agent's text behind a bar, so that none of it can pass for ours.
func (s *Screen) quote(text string) {
	for line := range strings.Lines(Escape(strings.TrimRight(text, "\r\n"))) {
		fmt.Fprintln(s.out, s.paint(dim, "  |"), strings.TrimSuffix(line, "\n"))
	}
}
