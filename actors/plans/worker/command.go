package worker

import (
	"context"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"dshmcp/actors/plans/agent"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

const (
	// tailBytes is how much of a failed command's output is kept, for its agent and for the caller.
	tailBytes = 4000
	// trialTimeout bounds the command that shows whether the sandbox works.
	trialTimeout = time.Minute
)

// attempt is one go at some commands in one folder.
type attempt struct {
	*Worker
	a assignment
	// worktree is nil for commands that run in the workspace itself.
	worktree *checkout.Worktree
	// alone is set while the attempt holds every place, so that no other command runs.
	alone bool
}

// steps return nil if all their commands passed.
type steps func(ctx context.Context, try attempt) (*schedule.Fault, error)

// confirm blames nobody for one failure. It repeats the steps with no other command running, since the cause may
// have been chance, or a port that another check had taken.
func (try attempt) confirm(ctx context.Context, run steps) (*schedule.Fault, error) {
	if fault, err := run(ctx, try); err != nil || fault == nil {
		return nil, err
	}
	return try.repeatAlone(ctx, run)
}

// repeatAlone is the second half of confirm.
func (try attempt) repeatAlone(ctx context.Context, run steps) (*schedule.Fault, error) {
	if err := try.checks.Acquire(ctx, int64(try.MaxChecks)); err != nil {
		return nil, err
	}
	defer try.checks.Release(int64(try.MaxChecks))
	try.alone = true
	if fault, err := run(ctx, try); err != nil || fault != nil {
		return fault, err
	}
	return nil, try.Store.AddCheckCounts(ctx, try.a.PlanID, planstore.CheckCounts{Flaky: 1})
}

// shellCommand is a check, a set-up command or an install.
type shellCommand struct {
	// name is how a reason speaks of it.
	name, text string
	// dir and env, if set, replace the workspace's folder and add to the plan's variables.
	dir string
	env map[string]string
	// lists is set if what it prints is wanted, and not its verdict.
	lists bool
}

// run returns nil if the command passed.
func (try attempt) run(ctx context.Context, command shellCommand) (*schedule.Fault, error) {
	if command.text == "" {
		return nil, nil
	}
	ending, err := try.execute(ctx, command)
	if err != nil {
		return nil, err
	}
	return try.faultOf(command, ending), nil
}

func (try attempt) execute(ctx context.Context, command shellCommand) (bridge.CheckEnding, error) {
	a := try.a
	call := bridge.CheckCall{
		Command: command.text, Script: plan.Script(command.text), Dir: a.Terms.Workspace,
		Setting: agent.SettingOf(a), OfHead: a.Position == schedule.OfPlan, TimeoutMs: a.Terms.CheckTimeoutMs,
		ReadOnly: a.Group.ReadOnly && try.worktree == nil,
	}
	if command.lists {
		call.Script, call.MaxListBytes = plan.ListingScript(command.text), maxListBytes
	}
	if try.worktree != nil {
		call.Dir = try.worktree.Dir
	}
	if command.dir != "" {
		call.Dir = command.dir
	}
	_, call.Setting.Secrets = a.Terms.SplitVariables()
	maps.Copy(call.Setting.Env, command.env)
	if _, err := os.Stat(call.Dir); err != nil {
		return bridge.CheckEnding{}, err
	}
	if !try.alone {
		if err := try.checks.Acquire(ctx, 1); err != nil {
			return bridge.CheckEnding{}, err
		}
		defer try.checks.Release(1)
	}
	return try.Shell.RunCheck(ctx, call)
}

func (try attempt) faultOf(command shellCommand, ending bridge.CheckEnding) *schedule.Fault {
	const advice = "names the checkout by its path, and so would not judge the worktree's files; use relative paths"
	namesCheckout := try.worktree != nil &&
		deps.Moves{{From: try.worktree.RepositoryRoot}}.Text(command.text) != command.text
	switch {
	case ending.Passed() && namesCheckout && !ending.HidCheckout:
		return &schedule.Fault{Reason: command.name + " " + advice}
	case ending.Passed():
		return nil
	}
	timeout := time.Duration(try.a.Terms.CheckTimeoutMs) * time.Millisecond
	fault := &schedule.Fault{Reason: command.name + " " + howItFailed(ending, timeout), Tail: tail(ending.Output)}
	if namesCheckout && try.a.Kind == schedule.Open {
		fault.Reason += " (it " + advice + ")"
	}
	return fault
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
	return strings.ToValidUTF8(brief.End(strings.TrimSpace(brief.Plain(output)), tailBytes), "")
}

func (w *Worker) trySandbox(ctx context.Context) error {
	// On Windows the sandbox refuses to work in the temp folder itself.
	dir, err := os.MkdirTemp("", "dshmcp-trial-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	call := bridge.CheckCall{Command: "exit 0", Dir: dir, TimeoutMs: trialTimeout.Milliseconds()}
	_, err = w.Shell.RunCheck(ctx, call)
	return err
}
