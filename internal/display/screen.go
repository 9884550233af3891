package display

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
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

// column describes one column of a table.
type column struct {
	title string
	right bool
	// narrowest, if set, is how far the column may be cut to fit a terminal.
	narrowest int
	// keepEnd cuts from the left, as suits a path.
	keepEnd bool
}

type cell struct {
	text string
	look style
}

const gutter = 2

// table aligns cells by their width on a terminal, on which Chinese takes two columns.
func (s *Screen) table(columns []column, rows [][]cell) {
	header := make([]cell, len(columns))
	for i, c := range columns {
		header[i] = cell{c.title, dim}
	}
	if header[0].text != "" {
		rows = append([][]cell{header}, rows...)
	}
	widths := make([]int, len(columns))
	for _, row := range rows {
		for i := range row {
			row[i].text = Line(row[i].text)
			widths[i] = max(widths[i], runewidth.StringWidth(row[i].text))
		}
	}
	widths = s.narrow(columns, widths)

	var text strings.Builder
	for _, row := range rows {
		for i, c := range row[:len(widths)] {
			content, spare := cut(c.text, widths[i], columns[i].keepEnd)
			switch content = s.paint(c.look, content); {
			case columns[i].right:
				content = strings.Repeat(" ", spare) + content
			case i < len(widths)-1:
				content += strings.Repeat(" ", spare)
			}
			if i > 0 {
				text.WriteString(strings.Repeat(" ", gutter))
			}
			text.WriteString(content)
		}
		text.WriteByte('\n')
	}
	fmt.Fprint(s.out, text.String())
}

// narrow takes from the widest column that can give, until the table fits the
// terminal. If that is not enough, a path at the end is left out.
func (s *Screen) narrow(columns []column, natural []int) (widths []int) {
	if widths = slices.Clone(natural); s.size == nil {
		return widths
	}
	room, _ := s.size()
	excess := gutter*(len(columns)-1) - room
	for _, width := range widths {
		excess += width
	}
	for ; room > 0 && excess > 0; excess-- {
		widest := -1
		for i, c := range columns {
			if c.narrowest > 0 && widths[i] > c.narrowest && (widest < 0 || widths[i] >= widths[widest]) {
				widest = i
			}
		}
		if last := len(columns) - 1; widest < 0 && columns[last].keepEnd {
			return s.narrow(columns[:last], natural[:last])
		} else if widest < 0 {
			break
		}
		widths[widest]--
	}
	return widths
}

// cut fits text into a width, and says how much of that is left over.
func cut(text string, width int, keepEnd bool) (fitted string, spare int) {
	const mark = "…"
	switch excess := runewidth.StringWidth(text) - width; {
	case excess <= 0:
		return text, -excess
	case keepEnd:
		text = runewidth.TruncateLeft(text, excess+runewidth.StringWidth(mark), mark)
	default:
		text = runewidth.Truncate(text, width, mark)
	}
	return text, max(0, width-runewidth.StringWidth(text))
}
