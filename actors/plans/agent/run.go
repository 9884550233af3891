package agent

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/command"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// keyOf is the idempotency key of a round's prompt, so that two supervisors or a replay send it once.
func keyOf(a assignment) string {
	return fmt.Sprintf("%s/%d/%d", a.PlanID, a.Task.Position, a.Task.Round)
}

// Run sends the round's prompt unless DSH has it already, and follows it until the task is quiet.
func (s *Sessions) Run(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	task, err := s.Store.Plans().Submitted(ctx, a.PlanID, a.Task.Group)
	if err != nil {
		return nil, err
	}
	request, err := s.Tasks.RequestUnder(ctx, keyOf(a))
	if err != nil {
		return nil, err
	}
	if request == nil || request.State != persistence.Sent {
		send, refusal, err := s.sendFor(ctx, a, task)
		if refusal != nil || err != nil {
			return refusal, err
		}
		sent, err := s.Tasks.Send(send)
		if err != nil {
			return nil, err
		}
		request = &sent.Request
	}

	ctx, stopJudging := context.WithCancel(ctx)
	defer stopJudging()
	if task.OutputSchema != nil {
		schema, err := plan.CompileSchema(task.OutputSchema)
		if err != nil {
			return nil, err
		}
		go s.judgeSubmissions(ctx, request.SessionID, schema)
	}
	following := &following{sessions: s, requestID: request.ID, progress: progress}
	snapshot, ended, err := following.untilQuiet(ctx, request.SessionID)
	if err != nil {
		return nil, err
	}
	return s.conclude(ctx, a, snapshot, ended, progress)
}

// sendFor makes the command for a round, or else the event that ends the task without one.
func (s *Sessions) sendFor(ctx context.Context, a assignment, task plan.Task) (command.Send, schedule.Event, error) {
	delegation := &command.Delegation{
		TitlePrefix: a.Terms.TitlePrefix, HoldMs: a.Terms.HoldMs, Permissions: task.Permissions,
		PlanTask: &bridge.PlanTask{OutputSchema: task.OutputSchema, NeverAsks: a.Group.ReadOnly, Setting: SettingOf(a)},
	}
	if spent := applyBudgets(delegation, a, task); spent != "" {
		reason := spent
		if a.Task.Fault.Reason != "" {
			reason = a.Task.Fault.Reason + "; " + spent
		}
		fault := schedule.Fault{Reason: reason, Tail: a.Task.Fault.Tail}
		return command.Send{}, schedule.Broke{Fault: fault, Cancelled: true}, nil
	}
	send := command.Send{
		Caller: a.PlanID, Key: keyOf(a), Fingerprint: command.Digest(keyOf(a)),
		Mode: "queue", TimeZone: a.Terms.TimeZone, Delegation: delegation,
	}
	var err error
	if send.Text, err = s.promptFor(ctx, a, task); err != nil {
		return send, nil, err
	}
	if a.Task.Round > 1 {
		send.Task, err = s.Store.Resolve(ctx, a.Task.SessionID)
		return send, nil, err
	}
	title := a.Task.Name
	if task.Name == "" {
		title = task.InstructionFor(a.Task.Item) // a position says nothing in a list
	}
	send.Task = persistence.Task{
		Name: reply.TaskName(title, a.Terms.TitlePrefix), Workspace: a.Terms.Workspace, Worktree: a.Task.Worktree,
		Origin: persistence.Created, Takeover: a.Terms.HoldMs > 0, CreatedAt: time.Now().UnixMilli(),
	}
	send.Model, err = s.Models.ForNewTask(ctx, cmp.Or(task.Model, a.Terms.Model))
	if err != nil && !IsHostFault(err) {
		return send, schedule.Broke{Fault: schedule.Fault{Reason: reply.Clip(err.Error(), 600)}}, nil
	}
	return send, nil, err
}

// applyBudgets gives a round what is left of the task's budgets and the plan's. The plugin then
// holds it to them with no supervisor running. It says which is spent, if one is.
func applyBudgets(delegation *command.Delegation, a assignment, task plan.Task) (spent string) {
	delegation.MaxTokens = a.TokensLeft
	if task.MaxTokens > 0 {
		left := task.MaxTokens - a.Task.Tokens
		if left <= 0 {
			return "its maxTokens is spent"
		}
		delegation.MaxTokens = min(left, cmp.Or(a.TokensLeft, left))
	}
	if task.DeadlineMs > 0 {
		delegation.DeadlineMs = a.Task.StartedAt + task.DeadlineMs - time.Now().UnixMilli()
		if delegation.DeadlineMs <= 0 {
			return "its deadline has passed"
		}
	}
	return ""
}

// tokensOf counts all that a request's budget does.
func tokensOf(snapshot *actors.Snapshot) int64 {
	return snapshot.Usage.Total + snapshot.SubagentUsage.Total + snapshot.CompactionTokens
}

func (s *Sessions) saveUsage(ctx context.Context, a assignment, snapshot *actors.Snapshot) error {
	usage := planstore.Usage{Own: snapshot.Usage, Subagents: snapshot.SubagentUsage}
	return s.Store.Plans().SaveUsage(ctx, a.PlanID, a.Task.Position, usage)
}
