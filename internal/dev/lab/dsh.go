package lab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// DSH is a real DeepSeek Harness on a throw-away home.
type DSH struct {
	Home  string // DSH_HOME
	Model *Model

	Version Version  // for the next Start or Command; DefaultVersion at first
	Patches []string // extra patch files for the next Start
	Env     []string // extra environment for the next Start

	root    string // holds Home and the workspaces, and is the OS home
	node    string
	sibling bool   // root and Model belong to another DSH
	kept    bool   // root outlasts Close
	guest   bool   // Model belongs to another DSH
	key     string // for the provider
	output  output

	equipment []string // the variables that Equip adds to the user's

	mu      sync.Mutex
	process *process
	link    string // as the latest start printed it
	cookie  string // got by following link
}

// NewDSH prepares an empty home and a scripted model. DSH runs after Start.
func NewDSH(ctx context.Context) (*DSH, error) { return newDSHIn(ctx, os.TempDir()) }

// NewDSHOutsideTemp is NewDSH with the user's home and workspaces where a real user's are.
// The sandbox treats the temp folder as no other, so only this shows what commands can read and write.
func NewDSHOutsideTemp(ctx context.Context) (*DSH, error) {
	homes, err := cached(ctx, "homes", func(dir string) error { return os.Mkdir(dir, 0o700) })
	if err != nil {
		return nil, err
	}
	return newDSHIn(ctx, homes)
}

func newDSHIn(ctx context.Context, parent string) (d *DSH, err error) {
	d = &DSH{Version: DefaultVersion(), key: "scripted"}
	if d.node, err = Node(ctx); err != nil {
		return nil, err
	}
	if _, err = d.Version.install(ctx); err != nil {
		return nil, err
	}
	if d.Model, err = StartModel(); err != nil {
		return nil, err
	}
	if d.root, err = tempDir(parent, "dshmcp-lab-"); err == nil {
		d.Home = filepath.Join(d.root, "dsh-home")
		err = os.Mkdir(d.Home, 0o700)
	}
	if err != nil {
		d.Close()
		return nil, err
	}
	return d, nil
}

// Sibling returns a second DSH, not yet started, on the same home and model.
func (d *DSH) Sibling() *DSH {
	return &DSH{Home: d.Home, Model: d.Model, Version: d.Version, root: d.root, node: d.node, key: d.key, sibling: true}
}

// Workspace creates an empty directory that Close removes.
func (d *DSH) Workspace() (string, error) { return tempDir(d.root, "workspace-") }

// Environ is the whole environment for a program, such as dshmcp, that should
// find this DSH and none of the real user's files.
func (d *DSH) Environ() []string {
	return slices.Concat(userEnv(d.root, d.node), d.equipment, []string{"DSH_HOME=" + d.Home})
}

// Command prepares `dsh --profile PROFILE` on this home and model, with Patches and Env.
func (d *DSH) Command(ctx context.Context, profile string, args ...string) (*exec.Cmd, error) {
	launcher, err := d.Version.install(ctx)
	if err != nil {
		return nil, err
	}
	patches := d.Patches
	if len(launcher.repairs) > 0 {
		repairs, err := d.WritePatch(launcher.repairs...)
		if err != nil {
			return nil, err
		}
		patches = append([]string{repairs}, patches...)
	}
	argv := slices.Concat(launcher.command, []string{"--profile", profile})
	for _, patch := range patches {
		argv = append(argv, "--patch", patch)
	}
	argv = append(argv, args...)
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir = d.root
	cmd.Env = slices.Concat(d.Environ(), launcher.env, []string{
		"DSH_TELEMETRY_DISABLED=1", "DEEPSEEK_API_KEY=" + d.key,
		"DEEPSEEK_BASE_URL=" + d.Model.URL, "DEEPSEEK_SEARCH_BASE_URL=" + d.Model.URL,
	}, d.Env)
	return cmd, nil
}

var readyLine = regexp.MustCompile(`dsh web: (http://127\.0\.0\.1:\S+)\s`)

// Start runs `dsh web` on a free port and waits until it is ready; ctx bounds
// only that wait. It may be called again after Kill or Stop.
func (d *DSH) Start(ctx context.Context) error {
	if p := d.current(); p != nil && !p.hasExited() {
		return errors.New("this DSH is already running: stop it first, or start a Sibling")
	}
	cmd, err := d.Command(context.WithoutCancel(ctx), "web", "--host", "127.0.0.1", "--port", "0", "--no-open")
	if err != nil {
		return err
	}
	var boot output
	cmd.Stdout = io.MultiWriter(&d.output, &boot)
	cmd.Stderr = cmd.Stdout
	p, err := startProcess(cmd)
	if err != nil {
		return fmt.Errorf("start DSH: %w", err)
	}
	err = Until(ctx, func() bool { return p.hasExited() || readyLine.MatchString(boot.String()) })
	if err != nil || p.hasExited() {
		p.kill()
		return fmt.Errorf("DSH did not become ready: %w\n%s", cmp.Or(err, p.err, io.EOF), &boot)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.process, d.link, d.cookie = p, readyLine.FindStringSubmatch(boot.String())[1], ""
	return nil
}

func (d *DSH) current() *process {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.process
}

// Link is the address that the latest start printed. From 0.1.5 on it signs a browser in.
func (d *DSH) Link() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.link
}

// URL is the address of the latest start, with no path or token.
func (d *DSH) URL() string {
	address, _, _ := strings.Cut(d.Link(), "?")
	return strings.TrimSuffix(address, "/")
}

// PID is the id of the running process, or 0.
func (d *DSH) PID() int {
	if p := d.current(); p != nil && !p.hasExited() {
		return p.cmd.Process.Pid
	}
	return 0
}

// Output is all that DSH has printed, over every start.
func (d *DSH) Output() string { return d.output.String() }

// Signal signals the running process, as SIGSTOP does to suspend it.
func (d *DSH) Signal(signal os.Signal) error { return d.current().cmd.Process.Signal(signal) }

// Kill crashes DSH with SIGKILL, then ends the commands that it was running.
func (d *DSH) Kill() {
	if p := d.current(); p != nil {
		p.kill()
	}
}

// Stop sends SIGTERM and waits. It is an error if DSH then has to be killed.
func (d *DSH) Stop() error {
	p := d.current()
	if p == nil {
		return nil
	}
	defer p.kill()
	if p.cmd.Process.Signal(syscall.SIGTERM) != nil {
		return nil // it has exited, or this is Windows, which can only kill
	}
	select {
	case <-p.exited:
		return nil
	case <-time.After(20 * time.Second):
		return errors.New("DSH was still running 20 s after SIGTERM")
	}
}

// Close kills DSH and removes its home and workspaces. Close siblings first.
func (d *DSH) Close() {
	d.Kill()
	if !d.sibling && !d.guest {
		d.Model.Close()
	}
	if !d.sibling && !d.kept {
		_ = os.RemoveAll(d.root)
	}
}

// Keep makes Close leave the home and the workspaces, and returns the folder that holds them.
func (d *DSH) Keep() string {
	d.kept = true
	return d.root
}
