package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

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
	widths, sizes := make([]int, len(columns)), make([]int, 0, len(rows)*len(columns))
	for _, row := range rows {
		for i := range row {
			// Measuring by grapheme is most of the cost of a long listing, and plain ASCII needs none.
			size := len(row[i].text)
			if strings.ContainsFunc(row[i].text, func(r rune) bool { return r < ' ' || r > '~' }) {
				row[i].text = Line(row[i].text)
				size = runewidth.StringWidth(row[i].text)
			}
			widths[i], sizes = max(widths[i], size), append(sizes, size)
		}
	}
	widths = s.narrow(columns, widths)

	var out strings.Builder
	for n, row := range rows {
		for i, c := range row[:len(widths)] {
			text, spare := c.text, widths[i]-sizes[n*len(columns)+i]
			if spare < 0 {
				text = cut(text, widths[i], columns[i].keepEnd)
				spare = max(0, widths[i]-runewidth.StringWidth(text))
			}
			before, after := min(i, 1)*gutter, 0
			if columns[i].right {
				before += spare
			} else if i < len(widths)-1 {
				after = spare
			}
			out.WriteString(strings.Repeat(" ", before))
			out.WriteString(s.paint(c.look, text))
			out.WriteString(strings.Repeat(" ", after))
		}
		out.WriteByte('\n')
	}
	fmt.Fprint(s.out, out.String())
}

// narrow takes from the widest column that can give, until the table fits the
// terminal. If that is not enough, a path at the end is left out.
func (s *Screen) narrow(columns []column, natural []int) (widths []int) {
	widths = slices.Clone(natural)
	if s.size == nil {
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

// cut shortens a text that is wider than width.
func cut(text string, width int, keepEnd bool) string {
	const mark = "…"
	if keepEnd {
		return runewidth.TruncateLeft(text, runewidth.StringWidth(mark+text)-width, mark)
	}
	return runewidth.Truncate(text, width, mark)
}
