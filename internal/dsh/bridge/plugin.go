package bridge

import (
	"context"
	"encoding/json"

	"dshmcp/logtail"
)

// Carrier takes one call to the plugin within a bound, and decodes its value into out unless that is nil.
type Carrier interface {
	Call(ctx context.Context, method string, params, out any) error
}

// Plugin has a typed method for each of the plugin's calls about tasks.
type Plugin struct{ Carrier Carrier }

func call[Reply any](ctx context.Context, p Plugin, method string, params any) (reply Reply, err error) {
	err = p.Carrier.Call(ctx, method, params, &reply)
	return reply, err
}

// liveReply is the part that every reply about a task has.
type liveReply struct {
	Live Live `json:"live"`
}

// CreateCall asks for a session. A repeat with the same RequestID returns the same one. Once that
// has been prompted, the Fingerprint must be the same too.
type CreateCall struct {
	Fingerprint    string    `json:"fingerprint"`
	RequestID      string    `json:"requestId"`
	Workspace      string    `json:"workspace"`
	WorkspaceTitle string    `json:"workspaceTitle,omitempty"`
	AgentPreset    string    `json:"agentPreset"`
	PlanTask       *PlanTask `json:"planTask,omitempty"`
}

// Create returns the new session's id.
func (p Plugin) Create(ctx context.Context, params CreateCall) (sessionID string, err error) {
	type created struct {
		SessionID string `json:"sessionId"`
	}
	reply, err := call[created](ctx, p, "create", params)
	return reply.SessionID, err
}

// PromptCall is one attempt at sending a request. The plugin drops one whose RequestID the session has seen.
type PromptCall struct {
	SessionID string `json:"sessionId"`
	RequestID string `json:"requestId"`
	Attempt   int    `json:"attempt"`
	Mode      string `json:"mode"`
	Content   []Part `json:"content"`
	// Title names the session, and Model is picked for it, before the prompt is sent.
	Title    string         `json:"title"`
	Model    *logtail.Route `json:"model"`
	TimeZone string         `json:"timeZone,omitempty"`
	Terms    Terms          `json:"terms"`
	// Reports gives the agent the report tool.
	Reports bool `json:"reports"`
}

// Part is a piece of a prompt: a text or an image.
type Part struct {
	Type      string `json:"type"`
	Text      string `json:"text,omitempty"`
	MediaType string `json:"mediaType,omitempty"`
	Data      []byte `json:"data,omitempty"`
	Name      string `json:"name,omitempty"`
}

// Terms are what the plugin holds a request to, whether or not a dshmcp is running.
type Terms struct {
	// HoldMs is how long a question is kept from DSH's GUI for the caller to answer.
	HoldMs     int64 `json:"holdMs"`
	MaxTokens  int64 `json:"maxTokens,omitempty"`
	DeadlineAt int64 `json:"deadlineAt,omitempty"`
	// Permissions is the sandbox mode to set before the prompt is sent, or empty.
	Permissions string      `json:"permissions,omitempty"`
	PlanBudget  *PlanBudget `json:"planBudget,omitempty"`
}

// CheckPermissions refuses permissions that DSH may not or cannot give. It comes before a session is made.
func (p Plugin) CheckPermissions(ctx context.Context, permissions string) error {
	params := struct {
		Permissions string `json:"permissions"`
	}{permissions}
	return p.Carrier.Call(ctx, "checkPermissions", params, nil)
}

// Prompted says that DSH has the prompt on disk.
type Prompted struct {
	DefaultChanged bool `json:"defaultChanged"`
	// Sharing counts the other tasks that are running in the same directory.
	Sharing int `json:"sharing"`
	// Directory is the agent's working directory, and Sandbox its sandbox mode, where DSH has those.
	Directory string `json:"directory"`
	Sandbox   string `json:"sandbox"`
	// Notes go into the receipt.
	Notes []string `json:"notes"`
	Live  Live     `json:"live"`
}

// Prompt sends a request.
func (p Plugin) Prompt(ctx context.Context, params PromptCall) (Prompted, error) {
	return call[Prompted](ctx, p, "prompt", params)
}

// FenceCall names an attempt whose sender has gone silent.
type FenceCall struct {
	SessionID string `json:"sessionId"`
	RequestID string `json:"requestId"`
	Attempt   int    `json:"attempt"`
}

