package transport

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"path"
	"slices"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"dshmcp/internal/base/httpguard"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// maxHTTPSessions is far above the clients of one machine. Most never say that they have left.
	maxHTTPSessions = 1024
	// clientPatience bounds a client that is slow to send a request or to take a reply.
	clientPatience = 30 * time.Second
)

// streamable serves Streamable HTTP. The library's own handler cannot say whether
// a reply was written, which is what decides whether its news counts as given.
type streamable struct {
	*Server
	HTTPOptions
	exchanges exchanges
	// stopping is closed when the server stops, which no client has asked for.
	stopping <-chan struct{}

	mu       sync.Mutex
	sessions map[string]*httpSession
}

type httpSession struct {
	*session
	end    context.CancelFunc
	usedAt time.Time
}

// HTTPOptions say where the endpoint is, and who may use it.
type HTTPOptions struct {
	Path, Token  string
	AllowedHosts []string
	// SessionClients are not offered 2026-07-28, by their names. That version has no sessions, and
	// they send nothing else that tells their conversations apart.
	SessionClients []string
}

type lineKey struct{}

// ServeStreamable serves until ctx ends. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStreamable(
	ctx context.Context, listener net.Listener, options HTTPOptions, ready func(),
) (err error) {
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if exposed {
		s.Log.Warn(fmt.Sprintf("%s is not a loopback address: anyone on the network who has or overhears the token "+
			"can act as you. Put it behind a TLS gateway", listener.Addr()))
	}
	t := &streamable{Server: s, HTTPOptions: options, stopping: ctx.Done(), sessions: map[string]*httpSession{}}
	t.exchanges.ledger = s.Ledger
	web := &http.Server{
		Handler:     httpguard.Guard{Token: options.Token, Hosts: options.AllowedHosts, AnyAddress: exposed}.Wrap(t),
		BaseContext: func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, lineKey{}, conn)
		},
		ReadHeaderTimeout: clientPatience,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          zap.NewStdLog(s.Log),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(lineListener{listener, &t.exchanges}) }()
	ready()
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	t.mu.Lock()
	for _, open := range t.sessions {
		open.end()
	}
	t.mu.Unlock()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = web.Shutdown(draining)
	return errors.Join(err, web.Close())
}

func (t *streamable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// A client sends a request on a connection only once it has read the reply to the last.
	t.exchanges.confirm(t.exchanges.heardOn(lineOf(r)))
	out := newResponder(w, r)
	id, version := r.Header.Get(sessionHeader), r.Header.Get(mcp.HeaderProtocolVersion)
	from := t.session(id)
	switch {
	case path.Clean(r.URL.Path) != t.Path:
		out.refuse(http.StatusNotFound, nil, mcp.INVALID_REQUEST, "the MCP endpoint is "+t.Path)
	case version != "" && !mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version):
		out.refuse(http.StatusBadRequest, nil, mcp.INVALID_REQUEST,
			fmt.Sprintf("the protocol version %.40q is not supported", version))
	case r.Method == http.MethodPost:
		t.post(out, r, from)
	case id == "" || r.Method != http.MethodGet && r.Method != http.MethodDelete:
		w.Header().Set("Allow", http.MethodPost)
		out.refuse(http.StatusMethodNotAllowed, nil, mcp.INVALID_REQUEST, "send a POST; GET and DELETE need a session")
	case from == nil:
		out.refuse(http.StatusNotFound, nil, mcp.INVALID_REQUEST, sessionGone)
	case r.Method == http.MethodDelete:
		t.mu.Lock()
		defer t.mu.Unlock()
		t.drop(id)
	case out.openStream() == nil:
		out.pump(r.Context(), from)
	default:
		out.refuse(http.StatusNotAcceptable, nil, mcp.INVALID_REQUEST, "a GET must accept text/event-stream")
	}
}

const sessionGone = "the session has ended; initialize a new one"

// post serves one message. A client needs no session: one that sends none is served request by request.
func (t *streamable) post(out *responder, r *http.Request, from *session) {
	message, weight := readMessage(out, r)
	if message == nil {
		return
	}
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method").Str
	version := declaredVersion(message)
	out.modern = mcp.IsModernProtocol(version) || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	switch {
	case method == string(mcp.MethodServerDiscover) && slices.Contains(t.SessionClients, declaredClient(message)):
		// This is how an older server answers, so the client falls back to initialize.
		out.refuse(http.StatusBadRequest, message, mcp.INVALID_REQUEST, "this client needs a session; send initialize")
		return
	case out.modern && id.Type != gjson.Null:
		if err := checkHeaders(r.Header, version, method, message); err != nil {
			out.refuse(http.StatusBadRequest, message, mcp.HEADER_MISMATCH, err.Error())
			return
		}
		from = t.newSession(r.Context(), "")
	case method == string(mcp.MethodInitialize):
		from = t.openSession()
		out.w.Header().Set(sessionHeader, from.id)
	case from == nil && r.Header.Get(sessionHeader) != "":
		out.refuse(http.StatusNotFound, message, mcp.INVALID_REQUEST, sessionGone)
		return
	case from == nil:
		from = t.newSession(r.Context(), "")
	}
	switch {
	case method == "notifications/cancelled":
		t.exchanges.cancel(from.id + " " + gjson.GetBytes(message, "params.requestId").Raw)
	case id.Type != gjson.Null && method != "":
		t.request(r, out, from, message, weight)
		return
	}
	out.w.WriteHeader(http.StatusAccepted)
}

