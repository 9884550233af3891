package lab

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

// Model stands in for DeepSeek's API, on both of its wires, and plays the Script in each prompt.
type Model struct {
	URL      string
	server   *http.Server
	provider provider

	mu         sync.Mutex
	calls      map[string][]ModelCall // by session
	played     map[stepID]int
	mishaps    map[string]int
	attempts   map[attemptID]int // how many of a step's mishaps have been played
	gates      map[string]*gate
	taught     map[string]string // scripts, by the words that start them
	improviser atomic.Pointer[func(ModelCall) Step]
}

// ModelCall is one request from DSH. Requests for a title are not recorded.
type ModelCall struct {
	Model    string
	Effort   string // "off" when thinking is disabled
	Tools    []string
	System   string
	Messages []Message // without the system text
	Label    string    // empty with no script
	Step     int       // from 0
}

// Message is one message of a ModelCall; Role is user, assistant or tool.
type Message struct {
	Role, Text string
	CallsTool  bool
}

type stepID struct {
	label string
	step  int
}

// attemptID is the same for all of a session's calls for one step.
type attemptID struct {
	session string
	stepID
}

type gate struct {
	reached, opened chan struct{}
	reach, open     func()
}

// StartModel serves a scripted model on loopback.
func StartModel() (m *Model, err error) {
	m = &Model{
		calls: map[string][]ModelCall{}, played: map[stepID]int{}, gates: map[string]*gate{},
		mishaps: map[string]int{}, attempts: map[attemptID]int{}, taught: map[string]string{},
	}
	m.server, m.URL, err = serveLoopback(m.serve)
	return m, err
}

// Close stops the server and drops the calls that are held.
func (m *Model) Close() { _ = m.server.Close() }

// Calls returns a session's calls so far, retries included.
func (m *Model) Calls(sessionID string) []ModelCall {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.calls[sessionID])
}

// Count tells how often a step (from 0) of the labelled script began, in any
// session, not counting the mishaps before it. A prompt ran
// once if Count(label, 0) is 1.
func (m *Model) Count(label string, step int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.played[stepID{label, step}]
}

// Teach makes a prompt that has these words play the steps. It is for a text that must reach DSH as it is written.
func (m *Model) Teach(words string, steps ...Step) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.taught[words] = Script(words, steps...)
}

// Improvise answers each call that has no script. It is for an agent or a reviewer that acts on what it is told.
func (m *Model) Improvise(choose func(ModelCall) Step) { m.improviser.Store(&choose) }

// withTaughtScripts returns the messages as if each prompt had carried the script that its words were taught.
func (m *Model) withTaughtScripts(messages []Message) []Message {
	m.mu.Lock()
	defer m.mu.Unlock()
	messages = slices.Clone(messages)
	for words, script := range m.taught {
		for i, message := range messages {
			if strings.Contains(message.Text, words) {
				messages[i].Text += script
			}
		}
	}
	return messages
}

// Open lets every call through the gate, from now on.
func (m *Model) Open(gate string) { m.gate(gate).open() }

// Reached waits until a call has come to the gate.
func (m *Model) Reached(ctx context.Context, gate string) error {
	select {
	case <-m.gate(gate).reached:
		return nil
	case <-ctx.Done():
		return fmt.Errorf("no model call reached gate %q: %w", gate, ctx.Err())
	}
}

func (m *Model) gate(name string) *gate {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.gates[name] == nil {
		g := &gate{reached: make(chan struct{}), opened: make(chan struct{})}
		g.reach = sync.OnceFunc(func() { close(g.reached) })
		g.open = sync.OnceFunc(func() { close(g.opened) })
		m.gates[name] = g
	}
	return m.gates[name]
}

