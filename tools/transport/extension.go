package transport

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// Method serves a request of an MCP extension that the library lacks. Extensions came with 2026-07-28,
// so a request of an earlier version is left to the library.
type Method func(ctx context.Context, params gjson.Result) (result any, err error)

// Refusal is a Method's error with a JSON-RPC code. Any other error is an internal one.
type Refusal mcp.JSONRPCErrorDetails

func (r *Refusal) Error() string { return r.Message }

// AnswerWith puts an extension's result in place of the tool's own, which the library has no type for.
func (e *Exchange) AnswerWith(result any) { e.result = result }

// route gives a message to an extension's method, or else to the library.
func (s *Server) route(ctx context.Context, from *session, message []byte) any {
	method := s.Methods[gjson.GetBytes(message, "method").Str]
	exchange, isRequest := ctx.Value(exchangeKey{}).(*Exchange)
	if method != nil && isRequest && mcp.IsModernProtocol(declaredVersion(message)) {
		return serveMethod(ctx, method, message)
	}
	response := s.MCP.HandleMessage(s.MCP.WithContext(ctx, from), message)
	if success, ok := response.(mcp.JSONRPCResponse); ok && isRequest && exchange.result != nil {
		success.Result = exchange.result
		return success
	}
	return response
}

func serveMethod(ctx context.Context, method Method, request []byte) any {
	id := mcp.NewRequestId(json.RawMessage(gjson.GetBytes(request, "id").Raw))
	result, err := method(ctx, gjson.GetBytes(request, "params"))
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		return mcp.NewJSONRPCError(id, refusal.Code, refusal.Message, refusal.Data)
	}
	if err != nil {
		return mcp.NewJSONRPCError(id, mcp.INTERNAL_ERROR, err.Error(), nil)
	}
	return mcp.NewJSONRPCResultResponse(id, result)
}

// declaredVersion is the protocol version in a request's _meta, which only those of 2026-07-28 or later have.
func declaredVersion(request []byte) string {
	return gjson.GetBytes(request, "params._meta."+gjson.Escape(mcp.MetaKeyProtocolVersion)).Str
}

// declaredClient is the client's name in the same place.
func declaredClient(request []byte) string {
	return gjson.GetBytes(request, "params._meta."+gjson.Escape(mcp.MetaKeyClientInfo)+".name").Str
}
