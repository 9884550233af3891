package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/command"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/plan"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

const (
	// MaxInstructionBytes is about a million tokens, more than a model's context holds.
	MaxInstructionBytes = 4 << 20
)

// Delegation is a request to be made.
type Delegation struct {
	Instruction     string   `json:"instruction" required:"yes" doc:"The work, with its context and what counts as done."`
	TaskName        string   `json:"taskName" trim:"yes" doc:"Short title for a new task."`
	Workspace       string   `json:"workspace" trim:"yes" doc:"Absolute project directory for a new task."`
	SessionID       string   `json:"sessionId" trim:"yes" doc:"Continue this task instead of starting one."`
	Mode            string   `json:"mode" enum:"queue,steer" doc:"queue (default): run after the current turn. steer: join it."`
	AgentPreset     string   `json:"agentPreset" trim:"yes" doc:"DSH preset for a new task."`
	Model           string   `json:"model" trim:"yes" doc:"id or provider/id from dsh_models. Omit unless the user chose."`
	Provider        string   `json:"provider" trim:"yes"`
	ReasoningEffort string   `json:"reasoningEffort" trim:"yes"`
	Takeover        *bool    `json:"takeover" doc:"true (default): the agent's questions come to you. false: to DSH's GUI."`
	IdempotencyKey  string   `json:"idempotencyKey" trim:"yes" doc:"Unique to this request; a retry with it never runs twice."`
	Worktree        bool     `json:"worktree" doc:"Work in a new Git worktree, apart from other tasks."`
	From            string   `json:"from" trim:"yes" doc:"HEAD (default), checkout (uncommitted too), a revision or sessionId."`
	Link            []string `json:"link" trim:"yes" entries:"words" doc:"Ignored paths it needs, like node_modules."`
	DeadlineMs      int64    `json:"deadlineMs" doc:"Cancel the request this long after it is made."`
	MaxTokens       int64    `json:"maxTokens" doc:"Cancel the request once it has used this many, subagents and cached input included."`
	Permissions     string   `json:"permissions" enum:"read-only,workspace-write" doc:"Confine the task and its subagents."`
}

// Delegate sends an instruction to a new or an existing task, exactly once.
func (s *Service) Delegate(ctx context.Context, caller string, d Delegation) (reply.Receipt, error) {
	if strings.TrimSpace(d.Instruction) == "" {
		return reply.Receipt{}, errors.New("instruction is required and must not be empty")
	}
	if err := CheckLength("instruction", d.Instruction); err != nil {
		return reply.Receipt{}, err
	}
	if (d.From != "" || len(d.Link) > 0) && !d.Worktree {
		return reply.Receipt{}, errors.New("from and link shape a new task's worktree; add worktree, or omit them")
	}
	if err := plan.ValidateLinks(d.Link); err != nil {
		return reply.Receipt{}, err
	}
	var sent command.Sent
	ended := s.actors.Announce(caller, d.SessionID != "")
	defer func() { ended(sent.Task.SessionID) }()
	if err := s.starter.NeedDSH(ctx); err != nil {
		return reply.Receipt{}, err
	}

	// A caller that goes away must not leave a request half made.
	send, err := s.sendFor(context.WithoutCancel(ctx), caller, d)
	if err != nil {
		return reply.Receipt{}, err
	}
	sent, err = s.send(ctx, send)
	if err != nil {
		return reply.Receipt{}, err
	}
	return s.receipt(ctx, caller, sent), nil
}

// sendFor checks a delegation against its task and DSH's models, and makes the command for it.
func (s *Service) sendFor(ctx context.Context, caller string, d Delegation) (command.Send, error) {
	task, route, err := s.target(ctx, d)
	if err != nil {
		return command.Send{}, err
	}
	if d.Permissions != "" {
		if err := s.Plugin().CheckPermissions(ctx, d.Permissions); err != nil {
			return command.Send{}, err
		}
	}
	task.Takeover = d.Takeover == nil || *d.Takeover
	send := command.Send{
		Caller: caller, Task: task, Key: d.IdempotencyKey, Mode: cmp.Or(d.Mode, "queue"), Text: d.Instruction,
		Delegation: &command.Delegation{
			AgentPreset: d.AgentPreset, Worktree: d.Worktree, TitlePrefix: s.config.TitlePrefix,
			From: d.From, Link: d.Link, Directory: s.actors.DirectoryOf(ctx, task),
			MaxTokens: d.MaxTokens, DeadlineMs: d.DeadlineMs, Permissions: d.Permissions,
		},
	}
	if task.Takeover {
		send.Delegation.HoldMs = int64(s.config.QuestionTimeoutMs)
	}
	choice := logtail.Route{Provider: d.Provider, Model: d.Model, ReasoningEffort: d.ReasoningEffort}
	send.Model, err = s.Models.ForRequest(ctx, choice, route, task.SessionID == "")
	send.Fingerprint = fingerprint(d, send)
	return send, err
}

