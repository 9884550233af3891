package tools

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dshmcp/internal/direct"
	"dshmcp/internal/service"
)

const (
	turnTemplate     = "dsh://session/{sessionId}/turn"
	maxSubscriptions = 1024
)

var turnURI = regexp.MustCompile(`^dsh://session/([^/]+)/turn$`)

func (s *Server) addTurnResource() {
	template := mcp.NewResourceTemplate(turnTemplate, "session-turn", mcp.WithTemplateMIMEType("application/json"),
		mcp.WithTemplateDescription("A session's state, as session_status gives it. A subscriber is told whenever one of its turns ends."))
	s.mcp.AddResourceTemplate(template, func(ctx context.Context, request mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
		id, err := s.sessionAt(ctx, request.Params.URI)
		if err != nil {
			return nil, err
		}
		state, err := s.driver.Status(ctx, direct.StatusQuery{SessionRef: direct.SessionRef{SessionID: id}})
		return []mcp.ResourceContents{mcp.TextResourceContents{URI: request.Params.URI, MIMEType: "application/json", Text: string(service.Encode(state))}}, err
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

// SubscribeToResourceErr returns once every later ending is sure to be told.
func (s *session) SubscribeToResourceErr(uri string) error {
	ctx, stop := context.WithCancel(context.Background())
	go func() {
		select {
		case <-s.ended:
			stop()
		case <-ctx.Done():
		}
	}()
	updated := notification(mcp.MethodNotificationResourceUpdated, map[string]any{"uri": uri})
	if s.listenID != nil {
		updated.Params.Meta = map[string]any{mcp.MetaKeySubscriptionID: s.listenID}
	}
	var follow func()
	id, err := s.server.sessionAt(ctx, uri)
	if err == nil {
		follow, err = s.server.driver.FollowTurns(ctx, id, func() {
			select {
			case s.notifications <- updated:
			case <-ctx.Done():
			}
		})
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && len(s.subscriptions) >= maxSubscriptions {
		err = fmt.Errorf("the limit is %d subscriptions; end some first", maxSubscriptions)
	}
	if err != nil || s.subscriptions[uri] != nil {
		stop()
		return err
	}
	if s.subscriptions == nil {
		s.subscriptions = map[string]context.CancelFunc{}
	}
	s.subscriptions[uri] = stop
	go follow()
	return nil
}

func (s *session) SubscribeToResource(uri string) { _ = s.SubscribeToResourceErr(uri) }

func (s *session) UnsubscribeFromResource(uri string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if stop := s.subscriptions[uri]; stop != nil {
		stop()
		delete(s.subscriptions, uri)
	}
}

func (s *session) SubscribedResources() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.subscriptions))
}

func (s *session) IsSubscribedToResource(uri string) bool {
	return slices.Contains(s.SubscribedResources(), uri)
}

var _ server.SessionWithResourceSubscriptionsErr = (*session)(nil)
