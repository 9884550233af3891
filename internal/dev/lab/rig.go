package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

// Rig is a running DSH with the plugin, a workspace and a built dshmcp: what the demo, the fault run and the benchmarks start from.
type Rig struct {
	*DSH
	Binary string
	Dir    string
}

// NewRig builds dshmcp and starts DSH, with any patch rows. Close ends it.
func NewRig(ctx context.Context, race bool, rows ...map[string]any) (*Rig, error) {
	return newRig(ctx, NewDSH, race, rows)
}

// NewRigOutsideTemp is NewRig on a DSH from NewDSHOutsideTemp.
func NewRigOutsideTemp(ctx context.Context, race bool, rows ...map[string]any) (*Rig, error) {
	return newRig(ctx, NewDSHOutsideTemp, race, rows)
}

func newRig(ctx context.Context, newDSH func(context.Context) (*DSH, error), race bool, rows []object) (r *Rig, err error) {
	r = &Rig{}
	if r.Binary, err = Build(ctx, race); err != nil {
		return nil, err
	}
	if r.DSH, err = newDSH(ctx); err != nil {
		return nil, err
	}
	if r.Dir, err = r.Workspace(); err == nil && len(rows) > 0 {
		err = r.AddPatch(rows...)
	}
	if err == nil {
		err = r.StartWithPlugin(ctx, r.Binary)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Serve starts `dshmcp serve` in the workspace and shakes hands.
func (r *Rig) Serve(ctx context.Context) (*MCP, error) {
	return Connect(ctx, Server{Path: r.Binary, Args: []string{"serve"}, Env: r.Environ(), Dir: r.Dir})
}

// Run runs a program in the workspace, in the lab's environment, and returns its output.
func (r *Rig) Run(ctx context.Context, program string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.Dir = r.Environ(), r.Dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s %v: %w: %s", program, args, err, output)
	}
	return string(output), err
}

// WriteFiles writes texts, by their paths in the workspace.
func (r *Rig) WriteFiles(files map[string]string) (err error) {
	for name, text := range files {
		path := filepath.Join(r.Dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	return err
}

// Connect starts any MCP server and shakes hands.
func Connect(ctx context.Context, server Server) (*MCP, error) {
	c, err := StartMCP(server)
	if err != nil {
		return nil, err
	}
	if _, err := c.Initialize(ctx, "lab"); err != nil {
		c.Close()
		return nil, fmt.Errorf("%w\n%s", err, c.Stderr())
	}
	return c, nil
}

// Ask is Call with a tool's failure as an error.
func (c *MCP) Ask(ctx context.Context, tool string, args map[string]any) (ToolResult, error) {
	result, err := c.Call(ctx, tool, args)
	if err == nil && result.IsError {
		err = errors.New(result.Text)
	}
	return result, err
}
