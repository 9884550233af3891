package bridge

import (
	"context"
	"encoding/json"
	"time"

	"dshmcp/logtail"
)

// CheckoutTime allows for a large repository.
const CheckoutTime = 5 * time.Minute

// named is the parameters of a call about one session.
type named struct {
	SessionID string `json:"sessionId"`
}

// SessionCall asks for a session in a workspace or in a directory, never both.
type SessionCall struct {
	WorkspaceID string `json:"workspaceId,omitempty"`
	Cwd         string `json:"cwd,omitempty"`
	AgentPreset string `json:"agentPreset,omitempty"`
}

// NewSession is a session that DSH has just made and written.
type NewSession struct{ SessionID, AgentPreset, Cwd, LogPath string }

// CreateSession makes a session that is no task yet.
func (t *Toolsets) CreateSession(ctx context.Context, params SessionCall) (NewSession, error) {
	return directCall[NewSession](ctx, t, "sessionCreate", params)
}

// Fork branches a session after an event, or with none after its last ended turn. The child's queue is empty.
func (t *Toolsets) Fork(ctx context.Context, sessionID string, atSeq *int64) (NewSession, error) {
	params := struct {
		named
		AtSeq *int64 `json:"atSeq,omitempty"`
	}{named{sessionID}, atSeq}
	return directCall[NewSession](ctx, t, "sessionFork", params)
}

// SessionState is what DSH knows of a session that its log does not say.
type SessionState struct {
	Running, Archived, Pinned bool
	// TokenUsage is DSH's own running total, with no Total.
	TokenUsage       *logtail.Tokens
	WorkingDirectory string
	ForgeWorktree    *Worktree
}

// SessionState flushes the log before it returns, so a read that follows is no older than the answer.
func (t *Toolsets) SessionState(ctx context.Context, sessionID string) (SessionState, error) {
	return directCall[SessionState](ctx, t, "sessionState", named{sessionID})
}

// SessionSummary is a row of DSH's own listing.
type SessionSummary struct {
	SessionState
	SessionID, Cwd, Origin, ParentSessionID string
	Blank                                   bool
	UpdatedAt                               int64
}

// Sessions makes DSH read every stored session, so it is never used to answer about one.
func (t *Toolsets) Sessions(ctx context.Context) ([]SessionSummary, error) {
	reply, err := directCall[struct{ Items []SessionSummary }](ctx, t, "sessionList", nothing{})
	return reply.Items, err
}

// Renamed is a title as DSH took it, and the event that records it.
type Renamed struct {
	Title string `json:"title"`
	Seq   int64  `json:"seq"`
}

// Rename gives a session a title that DSH will not replace.
func (t *Toolsets) Rename(ctx context.Context, sessionID, title string) (Renamed, error) {
	params := struct {
		named
		Title string `json:"title"`
	}{named{sessionID}, title}
	return directCall[Renamed](ctx, t, "sessionRename", params)
}

// QueuedMessage is a prompt that no turn has taken yet.
type QueuedMessage struct {
	ID     string `json:"id"`
	Text   string `json:"text"`
	Source string `json:"source"`
	Images int    `json:"images"`
}

// Queue lists a session's queued prompts in the order that they will run.
func (t *Toolsets) Queue(ctx context.Context, sessionID string) ([]QueuedMessage, error) {
	reply, err := directCall[struct{ Queued []QueuedMessage }](ctx, t, "queueList", named{sessionID})
	return reply.Queued, err
}

// QueueAction is remove, steer, or edit with the new Content.
type QueueAction struct {
	Kind    string `json:"kind"`
	Content []Part `json:"content,omitempty"`
}

// UpdateQueue changes one queued message.
func (t *Toolsets) UpdateQueue(ctx context.Context, sessionID, messageID string, action QueueAction) error {
	params := struct {
		named
		ItemID string      `json:"itemId"`
		Action QueueAction `json:"action"`
	}{named{sessionID}, messageID, action}
	_, err := directCall[nothing](ctx, t, "queueUpdate", params)
	return err
}

// Archive takes a session out of the GUI's list. One that is at work is refused, unless stopActivity is set.
func (t *Toolsets) Archive(ctx context.Context, sessionID string, stopActivity bool) error {
	params := struct {
		named
		StopActivity bool `json:"stopActivity"`
	}{named{sessionID}, stopActivity}
	_, err := directCall[nothing](ctx, t, "archive", params)
	return err
}

