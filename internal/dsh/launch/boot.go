package launch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"github.com/gofrs/flock"

	"dshmcp/internal/base/detach"
)

// handOverPatience is how long DSH may take after a command has handed its start to a service manager and exited.
const handOverPatience = 30 * time.Second

// Boot is the booter's work. How DSH's start went is in the history, and no error of Boot's.
func (s *Starter) Boot(ctx context.Context) error {
	recipe, err := s.recipe()
	if err != nil {
		return err
	}
	lock := flock.New(s.lockPath())
	defer func() { _ = lock.Close() }()
	if taken, err := detach.Lock(lock); !taken {
		return err
	}
	history := s.readHistory(recipe)
	if history.pause(time.Now()) != nil || s.isThere() {
		return nil // another booter was first
	}

	history = history.begin(time.Now())
	if err := s.writeHistory(history); err != nil {
		return err
	}
	dsh, err := s.startDSH(recipe)
	if err != nil {
		history.Failure = fmt.Sprintf("it could not be run: %v.", err)
		return s.writeHistory(history)
	}
	history.PID = dsh.Process.Pid
	_ = s.writeHistory(history) // the id only serves messages
	switch err := s.watchBoot(ctx, dsh); {
	case errors.Is(err, context.Canceled):
		return nil
	case err != nil:
		history.Failure = fmt.Sprintf("%v. %s", err, s.lastWords(recipe))
	default:
		history.Failures, history.Failure = 0, ""
	}
	return s.writeHistory(history)
}

func (s *Starter) startDSH(recipe recipe) (*exec.Cmd, error) {
	program, err := recipe.program()
	if err != nil {
		return nil, err
	}
	// DSH's sandbox may write to the directory that DSH was started in, so that holds nothing.
	dir := s.path("dsh-cwd")
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_ = os.Rename(s.LogPath(), s.path("dsh.previous.log")) // it may say why the last DSH ended
	log, err := os.OpenFile(s.LogPath(), os.O_CREATE|os.O_WRONLY|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = log.Close() }()
	return detach.Start(func() *exec.Cmd {
		dsh := exec.Command(program, recipe.command[1:]...)
		dsh.Dir, dsh.Env = dir, append(recipe.environ(), "PWD="+dir)
		dsh.Stdout, dsh.Stderr = log, log
		return dsh
	})
}

// watchBoot returns nil once a DSH answers. It ends none that stays silent, since a person may be using that.
func (s *Starter) watchBoot(ctx context.Context, dsh *exec.Cmd) error {
	exited := endOf(dsh)
	var handOver <-chan time.Time
	for !s.answers(ctx) {
		select {
		case err := <-exited:
			if err != nil && !s.answers(ctx) {
				return fmt.Errorf("DSH ended at boot (%w)", err)
			}
			handOver = time.After(handOverPatience)
		case <-handOver:
			return fmt.Errorf("it exited, and no DSH answered in the next %v", handOverPatience)
		case <-time.After(pollInterval):
			if _, err := os.Stat(s.lockPath()); err != nil {
				return context.Canceled // the home is gone
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *Starter) answers(ctx context.Context) bool { return len(s.hosts.Running(ctx)) > 0 }
