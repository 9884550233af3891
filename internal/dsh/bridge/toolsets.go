package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// UnboundedCarrier takes one call to the plugin for as long as ctx allows, and decodes its value into out.
type UnboundedCarrier interface {
	CallUntilDone(ctx context.Context, method string, params, out any) error
}

// Toolsets has a typed method for each of the plugin's calls behind the optional toolsets.
type Toolsets struct {
	carrier UnboundedCarrier
	timeout time.Duration
}

// NewToolsets gives a call the timeout, beyond the time that its own work is given.
func NewToolsets(carrier UnboundedCarrier, timeout time.Duration) *Toolsets {
	return &Toolsets{carrier: carrier, timeout: timeout}
}

// nothing is the parameters of a call that takes none, or the reply of one that gives none.
type nothing struct{}

// directCall makes a call that does no lengthy work of its own.
func directCall[Reply any](ctx context.Context, t *Toolsets, method string, params any) (Reply, error) {
	return slowDirectCall[Reply](ctx, t, 0, method, params)
}

// slowDirectCall makes a call whose own work may take a stated time.
func slowDirectCall[Reply any](
	ctx context.Context, t *Toolsets, work time.Duration, method string, params any,
) (reply Reply, err error) {
	bounded, cancel := context.WithTimeout(ctx, work+t.timeout)
	defer cancel()
	err = t.carrier.CallUntilDone(bounded, "direct."+method, params, &reply)
	if errors.Is(err, ErrInDoubt) && bounded.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w within call_timeout_ms (%d); it may be overloaded", ErrInDoubt, t.timeout.Milliseconds())
	}
	return reply, err
}

// Preset is one of DSH's agent presets.
type Preset struct {
	ID          string          `json:"id"`
	Name        string          `json:"name,omitempty"`
	Description string          `json:"description,omitempty"`
	Broken      json.RawMessage `json:"broken,omitempty"`
}

// Settings are the choices that DSH offers a new session.
type Settings struct {
	AgentPresets       []Preset `json:"agentPresets,omitempty"`
	DefaultAgentPreset string   `json:"defaultAgentPreset,omitempty"`
	SandboxMode        string   `json:"sandboxMode,omitempty"`
	PermissionPresets  []string `json:"permissionPresets,omitempty"`
}

// Process describes the process that DSH runs in.
type Process struct {
	Node       string `json:"node"`
	Platform   string `json:"platform"`
	RSSMb      int    `json:"rssMb"`
	HeapUsedMb int    `json:"heapUsedMb"`
}

// Description is what a DSH has.
type Description struct {
	Settings
	Services map[string]bool `json:"services"`
	Process  *Process        `json:"health"`
}

// Describe lists DSH's services and settings.
func (t *Toolsets) Describe(ctx context.Context) (Description, error) {
	return directCall[Description](ctx, t, "describe", nothing{})
}

// Workspace is a directory that DSH's GUI groups sessions under.
type Workspace struct {
	ID           string `json:"id"`
	Path         string `json:"path"`
	Title        string `json:"title"`
	CreatedAt    string `json:"createdAt"`
	UpdatedAt    string `json:"updatedAt"`
	SessionCount int    `json:"sessionCount"`
	Status       string `json:"status"`
}

// Registration is a workspace, and whether it is new.
type Registration struct {
	Workspace Workspace `json:"workspace"`
	Created   bool      `json:"created"`
}

// CreateWorkspace registers a directory, or returns its registration.
func (t *Toolsets) CreateWorkspace(ctx context.Context, path, title string) (Registration, error) {
	params := struct {
		Path  string `json:"path"`
		Title string `json:"title"`
	}{path, title}
	return directCall[Registration](ctx, t, "workspaceCreate", params)
}

// Workspaces lists them in the GUI's order.
func (t *Toolsets) Workspaces(ctx context.Context) ([]Workspace, error) {
	reply, err := directCall[struct{ Workspaces []Workspace }](ctx, t, "workspaceList", nothing{})
	return reply.Workspaces, err
}

// DeleteWorkspace removes a registration, and reports whether there was one.
func (t *Toolsets) DeleteWorkspace(ctx context.Context, workspaceID string) (deleted bool, err error) {
	params := struct {
		WorkspaceID string `json:"workspaceId"`
	}{workspaceID}
	reply, err := directCall[struct{ Deleted bool }](ctx, t, "workspaceDelete", params)
	return reply.Deleted, err
}
