package bridge

import "context"

// Health is what the plugin finds out from inside DSH.
type Health struct {
	Sandbox struct {
		Mode    string `json:"mode"`
		Failure string `json:"failure"`
	} `json:"sandbox"`
	// MissingKey names DeepSeek's key, on a DSH that lists its models without it.
	MissingKey string `json:"missingKey"`
}

// Health has DSH run a command in its sandbox. It calls no model.
func (p Plugin) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, p, "health", nil)
}
