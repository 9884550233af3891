package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dshmcp/internal/base/paths"
)

// NewWorkspace is the directory of a new task or plan: the given one, else the default, else the server's.
func (c *Config) NewWorkspace(given string) (workspace string, err error) {
	workspace = cmp.Or(given, c.DefaultWorkspace)
	if workspace == "" {
		if workspace, err = c.PresentDirectory(); err != nil {
			return "", err
		}
	}
	return paths.Directory("workspace", workspace)
}

// PresentDirectory is the workspace that nobody named. One that holds the DSH home is no project, but a mistake.
func (c *Config) PresentDirectory() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("workspace was omitted and the present directory is gone: %w", err)
	}
	if isLoginDirectory(dir) {
		return "", errors.New("workspace is required: this server runs on another machine, by ssh, so give the " +
			"project's absolute path there (the user can also set default_workspace there)")
	}
	realDir, _ := filepath.EvalSymlinks(dir)
	realHome, _ := filepath.EvalSymlinks(c.Home)
	if paths.Within(realDir, cmp.Or(realHome, c.Home)) {
		return "", fmt.Errorf("workspace is required: the present directory, %s, holds the DSH home. "+
			"Name the project's directory (-C on the command line), or this one if you mean it", dir)
	}
	return dir, nil
}

// isLoginDirectory reports whether ssh chose the server's directory, which is then no project but the user's home.
// An agent that worked there could write to all of it.
func isLoginDirectory(dir string) bool {
	home, err := os.UserHomeDir()
	return err == nil && os.Getenv("SSH_CONNECTION") != "" && os.Getenv("SSH_TTY") == "" && paths.Same(dir, home)
}
