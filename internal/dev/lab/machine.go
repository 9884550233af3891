package lab

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/pool/link"
)

// Machine is another computer of a pool: a user and a DSH of its own, and `dshmcp join` behind a cable.
// It calls the hub's scripted model with a key of its own, so that prompts are counted in one place.
type Machine struct {
	*DSH
	Name  string
	Cable *Cable

	binary string
	join   *process
	said   output
}

// AddMachine starts a DSH with these settings, and has it join with a token of the hub's, which must listen on loopback.
func (d *DSH) AddMachine(ctx context.Context, binary, name, settings string) (m *Machine, err error) {
	m = &Machine{DSH: &DSH{Version: d.Version, Model: d.Model, node: d.node, guest: true, key: "key-of-" + name}, Name: name, binary: binary}
	if m.root, err = tempDir(filepath.Dir(d.root), "dshmcp-lab-"); err != nil {
		return nil, err
	}
	m.Home, m.equipment = filepath.Join(m.root, "dsh-home"), d.equipment
	err = atomicfile.Write(filepath.Join(m.Home, "dshmcp", "config.toml"), []byte(settings), 0o600)
	if err == nil {
		err = m.StartWithPlugin(ctx, binary)
	}
	if err == nil {
		err = m.enrol(ctx, d)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

func (m *Machine) enrol(ctx context.Context, hub *DSH) error {
	invite := exec.CommandContext(ctx, m.binary, "invite")
	invite.Env = append(hub.Environ(), "GORACE=atexit_sleep_ms=0")
	printed, err := invite.Output()
	if exit, hasExited := errors.AsType[*exec.ExitError](err); hasExited {
		return fmt.Errorf("dshmcp invite: %s", exit.Stderr)
	}
	token, err := link.ParseToken(string(printed))
	if err != nil {
		return err
	}
	if m.Cable, err = LayCable(token.Address); err != nil {
		return err
	}
	token.Address = m.Cable.Address()
	return m.StartJoin(ctx, token.Encode(), "--name", m.Name)
}

// StartJoin runs `dshmcp join`, and waits until it has connected.
func (m *Machine) StartJoin(ctx context.Context, arguments ...string) (err error) {
	const connected = "Connected to the hub"
	before := strings.Count(m.Said(), connected)
	if err := m.BeginJoin(arguments...); err != nil {
		return err
	}
	err = Until(ctx, func() bool { return m.join.hasExited() || strings.Count(m.Said(), connected) > before })
	if err != nil || m.join.hasExited() {
		return fmt.Errorf("dshmcp join did not connect: %w\n%s", errors.Join(err, m.join.err), m.Said())
	}
	return nil
}

// BeginJoin is StartJoin without the wait.
func (m *Machine) BeginJoin(arguments ...string) (err error) {
	cmd := exec.Command(m.binary, append([]string{"join"}, arguments...)...)
	cmd.Env, cmd.Dir = append(m.Environ(), "GORACE=atexit_sleep_ms=0"), m.root
	cmd.Stdout, cmd.Stderr = &m.said, &m.said
	m.join, err = startProcess(cmd)
	return err
}

// KillJoin ends it with SIGKILL. DSH goes on.
func (m *Machine) KillJoin() {
	if m.join != nil {
		m.join.kill()
	}
}

// JoinProcess is the last `dshmcp join`.
func (m *Machine) JoinProcess() *os.Process { return m.join.cmd.Process }

// AwaitExit returns how that ended.
func (m *Machine) AwaitExit(ctx context.Context) error { return m.join.wait(ctx) }

// Said is all that `dshmcp join` has printed, over every start.
func (m *Machine) Said() string { return m.said.String() }

// Folder holds the clones and worktrees of the hub's plans.
func (m *Machine) Folder() string {
	folders, _ := filepath.Glob(filepath.Join(m.root, "dshmcp-pool", "*"))
	return strings.Join(folders, "")
}

// RefuseKey has the provider refuse the machine's key or, with false, take it again.
func (m *Machine) RefuseKey(isRefused bool) { m.Model.provider.refusedKeys.Store(m.key, isRefused) }

// FillDisk makes every write to a file fail for `dshmcp join` and what it starts or, with false, succeed again.
// A limit on the size of files does that without the right to mount a small disk.
func (m *Machine) FillDisk(isFull bool) error { return limitFiles(m.JoinProcess().Pid, isFull) }

// Close switches the machine off, and deletes it.
func (m *Machine) Close() {
	m.KillJoin()
	if m.Cable != nil {
		m.Cable.Close()
	}
	m.DSH.Close()
}
