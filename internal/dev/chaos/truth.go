package main

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"
)

// truth is a session as its log has it. This reader shares no code with dshmcp's.
type truth struct {
	id, parent string
	children   []*truth
	// turns lists, for each request id, the turns that took it.
	turns        map[string][]int64
	lastTurn     int64
	ending, text map[int64]string
	goalPhase    string
	// attempted are the reports that the agent made, and acknowledged those that it was told were saved.
	attempted, acknowledged []string
	tokens, commands        int64

	queues  map[string][]string // request ids, by the inbox's target
	reports map[string]string   // by the id of their call
}

// readTruths reads every log of a home, subagents' too, by session id.
func readTruths(home string) (map[string]*truth, error) {
	decoder, err := zstd.NewReader(nil)
	if err != nil {
		return nil, err
	}
	defer decoder.Close()
	logs, err := filepath.Glob(filepath.Join(home, "sessions", "*", "*", "session*.jsonl.zstd"))
	if err != nil {
		return nil, err
	}
	truths := map[string]*truth{}
	for _, log := range logs {
		frames, err := os.ReadFile(log)
		if err != nil {
			return nil, err
		}
		// A kill can tear the last frame of a log that DSH never opens again. The rows before it still count.
		rows, err := decoder.DecodeAll(frames, nil)
		if err != nil {
			fmt.Fprintf(os.Stderr, "chaos: %s: %v\n", log, err)
		}
		t := foldRows(rows)
		truths[t.id] = t
	}
	for _, t := range truths {
		if parent := truths[t.parent]; parent != nil {
			parent.children = append(parent.children, t)
		}
	}
	return truths, nil
}

func foldRows(rows []byte) *truth {
	t := &truth{
		turns: map[string][]int64{}, ending: map[int64]string{}, text: map[int64]string{},
		queues: map[string][]string{}, reports: map[string]string{},
	}
	for row := range bytes.Lines(rows) {
		t.apply(gjson.ParseBytes(row))
	}
	return t
}

func (t *truth) apply(row gjson.Result) {
	switch data := row.Get("data"); row.Get("type").Str {
	case "session":
		t.id, t.parent = row.Get("id").Str, row.Get("parentSession").Str
	case "turn/start":
		t.lastTurn = data.Get("turn").Int()
	case "turn/end":
		t.ending[t.lastTurn] = data.Get("reason.kind").Str
	case "goal/change":
		t.goalPhase = data.Get("goal.phase").Str
	case "assistant/message":
		t.text[t.lastTurn] = data.Get(`message.content.#(type=="text").text`).Str
		for _, count := range data.Get("usage.[inputTokens,cacheReadTokens,outputTokens]").Array() {
			t.tokens += count.Int()
		}
	case "tool/call":
		t.call(data)
	case "tool/result":
		report, isReport := t.reports[data.Get("message.source.callId").Str]
		// Log format 4 marks a failure on the message, and the earlier ones on its content.
		failed := data.Get("message.isError").Bool() || data.Get("message.content.0.isError").Bool()
		if isReport && !failed {
			t.acknowledged = append(t.acknowledged, report)
		}
	case "agent/inbox/spliced":
		t.splice(data)
	}
}

func (t *truth) call(data gjson.Result) {
	switch data.Get("name").Str {
	case "bash":
		t.commands++
	case "report_to_codex":
		report := gjson.Get(data.Get("arguments").Str, "message").Str
		t.reports[data.Get("callId").Str] = report
		t.attempted = append(t.attempted, report)
	}
}

// splice follows the inbox. A removal with no outcome means that the open turn took the message.
func (t *truth) splice(data gjson.Result) {
	target, start := data.Get("target").Str, int(data.Get("start").Int())
	end := start + int(data.Get("removedCount").Int())
	if !data.Get("outcome").Exists() {
		for _, id := range t.queues[target][start:end] {
			t.turns[id] = append(t.turns[id], t.lastTurn)
		}
	}
	var inserted []string
	for _, message := range data.Get("inserted").Array() {
		inserted = append(inserted, message.Get("source.rpcId").Str)
	}
	t.queues[target] = slices.Replace(t.queues[target], start, end, inserted...)
}

// descendants totals the logs of the session's subagents, at any depth.
func (t *truth) descendants() (tokens, commands int64) {
	for _, child := range t.children {
		belowTokens, belowCommands := child.descendants()
		tokens += child.tokens + belowTokens
		commands += child.commands + belowCommands
	}
	return tokens, commands
}

var statusOfEnding = map[string]string{
	"completed": "completed", "error": "failed", "max-tokens": "failed", "aborted": "cancelled", "interrupted": "interrupted",
}

// ended is the status and output that the logs give a request, which a turn has taken.
func (t *truth) ended(r *request) (status, output string) {
	if r.kind == plain || r.kind == background {
		turn := t.turns[r.id][0]
		return statusOfEnding[t.ending[turn]], t.text[turn]
	}
	// The request is its task's last, so every later turn is its work too.
	status, output = statusOfEnding[t.ending[t.lastTurn]], t.text[t.lastTurn]
	switch {
	case t.goalPhase == "blocked" && status == "completed":
		return "blocked", output
	case status == "completed" && output != r.answer():
		return "interrupted", output // a crash came between two turns of the work
	}
	return status, output
}
