package outbox

import (
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

const (
	briefing = "A coordinator delegated this task and reads your final answer. Before then, use report_to_codex " +
		"for a milestone, a finding, a blocker or a question, never as a heartbeat. " +
		"A report does not pause the task, and grants nothing."
	worktreeBriefing = " You are in a Git worktree of your own. Edit freely, but do not add, commit or stash: " +
		"the sandbox denies it, and the user will apply your changes."
	readerBriefing = " You are in a Git worktree of your own, which you can only read."
)

// PromptCall is the plugin call for the Prompt effect.
func (m Machine) PromptCall() bridge.PromptCall {
	call := bridge.PromptCall{
		SessionID: m.Task.SessionID, RequestID: m.Request.ID, Attempt: m.Request.Attempt,
		Mode: m.Send.Mode, Model: m.Send.Model, TimeZone: m.Send.TimeZone,
	}
	text := m.Send.Text
	if delegation := m.Send.Delegation; delegation != nil {
		call.Reports = true
		call.Terms = bridge.Terms{
			HoldMs: delegation.HoldMs, MaxTokens: delegation.MaxTokens, DeadlineAt: m.Request.DeadlineAt,
			Permissions: delegation.Permissions, PlanBudget: delegation.PlanBudget,
		}
		if m.Request.Preface {
			text, call.Title = m.firstMessage()
		}
	}
	if text != "" {
		call.Content = []bridge.Part{{Type: "text", Text: text}}
	}
	call.Content = append(call.Content, m.Send.Images...)
	return call
}

// firstMessage adds the briefing to the instruction, and gives the task's title if it is ours to name.
func (m Machine) firstMessage() (text, title string) {
	text = m.Send.Text + "\n\n" + briefing
	switch {
	case m.Task.Worktree == "":
	case m.Send.Delegation.Permissions == "read-only":
		text += readerBriefing
	default:
		text += worktreeBriefing + m.FolderBriefing
	}
	if m.Task.Origin != persistence.Created {
		return text, ""
	}
	title = m.Send.Delegation.TitlePrefix + m.Task.Name
	if m.Send.Delegation.PlanTask != nil {
		return text, title // A provider's cache serves siblings only as far as their prompts are the same.
	}
	return title + "\n\n" + text, title
}
