package bridge

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxReplyBytes = 128 << 20
	helloTimeout  = 10 * time.Second
	// silenceLimit is four of the plugin's heartbeats.
	silenceLimit = 20 * time.Second
)

// Host is one DSH process's plugin, as its connection file describes it.
type Host struct {
	Instance  string `json:"instance"`
	StartedAt int64  `json:"startedAt"`
	Port      int    `json:"port"`
	Token     string `json:"token"`

	transport *http.Transport
	// key is for this instance alone, so it opens nothing for whoever answers on the port of a stale file.
	key, keysDir string
	// identity is set by a hello and cleared by any failure. The file may be
	// stale and its port someone else's, so no prompt is sent without it.
	identity atomic.Pointer[Identity]

	probing sync.Mutex
	// probe is nil while none is open.
	probe *probe
}

// Hello checks that the connection file is current, and returns who answered.
func (h *Host) Hello(ctx context.Context) (Identity, error) {
	if known := h.identity.Load(); known != nil {
		return *known, nil
	}
	ctx, cancel := context.WithTimeout(ctx, helloTimeout)
	defer cancel()
	var identity Identity
	value, err := h.exchange(ctx, "hello", nil)
	if err == nil {
		err = json.Unmarshal(value, &identity)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return identity, fmt.Errorf("%w: %w", ErrNoHost, ErrHung)
	case err != nil:
		return identity, ErrNoHost
	case identity.Protocol != ProtocolVersion:
		return identity, &Refusal{Code: "protocol", Message: fmt.Sprintf(
			"the plugin in DSH speaks protocol %d and this dshmcp %d; "+
				"run dshmcp setup with the newer dshmcp, then restart the client", identity.Protocol, ProtocolVersion)}
	}
	h.identity.Store(&identity)
	return identity, nil
}

// ErrHung comes with ErrNoHost when a DSH is there, but suspended or overloaded.
var ErrHung = errors.New("it is running but does not answer")

// ErrHolderHung is ErrHung for the one DSH that holds a session, while another has answered.
var ErrHolderHung = fmt.Errorf("%w", ErrHung)

func (h *Host) call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	if _, err := h.Hello(ctx); err != nil {
		return nil, err
	}
	return h.exchange(ctx, method, params)
}

func (h *Host) exchange(ctx context.Context, method string, params any) (json.RawMessage, error) {
	body, err := h.post(ctx, method, params)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	var reply struct {
		Value json.RawMessage `json:"value"`
		Error *Refusal        `json:"error"`
	}
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes))
	if err == nil {
		err = json.Unmarshal(data, &reply)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrInDoubt, err)
	case reply.Error == nil:
		return reply.Value, nil
	case reply.Error.Code == "internal":
		return nil, fmt.Errorf("%w: %w", ErrInDoubt, reply.Error)
	}
	return nil, reply.Error
}

func (h *Host) post(ctx context.Context, method string, params any) (io.ReadCloser, error) {
	payload, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	response, err := h.send(ctx, method, payload)
	if err == nil && response.StatusCode == http.StatusPreconditionRequired {
		_ = response.Body.Close()
		if err := h.registerKey(); err != nil {
			return nil, err
		}
		response, err = h.send(ctx, method, payload)
	}
	if err != nil {
		return nil, err
	}
	return response.Body, nil
}

func (h *Host) send(ctx context.Context, method string, payload []byte) (*http.Response, error) {
	url := fmt.Sprintf("http://127.0.0.1:%d/%s", h.Port, method)
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(payload))
	if err != nil {
		return nil, ErrNoHost
	}
	request.Header.Set("Authorization", "Bearer "+h.Token)
	request.Header.Set("Dshmcp-Key", h.key)
	// The transport alone follows no redirect and, with no Proxy set, uses no proxy.
	response, err := h.transport.RoundTrip(request)
	if err == nil && response.Header.Get("Dshmcp-Instance") == h.Instance {
		return response, nil
	}
	h.identity.Store(nil)
	if err == nil {
		_ = response.Body.Close()
		return nil, ErrNoHost
	}
	if dial := (*net.OpError)(nil); errors.As(err, &dial) && dial.Op == "dial" {
		return nil, ErrNoHost
	}
	return nil, fmt.Errorf("%w: %w", ErrInDoubt, err)
}

// Watch reports each change of a task's liveness until the link fails or ctx ends.
// No change that follows the call of connected is missed.
func (h *Host) Watch(ctx context.Context, connected func(), changed func(*Live)) error {
	if _, err := h.Hello(ctx); err != nil {
		return err
	}
	defer h.identity.Store(nil)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	silence := time.AfterFunc(silenceLimit, cancel)
	defer silence.Stop()
	body, err := h.post(ctx, "watch", nil)
	if err != nil {
		return err
	}
	defer func() { _ = body.Close() }()
	connected()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxReplyBytes)
	for lines.Scan() {
		silence.Reset(silenceLimit)
		var live Live
		if err := json.Unmarshal(lines.Bytes(), &live); err != nil {
			return err
		}
		if live.SessionID != "" {
			changed(&live)
		}
	}
	return lines.Err()
}
