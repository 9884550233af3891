package direct

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"dshmcp/logtail"
)

const (
	defaultMessageLimit    = 50
	defaultToolResultChars = 4000
)

// TurnRange is an inclusive range of turns; 0 leaves that end open.
type TurnRange struct {
	FromTurn int `json:"fromTurn" min:"1" doc:"Only this turn and later ones."`
	ToTurn   int `json:"toTurn" min:"1" doc:"Only this turn and earlier ones."`
}

func (r TurnRange) check() error {
	if r.ToTurn != 0 && r.FromTurn > r.ToTurn {
		return fmt.Errorf("fromTurn %d is after toTurn %d", r.FromTurn, r.ToTurn)
	}
	return nil
}

func (r TurnRange) holds(turn int) bool {
	return r == TurnRange{} || turn >= max(1, r.FromTurn) && (r.ToTurn == 0 || turn <= r.ToTurn)
}

// MessageFilter chooses rows of a transcript.
type MessageFilter struct {
	SessionRef
	TurnRange
	Limit              int    `json:"limit" min:"1" max:"500" doc:"The newest so many. Default 50, cap 500."`
	SinceSeq           *int64 `json:"sinceSeq" doc:"Only rows after this seq."`
	BeforeSeq          *int64 `json:"beforeSeq" doc:"Only rows before this seq, to page backwards."`
	Turn               *int   `json:"turn" doc:"Only this turn. A filter by turn leaves out user rows."`
	Role               string `json:"role" enum:"user,assistant"`
	IncludeToolCalls   bool   `json:"includeToolCalls" doc:"Give each assistant row its calls' names and sizes."`
	IncludeToolResults any    `json:"includeToolResults" anyOf:"boolean,string" doc:"true: add results as rows of role tool. \"errors\": only the failed ones."`
	MaxCharsPerMessage int    `json:"maxCharsPerMessage" min:"1"`
}

func (f MessageFilter) matches(m Message) bool {
	switch {
	case f.Role != "" && f.Role != m.Role:
		return false
	case f.SinceSeq != nil && m.Seq <= *f.SinceSeq, f.BeforeSeq != nil && m.Seq >= *f.BeforeSeq:
		return false
	case f.Turn != nil && (m.Turn == 0 || m.Turn != *f.Turn):
		return false
	}
	return f.holds(m.Turn)
}

// Message is a row of a transcript.
type Message struct {
	Role      string `json:"role"`
	ID        string `json:"id,omitempty"`
	RequestID string `json:"requestId,omitempty"`
	// Source is set on a user row that DSH injected, and nobody typed.
	Source    string          `json:"source,omitempty"`
	CallID    string          `json:"callId,omitempty"`
	Turn      int             `json:"turn,omitempty"`
	Step      int             `json:"step,omitempty"`
	Error     bool            `json:"error,omitempty"`
	ToolCalls []RequestedCall `json:"toolCalls,omitempty"`
	Text      string          `json:"text"`
	Images    int             `json:"images,omitempty"`
	Time      int64           `json:"time"`
	Seq       int64           `json:"seq"`
	Chars     int             `json:"chars"`
	Truncated bool            `json:"truncated,omitempty"`
}

// RequestedCall is a tool call of an assistant row.
type RequestedCall struct {
	ID             string `json:"id"`
	Name           string `json:"name"`
	ArgumentsChars int    `json:"argumentsChars"`
	ResultChars    *int   `json:"resultChars,omitempty"`
	Error          bool   `json:"error,omitempty"`
}

// Messages are oldest first. Total counts the matches before the limit.
type Messages struct {
	Messages  []Message `json:"messages"`
	Total     int       `json:"total"`
	Truncated bool      `json:"truncated,omitempty"`
	// LogError is why the transcript stops short.
	LogError string `json:"logError,omitempty"`
}

// transcript is as much of a session's log as could be read.
type transcript struct {
	sessionID string
	entries   []logtail.Entry
	// fault is why it stops short, if it does.
	fault string
}

func (d *Driver) readTranscript(ctx context.Context, id string) (transcript, error) {
	snapshot, err := d.open(ctx, id)
	if err != nil {
		return transcript{}, err
	}
	if snapshot.Header == nil {
		return transcript{}, errors.New(snapshot.LogFault)
	}
	entries, err := logtail.Transcript(snapshot.Task.LogPath)
	read := transcript{sessionID: snapshot.Task.SessionID, entries: entries}
	if err != nil {
		read.fault = err.Error()
	}
	return read, nil
}

