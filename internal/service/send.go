package service

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors/status"
	"dshmcp/internal/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

const (
	// resendWindow is how long a prompt whose reply was lost is offered again. The plugin drops a repeat.
	resendWindow   = 3 * time.Second
	resendInterval = 200 * time.Millisecond

	requestPrefix = "req-"
)

// Prompt is one message for a session.
type Prompt struct {
	Caller string
	// Task has no SessionID when its session is yet to be created.
	Task persistence.Task
	// Key makes a repeat return the first receipt. Identity is what a repeat must share with the first.
	Key      string
	Identity []any
	Mode     string
	Text     string
	// Attachments are further content parts, in DSH's own shape.
	Attachments []any

	// delegation is nil for a plain prompt, which brings no briefing, report tool or evidence.
	delegation *Delegation
	model      *logtail.Route
}

// sendResult is the plugin's receipt.
type sendResult struct {
	DefaultChanged bool        `json:"defaultChanged"`
	Sharing        int         `json:"sharing"`
	Live           bridge.Live `json:"live"`
}

// Send delivers a prompt exactly once: record it, send it with its id, let the
// plugin drop a repeat and flush, and only then give the receipt.
func (s *Service) Send(ctx context.Context, p Prompt) (_ Receipt, err error) {
	ctx = context.WithoutCancel(ctx)
	request := persistence.Request{ID: requestID(p.Key), Fingerprint: digest(p.Identity), Preface: p.delegation != nil}
	earlier, err := s.Store.Request(ctx, request.ID)
	if err != nil {
		return Receipt{}, err
	}
	task, creating := p.Task, earlier == nil && p.Task.SessionID == ""
	if creating && p.delegation.Worktree {
		if task, err = s.addWorktree(ctx, task); err != nil {
			return Receipt{}, err
		}
	}
	var before *capture
	if p.delegation != nil && earlier == nil {
		before = s.startCapture(task, request.ID)
		defer func() {
			if err != nil {
				go before.discardIfUnused()
			}
		}()
	}
	if creating {
		task.SessionID, err = s.createSession(ctx, task, request.ID, p.delegation.AgentPreset)
	}
	request.CreatedAt = time.Now().UnixMilli()
	if p.delegation != nil && p.delegation.DeadlineMs > 0 {
		request.DeadlineAt = request.CreatedAt + p.delegation.DeadlineMs
	}
	var stored persistence.Request
	if err == nil {
		stored, err = s.Store.BeginAttempt(ctx, p.Caller, task, request)
	}
	if creating && (err != nil || stored.SessionID != task.SessionID) {
		s.discardWorktree(ctx, task)
	}
	if err != nil {
		return Receipt{}, err
	}
	if stored.Fingerprint != request.Fingerprint {
		return Receipt{}, fmt.Errorf("idempotencyKey was already used, in task %s, for a request with another text, workspace, session, mode or model; nothing was sent. Use a new key", stored.SessionID)
	}
	if task, err = s.Store.Task(ctx, stored.SessionID); err != nil {
		return Receipt{}, err
	}
	var result sendResult
	if stored.State != persistence.Sent {
		if before != nil {
			before.store()
		}
		result, err = s.deliver(ctx, p, task, stored)
		// DSH forgets a session that it was killed before writing, so a retry needs a new one.
		if earlier != nil && p.Task.SessionID == "" && bridge.Refused(err, "session-not-found") && s.Store.DeleteTask(ctx, task) == nil {
			s.discardWorktree(ctx, task)
			return s.Send(ctx, p)
		}
		if err != nil {
			return Receipt{}, err
		}
		stored.Shared = result.Sharing > 0
	}
	return s.receipt(ctx, p.Caller, task, stored, result.DefaultChanged), nil
}

func requestID(key string) string {
	if key == "" {
		key = rand.Text()
	}
	return requestPrefix + digest(key)[:20]
}

func digest(value any) string {
	sum := sha256.Sum256(Encode(value))
	return hex.EncodeToString(sum[:])
}

// createSession is safe to repeat: the plugin makes one session for a request id.
func (s *Service) createSession(ctx context.Context, task persistence.Task, requestID, preset string) (string, error) {
	params := map[string]any{"requestId": requestID, "workspace": workingDir(task), "agentPreset": preset}
	if worktree, found := WorktreeOf(task); found {
		params["workspaceTitle"] = worktree.Branch
	}
	var created struct {
		SessionID string `json:"sessionId"`
	}
	if _, err := s.callAgain(ctx, "create", params, &created); err != nil {
		return "", fmt.Errorf("%w. Nothing was sent", err)
	}
	return created.SessionID, nil
}

