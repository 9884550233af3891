package display

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/checkout/gitwork"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Detail writes one task: its facts, each request, its subagents, what it asked and ran, and its reports.
func (s *Screen) Detail(d service.Detail) {
	s.heading(bold, cmp.Or(d.TaskName, "(untitled)"))
	facts := [][]cell{{{"id", dim}, {text: d.SessionID}}, {{"status", dim}, standing(d.Row)}}
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, []cell{{name, dim}, {text: value}})
		}
	}
	add("workspace", d.Workspace)
	add("machine", d.Machine)
	if d.Worktree != nil {
		add("worktree", d.Worktree.Path+" on "+cmp.Or(d.Worktree.Branch, "no branch"))
	}
	add("model", d.Model)
	add("created", time.UnixMilli(d.CreatedAt).Format(time.DateTime))
	add("tokens", tokens(d.Usage))
	if d.SubagentUsage.Total > 0 {
		add("subagents", tokens(d.SubagentUsage))
	}
	if d.FormatVersion != nil {
		add("log", fmt.Sprintf("%s (format v%d)", d.LogPath, *d.FormatVersion))
	}
	for _, warning := range d.Warnings {
		add("warning", warning)
	}
	s.table(make([]column, 2), facts)

	asked := false
	for i, request := range d.Requests {
		s.Say("")
		s.heading(bold, fmt.Sprintf("Request %d", i+1), request.RequestID)
		s.standing(request.State, time.Duration(request.EndedAt-request.StartedAt)*time.Millisecond)
		// One question holds up every request behind it.
		if request.Waiting != nil && !asked {
			asked = true
			s.waiting(d.SessionID, request.Waiting)
		}
		s.quote(request.Instruction)
		s.quote(request.Text())
		s.evidence(request.Evidence)
		for _, followUp := range request.FollowUps {
			s.followUp(followUp)
		}
		s.Leftovers(d.SessionID, request.JobsRunning, request.Reminders)
	}
	s.subagents(d.Subagents)
	s.exchanges(d.Exchanges)
	s.commands(d.Commands)
	if len(d.Reports) > 0 {
		s.Say("")
		s.heading(bold, "Reports")
	}
	for _, report := range d.Reports {
		s.report(report)
	}
}

// standing writes a request's status with its cause and, once it has ended, its cost.
func (s *Screen) standing(state reply.State, took time.Duration) {
	notes := []string{state.Reason, state.PendingReason, state.TerminationReason}
	if state.Error != nil {
		notes[2] = state.Error.Code + ": " + state.Error.Message
	}
	if retry := state.Retry; state.Phase == "retrying" && retry != nil {
		notes = append(notes, fmt.Sprintf("retry %d of %d after %s", retry.Attempt, retry.MaxRetries, retry.Error.Message))
	} else {
		notes = append(notes, cmp.Or(state.PendingTool, state.Phase))
	}
	if state.Usage != nil {
		notes = append(notes, span(took))
	}
	notes = slices.Concat(notes, costs(state.Evidence), progressNotes(state))
	s.heading(styleOf(state.Status), string(state.Status), notes...)
	if state.PendingReason == status.Parked {
		s.Say("  The turn before it was cut short, so DSH holds the queue.\n  Run it now:  dshmcp cancel %[1]s\n  "+
			"Withdraw it: dshmcp cancel %[1]s --clear-queue", ShortID(state.SessionID))
	}
}

// waiting writes questions or approvals in full, with the commands that settle them.
func (s *Screen) waiting(sessionID string, waiting *reply.Waiting) {
	id, asks := ShortID(sessionID), waiting.Asks()
	if waiting.Kind == reply.ApprovalWait {
		for _, ask := range asks {
			s.heading(yellow, "approval", ask.ToolName, ask.Reason)
			s.quote(ask.Command + ask.Detail)
			if ask.Directory != "" {
				s.Say("  In %s", Line(ask.Directory))
			}
			// Naming the approval keeps a late command from deciding the next one.
			s.Say("  Decide in DSH, or: dshmcp approve %s %s [--reject]", id, Line(ShortID(ask.ID)))
		}
		return
	}
	for _, ask := range asks {
		several := ""
		if ask.MultiSelect {
			several = "(several may be picked, with commas between them)"
		}
		s.heading(yellow, "question", ask.Header, several)
		s.quote(strings.TrimSpace(ask.Question + "\n" + ask.Detail))
		for _, option := range ask.Options {
			s.heading(plain, "  * "+option.Label, option.Description)
		}
	}
	where := "Answer in DSH, or"
	if waiting.Intercepted {
		where = "Its MCP client has been asked. To answer first"
	}
	// Naming the question keeps a late command from answering the next one.
	s.Say("  %s: dshmcp answer %s%s --question %s",
		where, id, strings.Repeat(" ANSWER", len(asks)), Line(waiting.ID))
}

// Decided writes the approval that was just settled.
func (s *Screen) Decided(ask reply.Ask, allowed bool) {
	if allowed {
		s.heading(green, "allowed", ask.ToolName)
	} else {
		s.heading(red, "rejected", ask.ToolName)
	}
	s.quote(ask.Command)
}

// Receipt writes where a new request went.
func (s *Screen) Receipt(receipt reply.Receipt) {
	id := ShortID(receipt.SessionID)
	s.heading(bold, "task "+id, receipt.Notes...)
	if receipt.Directory != "" {
		s.heading(yellow, "note", "the agent is outside the task's folder, in "+receipt.Directory)
	}
	if receipt.Worktree != nil {
		s.Say("  It works in %s\n  Once it is done: dshmcp apply %s", receipt.Worktree.Path, id)
	}
}

func (s *Screen) report(report persistence.Report) {
	look := cyan
	if report.Kind == "blocker" || report.Kind == "question" {
		look = yellow
	}
	s.heading(look, fmt.Sprintf("report %d", report.Seq), report.Kind)
	s.quote(report.Message)
}

func (s *Screen) followUp(followUp reply.FollowUp) {
	notes := append([]string{string(followUp.Status), followUp.TerminationReason}, costs(followUp.Evidence)...)
	s.heading(styleOf(followUp.Status), "follow-up", notes...)
	s.quote(followUp.Text())
	s.evidence(followUp.Evidence)
}

func (s *Screen) changes(changes *reply.Changes) {
	if changes == nil {
		return
	}
	s.heading(plain, "changed", plural(len(changes.Files)+changes.MoreFiles, "file"), changes.Note)
	s.Files(changes.Files)
	if changes.MoreFiles > 0 {
		s.Say("  and %d more", changes.MoreFiles)
	}
}

// Files writes each changed file with its lines added and removed.
func (s *Screen) Files(files []gitwork.FileChange) {
	var cells [][]cell
	for _, file := range files {
		added, removed := fmt.Sprintf("  +%d", file.Added), fmt.Sprintf("-%d", file.Removed)
		if file.Binary {
			added, removed = "  binary", ""
		}
		cells = append(cells, []cell{{added, green}, {removed, red}, {text: file.Path}})
	}
	s.table([]column{{right: true}, {right: true}, {}}, cells)
}

func tokens(t logtail.Tokens) string {
	return fmt.Sprintf("%s (input %s, cache read %s, cache write %s, output %s)",
		count(t.Total), count(t.UncachedInput), count(t.CacheRead), count(t.CacheWrite), count(t.Output))
}

// Route names a model as `model set` takes it, with its effort.
func Route(route logtail.Route) string {
	if route.ReasoningEffort == "" {
		return route.Provider + "/" + route.Model
	}
	return fmt.Sprintf("%s/%s (effort %s)", route.Provider, route.Model, route.ReasoningEffort)
}
