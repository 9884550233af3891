package lab

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
)

// answer streams one answer of the model, in the form of one wire.
type answer interface {
	think(text string)
	say(text string)
	call(tool, arguments string)
	// end takes the reason as the chat wire names it: stop, tool_calls or length.
	end(reason string, tokens Tokens)
	// fail sends an error in place of the rest.
	fail(cause object)
}

// chatAnswer is the wire of DSH 0.1: chat completions.
type chatAnswer struct {
	w     http.ResponseWriter
	calls int
}

func (a *chatAnswer) send(delta object) {
	sendEvent(a.w, object{"choices": []object{{"delta": delta}}})
}
func (a *chatAnswer) think(text string) { a.send(object{"reasoning_content": text}) }
func (a *chatAnswer) say(text string)   { a.send(object{"content": text}) }

func (a *chatAnswer) fail(cause object) { sendEvent(a.w, object{"error": cause}) }

func (a *chatAnswer) call(tool, arguments string) {
	a.send(object{"tool_calls": []object{{
		"index": a.calls, "id": "call_" + rand.Text(), "type": "function",
		"function": object{"name": tool, "arguments": arguments},
	}}})
	a.calls++
}

func (a *chatAnswer) end(reason string, tokens Tokens) {
	sendEvent(a.w, object{
		"choices": []object{{"delta": object{}, "finish_reason": reason}},
		"usage": object{
			"prompt_tokens": tokens.Input + tokens.CacheHit, "completion_tokens": tokens.Output,
			"prompt_cache_hit_tokens": tokens.CacheHit, "prompt_cache_miss_tokens": tokens.Input,
		},
	})
	_, _ = io.WriteString(a.w, "data: [DONE]\n\n")
}

// messagesAnswer is the wire of DSH 0.2: Anthropic's Messages, where an answer is a row of typed blocks.
type messagesAnswer struct {
	w       http.ResponseWriter
	started bool
	blocks  int    // how many have ended
	open    string // the type of the block being streamed, if any
}

var stopReasons = map[string]string{"stop": "end_turn", "tool_calls": "tool_use", "length": "max_tokens"}

func (a *messagesAnswer) think(text string) {
	a.enter(object{"type": "thinking", "thinking": ""})
	a.add(object{"type": "thinking_delta", "thinking": text})
}

func (a *messagesAnswer) say(text string) {
	a.enter(object{"type": "text", "text": ""})
	a.add(object{"type": "text_delta", "text": text})
}

func (a *messagesAnswer) call(tool, arguments string) {
	a.enter(object{"type": "tool_use", "id": "call_" + rand.Text(), "name": tool, "input": object{}})
	a.add(object{"type": "input_json_delta", "partial_json": arguments})
	a.leave()
}

func (a *messagesAnswer) end(reason string, tokens Tokens) {
	a.leave()
	a.send("message_delta", object{
		"delta": object{"stop_reason": stopReasons[reason]},
		"usage": object{
			"input_tokens": tokens.Input, "cache_read_input_tokens": tokens.CacheHit, "output_tokens": tokens.Output,
		},
	})
	a.send("message_stop", object{})
}

func (a *messagesAnswer) fail(cause object) { a.send("error", object{"error": cause}) }

// enter starts a block, unless one of its type is open.
func (a *messagesAnswer) enter(block object) {
	if a.open == block["type"] {
		return
	}
	a.leave()
	a.open = fmt.Sprint(block["type"])
	a.send("content_block_start", object{"index": a.blocks, "content_block": block})
}

func (a *messagesAnswer) add(delta object) {
	a.send("content_block_delta", object{"index": a.blocks, "delta": delta})
}

func (a *messagesAnswer) leave() {
	if a.open == "" {
		return
	}
	a.send("content_block_stop", object{"index": a.blocks})
	a.open = ""
	a.blocks++
}

func (a *messagesAnswer) send(eventType string, event object) {
	if !a.started {
		a.started = true
		a.send("message_start",
			object{"message": object{"id": "msg_" + rand.Text(), "role": "assistant", "usage": object{}}})
	}
	event["type"] = eventType
	a.w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(a.w, "event: %s\n", eventType)
	sendEvent(a.w, event)
}
