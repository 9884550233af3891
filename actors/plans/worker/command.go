package worker

import (
	"context"
	"fmt"
	"maps"
	"os"
	"runtime"
	"strings"
	"time"

	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

const (
	// tailBytes is how much of a failed command's output is kept, for its agent and for the caller.
	tailBytes = 4000
	// trialTimeout bounds the command that shows whether the sandbox works.
	trialTimeout = time.Minute
)

// shellCommand is a check or a set-up command, and where it runs.
type shellCommand struct {
	// name is how a reason speaks of it.
	name, text string
	// worktree is nil for a command that runs in the workspace itself.
	worktree *checkout.Worktree
	item     string
}

// runCommand returns nil if the command passed.
func (w *Worker) runCommand(ctx context.Context, a assignment, command shellCommand) (*schedule.Fault, error) {
	if command.text == "" {
		return nil, nil
	}
	call := bridge.CheckCall{Command: command.text, Dir: a.Terms.Workspace, TimeoutMs: a.Terms.CheckTimeoutMs}
	// The workspace gets no cache folder of ours. The sandbox lets a command write to the temp folder.
	call.Env = checkout.Worktree{Dir: sandboxTemp()}.Env()
	if command.worktree != nil {
		call.Dir, call.Env = command.worktree.Dir, command.worktree.Env()
	}
	maps.Copy(call.Env, a.Terms.Variables())
	call.Env[plan.ItemVariable] = command.item
	if _, err := os.Stat(call.Dir); err != nil {
		return nil, err
	}

	if err := w.checks.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer w.checks.Release(1)
	ending, err := w.sandbox.RunCheck(ctx, call)
	if err != nil || ending.Passed() {
		return nil, err
	}
	timeout := time.Duration(call.TimeoutMs) * time.Millisecond
	return &schedule.Fault{Reason: command.name + " " + howItFailed(ending, timeout), Tail: tail(ending.Output)}, nil
}

// sandboxTemp is the temp folder that a command may write to. On Windows the sandbox makes a new one for each
// command, and the plugin fills in its name.
func sandboxTemp() string {
	if runtime.GOOS == "windows" {
		return "%TEMP%"
	}
	return os.TempDir()
}

func howItFailed(ending bridge.CheckEnding, timeout time.Duration) string {
	switch {
	case ending.Stopped == "timeout":
		return fmt.Sprintf("was stopped after %s (check_timeout_ms)", timeout)
	case ending.Stopped == "flood":
		return "was stopped for flooding its output"
	case ending.ExitCode == nil:
		return "was ended by " + ending.Signal
	}
	return fmt.Sprintf("failed with exit code %d", *ending.ExitCode)
}

func tail(output string) string {
	output = strings.TrimSpace(output)
	return strings.ToValidUTF8(output[max(0, len(output)-tailBytes):], "")
}

func (w *Worker) trySandbox(ctx context.Context) error {
	// On Windows the sandbox refuses to work in the temp folder itself.
	dir, err := os.MkdirTemp("", "dshmcp-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	call := bridge.CheckCall{Command: "exit 0", Dir: dir, TimeoutMs: trialTimeout.Milliseconds()}
	_, err = w.sandbox.RunCheck(ctx, call)
	return err
}