// ReadMessages needs no running DSH.
func (d *Driver) ReadMessages(ctx context.Context, f MessageFilter) (Messages, error) {
	results := flagWord(f.IncludeToolResults)
	if !slices.Contains([]string{"true", "false", "errors"}, results) {
		return Messages{}, errors.New(`includeToolResults must be true, false or "errors"`)
	}
	if err := f.check(); err != nil {
		return Messages{}, err
	}
	log, err := d.readTranscript(ctx, f.SessionID)
	if err != nil {
		return Messages{}, err
	}
	rows := slices.DeleteFunc(rowsOf(log.entries, f.IncludeToolCalls), func(m Message) bool {
		if m.Role == "tool" {
			return !f.matches(m) || results == "false" || results == "errors" && !m.Error
		}
		return !f.matches(m) || strings.TrimSpace(m.Text) == "" && m.ToolCalls == nil && m.Images == 0
	})
	hidden := max(0, len(rows)-cmp.Or(f.Limit, defaultMessageLimit))
	reply := Messages{Messages: rows[hidden:], Total: len(rows), Truncated: hidden > 0, LogError: log.fault}
	for i := range reply.Messages {
		m := &reply.Messages[i]
		m.Chars = utf8.RuneCountInString(m.Text)
		m.Text, m.Truncated = head(m.Text, f.MaxCharsPerMessage)
	}
	return reply, nil
}

func rowsOf(entries []logtail.Entry, withCalls bool) []Message {
	rows := []Message{}
	// caller is the row of the reply that the calls after it belong to.
	caller := -1
	for _, entry := range entries {
		row := Message{Turn: entry.Turn, Step: entry.Step, Time: entry.Time, Seq: entry.Seq}
		switch data := entry.Data.(type) {
		case logtail.Message:
			row.Role, row.ID, row.RequestID = "user", data.ID, data.RPCID
			row.Text, row.Images = data.Text, data.Images
			row.Turn, row.Step = 0, 0
			if data.PromptID() == "" {
				row.Source = data.Source
			}
		case logtail.Reply:
			row.Role, row.ID, row.Text, caller = "assistant", data.ID, data.Text, len(rows)
		case logtail.ToolCall:
			if withCalls && caller >= 0 {
				chars := utf8.RuneCountInString(data.Arguments)
				call := RequestedCall{ID: data.ID, Name: data.Name, ArgumentsChars: chars}
				rows[caller].ToolCalls = append(rows[caller].ToolCalls, call)
			}
		case logtail.ToolResult:
			row.Role, row.CallID, row.Text, row.Error = "tool", data.CallID, data.Text, data.IsError
			for i := 0; caller >= 0 && i < len(rows[caller].ToolCalls); i++ {
				if call := &rows[caller].ToolCalls[i]; call.ID == data.CallID {
					call.ResultChars, call.Error = new(utf8.RuneCountInString(data.Text)), data.IsError
				}
			}
		}
		if row.Role != "" {
			rows = append(rows, row)
		}
	}
	return rows
}

// ResultQuery names one tool result.
type ResultQuery struct {
	SessionRef
	CallID   string `json:"callId" trim:"yes" doc:"From session_messages. Give this or toolName."`
	ToolName string `json:"toolName" trim:"yes" doc:"The latest answered call of this tool."`
	MaxChars int    `json:"maxChars" min:"1" max:"100000" doc:"Default 4000, cap 100000."`
	From     string `json:"from" enum:"start,end" doc:"Which end of a longer text to keep. Default start."`
}

// ToolResult is what a tool returned to the agent.
type ToolResult struct {
	SessionID string `json:"sessionId"`
	CallID    string `json:"callId"`
	Name      string `json:"name,omitempty"`
	Chars     int    `json:"chars"`
	Text      string `json:"text"`
	From      string `json:"from,omitempty"`
	Truncated bool   `json:"truncated,omitempty"`
	Error     bool   `json:"error,omitempty"`
}

// ReadToolResult needs no running DSH.
func (d *Driver) ReadToolResult(ctx context.Context, q ResultQuery) (reply ToolResult, err error) {
	if (q.CallID == "") == (q.ToolName == "") {
		return reply, errors.New("give one of callId and toolName")
	}
	log, err := d.readTranscript(ctx, q.SessionID)
	if err != nil {
		return reply, err
	}
	names := map[string]string{}
	for _, entry := range log.entries {
		switch data := entry.Data.(type) {
		case logtail.ToolCall:
			names[data.ID] = data.Name
		case logtail.ToolResult:
			name := names[data.CallID]
			if data.CallID == q.CallID || q.ToolName != "" && strings.EqualFold(name, q.ToolName) {
				reply = ToolResult{
					SessionID: log.sessionID, CallID: data.CallID, Name: name, Text: data.Text, Error: data.IsError,
				}
			}
		}
	}
	if reply.SessionID == "" {
		advice := cmp.Or(log.fault, "session_messages with includeToolCalls shows its calls")
		return reply, fmt.Errorf("the session has no result for %.100q; %s", q.CallID+q.ToolName, advice)
	}
	keep := head
	if q.From == "end" {
		keep, reply.From = tail, q.From
	}
	reply.Chars = utf8.RuneCountInString(reply.Text)
	reply.Text, reply.Truncated = keep(reply.Text, cmp.Or(q.MaxChars, defaultToolResultChars))
	return reply, nil
}
