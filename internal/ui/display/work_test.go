package display

import (
	"testing"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
)

func TestLiveLineShowsProgressAndAllTokens(t *testing.T) {
	state := reply.State{
		Phase:     "subagents",
		Subagents: 2,
		Progress:  status.Progress{GoalRound: 3, Todos: logtail.Todos{Done: 1, Total: 4, Current: "Mend"}},
	}
	request := actors.Request{View: status.View{
		Work:          status.Effort{ToolCalls: 7},
		Usage:         logtail.Tokens{Total: 100},
		SubagentUsage: logtail.Tokens{Total: 200},
	}}
	const want = "waiting for subagents, goal round 3, 1 of 4 steps done (now: Mend), 2 subagents at work, " +
		"7 tool calls, 300 tokens"
	if got := liveLine(state, request); got != want {
		t.Errorf("the line is %q", got)
	}
}
