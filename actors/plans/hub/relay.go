package hub

import (
	"context"
	"encoding/json"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/pool/link"
)

// relay passes a call of another process's on to a session's machine. It mirrors the session before it answers,
// so that the caller finds the log as far on as the plugin says that it is.
func (h *Hub) relay(ctx context.Context, call link.SessionCall) (json.RawMessage, error) {
	name := h.parts.Store.MachineOf(call.SessionID)
	m, err := h.memberNamed(ctx, name)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	isGone := m == nil || h.isLost(m) && m.isAway()
	h.mu.Unlock()
	if isGone {
		return nil, &bridge.Refusal{Code: "session-not-found", Message: "it is on the machine " + name + ", which is gone"}
	}
	value, err := ask(ctx, h, m, link.Relayed, call)
	if err != nil || call.Method == link.MethodDiff {
		return value, err
	}
	// The call has had its effect, and the next will try this again.
	_ = h.mirror(ctx, m, call.SessionID)
	return confine(value, m.name, call.SessionID)
}

// confine keeps a machine's word to its own session, and takes out the path of its log. It keeps only the fields
// that a relayed call returns.
func confine(value json.RawMessage, machine, sessionID string) (json.RawMessage, error) {
	var reply struct {
		bridge.Cancelled
		Delivered int          `json:"delivered"`
		Live      *bridge.Live `json:"live,omitempty"`
	}
	if err := json.Unmarshal(value, &reply); err != nil {
		return nil, err
	}
	if live := reply.Live; live != nil {
		live.SessionID, live.Instance, live.Log.Path = sessionID, machine+"/"+live.Instance, ""
	}
	return json.Marshal(reply)
}
