package codex

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/tidwall/gjson"
)

// WakeText is all that is ever queued. It reaches the model as the user's words, so it holds nothing of an agent's.
const WakeText = "[dshmcp, automatic] Your wait on DSH is over. Call dsh_wait for its news."

// threadID keeps out the names that `codex queue` also takes, which may be another thread's.
var threadID = regexp.MustCompile(`^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)

// Thread is a conversation that a queued message can wake. One goroutine uses it at a time.
type Thread struct {
	id     string
	client *Client

	signs signs
}

// Thread returns the thread of a turn, or why it cannot be woken. It looks for the thread's queue first,
// since a promise to wake that failed later would leave the conversation asleep.
func (c *Client) Thread(ctx context.Context, turn Turn) (*Thread, error) {
	switch {
	case !threadID.MatchString(turn.Thread):
		return nil, errors.New("the client is not Codex, and does not declare MCP Tasks")
	case turn.trigger == "exec":
		return nil, errors.New("codex exec ends with its turn")
	case turn.source != "" && turn.source != "user":
		return nil, fmt.Errorf("a thread of the kind %q has no user's queue", turn.source)
	}
	home, isKnown := c.reachable.Load(turn.Thread)
	if !isKnown {
		err := withAppServer(ctx, func(server *appServer) error {
			home = server.home
			_, err := server.queued(turn.Thread)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("%w; if CODEX_HOME is set, run dshmcp setup again", err)
		}
		c.reachable.Store(turn.Thread, home)
	}
	return &Thread{id: turn.Thread, client: c, signs: signsIn(home.(string))}, nil
}

// Ring queues the wake-up. A thread that is closed gets it when it is resumed.
func (t *Thread) Ring(ctx context.Context) error {
	_, err := run(ctx, "queue", "--thread", t.id, "--message="+WakeText)
	return err
}

// TakeBack removes a wake-up whose turn has not begun.
func (t *Thread) TakeBack(ctx context.Context) error {
	return withAppServer(ctx, func(server *appServer) error {
		queued, err := server.queued(t.id)
		for _, message := range queued {
			if err == nil && message.Get("input.0.text").Str == WakeText {
				params := object{"threadId": t.id, "queuedSubmissionId": message.Get("id").Str}
				_, err = server.call("thread/queue/delete", params)
			}
		}
		return err
	})
}

func (a *appServer) queued(thread string) ([]gjson.Result, error) {
	list, err := a.call("thread/queue/list", object{"threadId": thread})
	return list.Get("data").Array(), err
}

// Doubt is how long to hold a wake-up back, because the thread may have been closed a moment ago.
func (t *Thread) Doubt() time.Duration {
	return t.signs.look(t.client.threadStartedAt.Load())
}
