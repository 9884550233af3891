package service

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// This file serves the optional toolsets, which work on any session of DSH and not only on tasks.

// NewToolsets returns the plugin's calls for the optional toolsets.
func (s *Service) NewToolsets() *bridge.Toolsets {
	return bridge.NewToolsets(s.actors, s.callTimeout())
}

// SessionID completes the start of a task's id. Any other session's id must be whole.
func (s *Service) SessionID(ctx context.Context, given string) (string, error) {
	task, err := s.store.Resolve(ctx, given)
	if errors.Is(err, persistence.ErrNoTask) {
		return given, nil
	}
	return task.SessionID, err
}

// Own records a session that a toolset has just made, as a task with no request.
func (s *Service) Own(ctx context.Context, task persistence.Task) error {
	task.Origin, task.CreatedAt = persistence.Opened, time.Now().UnixMilli()
	return s.store.AddTask(ctx, task)
}

// PickModel chooses the model for a session's later calls, and leaves the user's default as it is.
func (s *Service) PickModel(ctx context.Context, sessionID string, choice logtail.Route) (logtail.Route, error) {
	catalog, err := s.Models.Catalog(ctx)
	if err != nil {
		return choice, err
	}
	route, err := catalog.Find(choice, catalog.Default)
	if err != nil {
		return choice, err
	}
	return route, s.Plugin().SelectModel(ctx, sessionID, route)
}

// CancelSession is Cancel for any session. Of one that is no task it stops only the open turn, as DSH's GUI does.
func (s *Service) CancelSession(ctx context.Context, session persistence.Task) error {
	ctx, cancel := context.WithTimeout(ctx, news.ReadPatience+s.callTimeout())
	defer cancel()
	_, err := s.actors.Cancel(ctx, command.Cancel{SessionID: session.SessionID, TurnOnly: session.Origin == ""})
	return err
}
