package display

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence/planstore"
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
	last   []entry
}

// Board starts a live listing, which Close ends.
func (s *Screen) Board(asJSON bool) *Board { return &Board{screen: s, asJSON: asJSON} }

func (b *Board) inPlace() bool { return b.screen.redraws && !b.asJSON }

// Draw shows the rows, the most urgent first.
func (b *Board) Draw(rows []listing.Row, plans []planstore.Record) error {
	listing.UrgentFirst(rows)
	if b.asJSON {
		plans = nil // only the rows are printed, so only a change to them counts
	}
	entries := grouped(rows, plans)
	first, before := !b.drawn, b.last
	b.drawn, b.last = true, entries
	switch {
	case b.inPlace():
		if first {
			fmt.Fprint(b.screen.out, enterBoard)
		}
		frame := strings.ReplaceAll(b.frame(rows, entries), "\n", "\n"+clearLine)
		_, err := fmt.Fprint(b.screen.out, home+clearLine+frame+clearBelow)
		return err
	case !first && reflect.DeepEqual(entries, before):
	case b.asJSON:
		return b.screen.JSON(rows)
	default:
		b.screen.listing(entries, time.Now())
		b.screen.Say("")
	}
	return nil
}

// frame is one screenful, with no newline at its end, which would scroll it.
func (b *Board) frame(rows []listing.Row, entries []entry) string {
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
	if i := slices.IndexFunc(rows, listing.Row.NeedsPerson); i >= 0 {
		s.heading(yellow, "See what it needs:", "dshmcp show "+ShortID(rows[i].SessionID))
	}
	s.WhyUnknown(rows)
	s.Say("")

	s.out = &table
	_, height := s.size()
	if room := height - strings.Count(top.String(), "\n") - 1; height == 0 || len(entries) <= room {
		s.listing(entries, time.Now())
	} else {
		shown := mostUrgent(entries, max(0, room-1))
		s.listing(shown, time.Now())
		s.heading(dim, fmt.Sprintf("and %s more", count(int64(len(entries)-len(shown)))))
	}
	return top.String() + strings.TrimSuffix(table.String(), "\n")
}

// mostUrgent cuts a listing to fit. Tasks at rest give way first,
// so that a long plan's finished tasks do not push others that are at work off the screen.
func mostUrgent(entries []entry, room int) []entry {
	excess := len(entries) - room
	var kept []entry
	for _, e := range slices.Backward(entries) {
		if excess > 0 && e.atRest() {
			excess--
		} else {
			kept = append(kept, e)
		}
	}
	slices.Reverse(kept)
	return kept[:room]
}

// Close gives the terminal back as it was.
func (b *Board) Close() {
	if b.drawn && b.inPlace() {
		fmt.Fprint(b.screen.out, leaveBoard)
	}
}
