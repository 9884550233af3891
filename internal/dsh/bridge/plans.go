package bridge

import (
	"context"
	"encoding/json"
	"time"

	"dshmcp/internal/dsh/prices"
)

// PlanTask makes a new session a plan's task: it gets no workspace in DSH, sets no reminder, and rides out rate limits.
type PlanTask struct {
	// OutputSchema gives the agent the tool submit_result.
	OutputSchema map[string]any `json:"outputSchema,omitzero"`
	// NeverAsks has its approvals refused without asking anyone.
	NeverAsks bool `json:"neverAsks,omitempty"`
	// Reviews is set for a reviewer, which has only the tools that it needs to read.
	Reviews bool    `json:"reviews,omitempty"`
	Setting Setting `json:"setting"`
}

// OverPlanBudget is the reason with which the plugin ends a request for its PlanBudget.
const OverPlanBudget = "plan-budget"

// PlanBudget is what all the sessions of a plan may use together. A zero is no bound.
type PlanBudget struct {
	MaxTokens int64   `json:"maxTokens,omitempty"`
	MaxCost   float64 `json:"maxCost,omitempty"`
	// Version is higher for newer bounds.
	Version int `json:"version"`
	// Tokens and Cost are the least that they have used.
	Tokens int64        `json:"tokens"`
	Cost   float64      `json:"cost"`
	Prices prices.Table `json:"prices"`
}

// Share is what one DSH may use of a plan's budget until it is given the next. A zero is no bound.
type Share struct {
	Tokens int64   `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// ShareBudgets replaces the shares of all plans, by their ids.
func (p Plugin) ShareBudgets(ctx context.Context, shares map[string]Share) error {
	return p.Carrier.Call(ctx, "shareBudgets", map[string]any{"shares": shares}, nil)
}

// Setting is what a plan adds to the sandbox of one task's commands, or of its head's.
type Setting struct {
	PlanID string `json:"planId"`
	// Scratch is a path under the state folder's caches, for a task that has no worktree.
	Scratch string `json:"scratch"`
	// Env and Secrets are variables, in which $NAME is expanded. Only a check is given Secrets, whose values
	// the plugin masks in its output.
	Env       map[string]string `json:"env,omitempty"`
	Secrets   map[string]string `json:"secrets,omitempty"`
	Toolchain map[string]string `json:"toolchain,omitempty"`
	// Frozen are files in the workspace that cannot be written.
	Frozen []string `json:"frozen,omitempty"`
}

// CheckCall is a shell command to run in DSH's sandbox, able to write only in its worktree or else in Dir,
// in its caches and in the temp folder.
type CheckCall struct {
	// Command is as its author wrote it. Script is the same for bash, with each line held to its status.
	Command string  `json:"command"`
	Script  string  `json:"script,omitempty"`
	Dir     string  `json:"dir"`
	Setting Setting `json:"setting"`
	// OfHead gives it the caches that no agent can write.
	OfHead bool `json:"ofHead,omitempty"`
	// ReadOnly keeps it from writing in Dir too.
	ReadOnly  bool  `json:"readOnly,omitempty"`
	TimeoutMs int64 `json:"timeoutMs"`
	// MaxListBytes, if set, asks for its standard output whole and apart.
	MaxListBytes int `json:"maxListBytes,omitempty"`
}

// CheckEnding is how the command ended.
type CheckEnding struct {
	// ExitCode is nil if a signal ended it.
	ExitCode *int   `json:"exitCode"`
	Signal   string `json:"signal"`
	// Stopped is "timeout" or "flood" if the plugin ended it.
	Stopped string `json:"stopped"`
	// Output is the end of what it wrote to either stream.
	Output string `json:"output"`
	// List is its standard output, if that was asked for. Output then has the rest.
	List string `json:"list"`
	// HidCheckout is set if the sandbox was one that can keep a worktree's check from reading the checkout.
	HidCheckout bool `json:"hidCheckout"`
}

// Passed reports whether the command ended by itself, and well.
func (e CheckEnding) Passed() bool { return e.Stopped == "" && e.ExitCode != nil && *e.ExitCode == 0 }

// RunCheck returns when the command has ended. The plugin kills it if the caller leaves.
func (t *Toolsets) RunCheck(ctx context.Context, params CheckCall) (CheckEnding, error) {
	return slowDirectCall[CheckEnding](ctx, t, time.Duration(params.TimeoutMs)*time.Millisecond, "runCheck", params)
}

// EndChecks stops the commands that still run in a folder, and returns when they have ended.
func (t *Toolsets) EndChecks(ctx context.Context, dir string) error {
	_, err := slowDirectCall[struct{}](ctx, t, time.Minute, "endChecks", map[string]string{"dir": dir})
	return err
}

// RunningCheck is a CheckCall that has not ended.
type RunningCheck struct {
	Command string `json:"command"`
	Ms      int64  `json:"ms"`
	Tail    string `json:"tail"`
}

// RunningChecks lists a plan's, the oldest first.
func (p Plugin) RunningChecks(ctx context.Context, planID string) ([]RunningCheck, error) {
	return call[[]RunningCheck](ctx, p, "runningChecks", map[string]string{"planId": planID})
}

// CountDelegated counts the tasks of no plan that are at work, and not waiting for an answer.
// It also tells the plugin the setting maxRunning, unless that is 0.
func (p Plugin) CountDelegated(ctx context.Context, maxRunning int) (int, error) {
	type counted struct {
		Count int `json:"count"`
	}
	reply, err := call[counted](ctx, p, "countDelegated", map[string]int{"maxRunning": maxRunning})
	return reply.Count, err
}

// Submission is a result that an agent has handed to submit_result.
type Submission struct {
	// ID is set while it waits for a verdict, and At, in Unix milliseconds, once it has been taken.
	ID    string          `json:"id"`
	At    int64           `json:"at"`
	Value json.RawMessage `json:"value"`
}

// Verdict says what is wrong with a Submission, if anything.
type Verdict struct {
	ID    string `json:"id"`
	Fault string `json:"fault"`
}

type planTaskCall struct {
	SessionID string   `json:"sessionId"`
	RequestID string   `json:"requestId,omitempty"`
	Verdict   *Verdict `json:"verdict,omitempty"`
	Archive   bool     `json:"archive,omitempty"`
}

// NextSubmission gives the verdict on the last one, if any, and waits for a session's next.
func (p Plugin) NextSubmission(ctx context.Context, sessionID string, verdict *Verdict) (Submission, error) {
	return call[Submission](ctx, p, "nextSubmission", planTaskCall{SessionID: sessionID, Verdict: verdict})
}

// Submitted returns the last result that submit_result took. It has no Value if there was none.
func (p Plugin) Submitted(ctx context.Context, sessionID string) (Submission, error) {
	return call[Submission](ctx, p, "submitted", planTaskCall{SessionID: sessionID})
}

// GaveUp returns the reason that an agent gave to give_up in a request, or "".
func (p Plugin) GaveUp(ctx context.Context, sessionID, requestID string) (string, error) {
	type ending struct {
		Reason string `json:"reason"`
	}
	found, err := call[ending](ctx, p, "gaveUp", planTaskCall{SessionID: sessionID, RequestID: requestID})
	return found.Reason, err
}

// Retire unloads a session, and may archive it. One that is at work again is left alone, and idle is false.
func (p Plugin) Retire(ctx context.Context, sessionID string, archive bool) (idle bool, err error) {
	type retired struct {
		Idle bool `json:"idle"`
	}
	reply, err := call[retired](ctx, p, "retire", planTaskCall{SessionID: sessionID, Archive: archive})
	return reply.Idle, err
}
