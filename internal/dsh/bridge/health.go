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
	Lacks      []Lack `json:"lacks"`
}

// Lack is a part of DSH that the plugin relies on and does not find.
type Lack struct {
	Part string `json:"part"`
	// Without says what the user loses.
	Without string `json:"without"`
	// NeededBy is "tasks" or "plans" if those are refused for it.
	NeededBy string `json:"neededBy"`
}

// Health has DSH run a command in its sandbox. It calls no model.
func (p Plugin) Health(ctx context.Context) (Health, error) {
	return call[Health](ctx, p, "health", nil)
}

// Confinement is what the plugin can add to DSH's sandbox here.
type Confinement struct {
	// Sandbox is bubblewrap, Landlock or Seatbelt. It is empty for one that can be told nothing.
	Sandbox string `json:"sandbox"`
	Layers  bool   `json:"layers"`
}

// Confinement tries the sandbox.
func (p Plugin) Confinement(ctx context.Context) (Confinement, error) {
	return call[Confinement](ctx, p, "confinement", struct{}{})
}