// fingerprint is what a repeat under one key must share with the first. It is stored, so its form is fixed.
func fingerprint(d Delegation, send command.Send) string {
	task := send.Task
	identity := []any{task.SessionID, d.Instruction, send.Mode}
	if task.SessionID == "" {
		identity = []any{"", task.Workspace, d.Instruction, send.Mode, strings.ToLower(d.AgentPreset), d.Worktree}
	}
	if d.Model != "" || d.Provider != "" || d.ReasoningEffort != "" {
		identity = append(identity, send.Model)
	}
	if d.Permissions != "" {
		identity = append(identity, d.Permissions)
	}
	if d.From != "" || len(d.Link) > 0 {
		identity = append(identity, d.From, reply.OrEmpty(d.Link))
	}
	return command.Digest(identity)
}

// target returns the task that d is for, with no SessionID if it is yet to be
// created, and the model that its session uses if d builds on that.
func (s *Service) target(ctx context.Context, d Delegation) (task persistence.Task, route logtail.Route, err error) {
	if d.SessionID == "" {
		task = persistence.Task{
			Name: s.nameFor(d), Origin: persistence.Created,
			CreatedAt: time.Now().UnixMilli(),
		}
		task.Workspace, err = s.config.NewWorkspace(d.Workspace)
		return task, route, err
	}

	task, err = s.Adopt(ctx, d.SessionID)
	if err != nil {
		return task, route, err
	}
	if task.Origin == persistence.Adopted && d.TaskName != "" {
		task.Name = s.nameFor(d)
	}
	if d.From != "" || len(d.Link) > 0 {
		return task, route, errors.New("from and link apply only to a new task; omit sessionId or them")
	}
	if d.Worktree && task.Worktree == "" {
		return task, route, errors.New("worktree applies only to a new task; omit sessionId or worktree")
	}
	if d.Workspace != "" {
		workspace, err := paths.Directory("workspace", d.Workspace)
		if err != nil {
			return task, route, err
		}
		directory, _, err := actors.Placement(task)
		if err != nil {
			return task, route, err
		}
		if !paths.Same(workspace, task.Workspace) && !paths.Same(workspace, directory) {
			return task, route, fmt.Errorf("workspace %q is not that of task %s, which is %q; omit it, or omit "+
				"sessionId for a new task", d.Workspace, task.SessionID, task.Workspace)
		}
	}
	route, err = s.keepSessionsChoices(ctx, task.SessionID, d)
	return task, route, err
}

// Adopt returns the task for any DSH session. One that is not a task yet is recorded as one by its first request.
func (s *Service) Adopt(ctx context.Context, id string) (task persistence.Task, err error) {
	task, err = s.store.Resolve(ctx, id)
	unknown := errors.Is(err, persistence.ErrNoTask)
	if unknown {
		task.SessionID = id
	} else if err != nil {
		return task, err
	}
	snapshot, readErr := s.actors.Snapshot(ctx, task.SessionID)
	if readErr != nil {
		return task, readErr
	}
	if unknown {
		if snapshot.Header == nil {
			return task, err
		}
		task = persistence.Task{
			SessionID: id, Name: s.taskName(cmp.Or(snapshot.Title, id)), Workspace: snapshot.Header.Cwd,
			Origin: persistence.Adopted, CreatedAt: snapshot.Header.CreatedAt,
		}
	}
	// Our first baselineSeq must lie above those of the prompts that the session already has.
	if task.LastBaseline == 0 && len(snapshot.Requests) > 0 {
		task.LastBaseline = snapshot.LastSeq
	}
	return task, nil
}

// CheckLength refuses a prompt's text that is over MaxInstructionBytes, by its argument's name.
func CheckLength(argument, text string) error {
	if len(text) > MaxInstructionBytes {
		return fmt.Errorf("%s is %d bytes, over the limit of %d; put the material in a file and name that", argument,
			len(text), MaxInstructionBytes)
	}
	return nil
}

func (s *Service) taskName(text string) string { return reply.TaskName(text, s.config.TitlePrefix) }

func (s *Service) nameFor(d Delegation) string {
	if d.TaskName == "" {
		return s.taskName(d.Instruction)
	}
	return reply.GivenName(d.TaskName, s.config.TitlePrefix)
}