func (t *streamable) request(r *http.Request, out *responder, from *session, message []byte, weight int) {
	connection := r.Context()
	begin := t.exchanges.begin
	if from.id == "" {
		begin = t.exchanges.beginShared
	}
	id := from.id + " " + gjson.GetBytes(message, "id").Raw
	ctx, exchange, refusal := begin(context.WithoutCancel(connection), id, weight)
	if refusal != "" {
		out.refuse(http.StatusTooManyRequests, message, mcp.INVALID_REQUEST, refusal)
		return
	}
	exchange.notify, exchange.line = out.notify, lineOf(r)
	defer context.AfterFunc(connection, func() {
		select {
		case <-t.stopping:
		default:
			// From 2026-07-28 on, hanging up is how a client cancels. Before, it is only a lost connection.
			exchange.withdrawn.CompareAndSwap(false, out.modern)
		}
		exchange.cancel()
	})()
	// A session's own notifications go to its GET stream.
	own := from
	if from.id != "" {
		own = &session{}
	}
	pumping, stop := context.WithCancel(connection)
	var pumps sync.WaitGroup
	pumps.Go(func() { out.pump(pumping, own) })
	written := false
	response := t.answer(ctx, from, message, func(response any) error {
		stop()
		pumps.Wait()
		written = true
		return errors.Join(connection.Err(), out.reply(response))
	})
	stop()
	pumps.Wait()
	if !written {
		// The POST of a cancelled call still has to end, but its news does not count as given.
		_ = out.reply(response)
	}
	if r.Close {
		// The server ends this connection itself, so nothing more can be learnt from it.
		t.exchanges.confirm(t.exchanges.heardOn(exchange.line))
	}
}

func lineOf(r *http.Request) *line { return r.Context().Value(lineKey{}).(*line) }

// readMessage refuses a bad request itself, and then returns no message.
func readMessage(out *responder, r *http.Request) (message []byte, weight int) {
	if r.ContentLength > MaxRequestBytes {
		out.refuse(http.StatusRequestEntityTooLarge, nil, mcp.INVALID_REQUEST, tooLarge)
		return nil, 0
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		out.refuse(http.StatusUnsupportedMediaType, nil, mcp.INVALID_REQUEST, "send Content-Type: application/json")
		return nil, 0
	}
	_ = out.control.SetReadDeadline(time.Now().Add(clientPatience))
	message, err := io.ReadAll(http.MaxBytesReader(out.w, r.Body, MaxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		out.refuse(http.StatusRequestEntityTooLarge, nil, mcp.INVALID_REQUEST, tooLarge)
		return nil, 0
	}
	// A deadline that passed during a long wait would end it.
	_ = out.control.SetReadDeadline(time.Time{})
	message = bytes.TrimPrefix(message, []byte("\ufeff"))
	weight, refusal := weigh(message)
	if err != nil {
		refusal = &problem{mcp.PARSE_ERROR, "the request did not arrive whole"}
	}
	if refusal != nil {
		out.refuse(http.StatusBadRequest, message, refusal.code, refusal.text)
		return nil, 0
	}
	return message, weight
}

// checkHeaders holds a request of 2026-07-28 or later to the headers that must repeat parts of it.
func checkHeaders(header http.Header, version, method string, message []byte) error {
	if header.Get(mcp.HeaderProtocolVersion) != version {
		return fmt.Errorf("the %s header and _meta must give the same version", mcp.HeaderProtocolVersion)
	}
	return mcp.ValidateStandardHeaders(header.Get, version, mcp.MCPMethod(method),
		json.RawMessage(gjson.GetBytes(message, "params").Raw))
}

func (t *streamable) session(id string) *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	open := t.sessions[id]
	if open == nil {
		return nil
	}
	open.usedAt = time.Now()
	return open.session
}

// openSession makes room by ending the session that has gone unused the longest.
func (t *streamable) openSession() *session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.sessions) >= maxHTTPSessions {
		var stalest *httpSession
		for _, open := range t.sessions {
			if stalest == nil || open.usedAt.Before(stalest.usedAt) {
				stalest = open
			}
		}
		t.drop(stalest.id)
	}
	ctx, end := context.WithCancel(context.Background())
	opened := &httpSession{t.newSession(ctx, rand.Text()), end, time.Now()}
	t.sessions[opened.id] = opened
	return opened.session
}

// drop needs t.mu.
func (t *streamable) drop(id string) {
	if open := t.sessions[id]; open != nil {
		open.end()
		delete(t.sessions, id)
	}
}
