// Package gitwork runs Git safely on behalf of package checkout. It needs Git 2.38 or later.
//
// A task can write to the repository, and this package runs outside the task's sandbox, so Git must not start
// any program that the repository names. Commands that touch file content run in a View: a throw-away Git
// directory whose configuration has no diff or merge driver, and only the filters that the caller passes.
// Only commands on references and worktree registrations see the real one, with hooks off.
package gitwork

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"dshmcp/internal/base/stall"
)

// ErrNotRepository means that no Git repository holds the folder, or that Git
// is not installed.
var ErrNotRepository = errors.New("not a Git repository")

// inertFlags switch off every program that is not tied to a driver's name.
// Git for Windows understands /dev/null too.
var inertFlags = []string{
	"--no-pager", "--no-optional-locks", "--no-replace-objects",
	"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false",
	"-c", "submodule.recurse=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false",
}

// longPaths lifts the limit of 260 characters in Git for Windows. A file that fits in the user's checkout may not
// fit in a worktree or a staging folder, which lie deeper.
var longPaths = []string{"-c", "core.longpaths=true"}

// An empty list of protocols stops lazy fetches on a Git too old to know
// GIT_NO_LAZY_FETCH.
var inertEnv = []string{"GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=", "LC_ALL=C"}

// git runs commands in one folder with one set of options.
type git struct {
	dir        string
	flags, env []string
}

// inGitDir addresses a repository without looking at any .git file.
func inGitDir(gitDir string) git {
	return git{dir: gitDir, env: []string{"GIT_DIR=" + gitDir}}
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "git", slices.Concat(inertFlags, longPaths, g.flags, args)...)
	cmd.Dir = g.dir
	inherited := slices.DeleteFunc(cmd.Environ(), func(entry string) bool {
		return strings.HasPrefix(strings.ToUpper(entry), "GIT_")
	})
	cmd.Env = slices.Concat(inherited, inertEnv, g.env)
	cmd.WaitDelay = 5 * time.Second
	return cmd
}

func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

// feed returns the output without its last newline, even when the command fails.
func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	output, _, err := g.converse(ctx, input, args...)
	return output, err
}

// converse is feed with what the command wrote to standard error.
func (g git) converse(ctx context.Context, input string, args ...string) (output, warnings string, err error) {
	defer stall.Watch(ctx, "git "+args[0]+" in "+g.dir)()
	ctx, stop := endOnPipe(ctx, g.dir)
	defer stop()
	var stdout, stderr bytes.Buffer
	cmd := g.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	err = explain(ctx, args[0], cmd.Run(), &stderr)
	return strings.TrimSuffix(stdout.String(), "\n"), stderr.String(), err
}

func explain(ctx context.Context, verb string, err error, stderr *bytes.Buffer) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("git %s: %w", verb, context.Cause(ctx))
	case errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("%w: git is not installed or not on PATH", ErrNotRepository)
	}
	return fmt.Errorf("git %s: %.1000s (%w)", verb, strings.TrimSpace(stderr.String()), err)
}

// answeredNo tells Git's "no" (exit status 1) from a failure.
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// resolve returns the object that a revision names, or "" when there is none.
func (g git) resolve(ctx context.Context, revision string) (string, error) {
	id, err := g.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", revision)
	if answeredNo(err) {
		return "", nil
	}
	return id, err
}

func splitNUL(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == 0 })
}
