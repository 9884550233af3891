package service

import (
	"context"
	"errors"
	"time"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence/planstore"
)

// Cancellation stops a task's work.
type Cancellation struct {
	SessionID  string `json:"sessionId" required:"yes" trim:"yes"`
	ClearQueue bool   `json:"clearQueue" doc:"Also withdraw queued requests."`
	// OnlyRequest limits it to one request, whether running or queued.
	OnlyRequest string `json:"-"`
}

// Cancelled is what a Cancellation left.
type Cancelled struct {
	SessionID string `json:"sessionId"`
	Accepted  bool   `json:"accepted"`
	// Queued are the requests that will still run.
	Queued    []string `json:"queued,omitempty"`
	Withdrawn int      `json:"withdrawn,omitempty"`
	// Dismissed counts the requests whose outcome can no longer be known, and which no wait now counts.
	Dismissed int `json:"dismissed,omitempty"`
	// JobsRunning and Reminders are those of requests that had already ended. Next then says how to stop them.
	JobsRunning int    `json:"jobsRunning,omitempty"`
	Reminders   int    `json:"reminders,omitempty"`
	Next        string `json:"next,omitempty"`
}

// Cancel stops a task's work. Queued requests go on, parked ones too, unless they are cleared.
func (s *Service) Cancel(ctx context.Context, c Cancellation) (Cancelled, error) {
	if planstore.IsID(c.SessionID) {
		record, err := s.Planner.Cancel(ctx, c.SessionID)
		return Cancelled{SessionID: record.ID, Accepted: true}, err
	}
	return control(ctx, s, c.SessionID, func(ctx context.Context, sessionID string) (Cancelled, error) {
		// A plan's task may be queued or in a check, with no turn to stop. If DSH is away, the supervisor stops it later.
		isInPlan, err := s.store.Plans().CancelTask(ctx, sessionID, time.Now().UnixMilli())
		if err != nil {
			return Cancelled{}, err
		}
		if isInPlan {
			_, _ = s.actors.Cancel(ctx, command.Cancel{SessionID: sessionID, ClearQueue: true})
			return Cancelled{SessionID: sessionID, Accepted: true}, s.Summoner.Summon(ctx)
		}
		left, err := s.actors.Cancel(ctx, command.Cancel{
			SessionID: sessionID, ClearQueue: c.ClearQueue, OnlyRequest: c.OnlyRequest,
		})
		cancelled := Cancelled{
			SessionID:   sessionID,
			Accepted:    true,
			Queued:      left.Queued,
			Withdrawn:   left.Withdrawn,
			Dismissed:   left.Dismissed,
			JobsRunning: left.JobsRunning,
			Reminders:   left.Reminders,
		}
		if left.JobsRunning+left.Reminders > 0 {
			cancelled.Next = "those are an earlier request's; a cancel when no request is running stops them"
		}
		return cancelled, err
	})
}

// Answers answer a task's open question.
type Answers struct {
	SessionID string          `json:"sessionId" required:"yes" trim:"yes"`
	Answers   []bridge.Answer `json:"answers" required:"yes" doc:"One for each id in waiting.detail."`
	WaitID    string          `json:"waitId" trim:"yes" doc:"From waiting."`
	// ByPerson also allows a question that was never the caller's to answer.
	ByPerson bool `json:"-"`
	// Consented is as in an Approval, for a question that asks a permission. It needs the WaitID.
	Consented bool `json:"-"`
}

// Answered counts the answers that reached the agent.
type Answered struct {
	SessionID string `json:"sessionId"`
	Delivered int    `json:"delivered"`
}

// Answer hands answers to the agent as its tool's result. A bad one leaves the question open.
// Without a WaitID they are for the question that the caller was last told of.
func (s *Service) Answer(ctx context.Context, caller string, a Answers) (Answered, error) {
	return control(ctx, s, a.SessionID, func(ctx context.Context, sessionID string) (Answered, error) {
		answered := Answered{SessionID: sessionID}
		err := s.grant(ctx, sessionID, a.WaitID, a.Consented, func() (err error) {
			answered.Delivered, err = s.actors.Answer(ctx, command.Answer{
				SessionID: sessionID, WaitID: a.WaitID, Caller: caller, Answers: a.Answers, ByPerson: a.ByPerson,
			})
			return err
		})
		return answered, err
	})
}

// Approval sets a task's policy, decides a pending approval, or both.
type Approval struct {
	SessionID  string `json:"sessionId" required:"yes" trim:"yes"`
	Mode       string `json:"mode" enum:"gui,deny,auto-approve" doc:"For future requests. gui is the default."`
	ApprovalID string `json:"approvalId" trim:"yes" doc:"A pending one, from waiting.detail."`
	Decision   string `json:"decision" enum:"allow,reject"`
	// Consented says that a person chose the Decision, by a way that no agent can use.
	Consented bool `json:"-"`
}

// ApprovalState is what holds after an Approval.
type ApprovalState struct {
	SessionID  string `json:"sessionId"`
	Mode       string `json:"mode"`
	ApprovalID string `json:"approvalId,omitempty"`
	Decision   string `json:"decision,omitempty"`
}

// Approve applies an Approval. The plugin refuses a grant that neither the settings nor a person allow.
func (s *Service) Approve(ctx context.Context, a Approval) (ApprovalState, error) {
	if (a.ApprovalID == "") != (a.Decision == "") {
		return ApprovalState{}, errors.New(
			"approvalId and decision go together: give the id from waiting.detail, and allow or reject")
	}
	return control(ctx, s, a.SessionID, func(ctx context.Context, sessionID string) (ApprovalState, error) {
		state := ApprovalState{SessionID: sessionID, ApprovalID: a.ApprovalID, Decision: a.Decision}
		err := s.grant(ctx, sessionID, a.ApprovalID, a.Consented, func() (err error) {
			state.Mode, err = s.actors.Approve(ctx, command.Approve{
				SessionID: sessionID, Mode: a.Mode, ApprovalID: a.ApprovalID, Allow: a.Decision == "allow",
			})
			return err
		})
		return state, err
	})
}

// control gives a task one command, which may need a read of its log and a call to DSH.
// It is never repeated: a second cancel could stop the next request.
func control[Result any](
	ctx context.Context, s *Service, id string, give func(ctx context.Context, sessionID string) (Result, error),
) (result Result, err error) {
	task, err := s.store.Resolve(ctx, id)
	if err != nil {
		return result, err
	}
	ctx, cancel := context.WithTimeout(ctx, news.ReadPatience+s.callTimeout())
	defer cancel()
	result, err = give(ctx, task.SessionID)
	if errors.Is(err, bridge.ErrInDoubt) {
		err = errors.Join(err, errors.New("look at the task to see whether it took effect"))
	}
	return result, err
}
