package tools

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
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"dshmcp/internal/httpguard"
)

const (
	sessionHeader = "Mcp-Session-Id"
	// maxHTTPSessions is far above the clients of one machine. Most never say that they have left.
	maxHTTPSessions = 1024
	shortestToken   = 16
	// clientPatience bounds a client that is slow to send a request or to take a reply.
	clientPatience = 30 * time.Second
)

// streamable serves Streamable HTTP. The library's own handler cannot say whether
// a reply was written, which is what decides whether its news counts as given.
type streamable struct {
	*Server
	path      string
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

// ServeStreamableHTTP serves until ctx ends, and calls ready with the endpoint's URL and
// where its token is. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStreamableHTTP(ctx context.Context, listener net.Listener, ready func(url, tokenSource string)) error {
	defer listener.Close()
	cfg, log := s.service.Config, s.service.Log
	token, source, err := cfg.HTTPToken()
	if err != nil {
		return err
	}
	if len(token) < shortestToken {
		log.Warn(fmt.Sprintf("the HTTP token from %s is under %d characters, and so can be guessed", source, shortestToken))
	}
	exposed := !listener.Addr().(*net.TCPAddr).IP.IsLoopback()
	if exposed {
		log.Warn(fmt.Sprintf("%s is not a loopback address: anyone on the network who has or overhears the token can act as you. Put it behind a TLS gateway", listener.Addr()))
	}
	t := &streamable{Server: s, path: path.Join("/", cfg.HTTPPath), stopping: ctx.Done(), sessions: map[string]*httpSession{}}
	s.endpoint, s.tokenSource = "http://"+listener.Addr().String()+t.path, source
	web := &http.Server{
		Handler:           httpguard.Guard{Token: token, Hosts: cfg.AllowedHosts, AnyAddress: exposed}.Wrap(t),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ReadHeaderTimeout: clientPatience,
		IdleTimeout:       5 * time.Minute,
		ErrorLog:          zap.NewStdLog(log),
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	ready(s.endpoint, source)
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
	out := newResponder(w, r)
	id, version := r.Header.Get(sessionHeader), r.Header.Get(mcp.HeaderProtocolVersion)
	from := t.session(id)
	switch {
	case path.Clean(r.URL.Path) != t.path:
		out.refuse(http.StatusNotFound, nil, mcp.INVALID_REQUEST, "the MCP endpoint is "+t.path)
	case version != "" && !mcp.IsValidProtocolVersion(version) && !mcp.IsModernProtocol(version):
		out.refuse(http.StatusBadRequest, nil, mcp.INVALID_REQUEST, fmt.Sprintf("the protocol version %.40q is not supported", version))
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
	message, ok := readMessage(out, r)
	if !ok {
		return
	}
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method").Str
	version := gjson.GetBytes(message, "params._meta."+gjson.Escape(mcp.MetaKeyProtocolVersion)).Str
	out.modern = mcp.IsModernProtocol(version) || mcp.IsModernProtocol(r.Header.Get(mcp.HeaderProtocolVersion))
	switch {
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
		t.request(r.Context(), out, from, message)
		return
	}
	out.w.WriteHeader(http.StatusAccepted)
}

func (t *streamable) request(connection context.Context, out *responder, from *session, message []byte) {
	begin := t.exchanges.begin
	if from.id == "" {
		begin = t.exchanges.beginShared
	}
	ctx, exchange, refusal := begin(context.WithoutCancel(connection), from.id+" "+gjson.GetBytes(message, "id").Raw, len(message))
	if refusal != "" {
		out.refuse(http.StatusTooManyRequests, message, mcp.INVALID_REQUEST, refusal)
		return
	}
	exchange.notify = out.notify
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
	var pump sync.WaitGroup
	pump.Go(func() { out.pump(pumping, own) })
	written := false
	reply := t.answer(ctx, &t.exchanges, from, message, func(reply any) error {
		stop()
		pump.Wait()
		written = true
		return errors.Join(connection.Err(), out.reply(reply))
	})
	stop()
	pump.Wait()
	if !written {
		// The POST of a cancelled call still has to end, but its news does not count as given.
		_ = out.reply(reply)
	}
}

func readMessage(out *responder, r *http.Request) (message []byte, ok bool) {
	if r.ContentLength > maxRequestBytes {
		out.refuse(http.StatusRequestEntityTooLarge, nil, mcp.INVALID_REQUEST, tooLarge)
		return nil, false
	}
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		out.refuse(http.StatusUnsupportedMediaType, nil, mcp.INVALID_REQUEST, "send Content-Type: application/json")
		return nil, false
	}
	_ = out.control.SetReadDeadline(time.Now().Add(clientPatience))
	message, err := io.ReadAll(http.MaxBytesReader(out.w, r.Body, maxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		out.refuse(http.StatusRequestEntityTooLarge, nil, mcp.INVALID_REQUEST, tooLarge)
		return nil, false
	}
	// A deadline that passed during a long wait would end it.
	_ = out.control.SetReadDeadline(time.Time{})
	message = bytes.TrimPrefix(message, []byte("\ufeff"))
	code, problem := checkMessage(message)
	if err != nil {
		code, problem = mcp.PARSE_ERROR, "the request did not arrive whole"
	}
	if problem != "" {
		out.refuse(http.StatusBadRequest, message, code, problem)
	}
	return message, problem == ""
}

// checkHeaders holds a request of 2026-07-28 or later to the headers that must repeat parts of it.
func checkHeaders(header http.Header, version, method string, message []byte) error {
	if header.Get(mcp.HeaderProtocolVersion) != version {
		return fmt.Errorf("the %s header and _meta must give the same version", mcp.HeaderProtocolVersion)
	}
	return mcp.ValidateStandardHeaders(header.Get, version, mcp.MCPMethod(method), json.RawMessage(gjson.GetBytes(message, "params").Raw))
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
