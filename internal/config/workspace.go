package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"dshmcp/internal/base/paths"
)

// NewWorkspace is the directory of a new task or plan: the given one, else the default, else the server's.
func (c *Config) NewWorkspace(given string) (workspace string, err error) {
	workspace = cmp.Or(given, c.DefaultWorkspace)
	if workspace == "" {
		if workspace, err = os.Getwd(); err != nil {
			return "", fmt.Errorf("workspace was omitted and the server's directory is gone: %w", err)
		}
		if isLoginDirectory(workspace) {
			return "", errors.New("workspace is required: this server runs on another machine, by ssh, so give the " +
				"project's absolute path there (the user can also set default_workspace there)")
		}
	}
	return paths.Directory("workspace", workspace)
}

// isLoginDirectory reports whether ssh chose the server's directory, which is then no project but the user's home.
// An agent that worked there could write to all of it, dshmcp's settings included.
func isLoginDirectory(dir string) bool {
	home, err := os.UserHomeDir()
	return err == nil && os.Getenv("SSH_CONNECTION") != "" && os.Getenv("SSH_TTY") == "" && paths.Same(dir, home)
}
