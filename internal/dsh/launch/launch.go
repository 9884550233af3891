// Package launch starts DSH by the setting dsh_command when none is running.
//
// Whoever needs DSH starts a short-lived dshmcp, the booter, and waits. The booter holds a lock until DSH has
// answered or died, and records which. So one DSH is started however many ask, and whichever of them is killed.
package launch

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sync/singleflight"

	"dshmcp/internal/base/detach"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/setup"
)

// BooterCommand is the command of dshmcp that calls Boot.
const BooterCommand = "boot-dsh"

const (
	// bootPatience is how long a caller waits for DSH. The booter waits for as long as DSH lives.
	bootPatience = 2 * time.Minute
	// helloPatience is how long a DSH may be silent before it is taken to be there, but busy.
	helloPatience = 2 * time.Second
	pollInterval  = 100 * time.Millisecond
)

// ErrNoCommand means that dsh_command is not set.
var ErrNoCommand = errors.New("dsh_command is not set")

// Starter starts the DSH of one home.
type Starter struct {
	// Log hears why NeedDSH started none.
	Log *zap.Logger

	config *config.Config
	hosts  *bridge.Hosts
	// waits lets a burst of requests share one look for DSH, and one booter.
	waits singleflight.Group
}

// New returns a starter that does nothing until asked.
func New(cfg *config.Config, hosts *bridge.Hosts) *Starter {
	return &Starter{Log: zap.NewNop(), config: cfg, hosts: hosts}
}

// LogPath is where a DSH that was started here prints. That includes its sign-in link.
func (s *Starter) LogPath() string { return s.path("dsh.log") }

func (s *Starter) lockPath() string        { return s.path("dsh-start.lock") }
func (s *Starter) path(name string) string { return filepath.Join(s.config.StateDir(), name) }

// recipe reads the settings afresh, so that a plan which waits for DSH sees a command that was set or mended.
func (s *Starter) recipe() (recipe, error) {
	current, err := config.Load(s.config.Home, os.Getenv)
	switch {
	case err != nil && len(s.config.DSHCommand) > 0:
		return recipe{}, fmt.Errorf("dsh_command cannot be read: %w", err)
	case err != nil || len(current.DSHCommand) == 0:
		return recipe{}, ErrNoCommand
	}
	return recipeOf(current), nil
}

// Ensure returns when a DSH is there. It starts one if it must and may, and otherwise says why not.
func (s *Starter) Ensure(ctx context.Context) error {
	if _, err := s.recipe(); err != nil {
		return err
	}
	select {
	case result := <-s.waits.DoChan("", func() (any, error) { return nil, s.await() }):
		return result.Err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Retry is Ensure for a person, who need not sit out the pause after a failed start.
func (s *Starter) Retry(ctx context.Context) error {
	if !detach.IsLocked(s.lockPath()) {
		if err := os.Remove(s.historyPath()); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.Ensure(ctx)
}

func (s *Starter) await() error {
	// booted is nil while no booter of ours is running.
	var booted <-chan error
	deadline := time.After(bootPatience)
	for !s.isThere() {
		err := s.Obstacle()
		if err == nil && booted == nil {
			booted, err = s.startBooter()
		}
		if err != nil && !errors.Is(err, ErrBooting) {
			return err
		}
		select {
		case failure := <-booted:
			if failure != nil {
				return fmt.Errorf("dshmcp %s failed: %w", BooterCommand, failure)
			}
			booted = nil
		case <-time.After(pollInterval):
		case <-deadline:
			return errors.Join(err, fmt.Errorf("gave up waiting after %v", bootPatience))
		}
	}
	return nil
}

// isThere also counts a DSH that is suspended or overloaded, since it holds its port and its sessions.
func (s *Starter) isThere() bool {
	ctx, cancel := context.WithTimeout(context.Background(), helloPatience)
	defer cancel()
	running, silent := s.hosts.Survey(ctx)
	return len(running)+silent > 0
}

// ErrBooting is the obstacle of a start that is under way.
var ErrBooting = errors.New("dsh_command was run, and DSH has not answered yet")

// Obstacle says why no DSH would be started now, or is nil if one would.
func (s *Starter) Obstacle() error {
	recipe, err := s.recipe()
	if err != nil {
		return err
	}
	if plugin, _ := setup.InstalledPlugin(s.config.Home); !plugin.FilesExist {
		return errors.New("the plugin is not installed, so DSH could not answer; run dshmcp setup")
	}
	// A booter notes a failure before it starts DSH, in case it is killed. So a note
	// counts only if it is the same before and after the lock was seen to be free.
	before := s.readHistory(recipe)
	isBooting := detach.IsLocked(s.lockPath())
	history := s.readHistory(recipe)
	if isBooting || !history.ChangedAt.Equal(before.ChangedAt) {
		return fmt.Errorf("%w (process %d). %s", ErrBooting, history.PID, s.lastWords(recipe))
	}
	return history.pause(time.Now())
}

func (s *Starter) startBooter() (ended <-chan error, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	booter, err := detach.Start(func() *exec.Cmd {
		booter := exec.Command(self, BooterCommand, "--home", s.config.Home)
		booter.Dir = detach.RootOf(s.config.Home)
		return booter
	})
	if err != nil {
		return nil, fmt.Errorf("dshmcp %s could not be started: %w", BooterCommand, err)
	}
	return endOf(booter), nil
}

func endOf(process *exec.Cmd) <-chan error {
	ended := make(chan error, 1)
	go func() { ended <- process.Wait() }()
	return ended
}
