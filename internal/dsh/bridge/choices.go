package bridge

import (
	"context"

	"dshmcp/logtail"
)

// Choices are what a session's next request would run with.
type Choices struct {
	Model       logtail.Route `json:"model"`
	AgentPreset string        `json:"agentPreset"`
}

// Choices loads the session. What a person has just changed shows here before it does in the log.
func (p Plugin) Choices(ctx context.Context, sessionID string) (Choices, error) {
	return call[Choices](ctx, p, "choices", named{sessionID})
}
