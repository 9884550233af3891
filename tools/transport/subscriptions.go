package transport

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
)

const maxSubscriptions = 1024

// SubscribeToResourceErr returns once every later change is sure to be told.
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
	follow, err := s.server.Follow(ctx, uri, func() {
		select {
		case s.notifications <- updated:
		case <-ctx.Done():
		}
	})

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
