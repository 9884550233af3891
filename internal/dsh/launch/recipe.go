package launch

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/config"
)

// recipe is how to start DSH.
type recipe struct {
	command []string
	// env is added to this process's environment, as NAME=value.
	env []string
}

func recipeOf(cfg *config.Config) recipe {
	r := recipe{command: cfg.DSHCommand}
	for _, name := range slices.Sorted(maps.Keys(cfg.DSHEnv)) {
		r.env = append(r.env, fmt.Sprint(name, "=", cfg.DSHEnv[name]))
	}
	r.env = append(r.env, "DSH_HOME="+cfg.Home)
	return r
}

// digest changes when the user mends the command or its environment.
func (r recipe) digest() string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q", r.command, r.env)))
}

// program finds the command's first word, on the saved PATH first: a client may have given us a poorer one.
func (r recipe) program() (string, error) {
	program, err := paths.Expand(r.command[0])
	if err != nil {
		return "", err
	}
	if filepath.Base(program) == program {
		for _, dir := range r.savedPath() {
			if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(found) {
				return found, nil
			}
		}
	} else if !filepath.IsAbs(program) {
		return "", fmt.Errorf("%q is a relative path; give the whole path", program)
	}
	found, err := exec.LookPath(program)
	if err != nil && len(r.command) == 1 && strings.Contains(program, " ") {
		return "", fmt.Errorf("%w; in a list, each argument is an item of its own", err)
	}
	return found, err
}

func (r recipe) savedPath() []string {
	for _, variable := range r.env {
		if name, value, _ := strings.Cut(variable, "="); strings.EqualFold(name, "PATH") {
			return filepath.SplitList(value)
		}
	}
	return nil
}

func (r recipe) environ() []string { return append(os.Environ(), r.env...) }

// Program is the file that dsh_command would run.
func (s *Starter) Program() (string, error) {
	recipe, err := s.recipe()
	if err != nil {
		return "", err
	}
	return recipe.program()
}
