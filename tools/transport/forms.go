package transport

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"sync"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
)

// ShowsForms reports whether the client of a request can put a form before its person, and be believed.
// Over HTTP it cannot: an agent can read the token, and so play the client.
func ShowsForms(ctx context.Context) bool {
	from, _ := server.ClientSessionFromContext(ctx).(*session)
	if from == nil || from.forms == nil {
		return false
	}
	offered := from.GetClientCapabilities().Elicitation
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientCapabilities != nil {
		offered = info.ClientCapabilities.Elicitation
	}
	// A client that names no mode has forms.
	return offered != nil && (offered.Form != nil || offered.URL == nil)
}

// forms sends forms to a client of a protocol before 2026-07-28, where each is a request of the server's.
type forms struct {
	write func(message any) error
	// open has a channel for the response to each request, by its id.
	open sync.Map
}

// RequestElicitation is what the library calls. A form that gets no readable answer counts as cancelled.
func (s *session) RequestElicitation(ctx context.Context, form mcp.ElicitationRequest) (*mcp.ElicitationResult, error) {
	if s.forms == nil {
		return nil, server.ErrElicitationNotSupported
	}
	id, responses := rand.Text(), make(chan string, 1)
	s.forms.open.Store(id, responses)
	defer s.forms.open.Delete(id)
	request := map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "method": form.Method, "params": form.Params}
	if err := s.forms.write(request); err != nil {
		return nil, err
	}
	select {
	case response := <-responses:
		var result mcp.ElicitationResult
		if json.Unmarshal([]byte(response), &result.ElicitationResponse) != nil {
			result.Action = mcp.ElicitationResponseActionCancel
		}
		return &result, nil
	case <-ctx.Done():
		_ = s.forms.write(notification("notifications/cancelled", map[string]any{"requestId": id}))
		return nil, ctx.Err()
	}
}

// take hands a client's response to the request that waits for it, if one still does.
func (f *forms) take(response []byte) {
	if responses, open := f.open.LoadAndDelete(gjson.GetBytes(response, "id").Str); open {
		responses.(chan string) <- gjson.GetBytes(response, "result").Raw
	}
}

func isResponse(message []byte) bool {
	has := func(field string) bool { return gjson.GetBytes(message, field).Exists() }
	return has("result") || has("error")
}
