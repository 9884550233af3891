package tools

import (
	"context"
	"fmt"
	"net/url"
	"regexp"

	"github.com/mark3labs/mcp-go/mcp"

	"dshmcp/internal/reply"
	"dshmcp/tools/direct"
)

const turnTemplate = "dsh://session/{sessionId}/turn"

var turnURI = regexp.MustCompile(`^dsh://session/([^/]+)/turn$`)

func (s *Server) addTurnResource() {
	template := mcp.NewResourceTemplate(turnTemplate, "session-turn", mcp.WithTemplateMIMEType("application/json"),
		mcp.WithTemplateDescription("A session's state, as session_status gives it. A subscriber is told whenever "+
			"one of its turns ends."))
	s.mcp.AddResourceTemplate(template,
		func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			id, err := s.sessionAt(ctx, request.Params.URI)
			if err != nil {
				return nil, err
			}
			state, err := s.driver.Status(ctx, direct.StatusQuery{SessionRef: direct.SessionRef{SessionID: id}})
			contents := mcp.TextResourceContents{
				URI: request.Params.URI, MIMEType: "application/json", Text: string(reply.Encode(state)),
			}
			return []mcp.ResourceContents{contents}, err
		})
}

func (s *Server) sessionAt(ctx context.Context, uri string) (string, error) {
	match := turnURI.FindStringSubmatch(uri)
	if match == nil {
		return "", fmt.Errorf("%.200q is not of the form %s", uri, turnTemplate)
	}
	id, err := url.PathUnescape(match[1])
	if err != nil {
		return "", err
	}
	return id, s.driver.Admit(ctx, id)
}

func (s *Server) followTurns(ctx context.Context, uri string, changed func()) (follow func(), err error) {
	id, err := s.sessionAt(ctx, uri)
	if err != nil {
		return nil, err
	}
	return s.driver.FollowTurns(ctx, id, changed)
}
