// Package engine is the NATS server inside a hub's supervisor. It carries, and decides nothing. Its store is thrown
// away at each start, since all that matters is in SQLite.
package engine

import (
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"dshmcp/internal/pool/link"
)

const (
	// maxMessageBytes has room for the longest instruction, with the answers of its needs.
	maxMessageBytes = 16 << 20
	// These bound what one account can store.
	accountMemory    = 64 << 20
	accountDisk      = 16 << 30
	accountStreams   = 3
	accountConsumers = 64
	// unreserved keeps the engine from refusing an account because all could not reach their bounds together.
	unreserved = 1 << 55
	// writePatience allows for a bundle on a slow link.
	writePatience = 2 * time.Minute
)

// Entry is what a connection is let into.
type Entry struct {
	Account string
	// OnlyAsk, if set, is the one subject that it may use. The account may then be shared.
	OnlyAsk string
}

// Options are an engine's.
type Options struct {
	Listen, StoreDir string
	Certificate      tls.Certificate
	// Admit decides by what a connection has shown. An error that may pass should be answered with an Entry that
	// leads to its explanation, since a refusal is taken as final.
	Admit func(version, secret string) (entry Entry, isKnown bool)
	Log   *zap.Logger
}

// Engine is a running server.
type Engine struct {
	options Options
	server  *server.Server
	// ownSecret lets this process into any account.
	ownSecret string
	fatal     atomic.Pointer[string]
}

// Start returns once it listens.
func Start(options Options) (*Engine, error) {
	host, portText, err := net.SplitHostPort(options.Listen)
	if err := errors.Join(err, os.RemoveAll(options.StoreDir)); err != nil {
		return nil, err
	}
	port, _ := strconv.Atoi(portText) // The setting has been checked.
	e := &Engine{options: options, ownSecret: rand.Text()}
	e.server, err = server.NewServer(&server.Options{
		ServerName: "dshmcp", Host: host, Port: port, NoSigs: true, CustomClientAuthentication: e,
		TLSConfig:  &tls.Config{Certificates: []tls.Certificate{options.Certificate}, MinVersion: tls.VersionTLS13},
		TLSTimeout: link.Patience.Seconds(), AuthTimeout: link.Patience.Seconds(),
		PingInterval: link.PingInterval, MaxPingsOut: link.MaxPings, WriteDeadline: writePatience, MaxPayload: maxMessageBytes,
		JetStream: true, StoreDir: options.StoreDir, JetStreamMaxMemory: unreserved, JetStreamMaxStore: unreserved,
	})
	if err != nil {
		return nil, err
	}
	e.server.SetLogger(logger{e}, false, false)
	e.server.Start()
	for !e.server.ReadyForConnections(100 * time.Millisecond) {
		if fatal := e.fatal.Load(); fatal != nil {
			e.Stop()
			return nil, errors.New(*fatal)
		}
	}
	return e, nil
}

// Stop ends every connection, and deletes the store.
func (e *Engine) Stop() {
	e.server.Shutdown()
	e.server.WaitForShutdown()
	_ = os.RemoveAll(e.options.StoreDir) // The next start does that too.
}

// Check is the server's question whether to let a connection in.
func (e *Engine) Check(client server.ClientAuthentication) bool {
	given := client.GetOpts()
	entry, isKnown := Entry{Account: given.Username}, true
	if subtle.ConstantTimeCompare([]byte(given.Password), []byte(e.ownSecret)) == 0 {
		entry, isKnown = e.options.Admit(given.Username, given.Password)
	}
	if !isKnown {
		return false
	}
	account, _ := e.server.LookupOrRegisterAccount(entry.Account)
	user := &server.User{Account: account}
	if entry.OnlyAsk != "" {
		user.Permissions = &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{entry.OnlyAsk}},
			Subscribe: &server.SubjectPermission{Allow: []string{link.Inbox(given.Password) + ".>"}},
		}
	}
	client.RegisterUser(user)
	return true
}

// Connect gives this process a connection in an account.
func (e *Engine) Connect(account string) (*nats.Conn, error) {
	return nats.Connect("", nats.InProcessServer(e.server), nats.UserInfo(account, e.ownSecret),
		nats.Timeout(link.Patience), nats.MaxReconnects(-1), link.Quietly())
}

// AllowStorage lets an account have streams. Each machine needs an account of its own for those: in a shared one,
// JetStream can be made to publish on another's subjects, whatever the permissions say.
func (e *Engine) AllowStorage(name string) error {
	account, _ := e.server.LookupOrRegisterAccount(name)
	limits := server.JetStreamAccountLimits{
		MaxMemory: accountMemory, MaxStore: accountDisk, MaxStreams: accountStreams, MaxConsumers: accountConsumers,
		MaxAckPending: -1, MemoryMaxStreamBytes: -1, StoreMaxStreamBytes: -1,
	}
	return account.EnableJetStream(map[string]server.JetStreamAccountLimits{"": limits}, nil)
}

// Evict ends an account's connections, and deletes what it has stored.
func (e *Engine) Evict(name string) {
	if connections, err := e.server.Connz(&server.ConnzOptions{Account: name}); err == nil {
		for _, connection := range connections.Conns {
			_ = e.server.DisconnectClientByID(connection.Cid) // It may have just left.
		}
	}
	if account, err := e.server.LookupAccount(name); err == nil {
		_ = account.DisableJetStream() // It may never have had any.
	}
}

// logger keeps the server's narration out of the user's log. Anyone who can reach the port can cause its errors.
type logger struct{ engine *Engine }

func (l logger) Fatalf(format string, args ...any) {
	l.engine.fatal.Store(new(fmt.Sprintf(format, args...)))
}

func (l logger) Errorf(format string, args ...any) {
	l.engine.options.Log.Sugar().Debugf(format, args...)
}
func (l logger) Warnf(format string, args ...any) { l.Errorf(format, args...) }
func (logger) Noticef(string, ...any)             {}
func (logger) Debugf(string, ...any)              {}
func (logger) Tracef(string, ...any)              {}
