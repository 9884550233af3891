package lab

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"sync"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// Fault is what a Tap does to one call.
type Fault int

const (
	// Pass lets the call through.
	Pass Fault = iota
	// DropRequest closes the connection before the plugin hears of the call.
	DropRequest
	// DropReply closes it once the plugin has answered.
	DropReply
)

// Tap stands between dshmcp and the plugin of one start of DSH, to break their link.
type Tap struct {
	server    *httptest.Server
	transport http.Transport
	plugin    string

	mu     sync.Mutex
	decide func(method string) Fault
	// postponed are the faults of calls that the plugin has sent back for a key. Each is made again, as the same call.
	postponed map[tapped][]Fault
}

// tapped is a call to the plugin, by its process and its kind.
type tapped struct{ key, method string }

// TapBridge points the running process's connection file at a new Tap.
// A server that has already read the file goes round it.
func (d *DSH) TapBridge() (*Tap, error) {
	file := d.ConnectionFile()
	connection, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	t := &Tap{plugin: fmt.Sprintf("http://127.0.0.1:%d", gjson.GetBytes(connection, "port").Int()), postponed: map[tapped][]Fault{}}
	t.server = httptest.NewServer(http.HandlerFunc(t.relay))
	port := t.server.URL[len("http://127.0.0.1:"):]
	if connection, err = sjson.SetRawBytes(connection, "port", []byte(port)); err == nil {
		err = os.WriteFile(file+".tap", connection, 0o600)
	}
	if err == nil {
		err = os.Rename(file+".tap", file)
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// Decide sets what picks each call's fault, one call at a time. With nil, all pass.
func (t *Tap) Decide(decide func(method string) Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.decide = decide
}

// Cut breaks every open connection, the liveness streams among them.
func (t *Tap) Cut() { t.server.CloseClientConnections() }

// Close stops the tap.
func (t *Tap) Close() {
	t.Decide(func(string) Fault { return DropRequest })
	t.Cut()
	t.server.Close()
	t.transport.CloseIdleConnections()
}

func (t *Tap) postpone(call tapped, fault Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.postponed[call] = append(t.postponed[call], fault)
}

func (t *Tap) fault(call tapped) Fault {
	t.mu.Lock()
	defer t.mu.Unlock()
	if faults := t.postponed[call]; len(faults) > 0 {
		t.postponed[call] = faults[1:]
		return faults[0]
	}
	if t.decide == nil {
		return Pass
	}
	return t.decide(call.method)
}

func (t *Tap) relay(response http.ResponseWriter, request *http.Request) {
	call := tapped{request.Header.Get("Dshmcp-Key"), path.Base(request.URL.Path)}
	fault := t.fault(call)
	body, err := io.ReadAll(request.Body)
	if fault == DropRequest || err != nil {
		panic(http.ErrAbortHandler)
	}
	onward, _ := http.NewRequestWithContext(request.Context(), request.Method, t.plugin+request.URL.Path, bytes.NewReader(body))
	onward.Header = request.Header
	answer, err := t.transport.RoundTrip(onward)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	defer answer.Body.Close()
	if answer.StatusCode == http.StatusPreconditionRequired {
		t.postpone(call, fault)
		fault = Pass
	}
	response.Header()["Dshmcp-Instance"] = answer.Header["Dshmcp-Instance"]
	response.WriteHeader(answer.StatusCode)
	if fault == DropReply {
		panic(http.ErrAbortHandler)
	}
	if _, err := io.Copy(flushing{response}, answer.Body); err != nil {
		panic(http.ErrAbortHandler)
	}
}

type flushing struct{ http.ResponseWriter }

func (f flushing) Write(data []byte) (int, error) {
	defer http.NewResponseController(f.ResponseWriter).Flush() // if it fails, so does the next write
	return f.ResponseWriter.Write(data)
}
