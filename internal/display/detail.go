package display

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/gitwork"
	"dshmcp/internal/service"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Detail writes one task: its facts, then each request, then its reports.
func (s *Screen) Detail(d service.Detail) {
	s.heading(bold, cmp.Or(d.TaskName, "(untitled)"))
	facts := [][]cell{{{"id", dim}, {text: d.SessionID}}, {{"status", dim}, standing(d.Row)}}
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, []cell{{name, dim}, {text: value}})
		}
	}
	add("workspace", d.Workspace)
	if d.Worktree != nil {
		add("worktree", d.Worktree.Path+" on "+d.Worktree.Branch)
	}
	add("model", d.Model)
	add("created", time.UnixMilli(d.CreatedAt).Format(time.DateTime))
	add("tokens", tokens(d.Usage))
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
		s.quote(request.Text())
		s.changes(request.Changes)
		for _, followUp := range request.FollowUps {
			s.followUp(followUp)
		}
	}
	if len(d.Reports) > 0 {
		s.Say("")
		s.heading(bold, "Reports")
	}
	for _, report := range d.Reports {
		s.report(report)
	}
}

// standing writes a request's status with its cause and, once it has ended, its cost.
func (s *Screen) standing(state service.State, took time.Duration) {
	notes := []string{state.Reason, state.PendingReason, state.TerminationReason}
	if state.Error != nil {
		notes[2] = state.Error.Code + ": " + state.Error.Message
	}
	if retry := state.Retry; state.Phase == "retrying" && retry != nil {
		notes = append(notes, fmt.Sprintf("retry %d of %d after %s", retry.Attempt, retry.MaxAttempts, retry.LastError.Message))
	} else {
		notes = append(notes, cmp.Or(state.PendingTool, state.Phase))
	}
	if state.Usage != nil {
		notes = append(notes, span(took), count(state.Usage.Total)+" tokens")
	}
	if commands := state.Commands; commands != nil {
		notes = append(notes, fmt.Sprintf("%s, %d failed", plural(commands.Run, "command"), commands.Failed))
	}
	if state.Subagents > 0 {
		notes = append(notes, plural(state.Subagents, "subagent")+" still at work")
	}
	s.heading(styleOf(state.Status), string(state.Status), notes...)
	if state.PendingReason == status.Parked {
		s.Say("  The turn before it was cut short, so DSH holds the queue.\n  Run it now:  dshmcp cancel %[1]s\n  Withdraw it: dshmcp cancel %[1]s --clear-queue", ShortID(state.SessionID))
	}
}

// waiting writes questions or approvals in full, with the command that settles them.
func (s *Screen) waiting(sessionID string, waiting *service.Waiting) {
	id, usage := ShortID(sessionID), ""
	for _, raw := range waiting.Detail {
		var ask service.Ask
		if err := json.Unmarshal(raw, &ask); err != nil {
			s.quote(string(raw))
		}
		if waiting.Kind == service.ApprovalWait {
			s.heading(yellow, "approval", ask.ToolName, ask.Reason)
			s.quote(ask.Command)
			if len(waiting.Detail) > 1 {
				s.Say("  --id %s", Line(ask.ID))
			}
			continue
		}
		s.heading(yellow, "question", ask.Header)
		s.quote(strings.TrimSpace(ask.Question + "\n" + ask.Detail))
		for _, option := range ask.Options {
			s.heading(dim, "  *", option.Label, option.Description)
		}
		usage += " ANSWER"
	}
	if waiting.Kind == service.ApprovalWait {
		s.Say("  Decide in DSH, or: dshmcp approve %s [--reject]", id)
	} else {
		s.Say("  Answer with: dshmcp answer %s%s", id, usage)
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

func (s *Screen) followUp(followUp service.FollowUp) {
	s.heading(styleOf(followUp.Status), "follow-up", string(followUp.Status), followUp.TerminationReason)
	s.quote(followUp.Text())
}

func (s *Screen) changes(changes *service.Changes) {
	if changes == nil {
		return
	}
	s.heading(plain, "changed", plural(len(changes.Files), "file"), changes.Note)
	s.Files(changes.Files)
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
