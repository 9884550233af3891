package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence"
)

// Prompt is a plain message for a session, which brings no briefing, report tool or evidence.
type Prompt struct {
	Caller string
	Task   persistence.Task
	// Key makes a repeat return the first receipt. Identity is what a repeat must share with the first.
	Key      string
	Identity []any
	Mode     string
	Text     string
	Images   []bridge.Part
}

// Send delivers a prompt exactly once.
func (s *Service) Send(ctx context.Context, p Prompt) (reply.Receipt, error) {
	ended := s.actors.Announce(p.Caller, true)
	defer ended(p.Task.SessionID)
	sent, err := s.send(ctx, command.Send{
		Caller: p.Caller, Task: p.Task, Key: p.Key, Fingerprint: command.Digest(p.Identity),
		Mode: p.Mode, Text: p.Text, Images: p.Images,
	})
	if err != nil {
		return reply.Receipt{}, err
	}
	return s.receipt(ctx, p.Caller, sent), nil
}

// send goes through the task's plan, if it has one.
func (s *Service) send(ctx context.Context, send command.Send) (command.Sent, error) {
	var notes []string
	if send.Task.SessionID != "" {
		sent, err := s.Planner.Request(ctx, send)
		if !errors.Is(err, planning.ErrNotInPlan) {
			return sent, err
		}
		if machine := send.Task.Machine(); machine != "" {
			return sent, fmt.Errorf("the session is on the machine %s, and no plan takes requests for it; delegate a new task", machine)
		}
		notes = sent.Notes
	}
	// Without TZ the plugin takes DSH's, which is this machine's.
	send.TimeZone = strings.TrimPrefix(os.Getenv("TZ"), ":")
	sent, err := s.actors.Send(send)
	sent.Notes = append(sent.Notes, notes...)
	return sent, err
}

// WasSent reports whether DSH already has the prompt with this Key.
func (s *Service) WasSent(ctx context.Context, key string) (bool, error) {
	request, err := s.actors.RequestUnder(ctx, key)
	return request != nil && request.State == persistence.Sent, err
}

func (s *Service) receipt(ctx context.Context, caller string, sent command.Sent) reply.Receipt {
	ctx = context.WithoutCancel(ctx)
	task, request := sent.Task, sent.Request
	// A repeat may come from a caller that has been given fewer reports than the first.
	cursors, _ := s.store.Cursors(ctx, task.SessionID)
	receipt := reply.Receipt{
		SessionID:       task.SessionID,
		RequestID:       request.ID,
		Status:          status.Accepted,
		BaselineSeq:     request.BaselineSeq,
		AfterMessageSeq: min(request.AfterMessageSeq, cursors[caller].MessageSeq),
		Replayed:        sent.Replayed,
		Notes:           sent.Notes,
		Directory:       sent.Directory,
	}
	if sent.Replayed {
		receipt.CurrentStatus = s.statusOf(ctx, request)
	}
	s.addWorktreeTo(&receipt, task, request.Preface)
	return receipt
}

func (s *Service) statusOf(ctx context.Context, request persistence.Request) status.Status {
	snapshot, err := s.actors.Snapshot(ctx, request.SessionID)
	if err != nil {
		return status.Unknown
	}
	current, err := snapshot.Find(request.ID)
	if err != nil {
		return status.Unknown
	}
	return current.Status
}

// addWorktreeTo names the task's worktree in a receipt, and in its first what the worktree lacks.
func (s *Service) addWorktreeTo(receipt *reply.Receipt, task persistence.Task, isFirst bool) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	var notes []string
	if worktree != nil {
		receipt.Worktree = &reply.Checkout{Path: worktree.Path, Branch: worktree.Branch}
	}
	if worktree != nil && isFirst {
		notes, _, err = s.git.Notes(*worktree)
	}
	if err != nil {
		notes = append(notes, err.Error())
	}
	room := s.config.MaxReplyBytes / 4
	for _, note := range notes {
		receipt.Notes = append(receipt.Notes, reply.Clip(note, room/len(notes)))
	}
}
