package bridge

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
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

	// key shows the plugin that this process can write in the state folder, which
	// a sandboxed agent cannot. Only its hash is ever stored, as the name of keyFile.
	key, keyFile string
	registered   atomic.Bool
}

// NewToolsets touches neither the disk nor DSH.
// A call may take the timeout, beyond the time that its own work is given.
func NewToolsets(carrier UnboundedCarrier, stateDir string, timeout time.Duration) *Toolsets {
	key := rand.Text()
	hash := sha256.Sum256([]byte(key))
	keyFile := filepath.Join(stateDir, "keys", hex.EncodeToString(hash[:]))
	return &Toolsets{carrier: carrier, timeout: timeout, key: key, keyFile: keyFile}
}

// Close withdraws the key. One that a killed process leaves behind opens nothing.
func (t *Toolsets) Close() {
	if t.registered.Load() {
		_ = os.Remove(t.keyFile)
	}
}

func (t *Toolsets) register() error {
	t.registered.Store(true)
	err := os.MkdirAll(filepath.Dir(t.keyFile), 0o700)
	if err == nil {
		err = os.WriteFile(t.keyFile, nil, 0o600)
	}
	if err != nil {
		const need = "this tool needs a dshmcp that can write in its state folder, so not one inside a sandbox"
		return fmt.Errorf("%s: %w", need, err)
	}
	return nil
}

// nothing is the parameters of a call that takes none, or the reply of one that gives none.
type nothing struct{}

// keyedCall makes a call that does no lengthy work of its own.
func keyedCall[Reply any](ctx context.Context, t *Toolsets, method string, params any) (Reply, error) {
	return slowKeyedCall[Reply](ctx, t, 0, method, params)
}

// slowKeyedCall makes a call whose own work may take a stated time.
func slowKeyedCall[Reply any](
	ctx context.Context, t *Toolsets, work time.Duration, method string, params any,
) (reply Reply, err error) {
	keyed, err := t.withKey(params)
	if err != nil {
		return reply, err
	}
	bounded, cancel := context.WithTimeout(ctx, work+t.timeout)
	defer cancel()
	err = t.carrier.CallUntilDone(bounded, "direct."+method, keyed, &reply)
	if Refused(err, "key-unknown") {
		if err := t.register(); err != nil {
			return reply, err
		}
		err = t.carrier.CallUntilDone(bounded, "direct."+method, keyed, &reply)
	}
	if errors.Is(err, ErrInDoubt) && bounded.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("%w within call_timeout_ms (%d); it may be overloaded", ErrInDoubt, t.timeout.Milliseconds())
	}
	return reply, err
}

// withKey puts the key beside the fields of params.
func (t *Toolsets) withKey(params any) (map[string]json.RawMessage, error) {
	encoded, err := json.Marshal(params)
	if err != nil {
		return nil, err
	}
	fields := map[string]json.RawMessage{"key": json.RawMessage(`"` + t.key + `"`)}
	return fields, json.Unmarshal(encoded, &fields)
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
	return keyedCall[Description](ctx, t, "describe", nothing{})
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
	return keyedCall[Registration](ctx, t, "workspaceCreate", params)
}

// Workspaces lists them in the GUI's order.
func (t *Toolsets) Workspaces(ctx context.Context) ([]Workspace, error) {
	reply, err := keyedCall[struct{ Workspaces []Workspace }](ctx, t, "workspaceList", nothing{})
	return reply.Workspaces, err
}

// DeleteWorkspace removes a registration, and reports whether there was one.
func (t *Toolsets) DeleteWorkspace(ctx context.Context, workspaceID string) (deleted bool, err error) {
	params := struct {
		WorkspaceID string `json:"workspaceId"`
	}{workspaceID}
	reply, err := keyedCall[struct{ Deleted bool }](ctx, t, "workspaceDelete", params)
	return reply.Deleted, err
}
