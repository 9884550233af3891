package transport

import (
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"time"
)

// closePatience is how long the closing of a connection gets to show, once something suggests it.
const closePatience = 100 * time.Millisecond

// line is one TCP connection of an HTTP client. On stdio there is only one, and it is nil.
type line struct {
	net.Conn
	exchanges *exchanges
	openedAt  time.Time
}

// Read learns from the end of a connection what became of its last reply. A client that
// has read it closes in order; one that leaves it unread resets the connection.
func (l *line) Read(buffer []byte) (int, error) {
	n, err := l.Conn.Read(buffer)
	switch {
	case err == nil, errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, net.ErrClosed):
	case errors.Is(err, io.EOF):
		l.exchanges.confirm(l.exchanges.heardOn(l))
	default:
		l.exchanges.doubt(l.exchanges.heardOn(l))
	}
	return n, err
}

// lineListener accepts connections as lines.
type lineListener struct {
	net.Listener
	exchanges *exchanges
}

func (l lineListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &line{Conn: conn, exchanges: l.exchanges, openedAt: time.Now()}, nil
}

// doubt disowns replies that seem not to have been read. News is not repeated twice on such
// a guess, or a client with odd habits would never get past it.
func (x *exchanges) doubt(replies []*Exchange) {
	for _, e := range replies {
		if e.delivery.Repeats {
			x.confirm([]*Exchange{e})
		} else {
			x.disown(e)
		}
	}
}

// Identify says whose request this is, and decides that caller's replies on other lines. A line that was
// open before a reply belongs to the same live client. A client that opens a new one, and
// leaves the old one silent, has given up on the call there.
func (e *Exchange) Identify(caller string) {
	if e.line == nil {
		return
	}
	x := e.owner
	isCallers := func(other *Exchange) bool { return other.delivery.Tellings[0].Caller == caller }
	x.confirm(x.takeUnconfirmed(func(other *Exchange) bool {
		return isCallers(other) && e.line.openedAt.Before(other.answeredAt)
	}))
	isGivenUp := func(other *Exchange) bool { return isCallers(other) && other.answeredAt.Before(e.line.openedAt) }
	x.mu.Lock()
	anyGivenUp := slices.ContainsFunc(x.unconfirmed, isGivenUp)
	x.mu.Unlock()
	if anyGivenUp {
		time.Sleep(closePatience)
		x.doubt(x.takeUnconfirmed(isGivenUp))
	}
}
