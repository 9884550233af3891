package tools

import (
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"dshmcp/tools/transport"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

// endpoint is a client of ServeStreamableHTTP.
type endpoint struct {
	t    *testing.T
	url  string
	stop func()
}

func serveOnLoopback(t *testing.T, s *Server) *endpoint {
	s.service.Config().Token = "the-token-of-this-test"
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	urls := make(chan string, 1)
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := s.ServeStreamableHTTP(ctx, listener, func(url, _ string) { urls <- url }); err != nil {
			t.Error(err)
		}
	})
	stop := func() {
		cancel()
		serving.Wait()
	}
	t.Cleanup(stop)
	return &endpoint{t, <-urls, stop}
}

type response struct {
	status  int
	session string
	gjson.Result
}

// do sends a request with pairs of header name and value. A failure to get a response has status 0.
func (e *endpoint) do(method string, body io.Reader, headers ...string) response {
	request, _ := http.NewRequest(method, e.url, body)
	request.Header.Set("Authorization", "Bearer the-token-of-this-test")
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	got, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(request)
	if err != nil {
		return response{}
	}
	defer got.Body.Close()
	data, _ := io.ReadAll(got.Body)
	return response{got.StatusCode, got.Header.Get("Mcp-Session-Id"), gjson.ParseBytes(data)}
}

func (e *endpoint) post(message string, headers ...string) response {
	return e.do(http.MethodPost, strings.NewReader(message), headers...)
}

func (e *endpoint) expect(what string, got response, status int) {
	e.t.Helper()
	if got.status != status {
		e.t.Errorf("%s got %d, want %d: %s", what, got.status, status, got.Raw)
	}
}

// publicListener is a loopback listener that claims to be on the network.
type publicListener struct{ net.Listener }

func (publicListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero, Port: 8790} }

func TestListeningBeyondLoopbackIsWarnedOf(t *testing.T) {
	core, logged := observer.New(zap.WarnLevel)
	s := newLoggingServer(t, zap.New(core))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	must(t, s.ServeStreamableHTTP(ctx, publicListener{listener}, func(string, string) { stop() }))
	if logged.FilterMessageSnippet("not a loopback address").Len() != 1 {
		t.Errorf("the log has %v", logged.All())
	}
}

func TestHTTPSessionLifetime(t *testing.T) {
	s := newTestServer(t)
	h, e := addHolder(s), serveOnLoopback(t, s)
	close(h.release)
	session := []string{"Mcp-Session-Id", e.post(initialize(1)).session}
	e.expect("a notification", e.post(`{"jsonrpc":"2.0","method":"notifications/initialized"}`, session...), http.StatusAccepted)
	threaded := request(2, "tools/call", object{"name": "hold", "_meta": object{"threadId": "t1"}})
	for want, got := range map[string]response{"http " + session[1]: e.post(toolCall(2, "hold"), session...), "thread t1": e.post(threaded, session...), "client": e.post(toolCall(2, "hold"))} {
		if caller := got.Get("result.content.0.text").Str; !strings.Contains(caller, want) {
			t.Errorf("the caller is %s, want %s", caller, want)
		}
	}
	e.expect("GET without a session", e.do(http.MethodGet, nil), http.StatusMethodNotAllowed)
	e.expect("GET that takes no stream", e.do(http.MethodGet, nil, session...), http.StatusNotAcceptable)
	e.expect("DELETE", e.do(http.MethodDelete, nil, session...), http.StatusOK)
	e.expect("a call after DELETE", e.post(toolCall(3, "hold"), session...), http.StatusNotFound)
}

func TestHTTPRefusesBadRequests(t *testing.T) {
	e := serveOnLoopback(t, newTestServer(t))
	for message, code := range badMessages {
		if got := e.post(message); got.Get("error.code").Int() != int64(code) {
			t.Errorf("%.40s got %d %s", message, got.status, got.Raw)
		}
	}
	ping := request(1, "ping", nil)
	e.expect("no body", e.post(""), http.StatusBadRequest)
	e.expect("a byte order mark", e.post("\ufeff"+ping), http.StatusOK)
	e.expect("a form", e.post(ping, "Content-Type", "text/plain"), http.StatusUnsupportedMediaType)
	e.expect("an unknown version", e.post(ping, "Mcp-Protocol-Version", "1999-01-01"), http.StatusBadRequest)
	e.expect("a wrong token", e.post(ping, "Authorization", "Bearer wrong"), http.StatusUnauthorized)
	e.expect("a foreign origin", e.post(ping, "Origin", "https://example.com"), http.StatusForbidden)

	modern := request(1, "tools/list", object{"_meta": object{"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": object{}}})
	e.expect("a modern request", e.post(modern, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "tools/list"), http.StatusOK)
	e.expect("one with no headers", e.post(modern), http.StatusBadRequest)
	e.expect("one whose header names another method", e.post(modern, "Mcp-Protocol-Version", "2026-07-28", "Mcp-Method", "ping"), http.StatusBadRequest)

	long := strings.Repeat(" ", transport.MaxRequestBytes+1)
	e.expect("a declared long body", e.post(long, "Expect", "100-continue"), http.StatusRequestEntityTooLarge)
	e.expect("a chunked long body", e.do(http.MethodPost, io.MultiReader(strings.NewReader(long))), http.StatusRequestEntityTooLarge)
	e.url += "/other"
	e.expect("another path", e.post(ping), http.StatusNotFound)
}

func TestHTTPCancellationReachesOnlyItsOwnSession(t *testing.T) {
	s := newTestServer(t)
	h, e := addHolder(s), serveOnLoopback(t, s)
	first, second := []string{"Mcp-Session-Id", e.post(initialize(1)).session}, []string{"Mcp-Session-Id", e.post(initialize(1)).session}
	answered := make(chan string, 2)
	for _, session := range [][]string{first, second} {
		go func() { answered <- e.post(toolCall(2, "hold"), session...).Get("result.content.0.text").Str }()
		<-h.entered
	}
	e.post(cancellation(2), second...)
	if withdrawn, caller := <-h.ended, <-answered; !withdrawn || !strings.Contains(caller, second[1]) {
		t.Errorf("the call of %s ended, withdrawn %v", caller, withdrawn)
	}
	e.stop()
	if <-h.ended {
		t.Error("stopping the server withdrew a call")
	}
}
