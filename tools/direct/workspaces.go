package direct

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
)

// NewWorkspace is a directory to register.
type NewWorkspace struct {
	Path            string `json:"path" required:"yes" doc:"Absolute directory."`
	Title           string `json:"title" trim:"yes" doc:"Default: the directory's name."`
	CreateDirectory *bool  `json:"createDirectory" doc:"true (default): make it if it is missing."`
}

// CreateWorkspace registers a directory, or returns its registration.
func (d *Driver) CreateWorkspace(ctx context.Context, w NewWorkspace) (bridge.Registration, error) {
	path, err := paths.Absolute("path", w.Path)
	if err != nil {
		return bridge.Registration{}, err
	}
	_, err = os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) && unlessFalse(w.CreateDirectory) {
		if err := d.makeDirectory(ctx, path); err != nil {
			return bridge.Registration{}, err
		}
	}
	dir, err := paths.Directory("path", path)
	if err != nil {
		return bridge.Registration{}, err
	}
	return d.plugin.CreateWorkspace(ctx, dir, w.Title)
}

// makeDirectory works outside DSH's sandbox, since a new root lies inside no older one.
func (d *Driver) makeDirectory(ctx context.Context, path string) error {
	host, err := d.plugin.Describe(ctx)
	if err != nil {
		return err
	}
	if host.SandboxMode == "read-only" {
		return fmt.Errorf("%s does not exist, and DSH's sandbox is read-only; create the directory yourself", path)
	}
	return os.MkdirAll(path, 0o777)
}

// Workspaces are all that DSH has registered.
type Workspaces struct {
	Workspaces []bridge.Workspace `json:"workspaces"`
}

// ListWorkspaces lists them in the GUI's order.
func (d *Driver) ListWorkspaces(ctx context.Context, _ struct{}) (Workspaces, error) {
	workspaces, err := d.plugin.Workspaces(ctx)
	return Workspaces{workspaces}, err
}

// WorkspaceRef names a workspace.
type WorkspaceRef struct {
	WorkspaceID string `json:"workspaceId" required:"yes" trim:"yes"`
}

// Deletion says whether there was such a workspace.
type Deletion struct {
	WorkspaceRef
	Deleted bool `json:"deleted"`
}

// DeleteWorkspace removes a registration, and no file or session.
func (d *Driver) DeleteWorkspace(ctx context.Context, w WorkspaceRef) (Deletion, error) {
	deleted, err := d.plugin.DeleteWorkspace(ctx, w.WorkspaceID)
	return Deletion{w, deleted}, err
}
