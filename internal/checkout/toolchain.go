package checkout

import (
	"cmp"
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// Toolchain has the variables by which a shell chooses its compilers, interpreters and environments.
// None holds a secret.
type Toolchain = map[string]string

var toolchainVariables = []string{
	"PATH", "VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH", "PYENV_VERSION", "NODE_PATH",
	"JAVA_HOME", "GOFLAGS", "GOTOOLCHAIN", "RUSTUP_TOOLCHAIN",
}

// OwnToolchain is that of this process. DSH was started from another shell, which may have activated nothing.
func OwnToolchain() Toolchain {
	toolchain := Toolchain{}
	for _, name := range toolchainVariables {
		if value := os.Getenv(name); value != "" {
			toolchain[name] = value
		}
	}
	return toolchain
}

// Sandbox is what DSH's commands have.
type Sandbox struct {
	// Layers is true if a folder can be shown to them as an overlay on another.
	Layers bool
	// Freezes is true if single files can be made read-only for them.
	Freezes   bool
	Toolchain Toolchain
}

// chooseToolchain returns the real path of the Python environment that the user's commands run in, or "".
func (s *supplier) chooseToolchain(ctx context.Context) (environment string) {
	w := s.record.Worktree
	workspace := filepath.Join(s.checkout, w.subfolder())
	own := s.record.Supplies.Toolchain
	s.record.Toolchain = maps.Clone(own)
	if !deps.IsPythonProject(workspace) && own["VIRTUAL_ENV"] == "" {
		return ""
	}
	ofDSH := s.source.m.AskSandbox(ctx, "").Toolchain
	s.pythons = pythonPrefixes(own, ofDSH)
	managed := ""
	if !s.record.Supplies.HasSetup && !deps.IsEnvironment(filepath.Join(workspace, ".venv")) {
		managed = deps.ManagedEnvironment(workspace)
	}
	active := cmp.Or(own["VIRTUAL_ENV"], managed, ofDSH["VIRTUAL_ENV"])
	if active == "" || !deps.IsEnvironment(active) {
		return ""
	}
	environment = gitwork.RealPath(active)
	// One that is active for another purpose, such as to run DSH, is nothing to this project.
	isOwn := deps.IsPythonProject(workspace) || len(deps.EditableRoots(environment, s.checkout)) > 0
	if !isOwn && !paths.Within(s.checkout, environment) {
		return ""
	}
	if s.record.Toolchain == nil {
		s.record.Toolchain = Toolchain{}
	}
	s.record.Toolchain["VIRTUAL_ENV"] = environment
	s.record.Toolchain["PATH"] = deps.Programs(environment) + string(os.PathListSeparator) + own["PATH"]
	return environment
}

// pythonPrefixes lists the installations that are no virtual environments, and that commands may run in.
func pythonPrefixes(toolchains ...Toolchain) (prefixes []string) {
	home, _ := os.UserHomeDir()
	prefixes = append(prefixes, filepath.Join(home, ".local"))
	for _, toolchain := range toolchains {
		prefixes = append(prefixes, toolchain["CONDA_PREFIX"])
		for _, programs := range filepath.SplitList(toolchain["PATH"]) {
			prefixes = append(prefixes, filepath.Dir(programs))
			if filepath.Base(programs) == "shims" { // pyenv's
				versions, _ := filepath.Glob(filepath.Join(filepath.Dir(programs), "versions", "*"))
				prefixes = append(prefixes, versions...)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(prefixes)))
}

// noteEditables finds what an installation that was not given imports from the checkout. The worktree's own
// folders then come first on Python's path.
func (s *supplier) noteEditables() {
	for _, prefix := range s.pythons {
		if _, wasGiven := s.record.Moves.Path(prefix); wasGiven {
			continue
		}
		for _, root := range deps.EditableRoots(prefix, s.checkout) {
			moved, _ := s.record.Moves.Path(root)
			s.record.ImportRoots = append(s.record.ImportRoots, moved)
		}
	}
	s.record.ImportRoots = slices.Compact(s.record.ImportRoots)
}
