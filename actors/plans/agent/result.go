package agent

import (
	"context"
	"encoding/json"
	"time"

	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// submissionRetry is the pause after DSH did not take a call for an agent's results.
const submissionRetry = time.Second

// judgeSubmissions gives the verdict on each result that the agent hands to submit_result, until ctx ends.
func (s *Sessions) judgeSubmissions(ctx context.Context, sessionID string, schema *plan.Schema) {
	var verdict *bridge.Verdict
	for ctx.Err() == nil {
		submission, err := s.Tasks.PatientPlugin().NextSubmission(ctx, sessionID, verdict)
		if err == nil && submission.ID != "" {
			verdict = &bridge.Verdict{ID: submission.ID, Fault: schema.Fault(string(submission.Value))}
			continue
		}
		pause.For(ctx, submissionRetry)
	}
}

// JudgeResult stores the task's result. The newest that fits counts: one that was submitted in this
// round, then one in this round's answer, then one from before a repair that was about something else.
func (s *Sessions) JudgeResult(ctx context.Context, a assignment, task plan.Task) (*schedule.Fault, error) {
	if task.OutputSchema == nil {
		return nil, nil
	}
	schema, err := plan.CompileSchema(task.OutputSchema)
	if err != nil {
		return nil, err
	}
	answer, err := s.Plans.Answer(ctx, a.PlanID, a.Task.Position)
	if err != nil {
		return nil, err
	}
	submitted, err := s.Tasks.Plugin().Submitted(ctx, a.Task.SessionID)
	if err != nil {
		return nil, err
	}
	key := keyOf(a)
	if a.Task.Cause == schedule.Request {
		key = planstore.RequestKey(a.PlanID, a.Position, a.Task.Round, a.Task.Requests)
	}
	request, err := s.Tasks.RequestUnder(ctx, key)
	if err != nil {
		return nil, err
	}
	isFresh := request != nil && submitted.At >= request.CreatedAt
	result, fault := pickResult(schema, submitted.Value, isFresh, answer.Output)
	if result == nil && answer.Result == "" {
		const reason = "it gave no result of the right shape, by submit_result or in its answer"
		return &schedule.Fault{Reason: reason, Tail: fault}, nil
	}
	answer.Result = string(result)
	return nil, s.Plans.SaveAnswer(ctx, a.PlanID, a.Task.Position, answer)
}

func pickResult(
	schema *plan.Schema, submitted json.RawMessage, isFresh bool, output string,
) (result json.RawMessage, fault string) {
	result, fault = schema.Extract(output)
	if submitted == nil || result != nil && !isFresh {
		return result, fault
	}
	// It was taken unjudged if no supervisor was there.
	if submittedFault := schema.Fault(string(submitted)); submittedFault != "" {
		return result, submittedFault
	}
	return submitted, ""
}
