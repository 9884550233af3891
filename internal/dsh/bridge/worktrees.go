package bridge

import "context"

// TidyWorkspaces has DSH forget the workspaces of our worktrees whose folders are gone. Their sessions stay.
func (p Plugin) TidyWorkspaces(ctx context.Context) error {
	return p.Carrier.Call(ctx, "tidyWorkspaces", nil, nil)
}

// SandboxTraits is what DSH's commands have in a folder.
type SandboxTraits struct {
	// Layers is true if the sandbox can make overlays there.
	Layers bool `json:"layers"`
	// Freezes is true if commands are confined by default, in a sandbox that can make single files read-only.
	Freezes bool `json:"freezes"`
	// Toolchain has DSH's own PATH, and the Python environment that was active when it started.
	Toolchain map[string]string `json:"toolchain"`
}

// SandboxTraits tries the sandbox in a folder that holds worktrees. It runs a command, once for each disk.
func (p Plugin) SandboxTraits(ctx context.Context, dir string) (SandboxTraits, error) {
	return call[SandboxTraits](ctx, p, "sandboxTraits", map[string]string{"dir": dir})
}
