package tools

import (
	"context"
	"os"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/tools/codex"
	"dshmcp/tools/transport"
)

const (
	claudeCode = "claude-code"
	// claudeResultChars is the longest result that Claude Code shows its model, unless the tool asks for more.
	claudeResultChars = 49_000
)

// newCall works out whose call a request is.
func (s *Server) newCall(ctx context.Context, request mcp.CallToolRequest) *call {
	c := &call{request: request, meta: gjson.ParseBytes(reply.Encode(request.Params.Meta))}
	c.turn = codex.TurnOf(c.meta)
	session, client := server.ClientSessionFromContext(ctx), clientName(ctx)
	isStdio := session.SessionID() == transport.StdioSessionID
	shared := news.SharedCaller(client, s.dir)
	// Other programs inherit this from Claude Code's shell, and an HTTP server serves other windows too.
	claudeSession := os.Getenv("CLAUDE_CODE_SESSION_ID")
	switch thread := c.meta.Get("threadId").Str; {
	case thread != "":
		c.caller = "thread " + thread
	case isStdio && client == claudeCode && claudeSession != "":
		c.caller = "claude " + claudeSession
	case isStdio:
		c.caller, c.sharing = shared, news.SharedByProcesses
	case session.SessionID() != "":
		c.caller = news.HTTPCallerPrefix + session.SessionID()
	case isModern(ctx):
		c.caller, c.sharing = shared, news.SharedByRequests
	default:
		c.caller = shared // it could have had a session, and chose to go without
	}

	for _, ancestor := range c.turn.Ancestors {
		s.service.NameHeir(ctx, "thread "+ancestor, c.caller)
	}
	// Earlier versions of dshmcp stored the tasks of all Claude Code's conversations under the shared name.
	if client == claudeCode && c.caller != shared {
		s.service.NameHeirIfKnown(ctx, c.caller, shared)
	}
	return c
}

func clientName(ctx context.Context) string {
	if info := server.RequestProtocolInfoFromContext(ctx); info != nil && info.ClientInfo != nil {
		return info.ClientInfo.Name
	}
	if named, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo); ok {
		return named.GetClientInfo().Name
	}
	return ""
}

func isModern(ctx context.Context) bool {
	info := server.RequestProtocolInfoFromContext(ctx)
	return info != nil && info.Modern
}

// withRoom keeps a call's reply within what Codex passes on. It cuts the middle out of a longer one.
func (s *Server) withRoom(ctx context.Context, turn codex.Turn) context.Context {
	if turn.Thread == "" {
		return ctx
	}
	return service.WithRoom(ctx, func() int {
		if s.codex.Knows(turn.Model) {
			return s.service.Config().MaxReplyBytes
		}
		return codex.UnknownModelRoom
	})
}

// toolMeta keeps Claude Code from putting a reply in a file, where max_reply_bytes has been raised that far.
func (s *Server) toolMeta() *mcp.Meta {
	if size := s.service.Config().MaxReplyBytes; size > claudeResultChars {
		return &mcp.Meta{AdditionalFields: object{"anthropic/maxResultSizeChars": size}}
	}
	return nil
}
