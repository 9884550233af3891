package e2e

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
)

func TestBridgeTakesOnlyItsOwnCallers(t *testing.T) {
	w := shared(t)
	connection := gjson.ParseBytes(w.read(w.ConnectionFile()))
	bearer := "Bearer " + connection.Get("token").Str
	const key = "of this test"
	w.write(w.state("keys", fmt.Sprintf("%x", sha256.Sum256([]byte(connection.Get("instance").Str+" "+key)))), "")
	for _, call := range []struct {
		path, body, authorization, key, origin, host string
		status                                       int
		says                                         string
	}{
		{path: "hello", authorization: bearer, status: 200, says: connection.Get("instance").Str},
		{path: "hello", status: 401},
		{path: "watch", authorization: bearer + "x", status: 401},
		{path: "hello", authorization: bearer, origin: w.URL(), status: 403},
		{path: "hello", authorization: bearer, host: "rebound.example", status: 403},
		{path: "watch", authorization: bearer, status: 428, says: "key-unknown"},
		{path: "create", body: "{}", authorization: bearer, key: "unregistered", status: 428, says: "key-unknown"},
		{path: "constructor", authorization: bearer, key: key, status: 200, says: "unknown-method"},
		{path: "prompt", body: "{broken", authorization: bearer, key: key, status: 200, says: "error"},
		{path: "prompt", body: "null", authorization: bearer, key: key, status: 200, says: "error"},
		{path: "cancel", body: `{"sessionId":"../../x"}`, authorization: bearer, key: key, status: 200, says: "not-found"},
	} {
		request, err := http.NewRequestWithContext(w.ctx, http.MethodPost, fmt.Sprintf("http://127.0.0.1:%d/%s", connection.Get("port").Int(), call.path), strings.NewReader(call.body))
		w.must(err)
		request.Host, request.Close = call.host, true
		request.Header.Set("Authorization", call.authorization)
		request.Header.Set("Dshmcp-Key", call.key)
		if call.origin != "" {
			request.Header.Set("Origin", call.origin)
		}
		response, err := http.DefaultClient.Do(request)
		w.must(err)
		body, _ := io.ReadAll(response.Body)
		response.Body.Close()
		if response.StatusCode != call.status || !strings.Contains(string(body), call.says) {
			t.Errorf("%s %s gave %d %s, want %d", call.path, call.body, response.StatusCode, body, call.status)
		}
	}
}

func TestStaleConnectionFilesAndProxiesGetNoPrompt(t *testing.T) {
	w := private(t, "")
	var mu sync.Mutex
	var seen []string
	stranger := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		seen = append(seen, request.RequestURI)
		_, _ = fmt.Fprintf(response, `{"value":{"protocol":%d,"instance":"stale"}}`, bridge.ProtocolVersion)
	}))
	defer stranger.Close()
	address, _ := url.Parse(stranger.URL)
	w.write(w.state("hosts", "stale.json"), fmt.Sprintf(`{"instance":"stale","pid":%d,"port":%s,"token":"old","startedAt":9999999999999}`, w.PID(), address.Port()))
	w.write(w.state("hosts", "torn.json"), `{"instan`)

	c := w.serve("HTTP_PROXY="+stranger.URL, "http_proxy="+stranger.URL, "ALL_PROXY="+stranger.URL, "DSHMCP_LOG_LEVEL=debug")
	c.delegate(args{"wait": true}, "stale", lab.Say("reached")).is("output", "reached")
	mu.Lock()
	defer mu.Unlock()
	for _, uri := range seen {
		if uri != "/hello" && uri != "/holds" {
			t.Errorf("the stranger was sent %s", uri)
		}
	}
	if len(seen) == 0 || strings.Contains(c.Stderr(), gjson.GetBytes(w.read(w.ConnectionFile()), "token").Str) {
		t.Errorf("the stale file was tried %d times, and the log is: %s", len(seen), c.Stderr())
	}
}
