package service

import (
	"context"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/transcript"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Detail is all that a person is shown of one task, with no limit on size.
type Detail struct {
	listing.Row
	LogPath string `json:"logPath"`
	// FormatVersion is nil when no log could be read.
	FormatVersion *int                 `json:"formatVersion"`
	Requests      []RequestDetail      `json:"requests"`
	Reports       []persistence.Report `json:"reports"`
	Usage         logtail.Tokens       `json:"usage"`
	SubagentUsage logtail.Tokens       `json:"subagentUsage,omitzero"`
	Subagents     []actors.Subagent    `json:"subagents,omitempty"`
	Warnings      []string             `json:"warnings,omitempty"`
	// Exchanges are the questions, answers, approvals and decisions. Only RecordOf fills them in.
	Exchanges []transcript.Utterance `json:"exchanges,omitempty"`
	// Commands are the agent's own, without its subagents'. Only RecordOf fills them in.
	Commands []transcript.Utterance `json:"commands,omitempty"`
}

// RequestDetail is a request's state and the times of its work, in Unix milliseconds.
type RequestDetail struct {
	reply.State
	StartedAt int64 `json:"startedAt,omitempty"`
	EndedAt   int64 `json:"endedAt,omitempty"`
	// Instruction is the text of a request that the model has not been given. Only RecordOf fills it in.
	Instruction string `json:"instruction,omitempty"`
}

// Look reads the task that an id, an alias or a prefix names. It moves no caller's cursors.
func (s *Service) Look(ctx context.Context, id string) (*actors.Snapshot, error) {
	task, err := s.store.Resolve(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.actors.Snapshot(ctx, task.SessionID)
}

// DetailOf describes a task, or a log that was folded by itself.
func (s *Service) DetailOf(snapshot *actors.Snapshot) Detail {
	detail := Detail{
		Row: listing.RowOf(snapshot), LogPath: snapshot.Task.LogPath, Requests: []RequestDetail{},
		Reports: reply.OrEmpty(snapshot.Mailbox.Reports), Usage: snapshot.Usage, Warnings: slices.Clone(snapshot.Warnings),
	}
	detail.SubagentUsage = snapshot.SubagentUsage
	s.Lister.Locate(&detail.Row)
	if snapshot.Header != nil {
		detail.FormatVersion = &snapshot.Header.Version
	}
	if snapshot.LogFault != "" {
		detail.Warnings = append(detail.Warnings, snapshot.LogFault)
	}
	for _, request := range snapshot.Requests {
		state := snapshot.State(request)
		state.Worktree = nil // it is the task's
		detail.Requests = append(detail.Requests, RequestDetail{
			State: state, StartedAt: request.StartedAt, EndedAt: request.EndedAt,
		})
	}
	detail.Subagents = subagentsOf(snapshot)
	return detail
}

// subagentsOf calls a subagent running only while a DSH has its task.
func subagentsOf(snapshot *actors.Snapshot) []actors.Subagent {
	subagents := slices.Clone(snapshot.Subagents)
	quietness, _ := snapshot.Quiet()
	for i, subagent := range subagents {
		if subagent.Status == status.Running && (snapshot.Live == nil || quietness == actors.Quiet) {
			subagents[i].Status = status.Unknown
		}
	}
	return subagents
}

// RecordOf is DetailOf with what only a reading of the whole log gives.
func (s *Service) RecordOf(snapshot *actors.Snapshot) Detail {
	detail := s.DetailOf(snapshot)
	if snapshot.Header == nil {
		return detail
	}
	unheard := map[string]string{}
	for _, said := range transcript.Whole(snapshot) {
		switch said.Source {
		case transcript.Question, transcript.Answer, transcript.Approval, transcript.Decision:
			detail.Exchanges = append(detail.Exchanges, said)
		case transcript.Command:
			detail.Commands = append(detail.Commands, said)
		case transcript.Task:
			if said.Kind != "" {
				unheard[said.RequestID] = said.Text
			}
		}
	}
	for i, request := range detail.Requests {
		detail.Requests[i].Instruction = unheard[request.RequestID]
	}
	return detail
}
