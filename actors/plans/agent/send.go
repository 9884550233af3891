package agent

import (
	"cmp"
	"context"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// sendOnce sends a prompt unless DSH has it. It returns an event only if the task ends without it.
func (r *round) sendOnce(ctx context.Context, key string, compose func() (command.Send, error)) (schedule.Event, error) {
	request, err := r.Tasks.RequestUnder(ctx, key)
	if err != nil {
		return nil, err
	}
	if request == nil || request.State != persistence.Sent {
		send, err := compose()
		if err != nil {
			return nil, err
		}
		if ending, err := r.address(ctx, &send, key); ending != nil || err != nil {
			return ending, err
		}
		sent, err := r.Tasks.Send(send)
		if err != nil {
			return nil, err
		}
		request = &sent.Request
	}
	r.sessionID, r.sent = request.SessionID, append(r.sent, *request)
	return nil, r.Plans.NoteSession(ctx, r.a.PlanID, r.session())
}

// address gives a prompt its session and the plan's terms. What a caller chose for a request stays.
func (r *round) address(ctx context.Context, send *command.Send, key string) (ending schedule.Event, err error) {
	a := r.a
	terms := cmp.Or(send.Delegation, &command.Delegation{})
	terms.TitlePrefix, terms.HoldMs = a.Terms.TitlePrefix, a.Terms.HoldMs
	terms.Permissions = cmp.Or(terms.Permissions, r.task.Permissions)
	terms.PlanTask = &bridge.PlanTask{
		OutputSchema: r.task.OutputSchema, NeverAsks: a.Group.ReadOnly || r.isReviewer, Reviews: r.isReviewer,
		Setting: SettingOf(a),
	}
	if spent := r.applyBudgets(terms); spent != "" {
		fault := schedule.Fault{Reason: spent, Tail: a.Task.Fault.Tail}
		if a.Task.Fault.Reason != "" {
			fault.Reason = a.Task.Fault.Reason + "; " + spent
		}
		return schedule.Broke{Fault: fault, Cancelled: true}, nil
	}
	send.Caller, send.Key, send.Fingerprint = a.PlanID, key, command.Digest(key)
	send.Mode, send.TimeZone, send.Delegation = cmp.Or(send.Mode, "queue"), a.Terms.TimeZone, terms
	if r.sessionID != "" {
		send.Task, err = r.Store.Resolve(ctx, r.sessionID)
		return nil, err
	}
	send.Task = r.newTask()
	model, effort := r.task.Choice(a.Terms.Rules, a.Task.Escalated && !r.isReviewer)
	send.Model, err = r.Models.ForNewTask(ctx, model, effort)
	if err == nil && a.MaxCost > 0 {
		err = r.Models.CheckPriced(ctx, send.Model, a.Terms.Prices)
	}
	if err != nil && !IsHostFault(err) {
		return schedule.Broke{Fault: schedule.Fault{Reason: reply.Clip(err.Error(), 600)}}, nil
	}
	return nil, err
}

func (r *round) newTask() persistence.Task {
	a := r.a
	title := a.Task.Name
	if r.task.Name == "" && !r.isReviewer {
		title = r.task.InstructionFor(a.Task.Item) // a position says nothing in a list
	}
	task := persistence.Task{
		Workspace: a.Terms.Workspace, Worktree: a.Task.Worktree,
		Origin: persistence.Created, Takeover: a.Terms.HoldMs > 0, CreatedAt: time.Now().UnixMilli(),
	}
	if r.isReviewer {
		// It reads in its author's folder, which is not its own to apply or remove.
		title, task.Worktree = "Review of "+title, ""
		if worktree, _ := checkout.DecodeWorktree(a.Task.Worktree); worktree != nil {
			task.Workspace = worktree.Dir
		}
	}
	task.Name = reply.TaskName(title, a.Terms.TitlePrefix)
	return task
}

// applyBudgets gives a prompt the plan's budget, and what is left of the task's own. The plugin then holds it to
// them with no supervisor running. It says which is spent, if one is.
func (r *round) applyBudgets(terms *command.Delegation) (spent string) {
	a, task := r.a, r.task
	if a.MaxTokens > 0 || a.MaxCost > 0 {
		terms.PlanBudget = &bridge.PlanBudget{
			MaxTokens: a.MaxTokens, MaxCost: a.MaxCost, Version: a.Raises,
			Tokens: a.Tokens, Cost: a.Cost, Prices: prices.With(a.Terms.Prices),
		}
	}
	if task.MaxTokens > 0 && terms.MaxTokens == 0 {
		if terms.MaxTokens = task.MaxTokens - (a.Task.Tokens - a.Task.TokensBefore); terms.MaxTokens <= 0 {
			return "its maxTokens is spent"
		}
	}
	if task.DeadlineMs > 0 && terms.DeadlineMs == 0 {
		if terms.DeadlineMs = a.Task.StartedAt + task.DeadlineMs - time.Now().UnixMilli(); terms.DeadlineMs <= 0 {
			return "its deadline has passed"
		}
	}
	return ""
}
