package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/service"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// NewSession is a session to create.
type NewSession struct {
	WorkspaceID string `json:"workspaceId" trim:"yes" doc:"Groups the session in DSH's GUI. Give this or cwd."`
	Cwd         string `json:"cwd" trim:"yes" doc:"An absolute directory."`
	AgentPreset string `json:"agentPreset" trim:"yes"`
	Provider    string `json:"provider" trim:"yes" doc:"Goes with model."`
	Model       string `json:"model" trim:"yes"`
	Worktree    any    `json:"worktree" anyOf:"boolean,object" doc:"true, or {name, from} for the branch and its base: work in a new Git worktree."`
}

// Policy is what became of the setting approval.policy = "allow".
type Policy struct {
	// ApprovalPolicy is "never" once the session's approvals are granted without asking.
	ApprovalPolicy      string `json:"approvalPolicy,omitempty"`
	ApprovalPolicyError string `json:"approvalPolicyError,omitempty"`
}

// CreatedSession exists and works, whichever of its options failed.
type CreatedSession struct {
	SessionID           string `json:"sessionId"`
	Cwd                 string `json:"cwd"`
	AgentPreset         string `json:"agentPreset,omitempty"`
	Model               string `json:"model,omitempty"`
	ModelSelectionError string `json:"modelSelectionError,omitempty"`
	WorktreeError       string `json:"worktreeError,omitempty"`
	Location
	Policy
}

// CreateSession records the session as a task, which is what owning it means.
func (d *Driver) CreateSession(ctx context.Context, n NewSession) (CreatedSession, error) {
	if (n.Provider == "") != (n.Model == "") {
		return CreatedSession{}, errors.New("provider and model go together: give both, or neither for the default")
	}
	branch, err := branchOf(n.Worktree)
	if err != nil {
		return CreatedSession{}, err
	}
	// A caller that goes away must not leave a session half made.
	ctx = context.WithoutCancel(ctx)
	call, dir, err := d.place(ctx, n)
	if err != nil {
		return CreatedSession{}, err
	}
	call.AgentPreset = cmp.Or(n.AgentPreset, d.config.SessionPreset)
	made, err := d.createIn(ctx, call, dir, branch)
	if err != nil {
		return CreatedSession{}, err
	}
	reply := CreatedSession{
		SessionID: made.SessionID, Cwd: dir, AgentPreset: made.AgentPreset,
		WorktreeError: made.worktreeError, Location: made.location,
	}
	reply.Policy, err = d.own(ctx, made.task, made.NewSession)
	if err != nil {
		return reply, err
	}
	d.pickFirstModel(ctx, n, &reply)
	return reply, nil
}

func (d *Driver) pickFirstModel(ctx context.Context, n NewSession, reply *CreatedSession) {
	asked := logtail.Route{Provider: n.Provider, Model: n.Model}
	choice := cmp.Or(asked, logtail.Route{Provider: d.config.SessionProvider, Model: d.config.SessionModel})
	if choice == (logtail.Route{}) {
		return
	}
	chosen, err := d.service.PickModel(ctx, reply.SessionID, choice)
	if err != nil {
		reply.ModelSelectionError = err.Error()
		return
	}
	reply.Model = chosen.Provider + "/" + chosen.Model
}

// place returns a new session's directory, and a call that names it by its workspace if it has one.
func (d *Driver) place(ctx context.Context, n NewSession) (call bridge.SessionCall, dir string, err error) {
	if n.WorkspaceID == "" {
		if n.Cwd == "" {
			return call, "", errors.New("give workspaceId or cwd")
		}
		dir, err = paths.Directory("cwd", n.Cwd)
		return bridge.SessionCall{Cwd: dir}, dir, err
	}
	workspaces, err := d.plugin.Workspaces(ctx)
	if err != nil {
		return call, "", err
	}
	i := slices.IndexFunc(workspaces, func(w bridge.Workspace) bool { return w.ID == n.WorkspaceID })
	if i < 0 {
		return call, "", fmt.Errorf("workspaceId %.100q is unknown; workspace_list shows them", n.WorkspaceID)
	}
	if cwd, _ := paths.Expand(n.Cwd); cwd != "" && !paths.Same(cwd, workspaces[i].Path) {
		const mismatch = "cwd %q is not that workspace's directory, %s; give only one of workspaceId and cwd"
		return call, "", fmt.Errorf(mismatch, n.Cwd, workspaces[i].Path)
	}
	dir, err = paths.Directory("the workspace", workspaces[i].Path)
	return bridge.SessionCall{WorkspaceID: n.WorkspaceID}, dir, err
}