// Unarchive is safe to repeat.
func (t *Toolsets) Unarchive(ctx context.Context, sessionID string) error {
	_, err := directCall[nothing](ctx, t, "unarchive", named{sessionID})
	return err
}

// Pin is safe to repeat.
func (t *Toolsets) Pin(ctx context.Context, sessionID string) error {
	_, err := directCall[nothing](ctx, t, "pin", named{sessionID})
	return err
}

// Unpin is safe to repeat.
func (t *Toolsets) Unpin(ctx context.Context, sessionID string) error {
	_, err := directCall[nothing](ctx, t, "unpin", named{sessionID})
	return err
}

// Checkout is what it takes to restore a worktree.
type Checkout struct {
	Path           string `json:"path" required:"yes" trim:"yes"`
	Branch         string `json:"branch" required:"yes" trim:"yes"`
	BaseCommit     string `json:"baseCommit" required:"yes" trim:"yes"`
	RepositoryRoot string `json:"repositoryRoot" required:"yes" trim:"yes"`
}

// Worktree is a checkout and the revision that was asked for, which is null for HEAD.
type Worktree struct {
	Checkout
	From *string `json:"from"`
}

// Branch describes a new worktree.
type Branch struct {
	Name string `json:"name,omitempty" trim:"yes" doc:"The new branch. Default: a generated name."`
	From string `json:"from,omitempty" trim:"yes" doc:"A commit, branch or tag. Default HEAD."`
}

// CreateWorktree has DSH's own worktrees service move an idle session into a new checkout.
func (t *Toolsets) CreateWorktree(ctx context.Context, sessionID string, branch Branch) (Checkout, error) {
	params := struct {
		named
		Options Branch `json:"options"`
	}{named{sessionID}, branch}
	return slowDirectCall[Checkout](ctx, t, CheckoutTime, "worktreeCreate", params)
}

// Restored is a worktree that is back.
type Restored struct {
	Path            string `json:"path"`
	BranchRecreated bool   `json:"branchRecreated"`
}

// RestoreWorktree has that service check a worktree out again. DSH 0.2.1 cannot.
func (t *Toolsets) RestoreWorktree(ctx context.Context, sessionID string, record Checkout) (Restored, error) {
	params := struct {
		named
		Record Checkout `json:"record"`
	}{named{sessionID}, record}
	return slowDirectCall[Restored](ctx, t, CheckoutTime, "worktreeRestore", params)
}

// Price is a session's entry in the dsh-cost-meter plugin.
type Price struct {
	Found bool
	Own   struct {
		Calls                           int
		Cost, APICost, CostCNY, CostEUR *float64
	}
}

// Price is refused by a DSH without that plugin.
func (t *Toolsets) Price(ctx context.Context, sessionID string) (Price, error) {
	return directCall[Price](ctx, t, "cost", named{sessionID})
}

// AgentTool is a tool as DSH describes it to its model.
type AgentTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// AgentTools are those of a session that can be called from outside a turn.
type AgentTools struct {
	Tools []AgentTool
	// OnlyRunCode is set when the session's preset runs all others from inside the tool run_code.
	OnlyRunCode bool
}

// AgentTools needs a session, because DSH gives tools only to an agent.
func (t *Toolsets) AgentTools(ctx context.Context, sessionID string) (AgentTools, error) {
	return directCall[AgentTools](ctx, t, "toolList", named{sessionID})
}

// AgentToolCall is a call of one of a session's tools.
type AgentToolCall struct {
	SessionID string `json:"sessionId"`
	Name      string `json:"name"`
	// Args is an object in the tool's own schema.
	Args json.RawMessage `json:"args"`
}

// AgentToolResult is what the session's model would have been given.
type AgentToolResult struct {
	IsError bool
	Value   json.RawMessage
	Content []struct{ Type, Text string }
	Error   struct{ Message string }
}

// CallAgentTool runs a tool, which may take the stated time. If ctx ends first, DSH aborts it.
func (t *Toolsets) CallAgentTool(
	ctx context.Context, params AgentToolCall, work time.Duration,
) (AgentToolResult, error) {
	return slowDirectCall[AgentToolResult](ctx, t, work, "toolCall", params)
}
