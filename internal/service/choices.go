package service

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

// keepSessionsChoices holds a delegation to what a person may have changed in its session. It refuses
// another preset than the session's, and returns the model that an effort or provider alone applies to.
func (s *Service) keepSessionsChoices(ctx context.Context, sessionID string, d Delegation) (logtail.Route, error) {
	keepsModel := d.Model == "" && (d.ReasoningEffort != "" || d.Provider != "")
	if d.AgentPreset == "" && !keepsModel {
		return logtail.Route{}, nil
	}
	choices, err := s.Plugin().Choices(ctx, sessionID)
	if errors.Is(err, bridge.ErrNoHost) {
		// Only a repeat under a key can succeed now, and its preset has been checked.
		choices, err = s.loggedChoices(ctx, sessionID)
		choices.AgentPreset = d.AgentPreset
	}
	if err != nil {
		return logtail.Route{}, fmt.Errorf("%w. This call sent nothing", err)
	}
	if d.AgentPreset != "" && !strings.EqualFold(choices.AgentPreset, d.AgentPreset) {
		const other = "agentPreset applies only to a new task, and this one has %q; omit sessionId or agentPreset"
		return logtail.Route{}, fmt.Errorf(other, choices.AgentPreset)
	}
	return choices.Model, nil
}

// loggedChoices are the model that the session last used and the preset that it began with.
func (s *Service) loggedChoices(ctx context.Context, sessionID string) (bridge.Choices, error) {
	snapshot, err := s.actors.Snapshot(ctx, sessionID)
	if err != nil || snapshot.Header == nil {
		return bridge.Choices{}, err
	}
	return bridge.Choices{Model: snapshot.Route, AgentPreset: snapshot.Header.AgentPreset}, nil
}
