package display

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/service"
)

const (
	// The board has the alternate screen, with no cursor and no wrapping.
	enterBoard = "\x1b[?1049h\x1b[?25l\x1b[?7l"
	leaveBoard = "\x1b[?7h\x1b[?25h\x1b[?1049l"
	home       = "\x1b[H"
	clearLine  = "\x1b[2K"
	clearBelow = "\x1b[J"
)

// Board is a listing that is drawn again and again. A terminal is redrawn in
// place; anything else gets the listing anew each time that it has changed.
type Board struct {
	screen *Screen
	asJSON bool
	drawn  bool
	last   []service.Row
}

// Board starts a live listing, which Close ends.
func (s *Screen) Board(asJSON bool) *Board { return &Board{screen: s, asJSON: asJSON} }

func (b *Board) inPlace() bool { return b.screen.redraws && !b.asJSON }

// Draw shows the rows, the most urgent first.
func (b *Board) Draw(rows []service.Row) error {
	service.UrgentFirst(rows)
	first, before := !b.drawn, b.last
	b.drawn, b.last = true, rows
	switch {
	case b.inPlace():
		if first {
			fmt.Fprint(b.screen.out, enterBoard)
		}
		_, err := fmt.Fprint(b.screen.out, home+clearLine+strings.ReplaceAll(b.frame(rows), "\n", "\n"+clearLine)+clearBelow)
		return err
	case !first && reflect.DeepEqual(rows, before):
	case b.asJSON:
		return b.screen.JSON(rows)
	default:
		b.screen.Tasks(rows, time.Now())
		b.screen.Say("")
	}
	return nil
}

// frame is one screenful, with no newline at its end, which would scroll it.
func (b *Board) frame(rows []service.Row) string {
	var top, table strings.Builder
	s := *b.screen
	s.out = &top
	held, running := 0, 0
	for _, row := range rows {
		if row.NeedsPerson() {
			held++
		} else if row.Status == status.Running {
			running++
		}
	}
	s.heading(bold, plural(len(rows), "task"), fmt.Sprintf("%d running", running), fmt.Sprintf("%d waiting for you", held), "(Ctrl-C to leave)")
	if i := slices.IndexFunc(rows, service.Row.NeedsPerson); i >= 0 {
		s.heading(yellow, "See what it needs:", "dshmcp show "+ShortID(rows[i].SessionID))
	}
	s.WhyUnknown(rows)
	s.Say("")

	s.out = &table
	_, height := s.size()
	if room := height - strings.Count(top.String(), "\n") - 1; height == 0 || len(rows) <= room {
		s.Tasks(rows, time.Now())
	} else {
		shown := max(0, room-1)
		s.Tasks(rows[:shown], time.Now())
		s.heading(dim, fmt.Sprintf("and %s more", count(int64(len(rows)-shown))))
	}
	return top.String() + strings.TrimSuffix(table.String(), "\n")
}

// Close gives the terminal back as it was.
func (b *Board) Close() {
	if b.drawn && b.inPlace() {
		fmt.Fprint(b.screen.out, leaveBoard)
	}
}
