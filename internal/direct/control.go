package direct

import (
	"context"
	"errors"
	"fmt"
	"unicode/utf8"

	"dshmcp/internal/service"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

const maxTitleChars = 200

// callOn runs a method on a session, and returns its whole id.
func (d *Driver) callOn(ctx context.Context, s SessionRef, method string, params object, out any) (string, error) {
	id, err := d.resolve(ctx, s.SessionID)
	if err != nil {
		return "", err
	}
	params["sessionId"] = id
	return id, d.call(ctx, method, params, out)
}

// Rename is a title that DSH will not replace with one of its own.
type Rename struct {
	SessionRef
	Title string `json:"title" required:"yes" trim:"yes" doc:"At most 200 characters."`
}

// Renamed is the title as DSH took it, and the event that records it.
type Renamed struct {
	SessionID string `json:"sessionId"`
	Title     string `json:"title"`
	Seq       int64  `json:"seq"`
}

// RenameSession sets a session's title.
func (d *Driver) RenameSession(ctx context.Context, r Rename) (reply Renamed, err error) {
	if utf8.RuneCountInString(r.Title) > maxTitleChars {
		return reply, fmt.Errorf("title is over the limit of %d characters", maxTitleChars)
	}
	reply.SessionID, err = d.callOn(ctx, r.SessionRef, "sessionRename", object{"title": r.Title}, &reply)
	return reply, err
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
	id, err := d.resolve(ctx, c.SessionID)
	if err != nil {
		return c, err
	}
	route, err := d.pick(ctx, id, logtail.Route{Provider: c.Provider, Model: c.Model, ReasoningEffort: c.ReasoningEffort})
	return ModelChoice{SessionRef{id}, route.Provider, route.Model, route.ReasoningEffort}, err
}

func (d *Driver) pick(ctx context.Context, id string, choice logtail.Route) (logtail.Route, error) {
	catalog, err := d.service.Models(ctx)
	if err != nil {
		return choice, err
	}
	route, err := catalog.Find(choice, catalog.Default)
	if err != nil {
		return choice, err
	}
	params := object{"sessionId": id, "model": route}
	if _, err := d.service.Store.Task(ctx, id); errors.Is(err, persistence.ErrNoTask) {
		return route, d.call(ctx, "sessionModel", params, nil)
	}
	// A task's pick is also kept across a restart of DSH.
	return route, d.service.Actors.Call(ctx, "selectModel", params, nil)
}

// Accepted acknowledges a request.
type Accepted struct {
	Accepted bool `json:"accepted"`
}

// CancelTurn stops the open turn and keeps the queue.
func (d *Driver) CancelTurn(ctx context.Context, s SessionRef) (Accepted, error) {
	snapshot, err := d.open(ctx, s.SessionID)
	switch {
	case err != nil:
	case snapshot.Task.Origin != "":
		_, err = d.service.Cancel(ctx, service.Cancellation{SessionID: snapshot.Task.SessionID})
	default:
		err = d.call(ctx, "sessionCancel", s, nil)
	}
	return Accepted{true}, err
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
	Queued []struct {
		ID     string `json:"id"`
		Text   string `json:"text"`
		Source string `json:"source"`
		Images int    `json:"images"`
	} `json:"queued,omitzero"`
	Accepted bool   `json:"accepted,omitempty"`
	Action   string `json:"action,omitempty"`
}

// UpdateQueue lists or changes the messages that no turn has taken yet.
func (d *Driver) UpdateQueue(ctx context.Context, c QueueChange) (reply Queue, err error) {
	action := object{"kind": c.Action}
	switch {
	case (c.Action == "") != (c.MessageID == ""):
		return reply, errors.New("messageId and action go together; give neither to list the queue")
	case c.Action == "":
		_, err = d.callOn(ctx, c.SessionRef, "queueList", object{}, &reply)
		return reply, err
	case c.Action == "edit" && c.Content == "":
		return reply, errors.New("edit needs content")
	case c.Action == "edit":
		action["content"] = []object{{"type": "text", "text": c.Content}}
	}
	_, err = d.callOn(ctx, c.SessionRef, "queueUpdate", object{"itemId": c.MessageID, "action": action}, nil)
	return Queue{Accepted: true, Action: c.Action}, err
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
	id, err := d.callOn(ctx, a.SessionRef, "archive", object{"stopActivity": a.StopActivity}, nil)
	return Archived{id, true}, err
}

// UnarchiveSession is safe to repeat.
func (d *Driver) UnarchiveSession(ctx context.Context, s SessionRef) (Archived, error) {
	id, err := d.callOn(ctx, s, "unarchive", object{}, nil)
	return Archived{id, false}, err
}

// Pinned is a session's place among the pins.
type Pinned struct {
	SessionID string `json:"sessionId"`
	Pinned    bool   `json:"pinned"`
}

// PinSession is safe to repeat.
func (d *Driver) PinSession(ctx context.Context, s SessionRef) (Pinned, error) {
	id, err := d.callOn(ctx, s, "pin", object{}, nil)
	return Pinned{id, true}, err
}

// UnpinSession is safe to repeat.
func (d *Driver) UnpinSession(ctx context.Context, s SessionRef) (Pinned, error) {
	id, err := d.callOn(ctx, s, "unpin", object{}, nil)
	return Pinned{id, false}, err
}
