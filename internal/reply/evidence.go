package reply

import (
	"slices"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/paths"
	"dshmcp/logtail"
)

const (
	// maxListed bounds the files and the deliverables of one outcome in a reply.
	maxListed = 50
	// maxNamed bounds the lists that are there to draw attention, and have no count of what was cut.
	maxNamed = 5
)

// Evidence is what the work of a request, or of one follow-up, did and cost.
type Evidence struct {
	// Usage is the session's own, and SubagentUsage the rest. The other fields cover subagents.
	Usage         *logtail.Tokens `json:"usage,omitempty"`
	SubagentUsage *logtail.Tokens `json:"subagentUsage,omitempty"`
	Commands      *Commands       `json:"commands,omitempty"`
	Changes       *Changes        `json:"changes,omitempty"`

	Deliverables     []logtail.Deliverable `json:"deliverables,omitempty"`
	MoreDeliverables int                   `json:"moreDeliverables,omitempty"`

	PersonJoined bool `json:"personJoined,omitempty"`
	// Directory and SubagentDirectories are outside the task's folder.
	Directory           string             `json:"directory,omitempty"`
	SubagentDirectories []string           `json:"subagentDirectories,omitempty"`
	ApprovalsRejected   []status.Rejection `json:"approvalsRejected,omitempty"`
	// SubagentsUnread counts the subagents that all this leaves out.
	SubagentsUnread int `json:"subagentsUnread,omitempty"`
}

func evidenceOf(task *news.Task, request news.Request) Evidence {
	evidence := Evidence{
		Changes:         changesOf(request),
		PersonJoined:    request.PersonJoined,
		SubagentsUnread: request.SubagentsUnread,
	}
	if request.Turn > 0 {
		evidence.Usage = &request.Usage
	}
	if request.SubagentUsage.Total > 0 {
		evidence.SubagentUsage = &request.SubagentUsage
	}
	if work := request.Work; work.Commands > 0 {
		evidence.Commands = &Commands{Run: work.Commands, Failed: work.FailedCommands}
	}
	for _, file := range request.Deliverables {
		file.Description = Clip(file.Description, 200)
		evidence.Deliverables = append(evidence.Deliverables, file)
	}
	if paths.Outside(task.Folder, request.Directory) {
		evidence.Directory = Clip(request.Directory, 400)
	}
	for _, directory := range request.SubagentDirectories {
		if paths.Outside(task.Folder, directory) {
			evidence.SubagentDirectories = name(evidence.SubagentDirectories, Clip(directory, 400))
		}
	}
	for _, asked := range request.Rejections {
		rejection := status.Rejection{ToolName: Clip(asked.ToolName, 60), Reason: Clip(asked.Reason, 200)}
		evidence.ApprovalsRejected = name(evidence.ApprovalsRejected, rejection)
	}
	return evidence
}

// name adds an entry to a short list, unless it is there or the list is full.
func name[T comparable](list []T, entry T) []T {
	if len(list) == maxNamed || slices.Contains(list, entry) {
		return list
	}
	return append(list, entry)
}

func (e *Evidence) hasLists() bool {
	return e.Changes != nil || len(e.Deliverables)+len(e.SubagentDirectories)+len(e.ApprovalsRejected) > 0
}

// cutLists keeps at most so many entries of each list, and counts the files that it cuts.
func (e *Evidence) cutLists(kept int) {
	if changes := e.Changes; changes != nil && len(changes.Files) > kept {
		changes.MoreFiles += len(changes.Files) - kept
		changes.Files = changes.Files[:kept]
	}
	if len(e.Deliverables) > kept {
		e.MoreDeliverables += len(e.Deliverables) - kept
		e.Deliverables = e.Deliverables[:kept]
	}
	named := max(kept, 1)
	e.SubagentDirectories = e.SubagentDirectories[:min(len(e.SubagentDirectories), named)]
	e.ApprovalsRejected = e.ApprovalsRejected[:min(len(e.ApprovalsRejected), named)]
}

// clipTexts is the last resort, for a reply of the smallest size with several follow-ups.
func (e *Evidence) clipTexts() {
	const room = 30
	e.Directory = Clip(e.Directory, room)
	if e.Changes != nil {
		e.Changes.Note = Clip(e.Changes.Note, room)
	}
	for i, directory := range e.SubagentDirectories {
		e.SubagentDirectories[i] = Clip(directory, room)
	}
	for i, rejection := range e.ApprovalsRejected {
		e.ApprovalsRejected[i] = status.Rejection{ToolName: Clip(rejection.ToolName, room)}
	}
}
