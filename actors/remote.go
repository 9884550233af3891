package actors

import (
	"context"
	"encoding/json"

	"github.com/tidwall/gjson"

	poollink "dshmcp/internal/pool/link"
	"dshmcp/persistence"
)

// A task on another machine has an actor here like any other, which reads its mirrored log. Only its calls to the
// plugin go another way: through the supervisor, to that machine.

// withPool is the home's DSH processes, and those of its pool's machines.
type withPool struct {
	hosts
	store *persistence.Store
	relay *poollink.Relay
}

func (p withPool) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	if !p.relay.Home.Exists() {
		return p.hosts.Call(ctx, method, params)
	}
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	sessionID := gjson.GetBytes(encoded, "sessionId").Str
	if machine := p.store.MachineOf(sessionID); machine != "" {
		return p.relay.Call(ctx, machine, poollink.SessionCall{SessionID: sessionID, Method: method, Params: encoded})
	}
	return p.hosts.Call(ctx, method, params)
}

func (p withPool) Close() {
	p.relay.Close()
	p.hosts.Close()
}

// remoteDiff asks a task's machine, which has the evidence.
func (s *System) remoteDiff(ctx context.Context, sessionID, requestID string) (patch string, err error) {
	err = s.Call(ctx, poollink.MethodDiff, poollink.DiffCall{SessionID: sessionID, RequestID: requestID}, &patch)
	return patch, err
}
