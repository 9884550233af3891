package transport

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const progressInterval = time.Minute

// showProgress keeps a client from giving up on a silent call, if the request has a token for it. Claude Code does
// so without a word, after five minutes over HTTP and thirty on stdio, and takes only progress as a sign of life.
// Nothing more is sent once stop has returned.
func showProgress(ctx context.Context, request []byte) (stop func()) {
	token := gjson.GetBytes(request, "params._meta.progressToken")
	if !token.Exists() {
		return func() {}
	}
	exchange, began := ExchangeOf(ctx), time.Now()
	// A timer, since a goroutine for each of thousands of open waits would cost their stacks.
	var mu sync.Mutex
	var timer *time.Timer
	stopped := false
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(progressInterval, func() {
		mu.Lock()
		defer mu.Unlock()
		// A tool that has sent a notification shows its own progress.
		if stopped || ctx.Err() != nil || exchange.notified.Load() {
			return
		}
		params := map[string]any{"progressToken": json.RawMessage(token.Raw), "progress": time.Since(began).Seconds()}
		_ = exchange.notify(notification("notifications/progress", params))
		timer.Reset(progressInterval)
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		stopped = true
		timer.Stop()
	}
}
