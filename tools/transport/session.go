package transport

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// StdioSessionID is the id of the one session on stdio.
	StdioSessionID = "stdio"
	// queuedNotifications is how many may wait for a client's stream.
	queuedNotifications = 256
)

// session is one client, on either transport. Its id is empty for an HTTP request that belongs to none.
type session struct {
	server        *Server
	id            string
	notifications chan mcp.JSONRPCNotification
	initialized   atomic.Bool
	// ended stops the session's subscriptions.
	ended <-chan struct{}
	// listenID is the subscriptions/listen request that this session stands for, if any.
	listenID json.RawMessage
	// forms is set on stdio alone.
	forms *forms

	mu           sync.Mutex
	client       mcp.Implementation
	capabilities mcp.ClientCapabilities
	// subscriptions stop the following of each resource.
	subscriptions map[string]context.CancelFunc
}

// newSession returns a session that lasts until ctx ends.
func (s *Server) newSession(ctx context.Context, id string) *session {
	return &session{
		server: s, id: id, ended: ctx.Done(), notifications: make(chan mcp.JSONRPCNotification, queuedNotifications),
	}
}

// listener is the session as one subscriptions/listen request sees it, with subscriptions of that request's own.
func (s *session) listener(ctx context.Context, requestID json.RawMessage) *session {
	return &session{server: s.server, id: s.id, ended: ctx.Done(), notifications: s.notifications, listenID: requestID}
}

// forward writes the session's notifications until ctx ends.
func (s *session) forward(ctx context.Context, write func(any) error) {
	for {
		select {
		case notification := <-s.notifications:
			_ = write(notification)
		case <-ctx.Done():
			return
		}
	}
}

func (s *session) SessionID() string { return s.id }
func (s *session) Initialize()       { s.initialized.Store(true) }
func (s *session) Initialized() bool { return s.initialized.Load() }

func (s *session) NotificationChannel() chan<- mcp.JSONRPCNotification { return s.notifications }

func (s *session) GetClientInfo() mcp.Implementation {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.client
}

func (s *session) SetClientInfo(client mcp.Implementation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.client = client
}

func (s *session) GetClientCapabilities() mcp.ClientCapabilities {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.capabilities
}

func (s *session) SetClientCapabilities(capabilities mcp.ClientCapabilities) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.capabilities = capabilities
}