func (m *Model) serve(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return // DSH hung up
	}
	var reply answer
	switch r.URL.Path {
	case "/chat/completions":
		reply = &chatAnswer{w: w}
	case "/v1/messages":
		reply = &messagesAnswer{w: w}
	default:
		http.NotFound(w, r)
		return
	}
	if m.provider.hasRefusedKey(r) {
		m.refuse(r.Context(), w, Step{Status: http.StatusUnauthorized, Error: "Authentication Fails, Your api key is invalid"})
		return
	}
	refusal, leave := m.provider.enter()
	if refusal.Status != 0 {
		m.refuse(r.Context(), w, refusal)
		return
	}
	defer leave()
	call := parseModelCall(gjson.ParseBytes(body))
	step := Say("Scripted title")
	if len(call.Tools) > 0 {
		step = m.nextStep(r.Header.Get("x-deepseek-harness-session-id"), call)
	}
	m.tally(step)
	switch {
	case step.Status != 0:
		m.refuse(r.Context(), w, step)
	case step.Break != "":
		m.breakOff(r.Context(), w, reply, step)
	default:
		m.play(r.Context(), reply, step)
	}
}

// contentText reads content that is either a string or a list of parts.
func contentText(content gjson.Result) string {
	if !content.IsArray() {
		return content.Str
	}
	var parts []string
	for _, part := range content.Get("#.text").Array() {
		parts = append(parts, part.Str)
	}
	return strings.Join(parts, "\n")
}

// nextStep records the call and returns its step, or the mishap that is due before it.
func (m *Model) nextStep(session string, call ModelCall) Step {
	step, due := call.findStep(m.withTaughtScripts(call.Messages))
	if choose := m.improviser.Load(); choose != nil && call.Label == "" {
		step = (*choose)(call)
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls[session] = append(m.calls[session], call)
	if !due {
		return Say(Waiting)
	}
	attempt := attemptID{session, stepID{call.Label, call.Step}}
	if played := m.attempts[attempt]; played < len(step.Mishaps) {
		m.attempts[attempt]++
		return step.Mishaps[played]
	}
	m.played[attempt.stepID]++
	return step
}

type object = map[string]any

func (m *Model) refuse(ctx context.Context, w http.ResponseWriter, step Step) {
	if !m.hold(ctx, step) {
		return
	}
	for name, value := range step.Headers {
		w.Header().Set(name, value)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(step.Status)
	message := cmp.Or(step.Error, fmt.Sprint("scripted failure ", step.Status))
	_ = json.NewEncoder(w).Encode(object{"error": object{"message": message}})
}

func (m *Model) play(ctx context.Context, reply answer, step Step) {
	const chunkSize = 2048
	text, tokens := []rune(step.Text), cmp.Or(step.Tokens, DefaultTokens)
	early := min(step.Early, len(text))
	for chunk := range slices.Chunk([]rune(step.Reasoning), chunkSize) {
		reply.think(string(chunk))
	}
	for chunk := range slices.Chunk(text[:early], chunkSize) {
		reply.say(string(chunk))
	}
	if !m.hold(ctx, step) {
		return
	}
	for chunk := range slices.Chunk(text[early:], chunkSize) {
		reply.say(string(chunk))
	}
	reason := "stop"
	for _, call := range append([]Step{step}, step.Also...) {
		if call.Tool != "" {
			reply.call(call.Tool, cmp.Or(call.RawArgs, argumentText(call.Args)))
			reason = "tool_calls"
		}
	}
	reply.end(cmp.Or(step.Finish, reason), tokens)
}

// hold waits out the step's gate and delay. It is false if DSH hung up first.
func (m *Model) hold(ctx context.Context, step Step) bool {
	if step.Gate != "" {
		gate := m.gate(step.Gate)
		gate.reach()
		select {
		case <-gate.opened:
		case <-ctx.Done():
			return false
		}
	}
	select {
	case <-time.After(step.Delay):
		return true
	case <-ctx.Done():
		return false
	}
}

func argumentText(args map[string]any) string {
	if args == nil {
		return "{}"
	}
	text, _ := json.Marshal(args)
	return string(text)
}

// sendEvent writes one server-sent event. A client that has gone is no error.
func sendEvent(w http.ResponseWriter, event object) {
	w.Header().Set("Content-Type", "text/event-stream")
	data, _ := json.Marshal(event)
	_, _ = fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}
