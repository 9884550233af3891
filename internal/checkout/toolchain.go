package checkout

import "os"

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
	Layers    bool
	Toolchain Toolchain
}
