package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/service"
	"dshmcp/internal/service/usage"
)

const (
	maxPromptImages = 4
)

// Prompt is one message for a session.
type Prompt struct {
	SessionRef
	Prompt           string  `json:"prompt" trim:"yes" doc:"May be omitted with images."`
	Images           []Place `json:"images" doc:"At most 4 png, jpeg, webp or gif files."`
	IdempotencyKey   string  `json:"idempotencyKey" trim:"yes" doc:"A repeat with it sends nothing, and returns or awaits the first one's turn."`
	Mode             string  `json:"mode" enum:"queue,steer" doc:"queue (default): run after the current turn. steer: join it."`
	Wait             *bool   `json:"wait" doc:"true (default): wait for the turn. Cancelling the call then stops it."`
	TimeoutMs        int64   `json:"timeoutMs" min:"1" max:"86400000" doc:"For wait; the turn goes on. Default: the setting session.prompt_timeout_ms."`
	ToolCalls        string  `json:"toolCalls" enum:"summary,full,none" doc:"summary (default): names and sizes. full: arguments too."`
	MaxArgumentChars int     `json:"maxArgumentChars" min:"1" doc:"For full. Default 4000."`
	MaxReplyChars    int     `json:"maxReplyChars" min:"1"`
}

// Caller is the client behind a Prompt.
type Caller struct {
	ID         string
	WantsUsage bool
	// Progress is nil unless the client asked for it.
	Progress func(elapsed time.Duration, message string)
	// Withdrew reports whether the client cancelled the call, rather than merely going away.
	Withdrew func() bool
}

// Prompted is a receipt and, after a wait, the turn.
type Prompted struct {
	Accepted         bool        `json:"accepted"`
	RequestID        string      `json:"requestId"`
	Replayed         bool        `json:"replayed,omitempty"`
	Turn             *Turn       `json:"turn,omitempty"`
	Session          *usage.Bill `json:"session,omitempty"`
	UsageUnavailable bool        `json:"usageUnavailable,omitempty"`
	Reason           string      `json:"reason,omitempty"`
}

// SendPrompt sends exactly once, and makes the session a task.
func (d *Driver) SendPrompt(ctx context.Context, caller Caller, p Prompt) (Prompted, error) {
	message, err := d.compose(ctx, p)
	if err != nil {
		return Prompted{}, err
	}
	reply := Prompted{Accepted: true}
	reply.Replayed, err = d.service.WasSent(ctx, message.Key)
	if err != nil {
		return reply, err
	}
	if err := d.service.Starter().NeedDSH(ctx); err != nil {
		return reply, err
	}
	// Unlike a delegation, this tool promises to leave an archived session alone.
	host, _ := d.plugin.SessionState(ctx, message.Task.SessionID) // if DSH cannot be asked, the send says why
	if host.Archived && !reply.Replayed {
		return reply, errors.New("the session is archived, so nothing was sent; unarchive or fork it")
	}
	if ctx.Err() != nil {
		return reply, ctx.Err()
	}
	message.Caller = caller.ID
	if unlessFalse(p.Wait) {
		message.Caller = news.PromptCaller
	}
	receipt, err := d.service.Send(ctx, message)
	if err != nil {
		return reply, err
	}
	// From here on an error would invite a resubmission of a prompt that is running.
	reply.RequestID = receipt.RequestID
	if unlessFalse(p.Wait) {
		reply.Turn = d.awaitTurn(ctx, caller, p, receipt)
	}
	if caller.WantsUsage {
		d.addBill(context.WithoutCancel(ctx), receipt.SessionID, &reply)
	}
	return reply, nil
}

func (d *Driver) compose(ctx context.Context, p Prompt) (message service.Prompt, err error) {
	if err := service.CheckLength("prompt", p.Prompt); err != nil {
		return message, err
	}
	switch {
	case p.Prompt == "" && len(p.Images) == 0:
		return message, errors.New("give a prompt, images or both")
	case len(p.Images) > maxPromptImages:
		return message, fmt.Errorf("a prompt takes at most %d images, not %d", maxPromptImages, len(p.Images))
	}
	message = service.Prompt{Mode: cmp.Or(p.Mode, "queue"), Text: p.Prompt, Identity: []any{p.Prompt}}
	if _, err := d.open(ctx, p.SessionID); err != nil {
		return message, err
	}
	message.Task, err = d.service.Adopt(ctx, p.SessionID)
	if err != nil {
		return message, err
	}
	if p.IdempotencyKey != "" {
		// A key means something only within its session.
		message.Key = message.Task.SessionID + "\x00" + p.IdempotencyKey
	}
	for _, place := range p.Images {
		image, err := d.ReadImage(ctx, place)
		if err == nil && image.MimeType == "image/bmp" {
			err = fmt.Errorf("%s is a bmp, and a prompt takes png, jpeg, webp or gif", image.Path)
		}
		if err != nil {
			return message, err
		}
		message.Images = append(message.Images, bridge.Part{
			Type: "image", MediaType: image.MimeType, Data: image.Data, Name: filepath.Base(image.Path),
		})
		message.Identity = append(message.Identity, sha256Of(image.Data))
	}
	return message, nil
}
