package service

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/actors"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// checkoutTimeout allows for a large repository.
const checkoutTimeout = 5 * time.Minute

// AddWorktree makes a worktree of the repository that holds dir. from is as StartFrom takes it.
func (s *Service) AddWorktree(ctx context.Context, dir, from string, spec checkout.Spec) (checkout.Worktree, error) {
	ctx, cancel := context.WithTimeout(ctx, checkoutTimeout)
	defer cancel()
	repository, err := s.git.Open(ctx, dir)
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

// askSandbox takes a DSH that does not answer for one that can do nothing, which is slower and never wrong.
func (s *Service) askSandbox(ctx context.Context, dir string) checkout.Sandbox {
	traits, _ := s.Plugin().SandboxTraits(ctx, dir)
	return checkout.Sandbox{Layers: traits.Layers, Toolchain: traits.Toolchain}
}

// StartFrom resolves HEAD, checkout, a Git revision or else a task's id.
func (s *Service) StartFrom(ctx context.Context, repository *checkout.Repository, from string) (checkout.Start, error) {
	start, gitErr := repository.Start(ctx, from)
	task, err := s.store.Resolve(ctx, from)
	switch {
	case errors.Is(err, persistence.ErrNoTask):
		return start, gitErr
	case err != nil:
		return start, err
	case gitErr == nil && from != task.SessionID:
		return start, fmt.Errorf("from %q is both a commit and the start of task %s; give more of it", from,
			task.SessionID)
	}
	source, err := s.restingWorktree(ctx, task)
	if err != nil {
		return start, fmt.Errorf("from %s: %w", task.SessionID, err)
	}
	return repository.StartFrom(ctx, source.Worktree)
}

// taskWorktree is a worktree and its task as it stands.
type taskWorktree struct {
	checkout.Worktree
	snapshot *actors.Snapshot
}

func (s *Service) worktreeOf(ctx context.Context, snapshot *actors.Snapshot) (taskWorktree, error) {
	worktree, err := checkout.DecodeWorktree(snapshot.Task.Worktree)
	if err != nil {
		return taskWorktree{}, err
	}
	if worktree == nil {
		return taskWorktree{}, fmt.Errorf("the task has no worktree; it worked straight in %s", snapshot.Task.Workspace)
	}
	// An earlier version kept a worktree's last state only with its last request.
	for n := len(snapshot.Requests) - 1; n >= 0 && s.git.CheckUsable(*worktree) != nil; n-- {
		record := snapshot.Requests[n].Record
		if measured, _ := checkout.DecodeMeasurement(record.Changes); measured != nil {
			s.warn("a stored diff could not be used", s.git.RecallReleased(ctx, *worktree, record.ID, measured.After))
		}
	}
	return taskWorktree{*worktree, snapshot}, nil
}

// restingWorktree is the worktree of a task that is not writing to it.
func (s *Service) restingWorktree(ctx context.Context, task persistence.Task) (taskWorktree, error) {
	if err := s.refuseIfInOpenPlan(ctx, task.SessionID); err != nil {
		return taskWorktree{}, err
	}
	snapshot, err := s.Snapshot(ctx, task.SessionID)
	if err != nil {
		return taskWorktree{}, err
	}
	worktree, err := s.worktreeOf(ctx, snapshot)
	if err != nil {
		return worktree, err
	}
	if err := atRest(snapshot); err != nil {
		return worktree, fmt.Errorf("the task has not finished: %w; wait for it or cancel it. Its files are in %s",
			err, s.git.Locate(worktree.Worktree).Path)
	}
	return worktree, nil
}

// unapplied is the patch that an apply would make now.
func (s *Service) unapplied(ctx context.Context, snapshot *actors.Snapshot) (string, error) {
	worktree, err := s.worktreeOf(ctx, snapshot)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, checkoutTimeout)
	defer cancel()
	return s.git.Unapplied(ctx, worktree.Worktree)
}

// Standing brings a reply's worktree up to date. It returns nil for none, and for one that was discarded.
func (s *Service) Standing(described *reply.Checkout) *reply.Checkout {
	if described == nil || described.Error != "" {
		return described
	}
	worktree := checkout.Worktree{Path: described.Path}
	if s.git.Removed(worktree) || s.git.IsForgotten(worktree) {
		return nil
	}
	applied := s.git.IsApplied(worktree)
	return &reply.Checkout{Path: s.git.Locate(worktree).Path, Branch: described.Branch, Applied: &applied}
}

// addWorktreeTo names the task's worktree in a receipt, and in its first what the worktree lacks.
func (s *Service) addWorktreeTo(receipt *reply.Receipt, task persistence.Task, isFirst bool) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	var notes []string
	if worktree != nil {
		receipt.Worktree = &reply.Checkout{Path: worktree.Path, Branch: worktree.Branch}
	}
	if worktree != nil && isFirst {
		notes, _, err = s.git.Notes(*worktree)
	}
	if err != nil {
		notes = append(notes, err.Error())
	}
	room := s.config.MaxReplyBytes / 4
	for _, note := range notes {
		receipt.Notes = append(receipt.Notes, reply.Clip(note, room/len(notes)))
	}
}

// tidyWorkspaces has DSH forget the workspaces of worktrees that are gone. If it is not running,
// the plugin does that when it starts.
func (s *Service) tidyWorkspaces(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if err := s.Plugin().TidyWorkspaces(ctx); !errors.Is(err, bridge.ErrNoHost) {
		s.warn("DSH lists the workspaces of removed worktrees until it restarts", err)
	}
}
