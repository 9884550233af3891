package status

import (
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"dshmcp/logtail"
)

func (s *session) enterSubagent(id string) {
	if s.subagents[id] == nil {
		child := newSession()
		child.clock = s.clock
		s.subagents[id], s.evidence.Task.Subagents[id] = child, &child.History
	}
	s.within = s.subagents[id]
	s.within.add("next-turn", logtail.Message{ID: fmt.Sprint("brief", *s.clock), Source: "user"})
}

// tool logs a call, the events that it causes, and its result.
func (s *session) tool(name string, effect logtail.Effect, events ...any) {
	s.log(logtail.ToolCall{ID: name, Name: name})
	for _, event := range events {
		s.log(event)
	}
	s.log(logtail.ToolResult{CallID: name, Effect: effect})
}

// deliver puts a message from background work where DSH would.
func (s *session) deliver(from logtail.Sender) {
	target := "next-turn"
	if s.TurnOpen() && !strings.HasPrefix(from.ID, "schedule") {
		target = "next-step"
	}
	s.add(target, logtail.Message{ID: fmt.Sprint("m", s.seq), Source: "background", From: from})
}

func (s *session) note(note logtail.Note) {
	s.add("next-step", logtail.Message{ID: "note", Source: "plugin", Note: &note})
	s.splice("next-step", len(s.queues["next-step"])-1, 1, true)
}

// runBackground plays the commands about work that outlasts a turn.
func (s *session) runBackground(command string, words []string) error {
	words = append(words, "", "", "")
	id, second := words[0], words[1]
	number, _ := strconv.Atoi(second)
	switch command {
	case "subagent":
		s.tool("subagent", logtail.Effect{Kind: logtail.StartedSubagent, ID: id}, logtail.Subagent{ID: id})
	case "started":
		s.log(logtail.ToolResult{CallID: "subagent", Effect: logtail.Effect{Kind: logtail.StartedSubagent, ID: id}})
	case "named":
		catalog := logtail.Subagent{ID: id, Name: path.Base(second)}
		s.tool("subagent", logtail.Effect{Kind: logtail.StartedSubagent, ID: second}, catalog)
	case "child":
		s.log(logtail.Subagent{ID: id})
	case "message":
		s.tool("send_message", logtail.Effect{Kind: logtail.MessagedSubagent, ID: id})
	case "interrupt":
		s.tool("interrupt_agent", logtail.Effect{Kind: logtail.InterruptedSubagent, ID: id})
	case "speaks":
		s.deliver(logtail.Sender{ID: id})
	case "settles":
		s.deliver(logtail.Sender{ID: id, Ended: true, Exit: logtail.Exit{Known: true, Code: number}})
	case "rejected":
		s.log(logtail.ApprovalAsked{ID: "approval"})
		s.log(logtail.ApprovalDecided{ID: "approval", Outcome: "rejected"})
	case "goal":
		s.log(logtail.Goal{Operation: id, Blocked: logtail.Failure{Code: second}})
	case "round":
		round, _ := strconv.Atoi(id)
		s.deliver(logtail.Sender{ID: logtail.GoalID, Round: round})
	case "job":
		tool, _, _ := strings.Cut(id, "-")
		s.tool(tool, logtail.Effect{}, logtail.JobStart{ID: id, CallID: tool})
	case "oldjob":
		s.tool("bash", logtail.Effect{Kind: logtail.StartedJob, ID: id})
	case "jobtool":
		s.log(logtail.ToolCall{ID: "job", Name: words[2], JobID: id})
		s.log(logtail.ToolResult{CallID: "job", JobExit: logtail.Exit{Known: true, Code: number}})
	case "awaits":
		s.log(logtail.ToolCall{ID: "job_output", Name: "job_output", JobID: id})
	case "exits":
		s.log(logtail.JobEnd{ID: id, Cause: words[2], Exit: logtail.Exit{Known: true, Code: number}})
	case "reminder":
		s.tool("schedule_create", logtail.Effect{Kind: logtail.SetReminder, ID: id})
	case "stopping":
		s.note(logtail.Note{Kind: logtail.NoteStopping, Prompts: []string{id}, Reason: second})
	case "stopped":
		s.note(logtail.Note{Kind: logtail.NoteStopped, Prompts: []string{id}, IDs: strings.Split(second, ",")})
	case "survived":
		s.note(logtail.Note{Kind: logtail.NoteStopped, Prompts: []string{id}, Unstopped: strings.Split(second, ",")})
	case "nothing":
		s.note(logtail.Note{Kind: logtail.NoteIdle})
	case "reload":
		s.log(logtail.Reloaded{})
	case "later":
		delay, err := time.ParseDuration(id)
		*s.clock += delay.Milliseconds()
		return err
	default:
		return fmt.Errorf("unknown command %q", command)
	}
	return nil
}
