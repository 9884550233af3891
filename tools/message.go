package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"
)

const (
	// maxRequestBytes holds the longest instruction even with every character escaped.
	maxRequestBytes = 64 << 20
	maxNesting      = 128
)

var tooLarge = fmt.Sprintf("the request is over the limit of %d MiB", maxRequestBytes>>20)

// checkMessage refuses what is not one JSON object of a sane depth.
func checkMessage(message []byte) (code int, problem string) {
	depth, quoted := 0, false
	for i := 0; i < len(message); i++ {
		switch c := message[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return mcp.INVALID_REQUEST, fmt.Sprintf("the request is nested deeper than the limit of %d", maxNesting)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	if !json.Valid(message) {
		return mcp.PARSE_ERROR, "the request is not JSON"
	}
	if bytes.TrimSpace(message)[0] != '{' {
		return mcp.INVALID_REQUEST, "a request must be one JSON object; batches are not supported"
	}
	return 0, ""
}

// answer serves a request whose exchange has begun. It returns the reply, which was not written if the request was cancelled.
func (s *Server) answer(ctx context.Context, x *exchanges, from *session, request []byte, write func(any) error) (reply any) {
	switch gjson.GetBytes(request, "method").Str {
	case string(mcp.MethodToolsCall):
		x.awaitSettled()
	case string(mcp.MethodSubscriptionsListen):
		from = from.listener(ctx, json.RawMessage(gjson.GetBytes(request, "id").Raw))
	}
	reply = s.handle(ctx, from, request)
	x.finish(exchangeOf(ctx), func() error {
		if reply == nil {
			return nil
		}
		return write(reply)
	})
	return reply
}

func (s *Server) handle(ctx context.Context, from *session, message []byte) (reply any) {
	defer func() {
		if reason := recover(); reason != nil {
			s.service.Log.Error("a request panicked", zap.Any("reason", reason), zap.Stack("stack"))
			reply = errorReply(message, mcp.INTERNAL_ERROR, "internal error")
		}
	}()
	return s.mcp.HandleMessage(s.mcp.WithContext(ctx, from), message)
}

func errorReply(request []byte, code int, message string) any {
	var id any
	if given := gjson.GetBytes(request, "id"); (given.Type == gjson.Number || given.Type == gjson.String) && json.Valid([]byte(given.Raw)) {
		id = json.RawMessage(given.Raw)
	}
	return map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": map[string]any{"code": code, "message": message}}
}

func notification(method string, params map[string]any) mcp.JSONRPCNotification {
	return mcp.JSONRPCNotification{
		JSONRPC:      mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{Method: method, Params: mcp.NotificationParams{AdditionalFields: params}},
	}
}
