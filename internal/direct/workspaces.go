package direct

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"dshmcp/internal/paths"
)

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

// NewWorkspace is a directory to register.
type NewWorkspace struct {
	Path            string `json:"path" required:"yes" doc:"Absolute directory."`
	Title           string `json:"title" trim:"yes" doc:"Default: the directory's name."`
	CreateDirectory *bool  `json:"createDirectory" doc:"true (default): make it if it is missing."`
}

// Registration is a workspace, and whether it is new.
type Registration struct {
	Workspace Workspace `json:"workspace"`
	Created   bool      `json:"created"`
}

// CreateWorkspace registers a directory, or returns its registration.
func (d *Driver) CreateWorkspace(ctx context.Context, w NewWorkspace) (reply Registration, err error) {
	path, err := paths.Absolute("path", w.Path)
	if err != nil {
		return reply, err
	}
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) && unlessFalse(w.CreateDirectory) {
		if err := d.makeDirectory(ctx, path); err != nil {
			return reply, err
		}
	}
	if path, err = paths.Directory("path", path); err != nil {
		return reply, err
	}
	err = d.call(ctx, "workspaceCreate", object{"path": path, "title": w.Title}, &reply)
	return reply, err
}

// makeDirectory works outside DSH's sandbox, since a new root lies inside no older one.
func (d *Driver) makeDirectory(ctx context.Context, path string) error {
	var host description
	if err := d.call(ctx, "describe", nil, &host); err != nil {
		return err
	}
	if host.SandboxMode == "read-only" {
		return fmt.Errorf("%s does not exist, and DSH's sandbox is read-only; create the directory yourself", path)
	}
	return os.MkdirAll(path, 0o777)
}

// Workspaces are all that DSH has registered.
type Workspaces struct {
	Workspaces []Workspace `json:"workspaces"`
}

// ListWorkspaces lists them in the GUI's order.
func (d *Driver) ListWorkspaces(ctx context.Context, _ struct{}) (reply Workspaces, err error) {
	err = d.call(ctx, "workspaceList", nil, &reply)
	return reply, err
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
func (d *Driver) DeleteWorkspace(ctx context.Context, w WorkspaceRef) (reply Deletion, err error) {
	err = d.call(ctx, "workspaceDelete", w, &reply)
	return reply, err
}
