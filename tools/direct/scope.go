package direct

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"dshmcp/actors"
	"dshmcp/internal/service/usage"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// maxLineage bounds the walk from a subagent up to the session that started it.
const maxLineage = 32

// SessionRef names a session.
type SessionRef struct {
	SessionID string `json:"sessionId" required:"yes" trim:"yes"`
}

// open reads any session as it stands, without making it a task.
func (d *Driver) open(ctx context.Context, id string) (*actors.Snapshot, error) {
	id, err := d.service.SessionID(ctx, id)
	if err != nil {
		return nil, err
	}
	snapshot, err := d.service.Actors().Snapshot(ctx, id)
	if err == nil && snapshot.Header == nil && snapshot.Task.Origin == "" {
		err = fmt.Errorf("session %.100q was not found (%s); session_list shows the sessions", id, snapshot.LogFault)
	}
	return snapshot, err
}

// logOf finds a session's log without starting an actor for it.
func (d *Driver) logOf(ctx context.Context, id, cwd string) (string, error) {
	path, err := logtail.Find(d.service.Actors().SessionsDir(), id, cwd)
	if err != nil {
		if task, _ := d.service.Store().Task(ctx, id); task.LogPath != "" {
			return task.LogPath, nil
		}
	}
	return path, err
}

// owned lists the sessions that dshmcp, DSH_MCP or dsh-as-mcp created, oldest first.
func (d *Driver) owned(ctx context.Context) ([]string, error) {
	var legacy struct{ Sessions []string }
	if data, err := os.ReadFile(d.config.LegacyFile("owned.json")); err == nil {
		_ = json.Unmarshal(data, &legacy) // a damaged record owns nothing
	}
	tasks, err := d.service.Store().Tasks(ctx)
	slices.SortFunc(tasks, func(a, b persistence.Task) int { return int(a.CreatedAt - b.CreatedAt) })
	ids := legacy.Sessions
	for _, task := range tasks {
		if task.Origin != persistence.Adopted {
			ids = append(ids, task.SessionID)
		}
	}
	return ids, err
}

func (d *Driver) scoped() bool { return d.config.SessionScope == "owned" }

// Admit refuses any of the sessions that the setting session.scope puts out of reach.
func (d *Driver) Admit(ctx context.Context, ids ...string) error {
	if !d.scoped() {
		return nil
	}
	owned, err := d.owned(ctx)
	if err != nil {
		return err
	}
	for _, given := range ids {
		id, err := d.service.SessionID(ctx, given)
		if err != nil {
			return err
		}
		if given != "" && !d.descendsFrom(ctx, id, owned) {
			return fmt.Errorf(`session %.100q was not created through dshmcp, `+
				`and the setting session.scope is "owned"; `+
				`create a session, or ask the user to set it to "all"`, given)
		}
	}
	return nil
}

// descendsFrom reports whether a session is one of some others, or a subagent below one.
func (d *Driver) descendsFrom(ctx context.Context, id string, ancestors []string) bool {
	for range maxLineage {
		if slices.Contains(ancestors, id) {
			return true
		}
		path, _ := d.logOf(ctx, id, "")
		header, err := logtail.ReadHeader(path)
		if err != nil || header.Origin != usage.Subagent {
			break
		}
		id = header.ParentSession
	}
	return false
}
