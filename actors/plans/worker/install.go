package worker

import (
	"context"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
)

// cannotInstall is the error of dependencies that are missing through no fault of a task's. It pauses the plan.
type cannotInstall schedule.NeedsSetup

func (c cannotInstall) Error() string { return c.Reason }

func suppliesOf(a assignment) checkout.Supplies { return plans.SuppliesOf(a.Terms) }

// lockUse says what an install may do with a lock file that does not match its manifest.
type lockUse int

const (
	mayUpdate lockUse = iota
	mustMatch
)

// installs lists what the worktree's manifests call for.
func (try attempt) installs(ctx context.Context) ([]deps.Install, error) {
	project, err := try.Git.Project(ctx, *try.worktree)
	if err != nil {
		return nil, err
	}
	project.Always = try.a.AlwaysInstalls
	installs, uninstallable := project.Installs()
	if len(uninstallable) > 0 {
		return nil, cannotInstall{Reason: brief.List(uninstallable) + " differs from the checkout's, " +
			"and dshmcp cannot install it; the plan needs a setup command"}
	}
	return installs, nil
}

// install brings the worktree's dependencies up to date. It returns the lock files that it may have rewritten.
func (try attempt) install(ctx context.Context, use lockUse) (locks []string, fault *schedule.Fault, err error) {
	installs, err := try.installs(ctx)
	for _, install := range installs {
		command := shellCommand{
			name: "installing the dependencies", text: install.Update,
			dir: filepath.Join(try.worktree.Path, install.Dir), env: install.Env,
		}
		if use == mustMatch {
			command.text = install.Frozen
		}
		ending, err := try.execute(ctx, command)
		if err != nil {
			return nil, nil, err
		}
		if !ending.Passed() {
			fault, err = try.blameInstall(command, ending)
			return nil, fault, err
		}
		locks = append(locks, path.Join(install.Dir, install.Lock))
	}
	return locks, nil, err
}

// outOfReach is how package managers say that the network or a login failed, whatever was asked for.
var outOfReach = regexp.MustCompile(`(?i)ENOTFOUND|EAI_AGAIN|ECONNRE(FUSED|SET)|ETIMEDOUT|ENOSPC|\bE40[13]\b|` +
	`connection (refused|reset)|failed to establish|dns error|name resolution|network is unreachable|` +
	`certificate|no space left|is not recognized as`)

const commandNotFound = 127

// blameInstall gives a fault for a manifest that cannot be met, and an error for a machine that cannot meet any.
func (try attempt) blameInstall(command shellCommand, ending bridge.CheckEnding) (*schedule.Fault, error) {
	fault := try.faultOf(command, ending)
	isMissing := ending.ExitCode != nil && *ending.ExitCode == commandNotFound
	if !isMissing && !outOfReach.MatchString(ending.Output) && try.a.Kind != schedule.Open {
		return fault, nil
	}
	reason := fault.Reason + "; mend the cause or give the plan a setup command: " + fault.Tail[max(0, len(fault.Tail)-250):]
	return nil, cannotInstall{Reason: reason, OfMachine: true}
}

// setUp gives a worktree all that comes before a check.
func (try attempt) setUp(ctx context.Context, use lockUse) (*schedule.Fault, error) {
	if _, fault, err := try.install(ctx, use); err != nil || fault != nil {
		return fault, err
	}
	return try.runSetup(ctx)
}

func (try attempt) runSetup(ctx context.Context) (*schedule.Fault, error) {
	return try.run(ctx, shellCommand{name: "setup", text: try.a.Terms.Setup})
}

func hasManifest(edits []checkout.Edit) bool {
	return slices.ContainsFunc(edits, func(edit checkout.Edit) bool { return deps.IsManifest(edit.Name) })
}
