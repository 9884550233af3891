package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// CheckoutTimeout allows for a large repository.
const CheckoutTimeout = 5 * time.Minute

// AddWorktree makes a worktree of the repository that holds dir. from is as StartFrom takes it.
func (s *System) AddWorktree(ctx context.Context, dir, from string, spec checkout.Spec) (checkout.Worktree, error) {
	ctx, cancel := context.WithTimeout(ctx, CheckoutTimeout)
	defer cancel()
	repository, err := s.options.Git.Open(ctx, dir)
	if err != nil {
		return checkout.Worktree{}, err
	}
	defer repository.Close()
	if err := checkout.CheckGit(ctx); err != nil {
		return checkout.Worktree{}, err
	}
	spec.Toolchain = checkout.OwnToolchain()
	if spec.Start, err = s.StartFrom(ctx, repository, from); err != nil {
		return checkout.Worktree{}, err
	}
	return repository.AddWorktree(ctx, spec)
}

// AskSandbox takes a DSH that does not answer for one that can do nothing, which is slower and never wrong.
func (s *System) AskSandbox(ctx context.Context, dir string) checkout.Sandbox {
	traits, _ := s.Plugin().SandboxTraits(ctx, dir)
	return checkout.Sandbox{Layers: traits.Layers, Freezes: traits.Freezes, Toolchain: traits.Toolchain}
}

// StartFrom resolves HEAD, checkout, a Git revision or else a task's id.
func (s *System) StartFrom(ctx context.Context, repository *checkout.Repository, from string) (checkout.Start, error) {
	start, gitErr := repository.Start(ctx, from)
	task, err := s.options.Store.Resolve(ctx, from)
	switch {
	case errors.Is(err, persistence.ErrNoTask):
		return start, gitErr
	case err != nil:
		return start, err
	case gitErr == nil && from != task.SessionID:
		return start, fmt.Errorf("from %q is both a commit and the start of task %s; give more of it", from,
			task.SessionID)
	}
	source, err := s.RestingWorktree(ctx, task)
	if err != nil {
		return start, fmt.Errorf("from %s: %w", task.SessionID, err)
	}
	return repository.StartFrom(ctx, source.Worktree)
}

// TaskWorktree is a worktree and its task as it stands.
type TaskWorktree struct {
	checkout.Worktree
	Snapshot *Snapshot
}

// RestingWorktree is the worktree of a task that is not writing to it.
func (s *System) RestingWorktree(ctx context.Context, task persistence.Task) (TaskWorktree, error) {
	if err := s.RefuseIfInOpenPlan(ctx, task.SessionID); err != nil {
		return TaskWorktree{}, err
	}
	snapshot, err := s.SettledSnapshot(ctx, task.SessionID)
	if err != nil {
		return TaskWorktree{}, err
	}
	worktree, err := snapshot.Worktree()
	if err != nil {
		return worktree, err
	}
	if err := snapshot.CheckAtRest(); err != nil {
		return worktree, fmt.Errorf("the task has not finished: %w; wait for it or cancel it. Its files are in %s",
			err, s.options.Git.Locate(worktree.Worktree).Path)
	}
	return worktree, nil
}

// TidyWorkspaces has DSH forget the workspaces of worktrees that are gone. If it is not running,
// the plugin does that when it starts.
func (s *System) TidyWorkspaces(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := s.Plugin().TidyWorkspaces(ctx); !errors.Is(err, bridge.ErrNoHost) {
		s.warn("DSH lists the workspaces of removed worktrees until it restarts", err)
	}
}

// RefuseIfInOpenPlan keeps a worktree from being applied or removed under the plan that is still using it.
func (s *System) RefuseIfInOpenPlan(ctx context.Context, sessionID string) error {
	planID, task, err := s.options.Store.Plans().OwnerOf(ctx, sessionID)
	if planID != "" && !task.Status.Final() {
		return fmt.Errorf("it is a task of %s, and %s there; wait for the plan, or cancel it", planID, task.Status)
	}
	return err
}

// Worktree fails for a task that has none.
func (s *Snapshot) Worktree() (TaskWorktree, error) {
	worktree, err := checkout.DecodeWorktree(s.Task.Worktree)
	if err != nil {
		return TaskWorktree{}, err
	}
	if machine := s.Task.Machine(); worktree == nil && machine != "" {
		return TaskWorktree{}, fmt.Errorf("the task worked on the machine %s, and has no worktree here; "+
			"what it has merged is in its plan", machine)
	}
	if worktree == nil {
		return TaskWorktree{}, fmt.Errorf("the task has no worktree; it worked straight in %s", s.Task.Workspace)
	}
	return TaskWorktree{Worktree: *worktree, Snapshot: s}, nil
}
