package service

import (
	"context"
	"errors"

	"dshmcp/internal/bridge"
)

// Cancellation stops a task's open turn.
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
}

// Cancel aborts the open turn. Queued requests go on, parked ones too, unless they are cleared.
func (s *Service) Cancel(ctx context.Context, c Cancellation) (Cancelled, error) {
	var result struct {
		Withdrawn int      `json:"withdrawn"`
		Queued    []string `json:"queued"`
	}
	sessionID, err := s.control(ctx, "cancel", c.SessionID, map[string]any{"clearQueue": c.ClearQueue, "requestId": c.OnlyRequest}, &result)
	return Cancelled{SessionID: sessionID, Accepted: true, Queued: result.Queued, Withdrawn: result.Withdrawn}, err
}

// Answers answer a task's open question.
type Answers struct {
	SessionID string   `json:"sessionId" required:"yes" trim:"yes"`
	Answers   []Answer `json:"answers" required:"yes" doc:"One for each id in waiting.detail."`
	// ByPerson also allows a question that is not intercepted, which DSH's GUI is showing.
	ByPerson bool `json:"-"`
}

// Answer is the answer to one question.
type Answer struct {
	ID       string   `json:"id" required:"yes"`
	Selected []string `json:"selected,omitempty" verbatim:"yes" doc:"Option labels."`
	Custom   string   `json:"custom,omitempty" doc:"Free text instead."`
}

// Answered counts the answers that reached the agent.
type Answered struct {
	SessionID string `json:"sessionId"`
	Delivered int    `json:"delivered"`
}

// Answer hands answers to the agent as its tool's result. A bad one leaves the question open.
func (s *Service) Answer(ctx context.Context, a Answers) (answered Answered, err error) {
	sessionID, err := s.control(ctx, "answer", a.SessionID, map[string]any{"answers": a.Answers, "byPerson": a.ByPerson}, &answered)
	answered.SessionID = sessionID
	return answered, err
}

// Approval sets a task's policy, decides a pending approval, or both.
type Approval struct {
	SessionID  string `json:"sessionId" required:"yes" trim:"yes"`
	Mode       string `json:"mode" enum:"gui,deny,auto-approve" doc:"For future requests. gui is the default."`
	ApprovalID string `json:"approvalId" trim:"yes" doc:"A pending one, from waiting.detail."`
	Decision   string `json:"decision" enum:"allow,reject"`
}

// ApprovalState is what holds after an Approval.
type ApprovalState struct {
	SessionID  string `json:"sessionId"`
	Mode       string `json:"mode"`
	ApprovalID string `json:"approvalId,omitempty"`
	Decision   string `json:"decision,omitempty"`
}

// Approve applies an Approval. The plugin refuses a grant that the settings do not allow.
func (s *Service) Approve(ctx context.Context, a Approval) (ApprovalState, error) {
	if (a.ApprovalID == "") != (a.Decision == "") {
		return ApprovalState{}, errors.New("approvalId and decision go together: give the id from waiting.detail, and allow or reject")
	}
	var result struct {
		Live bridge.Live `json:"live"`
	}
	sessionID, err := s.control(ctx, "approval", a.SessionID, map[string]any{"mode": a.Mode, "approvalId": a.ApprovalID, "allow": a.Decision == "allow"}, &result)
	return ApprovalState{SessionID: sessionID, Mode: result.Live.ApprovalMode, ApprovalID: a.ApprovalID, Decision: a.Decision}, err
}

// control is never repeated: a second cancel could stop the next request's turn.
func (s *Service) control(ctx context.Context, method, id string, params map[string]any, out any) (string, error) {
	task, err := s.Resolve(ctx, id)
	if err != nil {
		return "", err
	}
	params["sessionId"] = task.SessionID
	if err = s.Actors.Call(ctx, method, params, out); errors.Is(err, bridge.ErrInDoubt) {
		err = errors.Join(err, errors.New("poll the task to see whether it took effect"))
	}
	return task.SessionID, err
}
