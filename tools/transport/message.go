package transport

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
	// MaxRequestBytes holds the longest instruction even with every character escaped.
	MaxRequestBytes = 64 << 20
	maxNesting      = 128
	// maxValues leaves a plan of 10,000 tasks 25 values for each.
	maxValues = 250_000
	// valueWeight is about what decoding makes of a value, however short its text, beside what it makes of a byte.
	valueWeight = 128
)

var tooLarge = fmt.Sprintf("the request is over the limit of %d MiB", MaxRequestBytes>>20)

// problem is why a message is refused.
type problem struct {
	code int
	text string
}

// weigh refuses what is not one JSON object of a sane depth and width. It
// returns how much of the room for calls in flight the message takes.
func weigh(message []byte) (weight int, refusal *problem) {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(message) && depth <= maxNesting && values <= maxValues; i++ {
		switch c := message[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			depth++
			values++
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	switch {
	case depth > maxNesting:
		return 0, invalid("the request is nested deeper than the limit of %d", maxNesting)
	case values > maxValues:
		return 0, invalid("the request has more than the limit of %d values", maxValues)
	case !json.Valid(message):
		return 0, &problem{mcp.PARSE_ERROR, "the request is not JSON"}
	case bytes.TrimSpace(message)[0] != '{':
		return 0, invalid("a request must be one JSON object; batches are not supported")
	}
	return len(message) + values*valueWeight, nil
}

func invalid(format string, args ...any) *problem {
	return &problem{mcp.INVALID_REQUEST, fmt.Sprintf(format, args...)}
}

// answer serves a request whose exchange has begun. It returns the reply, which was
// not written if the request was cancelled.
func (s *Server) answer(ctx context.Context, from *session, request []byte, write func(any) error) (response any) {
	if gjson.GetBytes(request, "method").Str == string(mcp.MethodSubscriptionsListen) {
		from = from.listener(ctx, json.RawMessage(gjson.GetBytes(request, "id").Raw))
	}
	stopProgress := showProgress(ctx, request)
	response = s.handle(ctx, from, request)
	stopProgress()
	exchange := ExchangeOf(ctx)
	exchange.owner.finish(exchange, func() error {
		if response == nil {
			return nil
		}
		return write(response)
	})
	return response
}

func (s *Server) handle(ctx context.Context, from *session, message []byte) (reply any) {
	defer func() {
		if reason := recover(); reason != nil {
			s.Log.Error("a request panicked", zap.Any("reason", reason), zap.Stack("stack"))
			reply = errorReply(message, mcp.INTERNAL_ERROR, "internal error")
		}
	}()
	return s.route(ctx, from, message)
}

func errorReply(request []byte, code int, message string) any {
	var id any
	given := gjson.GetBytes(request, "id")
	if (given.Type == gjson.Number || given.Type == gjson.String) && json.Valid([]byte(given.Raw)) {
		id = json.RawMessage(given.Raw)
	}
	failure := map[string]any{"code": code, "message": message}
	return map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": failure}
}

func notification(method string, params map[string]any) mcp.JSONRPCNotification {
	return mcp.JSONRPCNotification{
		JSONRPC:      mcp.JSONRPC_VERSION,
		Notification: mcp.Notification{Method: method, Params: mcp.NotificationParams{AdditionalFields: params}},
	}
}
