package agent

import (
	"context"
	"encoding/json"

	"dshmcp/actors"
	"dshmcp/actors/command"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// round is one Run, in the session of a task or of its reviewer.
type round struct {
	*Sessions
	a assignment
	// task is as it was submitted or, for a reviewer, what stands for that.
	task       plan.Task
	isReviewer bool
	// sessionID is empty until the first prompt has made the session.
	sessionID string
	progress  func(schedule.Progressed)
	// sent are the round's prompts: its own, if it has one, and then callers' requests.
	sent []persistence.Request
}

// Run sends the round's prompts unless DSH has them already, and follows them until the task is quiet.
func (s *Sessions) Run(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	task, err := s.Plans.Submitted(ctx, a.PlanID, a.Task.Group)
	if err != nil {
		return nil, err
	}
	// A caller's request has come in the middle of a review.
	if err := s.dismissReviewer(ctx, a, progress); err != nil {
		return nil, err
	}
	r := &round{Sessions: s, a: a, task: task, sessionID: a.Task.SessionID, progress: progress}
	if a.Task.Cause != schedule.Request {
		compose := func() (command.Send, error) {
			text, err := s.promptFor(ctx, a, task)
			return command.Send{Text: text}, err
		}
		if ending, err := r.sendOnce(ctx, keyOf(a), compose); ending != nil || err != nil {
			return ending, err
		}
	}
	if ending, err := r.sendRequests(ctx); ending != nil || err != nil {
		return ending, err
	}
	var schema *plan.Schema
	if task.OutputSchema != nil {
		if schema, err = plan.CompileSchema(task.OutputSchema); err != nil {
			return nil, err
		}
	}
	snapshot, request, err := r.follow(ctx, schema)
	if err != nil {
		return nil, err
	}
	return r.conclude(ctx, snapshot, request)
}

func keyOf(a assignment) string { return planstore.PromptKey(a.PlanID, a.Task.Position, a.Task.Round) }

// sendRequests passes on what callers have asked since the task was last quiet.
func (r *round) sendRequests(ctx context.Context) (ending schedule.Event, err error) {
	task := r.a.Task
	if task.Heard == task.Requests {
		return nil, nil
	}
	requests, err := r.requestsTo(ctx, r.a)
	for number := task.Heard + 1; number <= task.Requests && ending == nil && err == nil; number++ {
		key := planstore.RequestKey(r.a.PlanID, task.Position, task.Round, number)
		ending, err = r.sendOnce(ctx, key, func() (command.Send, error) {
			send := requests[number-1]
			send.Text = requestPrompt(r.a, send.Text, len(r.sent) == 0)
			return send, nil
		})
	}
	return ending, err
}

// requestsTo returns all that callers have asked of a task, in order.
func (s *Sessions) requestsTo(ctx context.Context, a assignment) ([]command.Send, error) {
	messages, err := s.Plans.Messages(ctx, a.PlanID, a.Task.Position)
	requests := make([]command.Send, len(messages))
	for i, message := range messages {
		if err := json.Unmarshal([]byte(message), &requests[i]); err != nil {
			return nil, err
		}
	}
	return requests, err
}

// follow returns the last prompt once the session is quiet. Meanwhile it judges the results that the agent hands in.
func (r *round) follow(ctx context.Context, schema *plan.Schema) (*actors.Snapshot, actors.Request, error) {
	ctx, stopJudging := context.WithCancel(ctx)
	defer stopJudging()
	if schema != nil {
		go r.judgeSubmissions(ctx, r.sessionID, schema)
	}
	return (&following{round: r, requestID: r.sent[len(r.sent)-1].ID}).untilQuiet(ctx)
}
