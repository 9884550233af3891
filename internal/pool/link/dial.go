package link

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// Patience is how long either side waits for a step of the handshake. The engine's default fails under load.
const Patience = 20 * time.Second

// A link that has died without a word is found out after this many pings.
const (
	PingInterval = 5 * time.Second
	MaxPings     = 6
)

// Why a hub was reached in vain. Trying again does not help.
var (
	ErrOtherKey = errors.New("what answers there is not the hub that made the token: it has another key")
	ErrUnknown  = errors.New("the hub does not know this token or machine; make a token there with dshmcp invite")
)

// Inbox starts the subjects on which the holder of a secret gets its replies.
func Inbox(secret string) string { return "_INBOX_" + Hash(secret)[:24] }

// Dial makes one connection, which is never made again: its user has to start afresh after a break.
// closed is called when it ends.
func Dial(ctx context.Context, door Door, version, secret string, closed func()) (*nats.Conn, error) {
	var hasOtherKey bool
	pinned := &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // No authority vouches for a hub. Its pin does.
		VerifyConnection: func(state tls.ConnectionState) error {
			if hasOtherKey = pinOf(state.PeerCertificates[0]) != door.Pin; hasOtherKey {
				return ErrOtherKey
			}
			return nil
		},
	}
	dialer := &interruptible{ctx: ctx}
	conn, err := nats.Connect("tls://"+door.Address,
		nats.Secure(pinned), nats.UserInfo(version, secret), nats.CustomInboxPrefix(Inbox(secret)),
		nats.SetCustomDialer(dialer), nats.SkipHostLookup(), nats.Timeout(Patience), nats.NoReconnect(),
		nats.PingInterval(PingInterval), nats.MaxPingsOutstanding(MaxPings),
		nats.ClosedHandler(func(*nats.Conn) { closed() }), Quietly())
	if dialer.release != nil {
		dialer.release()
	}
	switch {
	case hasOtherKey:
		return nil, fmt.Errorf("%s: %w", door.Address, ErrOtherKey)
	case errors.Is(err, nats.ErrAuthorization):
		return nil, ErrUnknown
	case err != nil:
		return nil, fmt.Errorf("the hub at %s cannot be reached: %w", door.Address, cmp.Or(dialer.err, ctx.Err(), err))
	}
	return conn, nil
}

// Quietly keeps the library from printing. Whatever matters also fails a call.
func Quietly() nats.Option { return nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}) }

// interruptible lets a context end a handshake.
type interruptible struct {
	ctx     context.Context
	release func() bool
	// err is kept because the library replaces it with words of its own.
	err error
}

func (d *interruptible) Dial(network, address string) (conn net.Conn, err error) {
	conn, d.err = (&net.Dialer{Timeout: Patience}).DialContext(d.ctx, network, address)
	if d.err == nil {
		d.release = context.AfterFunc(d.ctx, func() { _ = conn.Close() })
	}
	return conn, d.err
}

// DialHome connects a process of the hub's own.
func DialHome(ctx context.Context, home Home) (*nats.Conn, error) {
	listening, err := home.Listening()
	switch {
	case err != nil:
		return nil, err
	case listening.Fault != "":
		return nil, errors.New(listening.Fault)
	case listening.Address == "":
		return nil, errors.New("pool.listen is not set")
	}
	host, port, _ := net.SplitHostPort(listening.Address)
	if ip := net.ParseIP(host); ip.IsUnspecified() {
		listening.Address = net.JoinHostPort("127.0.0.1", port)
	}
	secret, err := home.NewPass()
	if err != nil {
		return nil, err
	}
	defer home.TakePass(secret)
	return Dial(ctx, listening.Door, "", secret, func() {})
}
