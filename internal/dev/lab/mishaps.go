package lab

import (
	"context"
	"io"
	"maps"
	"net/http"
)

// A mishap is an answer that goes wrong: a slip of the model, or a fault of its provider. It never counts as a step.
// So one that stands in a script is played by every later call too, and one given to Despite is played once.

// Despite returns the step, played only after each of these mishaps has answered one call in its place.
func (s Step) Despite(mishaps ...Step) Step {
	s.Mishaps = mishaps
	return s
}

// cutShort is all that the model says before its output limit.
const cutShort = "I was about to say tha"

// BadArguments calls a tool with arguments that are not JSON. DSH 0.2 ends the turn with MALFORMED_RESPONSE.
func BadArguments() Step {
	return Step{Mishap: "arguments that are not JSON", Tool: "bash", RawArgs: `{"command": "echo "hello""}`}
}

// OutputLimit stops in mid-sentence. DSH ends the turn as max-tokens.
func OutputLimit() Step { return Step{Mishap: "output limit", Text: cutShort, Finish: "length"} }

// ReasoningAlone thinks, and then neither answers nor calls a tool. DSH ends the turn as completed.
func ReasoningAlone() Step {
	return Step{Mishap: "reasoning alone", Reasoning: "Let me see what to do next."}
}

// Busy is DeepSeek's status for an overloaded server. DSH's code is SERVER, and it tries again by itself.
func Busy() Step {
	return Step{Mishap: "busy provider", Status: http.StatusServiceUnavailable, Error: "Server Overloaded"}
}

// ClosedInQueue sends only keep-alive comments and then closes the stream, as DeepSeek does with a request that
// has waited for ten minutes. DSH's code is STREAM_CLOSED.
func ClosedInQueue() Step { return Step{Mishap: "closed in the queue", Break: breakInQueue} }

// ClosedInReply closes the stream in mid-reply. DSH's code is STREAM_CLOSED.
func ClosedInReply() Step {
	return Step{Mishap: "closed in a reply", Text: cutShort, Break: breakInReply}
}

// Overloaded sends an error inside a stream that began with status 200. DSH's code is SERVER, with no status.
func Overloaded() Step {
	return Step{Mishap: "error in a stream", Text: cutShort, Break: breakWithError}
}

// Mishaps tells how often each has been played, by its name.
func (m *Model) Mishaps() map[string]int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return maps.Clone(m.mishaps)
}

func (m *Model) tally(step Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if step.Mishap != "" {
		m.mishaps[step.Mishap]++
	}
}

// streamBreak is how a stream ends before its answer is whole.
type streamBreak string

const (
	breakInQueue   streamBreak = "queue"
	breakInReply   streamBreak = "reply"
	breakWithError streamBreak = "error"
)

func (m *Model) breakOff(ctx context.Context, w http.ResponseWriter, reply answer, step Step) {
	if step.Break == breakInQueue {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, ": keep-alive\n\n: keep-alive\n\n")
	} else {
		reply.say(step.Text)
	}
	if m.hold(ctx, step) && step.Break == breakWithError {
		reply.fail(object{"type": "overloaded_error", "message": "Overloaded"})
	}
}

// isStep tells the model's answers that played a step from its slips and its Waiting.
func (m Message) isStep() bool {
	return m.CallsTool || m.Text != "" && m.Text != Waiting && m.Text != cutShort
}