// own records a new session and applies the approval setting to it.
func (d *Driver) own(ctx context.Context, task persistence.Task, session bridge.NewSession) (Policy, error) {
	task.SessionID, task.Name, task.LogPath = session.SessionID, filepath.Base(task.Workspace), session.LogPath
	if err := d.service.Own(ctx, task); err != nil {
		return Policy{}, fmt.Errorf("session %s was created, but not recorded: %w", session.SessionID, err)
	}
	if d.config.ApprovalPolicy != "allow" {
		return Policy{}, nil
	}
	_, err := d.service.Approve(ctx, service.Approval{SessionID: session.SessionID, Mode: "auto-approve"})
	if err != nil {
		return Policy{ApprovalPolicyError: err.Error()}, nil
	}
	return Policy{ApprovalPolicy: "never"}, nil
}

// Fork is a point to branch a session at.
type Fork struct {
	SessionRef
	AtSeq  *int64 `json:"atSeq" doc:"Inherit through this event. Default: through the last ended turn."`
	AtTurn int    `json:"atTurn" min:"1" doc:"Or through the end of this turn."`
}

// Forked is a fork's child.
type Forked struct {
	SessionID           string `json:"sessionId"`
	ParentSessionID     string `json:"parentSessionId"`
	InheritedEventCount int64  `json:"inheritedEventCount"`
	AtSeq               *int64 `json:"atSeq,omitempty"`
	AtTurn              int    `json:"atTurn,omitempty"`
	Cwd                 string `json:"cwd"`
	Policy
}

// ForkSession makes a session of ours that inherits another's events.
func (d *Driver) ForkSession(ctx context.Context, f Fork) (Forked, error) {
	if f.AtSeq != nil && f.AtTurn != 0 {
		return Forked{}, errors.New("give atSeq or atTurn, not both")
	}
	parent, err := d.open(ctx, f.SessionID)
	if err != nil {
		return Forked{}, err
	}
	reply := Forked{ParentSessionID: parent.Task.SessionID, AtSeq: f.AtSeq, AtTurn: f.AtTurn}
	if f.AtTurn != 0 {
		reply.AtSeq, err = endOfTurn(parent.Task.LogPath, f.AtTurn)
		if err != nil {
			return reply, err
		}
	}
	ctx = context.WithoutCancel(ctx)
	child, err := d.plugin.Fork(ctx, reply.ParentSessionID, reply.AtSeq)
	if err != nil {
		return reply, err
	}
	if path, err := d.logOf(ctx, child.SessionID, child.Cwd); err == nil {
		child.LogPath = path
	}
	reply.SessionID, reply.Cwd, reply.InheritedEventCount = child.SessionID, child.Cwd, inheritedEvents(child.LogPath)
	reply.Policy, err = d.own(ctx, persistence.Task{Workspace: child.Cwd}, child)
	return reply, err
}

// endOfTurn finds the event that ends a turn.
func endOfTurn(logPath string, turn int) (seq *int64, err error) {
	ended := 0
	_, err = logtail.Scan(logPath, logtail.Brief, func(event logtail.Event) {
		if _, isEnd := event.Data.(logtail.TurnEnd); !isEnd {
			return
		}
		ended++
		if event.Turn == turn {
			seq = cmp.Or(seq, &event.Seq)
		}
	})
	if seq != nil {
		return seq, nil
	}
	return nil, cmp.Or(err, fmt.Errorf("turn %d has not ended in this session, where %d turns have", turn, ended))
}

// inheritedEvents is 0 for a log that cannot be read: the fork exists, whatever can be said of its prefix.
func inheritedEvents(logPath string) (count int64) {
	end, _ := logtail.Scan(logPath, logtail.Brief, func(event logtail.Event) {
		if _, endsPrefix := event.Data.(logtail.SeedEnd); endsPrefix {
			count = event.Seq
		}
	})
	if end.Header == nil {
		return 0
	}
	return max(count, end.Header.SeedLength)
}