// Fence reports whether DSH has the prompt. If not, the plugin will drop the attempt should it still arrive.
func (p Plugin) Fence(ctx context.Context, params FenceCall) (received bool, err error) {
	type fenced struct {
		Received bool `json:"received"`
	}
	reply, err := call[fenced](ctx, p, "fence", params)
	return reply.Received, err
}

// AttachCall asks how a session stands. With Load, DSH loads it if need be.
type AttachCall struct {
	SessionID string `json:"sessionId"`
	Load      bool   `json:"load"`
}

// Attach returns how a session stands.
func (p Plugin) Attach(ctx context.Context, params AttachCall) (*Live, error) {
	reply, err := call[liveReply](ctx, p, "attach", params)
	return &reply.Live, err
}

// CancelCall stops a task's work, or with a RequestID only that request.
type CancelCall struct {
	SessionID  string `json:"sessionId"`
	ClearQueue bool   `json:"clearQueue"`
	RequestID  string `json:"requestId"`
	// TurnOnly stops the open turn of any session, without making it a task.
	TurnOnly bool `json:"turnOnly,omitempty"`
}

// Cancelled is what a cancel left.
type Cancelled struct {
	Withdrawn int `json:"withdrawn"`
	// Queued are the requests that will still run.
	Queued []string `json:"queued"`
	// JobsRunning and Reminders count what requests that had already ended still have alive.
	JobsRunning int `json:"jobsRunning"`
	Reminders   int `json:"reminders"`
}

// Cancel must not be repeated: a second one could stop the next request.
func (p Plugin) Cancel(ctx context.Context, params CancelCall) (Cancelled, error) {
	return call[Cancelled](ctx, p, "cancel", params)
}

// AnswerCall answers the questions of one wait.
type AnswerCall struct {
	SessionID string   `json:"sessionId"`
	WaitID    string   `json:"waitId,omitempty"`
	Answers   []Answer `json:"answers"`
	// ByPerson also allows a question that was never the caller's to answer.
	ByPerson bool `json:"byPerson"`
}

// Answer is the answer to one question.
type Answer struct {
	ID       string   `json:"id" required:"yes"`
	Selected []string `json:"selected,omitempty" verbatim:"yes" doc:"Option labels."`
	Custom   string   `json:"custom,omitempty" doc:"Free text instead."`
}

// Answer returns how many answers reached the agent.
func (p Plugin) Answer(ctx context.Context, params AnswerCall) (delivered int, err error) {
	type answered struct {
		Delivered int `json:"delivered"`
	}
	reply, err := call[answered](ctx, p, "answer", params)
	return reply.Delivered, err
}

// ApprovalCall sets a task's policy, decides a pending approval, or both.
type ApprovalCall struct {
	SessionID  string `json:"sessionId"`
	Mode       string `json:"mode"`
	ApprovalID string `json:"approvalId"`
	Allow      bool   `json:"allow"`
}

// Approve returns the policy that holds afterwards.
func (p Plugin) Approve(ctx context.Context, params ApprovalCall) (mode string, err error) {
	reply, err := call[liveReply](ctx, p, "approval", params)
	return reply.Live.ApprovalMode, err
}

// SelectModel picks the model for a task's later steps.
func (p Plugin) SelectModel(ctx context.Context, sessionID string, model logtail.Route) error {
	params := struct {
		SessionID string        `json:"sessionId"`
		Model     logtail.Route `json:"model"`
	}{sessionID, model}
	return p.Carrier.Call(ctx, "selectModel", params, nil)
}

// Catalog is the models that DSH can route to.
type Catalog struct {
	Default   logtail.Route `json:"default"`
	Providers []Provider    `json:"groups"`
	// Failures are DSH's own words on the providers that it could not list.
	Failures []json.RawMessage `json:"failures"`
}

// Provider is one route to models.
type Provider struct {
	ID     string  `json:"id"`
	Name   string  `json:"name"`
	Models []Model `json:"models"`
}

// Model is one model of a provider.
type Model struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Reasoning *struct {
		Efforts []struct {
			ID string `json:"id"`
		} `json:"efforts"`
		DefaultEffort string `json:"defaultEffort,omitempty"`
	} `json:"reasoning,omitempty"`
}

// Catalog lists DSH's models.
func (p Plugin) Catalog(ctx context.Context) (Catalog, error) {
	return call[Catalog](ctx, p, "catalog", nil)
}