// callAgain repeats an idempotent call while its fate is in doubt, and reports whether any try's was.
func (s *Service) callAgain(ctx context.Context, method string, params, out any) (doubted bool, err error) {
	for giveUpAt := (time.Time{}); ; time.Sleep(resendInterval) {
		err = s.Actors.Call(ctx, method, params, out)
		// The window opens at the first doubt, since a busy DSH can take longer than that over one try.
		if !doubted && errors.Is(err, bridge.ErrInDoubt) {
			doubted, giveUpAt = true, time.Now().Add(resendWindow)
		}
		if err == nil || !doubted || errors.As(err, new(*bridge.Refusal)) || time.Now().After(giveUpAt) {
			return doubted, err
		}
	}
}

func (s *Service) deliver(ctx context.Context, p Prompt, task persistence.Task, request persistence.Request) (result sendResult, err error) {
	text, title, terms := p.Text, "", map[string]any{"holdMs": 0}
	if d := p.delegation; d != nil {
		if request.Preface {
			text, title = s.preface(task, text)
		}
		if p.Task.Takeover {
			terms["holdMs"] = s.Config.QuestionTimeoutMs
		}
		if d.MaxTokens > 0 {
			terms["maxTokens"] = d.MaxTokens
		}
		if request.DeadlineAt > 0 {
			terms["deadlineAt"] = request.DeadlineAt
		}
	}
	content := p.Attachments
	if text != "" {
		content = append([]any{map[string]any{"type": "text", "text": text}}, content...)
	}
	doubted, err := s.callAgain(ctx, "prompt", map[string]any{
		"sessionId": task.SessionID, "requestId": request.ID, "attempt": request.Attempt, "mode": p.Mode,
		"content": content,
		"title":   title, "model": p.model, "terms": terms, "reports": p.delegation != nil,
	}, &result)

	switch {
	case err == nil:
		request.Shared = result.Sharing > 0
		// The log now proves the request, so a failure to note that here loses nothing.
		s.warn("the receipt was not recorded", s.Store.ConfirmSent(ctx, request, result.Live.Log.Path))
		s.Actors.Watch(task.SessionID).Close()
		return result, nil
	case !doubted && request.Attempt == 1:
		s.warn("a refused request stays listed", s.Store.Retract(ctx, request, p.Task.SessionID == "" || task.Origin == persistence.Adopted))
		if _, gone := s.Store.Task(ctx, task.SessionID); errors.Is(gone, persistence.ErrNoTask) {
			s.discardWorktree(ctx, task)
		}
		return result, fmt.Errorf("%w. Nothing was sent", err)
	}
	s.warn("a request in doubt was not marked", s.Store.GiveUp(ctx, request))
	return result, fmt.Errorf("the outcome of this call is in doubt (%w). The prompt may be running, so do not send it again: poll sessionId %s with requestId %s, which says if it was not sent",
		err, task.SessionID, request.ID)
}

func (s *Service) receipt(ctx context.Context, caller string, task persistence.Task, request persistence.Request, defaultChanged bool) Receipt {
	// A repeat may come from a caller that has been given fewer reports than the first.
	cursors, _ := s.Store.Cursors(ctx, task.SessionID)
	receipt := Receipt{
		SessionID: task.SessionID, RequestID: request.ID, Status: status.Accepted,
		BaselineSeq: request.BaselineSeq, AfterMessageSeq: min(request.AfterMessageSeq, cursors[caller].MessageSeq),
	}
	if worktree, found := WorktreeOf(task); found {
		receipt.Worktree = &Checkout{Path: worktree.Path, Branch: worktree.Branch}
	}
	if request.Shared {
		receipt.Notes = append(receipt.Notes, "another running task shares this directory")
	}
	if defaultChanged {
		receipt.Notes = append(receipt.Notes, "choosing the model also changed the user's DSH default")
	}
	return receipt
}

func (s *Service) warn(what string, err error) {
	if err != nil {
		s.Log.Warn(what, zap.Error(err))
	}
}
