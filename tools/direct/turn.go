package direct

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/usage"
	"dshmcp/logtail"
)

const (
	defaultArgumentChars = 4000
	progressInterval     = time.Second
)

// Turn is the turn that took a prompt, with those that its subagents or goal woke, as far as they have got.
type Turn struct {
	Reply          string          `json:"reply"`
	ReplyChars     int             `json:"replyChars"`
	ReplyTruncated bool            `json:"replyTruncated,omitempty"`
	Models         []string        `json:"models"`
	ToolCalls      []ToolCall      `json:"toolCalls"`
	Turn           *int            `json:"turn"`
	TurnEndReason  *Ending         `json:"turnEndReason"`
	TimedOut       bool            `json:"timedOut"`
	Aborted        bool            `json:"aborted"`
	Failure        *status.Trouble `json:"failure,omitempty"`
	Waiting        []status.Ask    `json:"waiting,omitempty"`
	DurationMs     *int64          `json:"durationMs,omitempty"`
	Usage          *usage.Turn     `json:"usage,omitempty"`

	// numbers are those of all its turns.
	numbers []int
}

// ToolCall is a call that the agent made.
type ToolCall struct {
	Name           string `json:"name"`
	CallID         string `json:"callId"`
	ArgumentsBytes int    `json:"argumentsBytes"`
	Arguments      string `json:"arguments,omitempty"`
	Truncated      bool   `json:"truncated,omitempty"`
}

// sighting is a request as it was last seen.
type sighting struct {
	actors.Request
	snapshot *actors.Snapshot
}

func (d *Driver) awaitTurn(ctx context.Context, caller Caller, p Prompt, receipt reply.Receipt) *Turn {
	var latest atomic.Pointer[sighting]
	latest.Store(&sighting{snapshot: &actors.Snapshot{}})
	seen := func(snapshot *actors.Snapshot, request actors.Request) { latest.Store(&sighting{request, snapshot}) }
	timeout := milliseconds(cmp.Or(p.TimeoutMs, d.config.PromptTimeoutMs))

	stopProgress := reportProgress(caller.Progress, &latest)
	timedOut, err := d.service.AwaitOutcome(ctx, receipt, timeout, seen)
	stopProgress()
	if err != nil && caller.Withdrew() {
		timedOut, err = d.stopTurn(context.WithoutCancel(ctx), receipt, seen)
	}
	turn := describeTurn(*latest.Load(), p)
	turn.TimedOut = timedOut && err == nil
	if err != nil {
		const failed = "the prompt was accepted, but the wait failed; check session_status: "
		turn.Failure = status.Unreadable(failed + err.Error())
	}
	return turn
}

// stopTurn cancels a request whose caller has withdrawn, and waits for it to end.
func (d *Driver) stopTurn(
	ctx context.Context, receipt reply.Receipt, seen func(*actors.Snapshot, actors.Request),
) (timedOut bool, err error) {
	_, err = d.service.Cancel(ctx, service.Cancellation{SessionID: receipt.SessionID, OnlyRequest: receipt.RequestID})
	if err != nil {
		return false, err
	}
	return d.service.AwaitOutcome(ctx, receipt, milliseconds(int64(d.config.CallTimeoutMs)), seen)
}

// reportProgress reports until it is stopped, and never after.
func reportProgress(report func(time.Duration, string), latest *atomic.Pointer[sighting]) (stop func()) {
	if report == nil {
		return func() {}
	}
	start, done, ticker := time.Now(), make(chan struct{}), time.NewTicker(progressInterval)
	var reporting sync.WaitGroup
	reporting.Go(func() {
		defer ticker.Stop()
		for {
			select {
			case <-ticker.C:
				elapsed := time.Since(start)
				report(elapsed, latest.Load().progress(elapsed))
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		reporting.Wait()
	}
}

func (s *sighting) progress(elapsed time.Duration) string {
	if s.Turn == 0 {
		return fmt.Sprintf("queued, %.0fs elapsed", elapsed.Seconds())
	}
	quiet := max(0, time.Since(time.UnixMilli(s.snapshot.LastTime)))
	const running = "turn %d: %d tool call(s), %.0fs elapsed, log quiet for %.0fs"
	return fmt.Sprintf(running, s.Turn, s.Work.ToolCalls, elapsed.Seconds(), quiet.Seconds())
}

func describeTurn(seen sighting, p Prompt) *Turn {
	turn := &Turn{
		ReplyChars: utf8.RuneCountInString(seen.Text),
		Models:     []string{},
		ToolCalls:  []ToolCall{},
		Turn:       nilIfZero(seen.Turn),
		Aborted:    seen.Status == status.Cancelled,
		Failure:    seen.Trouble(seen.snapshot.LogFault),
		Waiting:    seen.Asks,
		numbers:    seen.Turns,
	}
	turn.Reply, turn.ReplyTruncated = head(seen.Text, p.MaxReplyChars)
	// A fault that hides these turns is in the snapshot too.
	entries, _ := logtail.Transcript(seen.snapshot.Task.LogPath)
	for _, entry := range entries {
		if !slices.Contains(seen.Turns, entry.Turn) || entry.Inherited || entry.Seq > seen.snapshot.LastSeq {
			continue
		}
		switch data := entry.Data.(type) {
		case logtail.Reply:
			turn.addModel(data.Route)
		case logtail.ToolCall:
			turn.addCall(data, p)
		case logtail.TurnEnd:
			if seen.Over() {
				turn.TurnEndReason, turn.DurationMs = endingOf(data), new(max(0, entry.Time-seen.StartedAt))
			}
		}
	}
	return turn
}

func (t *Turn) addModel(route logtail.Route) {
	if model := route.Provider + "/" + route.Model; !slices.Contains(t.Models, model) {
		t.Models = append(t.Models, model)
	}
}

func (t *Turn) addCall(made logtail.ToolCall, p Prompt) {
	if p.ToolCalls == "none" {
		return
	}
	call := ToolCall{Name: made.Name, CallID: made.ID, ArgumentsBytes: len(made.Arguments)}
	if p.ToolCalls == "full" {
		call.Arguments, call.Truncated = head(made.Arguments, cmp.Or(p.MaxArgumentChars, defaultArgumentChars))
	}
	t.ToolCalls = append(t.ToolCalls, call)
}

// addUsage sums its own turns among a session's.
func (t *Turn) addUsage(byTurn []usage.Turn) {
	for _, billed := range byTurn {
		if !slices.Contains(t.numbers, billed.Turn) {
			continue
		}
		t.Usage = cmp.Or(t.Usage, &usage.Turn{Turn: t.numbers[0]})
		t.Usage.Steps += billed.Steps
		t.Usage.Tokens = t.Usage.Plus(billed.Tokens)
	}
}
