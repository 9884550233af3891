package display

import (
	"fmt"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"
)

const (
	// pipeInterval is the least time between two lines of progress that are kept.
	pipeInterval = 2 * time.Second
	// counterDelay keeps a counter from flashing by during work that is quick.
	counterDelay = 700 * time.Millisecond

	wrapOff, wrapOn = "\x1b[?7l", "\x1b[?7h"
)

// footer is a terminal's last few lines, which are drawn again and again and not kept.
type footer struct {
	screen *Screen
	lines  int
}

// erasure takes the cursor back to where the footer began, and clears all from there.
func (f *footer) erasure() string {
	lines := f.lines
	f.lines = 0
	switch lines {
	case 0:
		return ""
	case 1:
		return "\r" + clearBelow
	}
	return fmt.Sprintf("\r\x1b[%dA%s", lines-1, clearBelow)
}

// draw puts some text that is to be kept where the footer was, and a new footer below it.
// It is one write, so nothing flickers. Wrapping is off meanwhile, since that would upset the count of lines.
func (f *footer) draw(kept, lines string) {
	lines = strings.TrimSuffix(lines, "\n")
	fmt.Fprint(f.screen.out, f.erasure()+kept+wrapOff+lines+wrapOn)
	f.lines = strings.Count(lines, "\n") + 1
}

// Close clears the footer for what comes next.
func (f *footer) Close() { fmt.Fprint(f.screen.out, f.erasure()) }

// capture returns what a function writes to a screen like this one.
func (s *Screen) capture(write func(*Screen)) string {
	var text strings.Builder
	like := *s
	like.out = &text
	write(&like)
	return text.String()
}

// fitted makes a text one line that fits the terminal. A pipe takes any length.
func (s *Screen) fitted(text string) string {
	if !s.IsTerminal() {
		return Line(text)
	}
	width, _ := s.size()
	return runewidth.Truncate(Line(text), max(width-1, 20), "…")
}

// Counter says how far some slow work has come: in place on a terminal, and now and then into a pipe.
type Counter struct {
	footer
	label string
	dueAt time.Time
}

// Counter starts one, which stays silent if the work is quick.
func (s *Screen) Counter(label string) *Counter {
	delay := pipeInterval
	if s.redraws {
		delay = counterDelay
	}
	return &Counter{footer: footer{screen: s}, label: label, dueAt: time.Now().Add(delay)}
}

// Show takes the count.
func (c *Counter) Show(done, total int) {
	if time.Now().Before(c.dueAt) || done == total {
		return
	}
	s, line := c.screen, fmt.Sprintf("%s: %s of %s", c.label, count(int64(done)), count(int64(total)))
	if s.redraws {
		c.draw("", s.paint(dim, s.fitted(line)))
		return
	}
	s.Say("%s", line)
	c.dueAt = time.Now().Add(pipeInterval)
}
