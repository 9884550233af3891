package display

import (
	"fmt"
	"strings"

	"dshmcp/actors"
	"dshmcp/internal/reply"
)

// costs are the notes on what ended work has used.
func costs(evidence reply.Evidence) (notes []string) {
	if evidence.Usage != nil {
		notes = append(notes, count(evidence.Usage.Total)+" tokens")
	}
	if evidence.SubagentUsage != nil {
		notes = append(notes, count(evidence.SubagentUsage.Total)+" more by subagents")
	}
	if commands := evidence.Commands; commands != nil {
		notes = append(notes, fmt.Sprintf("%s, %d failed", plural(commands.Run, "command"), commands.Failed))
	}
	return notes
}

// evidence writes what ended work has left, and what a reader should know before believing it.
func (s *Screen) evidence(evidence reply.Evidence) {
	s.changes(evidence.Changes)
	for _, file := range evidence.Deliverables {
		s.heading(green, "delivered", file.Path, file.Description)
	}
	if evidence.PersonJoined {
		s.heading(yellow, "note", "a person steered this work in DSH")
	}
	if evidence.Directory != "" {
		s.heading(yellow, "note", "the agent is outside the task's folder, in "+evidence.Directory)
	}
	for _, directory := range evidence.SubagentDirectories {
		s.heading(yellow, "note", "a subagent worked outside the task's folder, in "+directory)
	}
	for _, rejection := range evidence.ApprovalsRejected {
		s.heading(yellow, "note", "DSH rejected a subagent's approval", rejection.ToolName, rejection.Reason)
	}
	if unread := evidence.SubagentsUnread; unread > 0 {
		s.heading(yellow, "note", "the counts leave out "+plural(unread, "subagent")+" with no readable log")
	}
}

// Leftovers writes the jobs and reminders that are still alive, if there are any.
func (s *Screen) Leftovers(sessionID string, jobs, reminders int) {
	var alive []string
	if jobs > 0 {
		alive = append(alive, plural(jobs, "background job"))
	}
	if reminders > 0 {
		alive = append(alive, plural(reminders, "reminder"))
	}
	if len(alive) > 0 {
		s.heading(yellow, "still alive", alive...)
		s.Say("  See what follows: dshmcp follow %[1]s\n  Stop them:        dshmcp cancel %[1]s", ShortID(sessionID))
	}
}

// progressNotes say how far running work has come.
func progressNotes(state reply.State) (notes []string) {
	if round := state.Progress.GoalRound; round > 0 {
		notes = append(notes, fmt.Sprintf("goal round %d", round))
	}
	if todos := state.Progress.Todos; todos.Total > 0 {
		note := fmt.Sprintf("%d of %d steps done", todos.Done, todos.Total)
		if todos.Current != "" {
			note += " (now: " + todos.Current + ")"
		}
		notes = append(notes, note)
	}
	if state.Subagents > 0 {
		notes = append(notes, plural(state.Subagents, "subagent")+" at work")
	}
	return notes
}

// betweenTurns words the phases in which no turn is open.
var betweenTurns = map[string]string{
	"subagents": "waiting for subagents",
	"workflow":  "waiting for a workflow",
	"goal":      "between rounds",
	"stopping":  "stopping",
	"plan":      "waiting for its plan to judge and merge it",
}

// doing says what running work is at this moment.
func doing(state reply.State) string {
	switch {
	case betweenTurns[state.Phase] != "":
		return betweenTurns[state.Phase]
	case state.PendingTool != "":
		return "running " + state.PendingTool
	case state.Phase == "retrying":
		return "retrying the model"
	}
	return "waiting for the model"
}

// liveLine is that, with how far the work has come and what it has used.
func liveLine(state reply.State, request actors.Request) string {
	parts := append([]string{doing(state)}, progressNotes(state)...)
	tokens := request.Usage.Total + request.SubagentUsage.Total
	parts = append(parts, plural(request.Work.ToolCalls, "tool call"), count(tokens)+" tokens")
	return strings.Join(parts, ", ")
}
