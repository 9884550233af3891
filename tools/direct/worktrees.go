package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"dshmcp/internal/base/lenient"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// Location is where a session's agent works now.
type Location struct {
	WorkingDirectory string           `json:"workingDirectory,omitempty"`
	Worktree         *bridge.Worktree `json:"worktree,omitempty"`
	// Damage says why the task's record of its worktree cannot be read.
	Damage string `json:"worktreeDamage,omitempty"`
}

func locate(task persistence.Task, cwd string, host bridge.SessionState) Location {
	location := Location{WorkingDirectory: cmp.Or(host.WorkingDirectory, cwd)}
	switch w, err := checkout.DecodeWorktree(task.Worktree); {
	case host.ForgeWorktree != nil && host.ForgeWorktree.Path != "":
		location.Worktree = host.ForgeWorktree
	case err != nil:
		location.Damage = err.Error()
	case w != nil:
		location.Worktree = &bridge.Worktree{Checkout: bridge.Checkout{
			Path: w.Path, Branch: w.Branch, BaseCommit: w.BaseCommit, RepositoryRoot: w.RepositoryRoot,
		}}
	}
	return location
}

// branchOf reads the worktree argument, and returns nil when it asks for none.
func branchOf(value any) (*bridge.Branch, error) {
	switch flagWord(value) {
	case "false", "":
		return nil, nil
	case "true":
		return &bridge.Branch{}, nil
	}
	var branch bridge.Branch
	if err := lenient.Decode(&branch, value); err != nil {
		return nil, fmt.Errorf("worktree must be true, false or {name, from}: %w", err)
	}
	return &branch, nil
}

// madeSession is a new session, and the task that it is to be.
type madeSession struct {
	bridge.NewSession
	task          persistence.Task
	location      Location
	worktreeError string
}

// createIn makes a session in dir or, given a branch, in a new checkout of it.
// If there can be no checkout, the session is made in dir after all.
func (d *Driver) createIn(
	ctx context.Context, call bridge.SessionCall, dir string, branch *bridge.Branch,
) (made madeSession, err error) {
	made.task = persistence.Task{Workspace: dir}
	if branch == nil {
		made.NewSession, err = d.plugin.CreateSession(ctx, call)
		return made, err
	}
	spec := checkout.Spec{Name: cmp.Or(branch.Name, "session"), Branch: branch.Name}
	worktree, worktreeErr := d.service.Actors().AddWorktree(ctx, dir, branch.From, spec)
	if worktreeErr != nil {
		made, err = d.createIn(ctx, call, dir, nil)
		made.worktreeError = fmt.Sprintf("the session works in %s itself: %v", dir, worktreeErr)
		return made, err
	}
	call.WorkspaceID, call.Cwd = "", worktree.Dir
	made.NewSession, err = d.plugin.CreateSession(ctx, call)
	if err != nil {
		return made, errors.Join(err, d.service.Git().Destroy(ctx, worktree))
	}
	d.service.Git().Claim(worktree)
	made.task.Worktree = checkout.Encode(worktree)
	made.location = locate(made.task, worktree.Dir, bridge.SessionState{})
	made.location.Worktree.From = nilIfZero(branch.From)
	return made, nil
}

// Move is a worktree for a session that exists.
type Move struct {
	SessionRef
	bridge.Branch
}

// Moved is the session's new checkout.
type Moved struct {
	SessionID string `json:"sessionId"`
	bridge.Worktree
}

// CreateWorktree needs DSH's worktrees service, since nothing else can move a session.
func (d *Driver) CreateWorktree(ctx context.Context, m Move) (Moved, error) {
	id, err := d.service.SessionID(ctx, m.SessionID)
	if err != nil {
		return Moved{}, err
	}
	made, err := d.plugin.CreateWorktree(ctx, id, m.Branch)
	if bridge.Refused(err, "unsupported") {
		err = fmt.Errorf("%w, so a session cannot move; session_create with worktree starts one in a worktree", err)
	}
	return Moved{id, bridge.Worktree{Checkout: made, From: nilIfZero(m.From)}}, err
}

// Restore names a worktree whose folder is gone.
type Restore struct {
	SessionRef
	bridge.Checkout
}

// Restored is a worktree that is back.
type Restored struct {
	SessionID string `json:"sessionId"`
	bridge.Restored
}

// RestoreWorktree restores a checkout of ours from our own record, and leaves any other to DSH.
func (d *Driver) RestoreWorktree(ctx context.Context, r Restore) (Restored, error) {
	snapshot, err := d.open(ctx, r.SessionID)
	if err != nil {
		return Restored{}, err
	}
	id := snapshot.Task.SessionID
	worktree, err := checkout.DecodeWorktree(snapshot.Task.Worktree)
	if err != nil {
		return Restored{}, err
	}
	if path, _ := paths.Expand(r.Path); worktree == nil || path != worktree.Path {
		restored, err := d.plugin.RestoreWorktree(ctx, id, r.Checkout)
		return Restored{id, restored}, err
	}
	if r.Branch != worktree.Branch || !strings.EqualFold(r.BaseCommit, worktree.BaseCommit) {
		const mismatch = "that worktree has branch %s and baseCommit %s; give its record as session_status shows it"
		return Restored{}, fmt.Errorf(mismatch, worktree.Branch, worktree.BaseCommit)
	}
	if host, _ := d.plugin.SessionState(ctx, id); host.Running {
		return Restored{}, errors.New("a turn is running; wait for it or cancel it first")
	}
	ctx, cancel := context.WithTimeout(ctx, bridge.CheckoutTime)
	defer cancel()
	recreated, err := d.service.Git().Restore(ctx, *worktree)
	return Restored{id, bridge.Restored{Path: worktree.Path, BranchRecreated: recreated}}, err
}
