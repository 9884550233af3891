package logtail

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
)

// Detail says how much text events carry.
type Detail bool

const (
	// Brief keeps only the assistant's text.
	Brief Detail = false
	// Full also keeps prompts, tool arguments and tool results.
	Full Detail = true
)

// decoders turn a row's data into an event's, or nil. Strings are cloned,
// because the row's memory is reused for the next frame.
var decoders = map[string]func(data gjson.Result, detail Detail) any{
	"agent/inbox/spliced":       decodeSplice,
	"turn/start":                func(gjson.Result, Detail) any { return TurnStart{} },
	"step/start":                func(gjson.Result, Detail) any { return StepStart{} },
	"turn/end":                  decodeTurnEnd,
	"user/message":              func(data gjson.Result, detail Detail) any { return decodeMessage(data, detail) },
	"assistant/message":         decodeReply,
	"assistant/attempt":         func(data gjson.Result, _ Detail) any { return usageEvent(streamUsage(data)) },
	"assistant/chunk":           decodeChunk,
	"compaction/summary":        decodeCompaction,
	"request/header":            decodeRequestHeader,
	"tool/call":                 decodeCall,
	"tool/code-dispatch-start":  decodeCall,
	"tool/ptc-dispatch-start":   decodeCall,
	"tool/result":               decodeResult,
	"tool/code-dispatch":        decodeNestedResult,
	"tool/ptc-dispatch":         decodeNestedResult,
	"llm/retry":                 decodeRetry,
	"llm/retry-started":         func(gjson.Result, Detail) any { return RetryStart{} },
	"session/title":             func(data gjson.Result, _ Detail) any { return Title(field(data, "title")) },
	"session/end-seed":          decodeSeedEnd,
	"subagent/catalog":          decodeSubagent,
	"subagent/descriptor":       decodeSubagentLabel,
	"tool-workflow/agent-start": decodeSubagent,
	"goal/change":               decodeGoal,
	"job/registered":            decodeJobStart,
	"job/settled":               decodeJobEnd,
	"todo/write":                decodeTodos,
	"deliverables/presented":    decodePresented,
	"working-directory/change":  decodeDirectory,
	"workspace-root/change":     decodeDirectory,
	"approval/asked":            decodeApprovalAsked,
	"approval/decided":          decodeApprovalDecided,
}

func field(value gjson.Result, path string) string { return strings.Clone(value.Get(path).String()) }

func decodeChunk(data gjson.Result, _ Detail) any {
	return usageEvent(decodeUsage(data.Get("chunk.usage")))
}

func decodeCompaction(data gjson.Result, _ Detail) any {
	return Compaction{decodeUsage(data.Get("usage"))}
}

func decodeRequestHeader(data gjson.Result, _ Detail) any {
	return decodeRoute(data.Get("header.config"))
}

func decodeSplice(data gjson.Result, detail Detail) any {
	splice := Splice{
		Target:   field(data, "target"),
		Start:    int(data.Get("start").Int()),
		Removed:  int(data.Get("removedCount").Int()),
		Canceled: data.Get("outcome").Exists(),
	}
	for _, message := range data.Get("inserted").Array() {
		splice.Inserted = append(splice.Inserted, decodeMessage(message, detail))
	}
	return splice
}

func decodeMessage(data gjson.Result, detail Detail) Message {
	source := data.Get("source")
	message := Message{ID: field(data, "id"), RPCID: field(source, "rpcId"), Source: field(source, "kind")}
	if message.Source != "user" {
		message.From = decodeSender(message, data, source)
		message.Note = decodeNote(message, data)
	}
	if detail == Full {
		content := data.Get("content")
		message.Text = textOf(content, "\n")
		message.Images = len(content.Get(`#(type=="image")#.type`).Array())
	}
	return message
}

func textOf(content gjson.Result, separator string) string {
	var parts []string
	for _, block := range content.Array() {
		if block.Get("type").Str == "text" {
			parts = append(parts, block.Get("text").Str)
		}
	}
	return strings.Clone(strings.Join(parts, separator))
}

