package transport

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"dshmcp/internal/reply"

	"github.com/mark3labs/mcp-go/mcp"
)

// keepAliveInterval is well under the 300 s after which Node's fetch gives up on a silent response.
const keepAliveInterval = 15 * time.Second

var errNoStream = errors.New("the client does not accept a stream")

// responder writes one HTTP response: plain JSON, unless something has to go ahead of the reply.
type responder struct {
	w             http.ResponseWriter
	control       *http.ResponseController
	acceptsStream bool
	// modern is set for a request of 2026-07-28 or later, whose errors show in the HTTP status.
	modern bool

	mu        sync.Mutex
	streaming bool
}

func newResponder(w http.ResponseWriter, r *http.Request) *responder {
	accept := strings.ToLower(strings.Join(r.Header.Values("Accept"), ","))
	return &responder{
		w: w, control: http.NewResponseController(w), acceptsStream: strings.Contains(accept, "text/event-stream"),
	}
}

func (r *responder) refuse(status int, request []byte, code int, message string) {
	_ = r.writeJSON(status, errorReply(request, code, message))
}

func (r *responder) reply(message any) error {
	r.mu.Lock()
	streaming := r.streaming
	r.mu.Unlock()
	if streaming {
		return r.notify(message)
	}
	status := http.StatusOK
	if failure, failed := message.(mcp.JSONRPCError); failed && r.modern && failure.Error.Code != mcp.INTERNAL_ERROR {
		status = http.StatusBadRequest
		if failure.Error.Code == mcp.METHOD_NOT_FOUND {
			status = http.StatusNotFound
		}
	}
	return r.writeJSON(status, message)
}

func (r *responder) writeJSON(status int, message any) error {
	body := reply.Encode(message)
	r.w.Header().Set("Content-Type", "application/json")
	r.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.w.WriteHeader(status)
	return r.write(body)
}

func (r *responder) notify(message any) error {
	return r.event(fmt.Appendf(nil, "event: message\ndata: %s\n\n", reply.Encode(message)))
}

// openStream sends a comment, which clients skip.
func (r *responder) openStream() error { return r.event([]byte(":\n\n")) }

func (r *responder) event(event []byte) error {
	if !r.acceptsStream {
		return errNoStream
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.streaming {
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.w.Header().Set("Cache-Control", "no-cache")
		r.streaming = true
	}
	return r.write(event)
}

func (r *responder) write(data []byte) error {
	_ = r.control.SetWriteDeadline(time.Now().Add(clientPatience))
	defer func() { _ = r.control.SetWriteDeadline(time.Time{}) }()
	if _, err := r.w.Write(data); err != nil {
		return err
	}
	return r.control.Flush()
}

// pump streams a session's notifications, and keeps the response alive, until ctx or the session ends.
func (r *responder) pump(ctx context.Context, from *session) {
	keepAlive := time.NewTicker(keepAliveInterval)
	defer keepAlive.Stop()
	for {
		select {
		case notification := <-from.notifications:
			_ = r.notify(notification)
		case <-keepAlive.C:
			_ = r.openStream()
		case <-from.ended:
			return
		case <-ctx.Done():
			// What is queued for a lone request belongs ahead of its reply.
			for from.id == "" && len(from.notifications) > 0 {
				_ = r.notify(<-from.notifications)
			}
			return
		}
	}
}
