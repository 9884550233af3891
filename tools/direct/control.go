package direct

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

const maxTitleChars = 200

// Rename is a title that DSH will not replace with one of its own.
type Rename struct {
	SessionRef
	Title string `json:"title" required:"yes" trim:"yes" doc:"At most 200 characters."`
}

// Renamed is the title as DSH took it, and the event that records it.
type Renamed struct {
	SessionID string `json:"sessionId"`
	bridge.Renamed
}

// RenameSession sets a session's title.
func (d *Driver) RenameSession(ctx context.Context, r Rename) (Renamed, error) {
	if utf8.RuneCountInString(r.Title) > maxTitleChars {
		return Renamed{}, fmt.Errorf("title is over the limit of %d characters", maxTitleChars)
	}
	id, err := d.service.SessionID(ctx, r.SessionID)
	if err != nil {
		return Renamed{}, err
	}
	renamed, err := d.plugin.Rename(ctx, id, r.Title)
	return Renamed{id, renamed}, err
}

// ModelChoice is the model for a session's later calls.
type ModelChoice struct {
	SessionRef
	Provider        string `json:"provider" required:"yes" trim:"yes"`
	Model           string `json:"model" required:"yes" trim:"yes"`
	ReasoningEffort string `json:"reasoningEffort,omitempty" trim:"yes"`
}

// SetModel leaves the user's default model as it is.
func (d *Driver) SetModel(ctx context.Context, c ModelChoice) (ModelChoice, error) {
	id, err := d.service.SessionID(ctx, c.SessionID)
	if err != nil {
		return c, err
	}
	choice := logtail.Route{Provider: c.Provider, Model: c.Model, ReasoningEffort: c.ReasoningEffort}
	route, err := d.service.PickModel(ctx, id, choice)
	return ModelChoice{SessionRef{id}, route.Provider, route.Model, route.ReasoningEffort}, err
}

// Accepted acknowledges a request.
type Accepted struct {
	Accepted bool `json:"accepted"`
}

// CancelTurn stops the open turn and keeps the queue.
func (d *Driver) CancelTurn(ctx context.Context, s SessionRef) (Accepted, error) {
	snapshot, err := d.open(ctx, s.SessionID)
	if err != nil {
		return Accepted{}, err
	}
	return Accepted{true}, d.service.CancelSession(ctx, snapshot.Task)
}

// QueueChange changes one queued message or, with no Action, nothing.
type QueueChange struct {
	SessionRef
	MessageID string `json:"messageId" trim:"yes" doc:"From the listing. Goes with action."`
	Action    string `json:"action" enum:"remove,edit,steer" doc:"Omit to list the queue."`
	Content   string `json:"content" trim:"yes" doc:"The new text, for edit."`
}

// Queue is a listing of the queued messages, or the receipt for a change.
type Queue struct {
	Queued   []bridge.QueuedMessage `json:"queued,omitzero"`
	Accepted bool                   `json:"accepted,omitempty"`
	Action   string                 `json:"action,omitempty"`
}

// UpdateQueue lists or changes the messages that no turn has taken yet.
func (d *Driver) UpdateQueue(ctx context.Context, c QueueChange) (Queue, error) {
	if (c.Action == "") != (c.MessageID == "") {
		return Queue{}, errors.New("messageId and action go together; give neither to list the queue")
	}
	if c.Action == "edit" && c.Content == "" {
		return Queue{}, errors.New("edit needs content")
	}
	id, err := d.service.SessionID(ctx, c.SessionID)
	if err != nil {
		return Queue{}, err
	}
	if c.Action == "" {
		queued, err := d.plugin.Queue(ctx, id)
		return Queue{Queued: queued}, err
	}
	action := bridge.QueueAction{Kind: c.Action}
	if c.Action == "edit" {
		action.Content = []bridge.Part{{Type: "text", Text: c.Content}}
	}
	return Queue{Accepted: true, Action: c.Action}, d.plugin.UpdateQueue(ctx, id, c.MessageID, action)
}

// Archive takes a session out of the GUI's list.
type Archive struct {
	SessionRef
	StopActivity bool `json:"stopActivity" doc:"Stop its running and queued work, instead of refusing."`
}

// Archived is a session's place in the archive.
type Archived struct {
	SessionID string `json:"sessionId"`
	Archived  bool   `json:"archived"`
}

// ArchiveSession keeps the session's log.
func (d *Driver) ArchiveSession(ctx context.Context, a Archive) (Archived, error) {
	id, err := d.service.SessionID(ctx, a.SessionID)
	if err != nil {
		return Archived{}, err
	}
	return Archived{id, true}, d.plugin.Archive(ctx, id, a.StopActivity)
}

// UnarchiveSession is safe to repeat.
func (d *Driver) UnarchiveSession(ctx context.Context, s SessionRef) (Archived, error) {
	id, err := d.service.SessionID(ctx, s.SessionID)
	if err != nil {
		return Archived{}, err
	}
	return Archived{id, false}, d.plugin.Unarchive(ctx, id)
}

// Pinned is a session's place among the pins.
type Pinned struct {
	SessionID string `json:"sessionId"`
	Pinned    bool   `json:"pinned"`
}

// PinSession is safe to repeat.
func (d *Driver) PinSession(ctx context.Context, s SessionRef) (Pinned, error) {
	id, err := d.service.SessionID(ctx, s.SessionID)
	if err != nil {
		return Pinned{}, err
	}
	return Pinned{id, true}, d.plugin.Pin(ctx, id)
}

// UnpinSession is safe to repeat.
func (d *Driver) UnpinSession(ctx context.Context, s SessionRef) (Pinned, error) {
	id, err := d.service.SessionID(ctx, s.SessionID)
	if err != nil {
		return Pinned{}, err
	}
	return Pinned{id, false}, d.plugin.Unpin(ctx, id)
}
