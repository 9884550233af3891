package direct

import (
	"cmp"
	"context"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/service/usage"
	"dshmcp/logtail"
)

const defaultListLimit = 20

type summary = bridge.SessionSummary

func isSubagent(s summary) bool { return s.Origin == usage.Subagent }

// summaries lists the sessions in scope, the latest first.
func (d *Driver) summaries(ctx context.Context) ([]summary, error) {
	all, err := d.plugin.Sessions(ctx)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(all, func(a, b summary) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	if !d.scoped() {
		return all, nil
	}
	owned, err := d.owned(ctx)
	visible := map[string]bool{}
	for _, id := range owned {
		visible[id] = true
	}
	for _, child := range descendants(all, owned...) {
		visible[child.SessionID] = true
	}
	return slices.DeleteFunc(all, func(s summary) bool { return !visible[s.SessionID] }), err
}

// descendants are the subagents below some sessions, nearest first. A fork has a parent too, but is no subagent.
func descendants(all []summary, ids ...string) (found []summary) {
	children := map[string][]summary{}
	for _, s := range all {
		if isSubagent(s) {
			children[s.ParentSessionID] = append(children[s.ParentSessionID], s)
		}
	}
	for queue := slices.Clone(ids); len(queue) > 0; queue = queue[1:] {
		for _, child := range children[queue[0]] {
			found, queue = append(found, child), append(queue, child.SessionID)
		}
		delete(children, queue[0])
	}
	return found
}

// inDirectory keeps the sessions of one directory, or all for an empty one.
func inDirectory(all []summary, cwd string) ([]summary, error) {
	if cwd == "" {
		return all, nil
	}
	dir, err := paths.Absolute("cwd", cwd)
	return slices.DeleteFunc(slices.Clone(all), func(s summary) bool { return !paths.Same(dir, s.Cwd) }), err
}

// SessionFilter narrows a listing before its limit applies.
type SessionFilter struct {
	Limit           int    `json:"limit" min:"1" max:"200" doc:"Default 20, cap 200."`
	IncludeTitle    bool   `json:"includeTitle"`
	IncludeWorktree bool   `json:"includeWorktree" doc:"Add workingDirectory and worktree."`
	Cwd             string `json:"cwd" trim:"yes" doc:"Only sessions of this directory."`
	Running         *bool  `json:"running" doc:"Only running sessions, or only idle ones."`
	Origin          string `json:"origin" enum:"root,subagent"`
}

func (f SessionFilter) matches(s summary) bool {
	if f.Running != nil && *f.Running != s.Running {
		return false
	}
	return f.Origin == "" || (f.Origin == usage.Subagent) == isSubagent(s)
}

// Listed is what both a listing and a search say of a session.
type Listed struct {
	SessionID       string `json:"sessionId"`
	Cwd             string `json:"cwd,omitempty"`
	Running         bool   `json:"running"`
	UpdatedAt       int64  `json:"updatedAt"`
	ParentSessionID string `json:"parentSessionId,omitempty"`
	Origin          string `json:"origin,omitempty"`
}

func listed(s summary) Listed {
	return Listed{s.SessionID, s.Cwd, s.Running, s.UpdatedAt, s.ParentSessionID, s.Origin}
}

// Session is a row of a listing.
type Session struct {
	Listed
	Blank    bool   `json:"blank"`
	Archived bool   `json:"archived"`
	Pinned   bool   `json:"pinned"`
	Title    string `json:"title,omitempty"`
	Location
}

// Sessions are the latest first. Total counts the matches before the limit.
type Sessions struct {
	Sessions  []Session `json:"sessions"`
	Total     int       `json:"total"`
	Truncated bool      `json:"truncated,omitempty"`
}

// ListSessions lists a person's sessions too, unless the scope hides them.
func (d *Driver) ListSessions(ctx context.Context, f SessionFilter) (Sessions, error) {
	matches, err := d.summaries(ctx)
	if err == nil {
		matches, err = inDirectory(matches, f.Cwd)
	}
	if err != nil {
		return Sessions{}, err
	}
	matches = slices.DeleteFunc(matches, func(s summary) bool { return !f.matches(s) })
	shown := min(len(matches), cmp.Or(f.Limit, defaultListLimit))
	reply := Sessions{Sessions: []Session{}, Total: len(matches), Truncated: shown < len(matches)}
	for _, s := range matches[:shown] {
		row := Session{Listed: listed(s), Blank: s.Blank, Archived: s.Archived, Pinned: s.Pinned}
		if f.IncludeTitle {
			row.Title = d.titleOf(ctx, s)
		}
		if f.IncludeWorktree {
			task, _ := d.service.Store().Task(ctx, s.SessionID) // a session that is no task has no worktree of ours
			row.Location = locate(task, s.Cwd, s.SessionState)
		}
		reply.Sessions = append(reply.Sessions, row)
	}
	return reply, nil
}

// titleOf is empty for a log that cannot be read, since a row is worth more than its title.
func (d *Driver) titleOf(ctx context.Context, s summary) (title string) {
	path, err := d.logOf(ctx, s.SessionID, s.Cwd)
	if err != nil {
		return ""
	}
	_, _ = logtail.Scan(path, logtail.Brief, func(event logtail.Event) {
		if newer, ok := event.Data.(logtail.Title); ok {
			title = string(newer)
		}
	})
	return title
}
