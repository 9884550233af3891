package actors

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

// createCost is what a new session takes of DSH's one thread.
const createCost = 150 * time.Millisecond

// fakeDSH stands in for the link and the file notifications. It writes real logs, and refuses what the plugin refuses.
type fakeDSH struct {
	dir string
	// thread is held while DSH makes a session.
	thread chan struct{}

	mu        sync.Mutex
	sessions  map[string]*fakeSession
	created   map[string]string
	revision  int64
	streams   map[*func(*bridge.Live)]bool
	followers map[*logtail.Follower]bool
	// intercept may fail a call before DSH has it, and loseReply after.
	intercept func(ctx context.Context, params any) error
	loseReply func(params any) bool
}

type fakeSession struct {
	id, log string
	seq     int64
	host    status.Host
	turn    int
	// prompts are the request ids that ran, in order, and answered the waits that were.
	prompts, answered []string
	fences            map[string]int
}

func newFakeDSH(dir string) *fakeDSH {
	return &fakeDSH{
		dir: dir, thread: make(chan struct{}, 1), sessions: map[string]*fakeSession{}, created: map[string]string{},
		streams: map[*func(*bridge.Live)]bool{}, followers: map[*logtail.Follower]bool{},
	}
}

func (d *fakeDSH) locked(change func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	change()
}

func (d *fakeDSH) Close()              {}
func (d *fakeDSH) Instances() []string { return []string{"fake"} }

func (d *fakeDSH) Watch(ctx context.Context, _ string, connected func(), changed func(*bridge.Live)) error {
	d.locked(func() { d.streams[&changed] = true })
	defer d.locked(func() { delete(d.streams, &changed) })
	connected()
	<-ctx.Done()
	return ctx.Err()
}

func (d *fakeDSH) Follow(follower *logtail.Follower, path string, size int64) {
	d.locked(func() { d.followers[follower] = true })
	if log, err := os.Stat(path); err == nil && log.Size() != size {
		follower.Changed()
	}
}

func (d *fakeDSH) Forget(follower *logtail.Follower) {
	d.locked(func() { delete(d.followers, follower) })
}

func (d *fakeDSH) Call(ctx context.Context, _ string, params any) (json.RawMessage, error) {
	d.mu.Lock()
	intercept, loseReply := d.intercept, d.loseReply
	d.mu.Unlock()
	if intercept != nil {
		if err := intercept(ctx, params); err != nil {
			return nil, err
		}
	}
	if _, creates := params.(bridge.CreateCall); creates {
		d.thread <- struct{}{}
		time.Sleep(createCost)
		<-d.thread
	}
	var value map[string]any
	var err error
	d.locked(func() { value, err = d.serve(params) })
	if ctx.Err() != nil || loseReply != nil && loseReply(params) {
		return nil, bridge.ErrInDoubt
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(value)
}

func (d *fakeDSH) serve(params any) (map[string]any, error) {
	if call, creates := params.(bridge.CreateCall); creates {
		if d.created[call.RequestID] == "" {
			id := fmt.Sprint("s", len(d.sessions)+1)
			d.created[call.RequestID] = id
			d.sessions[id] = &fakeSession{id: id, log: filepath.Join(d.dir, "project", id, "session.jsonl"), fences: map[string]int{}}
			d.sessions[id].host.Seq = -1
		}
		return map[string]any{"sessionId": d.created[call.RequestID]}, nil
	}
	var named struct{ SessionID string }
	encoded, _ := json.Marshal(params)
	_ = json.Unmarshal(encoded, &named)
	s := d.sessions[named.SessionID]
	if s == nil {
		return nil, &bridge.Refusal{Code: "session-not-found", Message: "no such session"}
	}
	value := map[string]any{}
	switch call := params.(type) {
	case bridge.PromptCall:
		if call.Attempt <= s.fences[call.RequestID] {
			return nil, &bridge.Refusal{Code: "fenced", Message: "too late"}
		}
		if !slices.Contains(s.prompts, call.RequestID) {
			d.beginTurn(s, call.RequestID)
		}
	case bridge.FenceCall:
		value["received"] = slices.Contains(s.prompts, call.RequestID)
		s.fences[call.RequestID] = call.Attempt
	case bridge.AnswerCall:
		if len(s.host.Asks) == 0 || call.WaitID != "" && call.WaitID != s.host.Asks[0].ID {
			return nil, &bridge.Refusal{Code: "not-waiting", Message: "that question was already settled"}
		}
		s.answered, s.host.Asks = append(s.answered, s.host.Asks[0].ID), nil
		value["delivered"] = 1
	}
	value["live"] = d.announce(s)
	return value, nil
}

func (d *fakeDSH) beginTurn(s *fakeSession, requestID string) {
	s.prompts, s.host.Running = append(s.prompts, requestID), true
	s.turn++
	s.write("agent/inbox/spliced", `"target":"next-turn","start":0,"inserted":[{"source":{"kind":"user","rpcId":%q}}]`, requestID)
	s.write("turn/start", `"step":0`)
	s.write("agent/inbox/spliced", `"target":"next-turn","start":0,"removedCount":1`)
	s.host.Seq = s.seq - 1
}

func (s *fakeSession) write(kind, data string, args ...any) {
	row := fmt.Sprintf(`{"type":%q,"seq":%d,"time":%d,"data":{"turn":%d,%s}}`,
		kind, s.seq, time.Now().UnixMilli(), s.turn, fmt.Sprintf(data, args...))
	if s.seq == 0 {
		row = fmt.Sprintf(`{"type":"session","version":4,"id":%q}`+"\n%s", s.id, row)
	}
	s.seq++
	appendLine(s.log, row)
}

func appendLine(path, line string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		panic(err)
	}
	defer file.Close()
	_, _ = file.WriteString(line + "\n")
}

func (d *fakeDSH) announce(s *fakeSession) *bridge.Live {
	d.revision++
	live := &bridge.Live{SessionID: s.id, Instance: "fake", Revision: d.revision, Loaded: true, Host: s.host}
	live.Log.Path = s.log
	for changed := range d.streams {
		(*changed)(live)
	}
	return live
}

// act changes a session as its agent would, and tells everyone.
func (d *fakeDSH) act(sessionID string, change func(*fakeSession)) {
	d.locked(func() {
		change(d.sessions[sessionID])
		d.announce(d.sessions[sessionID])
		for follower := range d.followers {
			follower.Changed()
		}
	})
}

func (d *fakeDSH) end(sessionID, kind, text string) {
	d.act(sessionID, func(s *fakeSession) {
		s.write("assistant/message", `"message":{"content":[{"type":"text","text":%q}]}`, text)
		s.write("turn/end", `"reason":{"kind":%q}`, kind)
		s.host = status.Host{Seq: s.seq - 1}
	})
}

// ask replaces any open question, as when a person has answered it.
func (d *fakeDSH) ask(sessionID, waitID string) {
	d.act(sessionID, func(s *fakeSession) {
		s.write("tool/call", `"callId":%q,"name":"ask_user_question"`, waitID)
		detail := []json.RawMessage{[]byte(`{"id":"confirm"}`)}
		s.host.Asks = []status.Ask{{ID: waitID, Kind: "user-question", Intercepted: true, Detail: detail}}
	})
}
