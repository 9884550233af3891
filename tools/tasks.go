package tools

import (
	"context"
	"errors"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"dshmcp/persistence"
	"dshmcp/tools/transport"
	"dshmcp/tools/wake"
)

// The MCP Tasks extension lets a call go on in the background, while its client polls for the result.
// Such a task is one of our wakes, and has nothing to do with DSH's tasks.

const (
	tasksExtension = "io.modelcontextprotocol/tasks"
	// taskPollInterval costs the client no model request, and us the reading of one row.
	taskPollInterval = time.Second
)

// task is a wake in the extension's words.
type task struct {
	ResultType     string              `json:"resultType"`
	TaskID         string              `json:"taskId"`
	Status         string              `json:"status"`
	StatusMessage  string              `json:"statusMessage,omitempty"`
	CreatedAt      string              `json:"createdAt"`
	LastUpdatedAt  string              `json:"lastUpdatedAt"`
	TTLMs          int64               `json:"ttlMs"`
	PollIntervalMs int64               `json:"pollIntervalMs"`
	Result         *mcp.CallToolResult `json:"result,omitempty"`
}

func taskOf(w wake.Wake, resultType string) task {
	t := task{
		ResultType: resultType, TaskID: w.ID, Status: "working",
		CreatedAt: w.CreatedAt.UTC().Format(time.RFC3339), LastUpdatedAt: w.UpdatedAt.UTC().Format(time.RFC3339),
		TTLMs: persistence.WakeLife.Milliseconds(), PollIntervalMs: taskPollInterval.Milliseconds(),
	}
	switch w.State {
	case persistence.WakeTold:
		t.Status, t.Result = "completed", mcp.NewToolResultText(w.Reply)
	case persistence.WakeFailed:
		t.Status, t.Result = "completed", mcp.NewToolResultError("dsh_wait failed: "+w.Reply)
	case persistence.WakeDisarmed:
		t.Status, t.StatusMessage = "cancelled", "Another call has taken this wait's place. No DSH task was stopped."
	default:
		t.StatusMessage = "Waiting for news of DSH's tasks."
	}
	return t
}

// declaresTasks reads a request's _meta.
func declaresTasks(meta gjson.Result) bool {
	capabilities := meta.Get(gjson.Escape(mcp.MetaKeyClientCapabilities))
	return capabilities.Get("extensions." + gjson.Escape(tasksExtension)).IsObject()
}

func (s *Server) taskMethods() map[string]transport.Method {
	if !s.serves("delegate") {
		return nil
	}
	acknowledgement := object{"resultType": "complete"}
	return map[string]transport.Method{
		"tasks/get": s.taskMethod(s.getTask),
		// A wake asks its client nothing, so there is nothing to update.
		"tasks/update": s.taskMethod(func(context.Context, wake.Wake) (any, error) { return acknowledgement, nil }),
		"tasks/cancel": s.taskMethod(func(ctx context.Context, w wake.Wake) (any, error) {
			return acknowledgement, s.waker.Disarm(ctx, w.ID)
		}),
	}
}

// taskMethod makes the refusals that the extension asks of each of its methods.
func (s *Server) taskMethod(serve func(context.Context, wake.Wake) (any, error)) transport.Method {
	return func(ctx context.Context, params gjson.Result) (any, error) {
		if !declaresTasks(params.Get("_meta")) {
			return nil, &transport.Refusal{
				Code: mcp.MISSING_REQUIRED_CLIENT_CAPABILITY, Message: "the request must declare " + tasksExtension,
				Data: object{"requiredCapabilities": object{"extensions": object{tasksExtension: object{}}}},
			}
		}
		found, err := s.waker.Find(ctx, params.Get("taskId").Str)
		if errors.Is(err, wake.ErrNoWake) {
			return nil, &transport.Refusal{Code: mcp.INVALID_PARAMS, Message: err.Error()}
		}
		if err != nil {
			return nil, err
		}
		return serve(ctx, found)
	}
}

func (s *Server) getTask(ctx context.Context, w wake.Wake) (any, error) {
	exchange := transport.ExchangeOf(ctx)
	exchange.Identify(w.Caller)
	w, delivery, err := s.waker.Fetch(ctx, w)
	if err != nil {
		return nil, err
	}
	exchange.Carry(delivery)
	return taskOf(w, "complete"), nil
}
