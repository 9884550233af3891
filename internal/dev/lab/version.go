package lab

import (
	"cmp"
	"context"
	"crypto/sha256"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// Version names a DSH that the lab can install. Any other value is the path of a `dsh` executable,
// which is taken to behave as V021 does.
type Version string

const (
	// V021 is 0.2.1-rc.2, the executable in its makers' wheel.
	V021 Version = "0.2.1"
	// V021Source is that executable's packages, run on Node.js. Only this form can migrate an older log.
	V021Source Version = "0.2.1-source"
	// V015 is 0.1.5-rc.1, unpacked in the same way, since its executable cannot create a session.
	V015 Version = "0.1.5"
	// RC8 is 0.1.0-rc.8, from npm.
	RC8 Version = "rc.8"
)

// DefaultVersion is the version of each new DSH: DSHMCP_LAB_DSH, or else V021.
func DefaultVersion() Version { return cmp.Or(Version(os.Getenv("DSHMCP_LAB_DSH")), V021) }

// Before02 reports whether this is a release of the 0.1 line.
func (v Version) Before02() bool { return v == RC8 || v == V015 }

// LogFormat is the format of the session logs that this version writes.
func (v Version) LogFormat() int {
	switch v {
	case RC8:
		return 0
	case V015:
		return 3
	default:
		return 4
	}
}

// FlashModel is the id of the model that this version uses unless told otherwise.
func (v Version) FlashModel() string {
	if v == RC8 {
		return "deepseek-v4-flash"
	}
	return "deepseek-flash"
}

// CodePreset is the id of the preset under which an agent calls its tools from a program.
func (v Version) CodePreset() string {
	if v == RC8 {
		return "code"
	}
	return "ptc"
}

//go:embed wheels/*.txt js/*.mjs
var labFiles embed.FS

// wheel is one release of DSH on PyPI.
type wheel struct {
	release  string   // names the file in wheels/ that pins it
	packages string   // where its executable keeps node_modules
	repairs  []object // patch rows without which it cannot boot
}

var (
	wheel021 = wheel{release: "0.2.1rc2", packages: "/snapshot/node/node_modules"}
	wheel015 = wheel{
		release: "0.1.5rc1",
		packages: "/snapshot/deepseek-harness/python/sdk-runtime/src/" +
			"deepseek_harness_runtime/runtime/node/node_modules",
		repairs: []object{{"id": "session-title-llm", "disabled": true}}, // the wheel lacks one of its packages
	}
)

const dshEntry = "@deepseek-ai/dsh/lib/bin.js"

// launcher is how to run one version.
type launcher struct {
	command []string
	env     []string
	repairs []object // patch rows for every start
}

// install fetches the version on first use.
func (v Version) install(ctx context.Context) (l launcher, err error) {
	switch v {
	case RC8:
		l.command, err = NodeCommand(ctx, "dsh", dshEntry)
		return l, err
	case V015:
		l.repairs = wheel015.repairs
		l.command, err = wheel015.sourceCommand(ctx)
	case V021Source:
		l.command, err = wheel021.sourceCommand(ctx)
	case V021Wine:
		l.repairs = wineRepairs()
		l.command, err = wineCommand(ctx)
	case V021:
		l.command, err = wheel021.command(ctx)
	default:
		path, err := exec.LookPath(string(v))
		if err != nil {
			return l, fmt.Errorf("DSHMCP_LAB_DSH must be %s, %s, %s, %s or an executable: %w", V021, V021Source, V015,
				RC8, err)
		}
		return launcher{command: []string{path}}, nil
	}
	if err != nil {
		return l, err
	}
	if !v.Before02() {
		picker, err := labFile(ctx, "js/picker.mjs")
		if err != nil {
			return l, err
		}
		l.env = []string{fmt.Sprintf("NODE_OPTIONS=--require %q", filepath.ToSlash(picker))}
	}
	return l, needBubblewrap(ctx)
}

// command installs the wheel for this platform, which pip checks against the pinned hashes.
func (w wheel) command(ctx context.Context) ([]string, error) {
	pins, err := labFile(ctx, "wheels/"+w.release+".txt")
	if err != nil {
		return nil, err
	}
	dir, err := cached(ctx, "wheel-"+w.release, func(dir string) error {
		python := "python3"
		if runtime.GOOS == "windows" {
			python = "python"
		}
		err := runIn(ctx, "", python, "-m", "pip", "install", "--quiet", "--no-deps", "--only-binary", ":all:",
			"--require-hashes", "--requirement", pins, "--target", dir)
		if err != nil {
			return fmt.Errorf("install DSH's wheel, which takes Python 3.10 or later with pip: %w", err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	// Its helpers have the same name with a suffix, so the executable is the one that ends in the processor.
	pattern := filepath.Join(dir, "deepseek_harness_runtime", "runtime", "deepseek-harness-sdk-runtime-*64")
	if runtime.GOOS == "windows" {
		pattern += ".exe"
	}
	found, err := filepath.Glob(pattern)
	if err != nil || len(found) != 1 {
		return nil, fmt.Errorf("want one executable at %s, found %v", pattern, found)
	}
	return found, nil
}

// sourceCommand unpacks the wheel's packages, and returns the command that runs them on Node.js.
func (w wheel) sourceCommand(ctx context.Context) ([]string, error) {
	node, err := Node(ctx)
	if err != nil {
		return nil, err
	}
	dir, err := cached(ctx, "source-"+w.release, func(dir string) error { return w.unpack(ctx, dir) })
	return []string{node, filepath.Join(dir, "node_modules", dshEntry)}, err
}

func (w wheel) unpack(ctx context.Context, dir string) error {
	executable, err := w.command(ctx)
	if err != nil {
		return err
	}
	plugin, err := labFile(ctx, "js/unpack.mjs")
	if err != nil {
		return err
	}
	home, err := tempDir("", "dshmcp-lab-unpack-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(home)
	config := object{"from": w.packages, "to": filepath.Join(dir, "node_modules")}
	row := object{"id": "unpack", "name": fileURL(plugin), "config": config}
	rows, err := json.Marshal(append([]object{{"insert": []object{row}}}, w.repairs...))
	if err != nil {
		return err
	}
	patch := filepath.Join(home, "patch.yml")
	if err := os.WriteFile(patch, rows, 0o600); err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, executable[0], "--profile", "web", "--patch", patch, "--no-open", "--port", "0")
	cmd.Env = append(cleanEnv(), "HOME="+home, "USERPROFILE="+home, "DSH_HOME="+home, "DSH_TELEMETRY_DISABLED=1")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("unpack DSH %s: %w\n%s", w.release, err, output)
	}
	return nil
}

// labFile returns the path of a copy of an embedded file.
func labFile(ctx context.Context, name string) (string, error) {
	data, err := labFiles.ReadFile(name)
	if err != nil {
		return "", err
	}
	dir, err := cached(ctx, fmt.Sprintf("file-%.6x", sha256.Sum256(data)), func(dir string) error {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		return os.WriteFile(filepath.Join(dir, filepath.Base(name)), data, 0o600)
	})
	return filepath.Join(dir, filepath.Base(name)), err
}

// needBubblewrap installs bwrap where it is missing. On Linux the wheels have no other sandbox,
// and refuse every command without one.
func needBubblewrap(ctx context.Context) error {
	if runtime.GOOS != "linux" || onPath("bwrap") {
		return nil
	}
	if !onPath("micromamba") {
		return errors.New("DSH's wheel needs bubblewrap for its sandbox: install it (apt-get install bubblewrap), " +
			"or install micromamba so that the lab can fetch it")
	}
	dir, err := cached(ctx, "bubblewrap", func(dir string) error { return installFromConda(ctx, dir, "bubblewrap") })
	if err != nil {
		return err
	}
	// Every program that the lab starts inherits PATH.
	return os.Setenv("PATH", os.Getenv("PATH")+string(os.PathListSeparator)+filepath.Join(dir, "bin"))
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}

func installFromConda(ctx context.Context, dir string, arguments ...string) error {
	create := []string{"micromamba", "create", "--yes", "--prefix", dir, "--override-channels", "--channel", "conda-forge"}
	return runIn(ctx, "", append(create, arguments...)...)
}
