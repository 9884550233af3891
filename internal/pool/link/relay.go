package link

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/nats-io/nats.go"
)

// SessionCall is a call of the plugin's about a session on another machine.
type SessionCall struct {
	SessionID, Method string
	Params            json.RawMessage
}

// Relayed goes from a process of the hub's to its supervisor, and from there to the session's machine.
const Relayed = Call[SessionCall, json.RawMessage]("session")

// MethodDiff is the one that the machine answers itself: it gives the patch of a request.
const MethodDiff = "diff"

// DiffCall is the parameters of that.
type DiffCall struct {
	SessionID string `json:"sessionId"`
	RequestID string `json:"requestId"`
}

// Relay makes those calls for one process. It connects when it is first needed.
type Relay struct {
	Home Home

	mu   sync.Mutex
	conn *nats.Conn
}

// Call returns the plugin's reply.
func (r *Relay) Call(ctx context.Context, machine string, call SessionCall) (json.RawMessage, error) {
	conn, err := r.connection(ctx)
	if err != nil {
		return nil, Unreached("the task is on the machine %s, and no supervisor is in touch with that: %v", machine, err)
	}
	return Relayed.Ask(ctx, conn, call)
}

func (r *Relay) connection(ctx context.Context) (conn *nats.Conn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.conn == nil || r.conn.IsClosed() {
		r.conn, err = DialHome(ctx, r.Home)
	}
	return r.conn, err
}

// Close does not wait for a connection that is being made, which ends with its call.
func (r *Relay) Close() {
	if r.mu.TryLock() {
		defer r.mu.Unlock()
		r.conn.Close()
	}
}
