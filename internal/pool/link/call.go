package link

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"

	"dshmcp/internal/dsh/bridge"
)

// Call is a subject, with the types of what is asked and answered there. Its errors are the bridge's, since many
// calls end at a plugin: a Refusal, ErrNoHost if nothing was done, and ErrInDoubt if that is not known.
type Call[Request, Reply any] string

type envelope[Reply any] struct {
	Value   Reply           `json:"value"`
	Refusal *bridge.Refusal `json:"refusal,omitempty"`
}

// Codes under which the bridge's other errors travel.
const (
	codeNoHost  = "no-host"
	codeInDoubt = "in-doubt"
)

// unreached is one of those errors, in the words of the other side.
type unreached struct {
	error
	message string
}

func (u unreached) Error() string { return u.message }
func (u unreached) Unwrap() error { return u.error }

// Unreached is an ErrNoHost with a message of its own.
func Unreached(format string, args ...any) error {
	return unreached{bridge.ErrNoHost, fmt.Sprintf(format, args...)}
}

// Ask waits for as long as ctx allows.
func (c Call[Request, Reply]) Ask(ctx context.Context, conn *nats.Conn, request Request) (reply Reply, err error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	message, err := conn.RequestWithContext(ctx, string(c), encoded)
	if errors.Is(err, nats.ErrNoResponders) {
		return reply, Unreached("the other machine is not connected")
	}
	var answer envelope[Reply]
	if err == nil {
		err = json.Unmarshal(message.Data, &answer)
	}
	switch refusal := answer.Refusal; {
	case err != nil:
		return reply, unreached{bridge.ErrInDoubt, "the other machine did not answer: " + err.Error()}
	case refusal == nil:
		return answer.Value, nil
	case refusal.Code == codeNoHost:
		return reply, unreached{bridge.ErrNoHost, refusal.Message}
	case refusal.Code == codeInDoubt:
		return reply, unreached{bridge.ErrInDoubt, refusal.Message}
	}
	return reply, answer.Refusal
}

// maxAnswering bounds the requests of one subject that are in hand at once.
const maxAnswering = 64

// Answer serves the subject until the connection ends.
func (c Call[Request, Reply]) Answer(
	ctx context.Context, conn *nats.Conn, answer func(context.Context, Request) (Reply, error),
) error {
	inHand := make(chan struct{}, maxAnswering)
	_, err := conn.Subscribe(string(c), func(message *nats.Msg) {
		inHand <- struct{}{}
		go func() {
			defer func() { <-inHand }()
			reply, err := answerSafely(ctx, message.Data, answer)
			encoded, _ := json.Marshal(envelope[Reply]{reply, refusalOf(err)})
			// Should this fail, the asker's time runs out.
			_ = message.Respond(encoded)
		}()
	})
	return err
}

func answerSafely[Request, Reply any](
	ctx context.Context, encoded []byte, answer func(context.Context, Request) (Reply, error),
) (reply Reply, err error) {
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("internal error: %v", reason)
		}
	}()
	var request Request
	if err := json.Unmarshal(encoded, &request); err != nil {
		return reply, err
	}
	return answer(ctx, request)
}

func refusalOf(err error) *bridge.Refusal {
	switch refusal, isRefusal := errors.AsType[*bridge.Refusal](err); {
	case err == nil:
		return nil
	case errors.Is(err, bridge.ErrInDoubt):
		return &bridge.Refusal{Code: codeInDoubt, Message: err.Error()}
	case errors.Is(err, bridge.ErrNoHost):
		return &bridge.Refusal{Code: codeNoHost, Message: err.Error()}
	case isRefusal:
		return refusal
	}
	return &bridge.Refusal{Code: "internal", Message: err.Error()}
}
