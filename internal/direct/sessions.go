package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"dshmcp/internal/paths"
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

// stored is a session that DSH has just made and written.
type stored struct{ SessionID, AgentPreset, Cwd, LogPath string }

// CreateSession records the session as a task, which is what owning it means.
func (d *Driver) CreateSession(ctx context.Context, n NewSession) (reply CreatedSession, err error) {
	if (n.Provider == "") != (n.Model == "") {
		return reply, errors.New("provider and model go together: give both, or neither for the default")
	}
	branch, err := branchOf(n.Worktree)
	if err != nil {
		return reply, err
	}
	// A caller that goes away must not leave a session half made.
	ctx = context.WithoutCancel(ctx)
	request := object{}
	if reply.Cwd, err = d.place(ctx, n, request); err != nil {
		return reply, err
	}
	if preset := cmp.Or(n.AgentPreset, d.config.SessionPreset); preset != "" {
		request["agentPreset"] = preset
	}
	task := persistence.Task{Workspace: reply.Cwd}
	var session stored
	create := func() error { return d.call(ctx, "sessionCreate", request, &session) }
	if branch != nil {
		err = d.createInWorktree(ctx, *branch, request, &task, &reply, create)
	} else {
		err = create()
	}
	if err != nil {
		return reply, err
	}
	reply.SessionID, reply.AgentPreset = session.SessionID, session.AgentPreset
	if reply.Policy, err = d.own(ctx, task, session); err != nil {
		return reply, err
	}
	choice := cmp.Or(logtail.Route{Provider: n.Provider, Model: n.Model}, logtail.Route{Provider: d.config.SessionProvider, Model: d.config.SessionModel})
	if choice != (logtail.Route{}) {
		if chosen, err := d.pick(ctx, session.SessionID, choice); err != nil {
			reply.ModelSelectionError = err.Error()
		} else {
			reply.Model = chosen.Provider + "/" + chosen.Model
		}
	}
	return reply, nil
}

// place returns a new session's directory, and names it in the request as DSH wants it: by workspace or by path, never both.
func (d *Driver) place(ctx context.Context, n NewSession, request object) (dir string, err error) {
	if n.WorkspaceID == "" {
		if n.Cwd == "" {
			return "", errors.New("give workspaceId or cwd")
		}
		dir, err = paths.Directory("cwd", n.Cwd)
		request["cwd"] = dir
		return dir, err
	}
	listed, err := d.ListWorkspaces(ctx, struct{}{})
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(listed.Workspaces, func(w Workspace) bool { return w.ID == n.WorkspaceID })
	if i < 0 {
		return "", fmt.Errorf("workspaceId %.100q is unknown; workspace_list shows them", n.WorkspaceID)
	}
	dir, request["workspaceId"] = listed.Workspaces[i].Path, n.WorkspaceID
	if cwd, _ := paths.Expand(n.Cwd); cwd != "" && !paths.Same(cwd, dir) {
		return "", fmt.Errorf("cwd %q is not that workspace's directory, %s; give only one of workspaceId and cwd", n.Cwd, dir)
	}
	return paths.Directory("the workspace", dir)
}

// own records a new session and applies the approval setting to it.
func (d *Driver) own(ctx context.Context, task persistence.Task, session stored) (policy Policy, err error) {
	task.SessionID, task.Name, task.LogPath = session.SessionID, filepath.Base(task.Workspace), session.LogPath
	task.Origin, task.CreatedAt = persistence.Opened, time.Now().UnixMilli()
	if err := d.service.Store.AddTask(ctx, task); err != nil {
		return policy, fmt.Errorf("session %s was created, but not recorded: %w", session.SessionID, err)
	}
	if d.config.ApprovalPolicy != "allow" {
		return policy, nil
	}
	if _, err := d.service.Approve(ctx, service.Approval{SessionID: session.SessionID, Mode: "auto-approve"}); err != nil {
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
		var log journal
		err := log.catchUp(parent.Task.LogPath)
		i := slices.IndexFunc(log.endings, func(ending logtail.Event) bool { return ending.Turn == f.AtTurn })
		if i < 0 {
			return reply, cmp.Or(err, fmt.Errorf("turn %d has not ended in this session, where %d turns have", f.AtTurn, len(log.endings)))
		}
		reply.AtSeq = &log.endings[i].Seq
	}
	request := object{"sessionId": reply.ParentSessionID}
	if reply.AtSeq != nil {
		request["atSeq"] = *reply.AtSeq
	}
	ctx = context.WithoutCancel(ctx)
	var child stored
	if err := d.call(ctx, "sessionFork", request, &child); err != nil {
		return reply, err
	}
	var log journal
	if path, err := d.logOf(ctx, child.SessionID, child.Cwd); err == nil {
		child.LogPath = path
	}
	_ = log.catchUp(child.LogPath) // the child exists, whatever can be said of its prefix
	reply.SessionID, reply.Cwd, reply.InheritedEventCount = child.SessionID, child.Cwd, log.inherited
	reply.Policy, err = d.own(ctx, persistence.Task{Workspace: child.Cwd}, child)
	return reply, err
}