func decodeTurnEnd(data gjson.Result, _ Detail) any {
	reason := data.Get("reason")
	end := TurnEnd{Kind: field(reason, "kind"), Cause: field(reason, "reason.kind"), Note: field(reason, "reason.reason")}
	if failure := reason.Get("error"); failure.Exists() {
		end.Error = &Failure{Code: field(failure, "code"), Message: field(failure, "message")}
	}
	return end
}

// messageOf allows for early v0 logs, in which the data is itself the message.
func messageOf(data gjson.Result) gjson.Result {
	if message := data.Get("message"); message.Exists() {
		return message
	}
	return data
}

func decodeReply(data gjson.Result, _ Detail) any {
	var reply Reply
	// One pass over each object, since a reply's reasoning and stream are long.
	var take func(key, value gjson.Result) bool
	take = func(key, value gjson.Result) bool {
		switch key.Str {
		case "message":
			value.ForEach(take)
		case "id":
			reply.ID = strings.Clone(value.Str)
		case "content":
			reply.Text = textOf(value, "")
		case "source":
			reply.Route = decodeRoute(value)
		case "usage":
			reply.Usage = decodeUsage(value)
		}
		return true
	}
	if data.ForEach(take); reply.Usage == nil {
		reply.Usage = streamUsage(data)
	}
	return reply
}

func decodeRoute(data gjson.Result) Route {
	return Route{
		Provider: field(data, "provider"), Model: field(data, "model"), ReasoningEffort: field(data, "reasoningEffort"),
	}
}

// streamUsage is the last count in the stream that v2 and later embed.
func streamUsage(data gjson.Result) (usage *Usage) {
	for _, record := range data.Get("stream").Array() {
		if found := decodeUsage(record.Get("chunk.usage")); found != nil {
			usage = found
		}
	}
	return usage
}

func usageEvent(usage *Usage) any {
	if usage == nil {
		return nil
	}
	return *usage
}

func decodeUsage(data gjson.Result) *Usage {
	if !data.IsObject() {
		return nil
	}
	readable := true
	count := func(name string, required bool) int64 {
		value := data.Get(name)
		whole := value.Type == gjson.Number && value.Num >= 0 && value.Num == float64(value.Int())
		readable = readable && (whole || !required && value.Type == gjson.Null)
		return value.Int()
	}
	tokens := newTokens(count("inputTokens", true), count("cacheReadTokens", false), count("cacheWriteTokens", false),
		count("outputTokens", true))
	if !readable {
		return &Usage{Unreadable: true}
	}
	return &Usage{Tokens: tokens}
}

func decodeCall(data gjson.Result, detail Detail) any {
	call := ToolCall{ID: field(data, "callId"), Name: field(data, "name")}
	if call.ID == "" {
		call.ID = field(data, "subCallId")
	}
	if strings.HasPrefix(call.Name, "job_") {
		// The arguments are JSON in a string, or an object in a nested call.
		call.JobID = field(gjson.Parse(data.Get("arguments").String()), "job_id")
	}
	if detail == Full {
		call.Arguments = field(data, "arguments")
	}
	return call
}

func decodeResult(data gjson.Result, detail Detail) any {
	message := messageOf(data)
	body := message
	// Up to v3 the result is wrapped in a block of a user message.
	if message.Get("content.0.type").Str == "tool-result" {
		body = message.Get("content.0")
	}
	return resultOf(cmp.Or(field(message, "source.callId"), field(message, "callId")), body, detail)
}

func decodeNestedResult(data gjson.Result, detail Detail) any {
	return resultOf(field(data, "subCallId"), data, detail)
}

func decodeRetry(data gjson.Result, _ Detail) any {
	return Retry{
		Attempt:    int(data.Get("retry").Int()),
		MaxRetries: int(data.Get("maxRetries").Int()),
		DelayMs:    data.Get("delayMs").Int(),
		Error:      Failure{Code: field(data, "failure.code"), Message: field(data, "failure.message")},
	}
}

func decodeSeedEnd(data gjson.Result, _ Detail) any {
	if data.Get("inherited").Bool() {
		return SeedEnd{}
	}
	return Reloaded{}
}
