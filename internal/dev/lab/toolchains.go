package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const (
	uvVersion     = "0.13.8"
	poetryVersion = "2.5.4"
	bunVersion    = "1.3"
	gradleVersion = "9.3.1"
	rustVersion   = "1.95"
)

// Toolchain installs a project's tools on first use, and returns the folder to put on PATH.
type Toolchain func(context.Context) (string, error)

// UV installs uv from PyPI on first use, and returns the folder that holds uv and uvx.
func UV(ctx context.Context) (string, error) {
	dir, err := cached(ctx, "uv-"+uvVersion, func(dir string) error {
		return runIn(ctx, "", "python3", "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:",
			"--target", dir, "uv=="+uvVersion)
	})
	return filepath.Join(dir, "bin"), err
}

// PNPM is the Toolchain for pnpm.
func PNPM(ctx context.Context) (string, error) {
	modules, err := Packages(ctx, "pnpm")
	return filepath.Join(modules, ".bin"), err
}

// Yarn is the Toolchain for Yarn 4.
func Yarn(ctx context.Context) (string, error) {
	modules, err := Packages(ctx, "yarn")
	return filepath.Join(modules, ".bin"), err
}

// Bun is the Toolchain for Bun.
func Bun(ctx context.Context) (string, error) {
	return oneProgram(ctx, "bun", bunVersion, func(prefix string) error {
		return installFromConda(ctx, prefix, "bun="+bunVersion)
	})
}

// Poetry is the Toolchain for Poetry.
func Poetry(ctx context.Context) (string, error) {
	return oneProgram(ctx, "poetry", poetryVersion, func(prefix string) error {
		if err := runIn(ctx, "", "python3", "-m", "venv", prefix); err != nil {
			return err
		}
		return runIn(ctx, "", filepath.Join(prefix, "bin", "pip"), "install", "--quiet", "poetry=="+poetryVersion)
	})
}

// Gradle is the Toolchain for Gradle. It runs on the system's Java, which has the system's certificates.
func Gradle(ctx context.Context) (string, error) {
	return oneProgram(ctx, "gradle", gradleVersion, func(prefix string) error {
		return installFromConda(ctx, prefix, "--no-deps", "gradle="+gradleVersion)
	})
}

// Cargo is the Toolchain for Rust: the one on PATH, else conda-forge's.
func Cargo(ctx context.Context) (string, error) {
	// What rustup puts on PATH finds no toolchain from a throw-away home, so this names the toolchain itself.
	if sysroot, err := exec.CommandContext(ctx, "rustc", "--print", "sysroot").Output(); err == nil {
		return filepath.Join(strings.TrimSpace(string(sysroot)), "bin"), nil
	}
	dir, err := cached(ctx, "rust-"+rustVersion, func(dir string) error {
		return installFromConda(ctx, dir, "rust="+rustVersion)
	})
	return filepath.Join(dir, "bin"), err
}

// oneProgram returns a folder with that program alone, so that what was installed with it hides nothing on PATH.
func oneProgram(ctx context.Context, name, version string, install func(prefix string) error) (string, error) {
	return cached(ctx, name+"-"+version, func(dir string) error {
		prefix := filepath.Join(dir, "prefix")
		if err := install(prefix); err != nil {
			return err
		}
		return os.Symlink(filepath.Join(prefix, "bin", name), filepath.Join(dir, name))
	})
}

// registryVariables say how this machine reaches its package registries.
var registryVariables = []string{
	"HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT",
	"PIP_INDEX_URL", "UV_DEFAULT_INDEX", "GOPROXY", "GOSUMDB",
}

// Equip gives the throw-away user these toolchains, and this machine's way to the registries. Call it before Start.
func (d *DSH) Equip(ctx context.Context, toolchains ...Toolchain) error {
	path := []string{filepath.Dir(d.node)}
	for _, toolchain := range toolchains {
		dir, err := toolchain(ctx)
		if err != nil {
			return err
		}
		path = append(path, dir)
	}
	path = append(path, os.Getenv("PATH"))
	printed, err := exec.CommandContext(ctx, "npm", "config", "get", "registry").Output()
	if err != nil {
		return fmt.Errorf("ask npm for its registry: %w", err)
	}
	registry := strings.TrimRight(string(printed), "/\r\n")
	d.equipment = []string{
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"npm_config_registry=" + registry,
		"YARN_NPM_REGISTRY_SERVER=" + registry,
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"JAVA_TOOL_OPTIONS=-Duser.home=" + d.root, // Java ignores HOME
		"GOFLAGS=-modcacherw",                     // or Close could not remove the module cache
	}
	for _, name := range registryVariables {
		if value, ok := os.LookupEnv(name); ok {
			d.equipment = append(d.equipment, name+"="+value)
		}
	}
	return nil
}
