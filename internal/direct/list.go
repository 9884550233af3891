package direct

import (
	"cmp"
	"context"
	"slices"

	"dshmcp/internal/paths"
	"dshmcp/logtail"
)

const (
	defaultListLimit = 20
	subagent         = "subagent"
)

// hostView is what DSH knows of a session that its log does not say.
type hostView struct {
	Running, Archived, Pinned bool
	// TokenUsage is DSH's own running total, with no Total.
	TokenUsage       *logtail.Tokens
	WorkingDirectory string
	ForgeWorktree    *Worktree
}

// summary is a row of DSH's own listing.
type summary struct {
	hostView
	SessionID, Cwd, Origin, ParentSessionID string
	Blank                                   bool
	UpdatedAt                               int64
}

// summaries lists the sessions in scope, the latest first.
func (d *Driver) summaries(ctx context.Context) ([]summary, error) {
	var listed struct{ Items []summary }
	if err := d.call(ctx, "sessionList", nil, &listed); err != nil {
		return nil, err
	}
	slices.SortStableFunc(listed.Items, func(a, b summary) int { return cmp.Compare(b.UpdatedAt, a.UpdatedAt) })
	if !d.scoped() {
		return listed.Items, nil
	}
	owned, err := d.owned(ctx)
	visible := map[string]bool{}
	for _, id := range owned {
		visible[id] = true
	}
	for _, child := range descendants(listed.Items, owned...) {
		visible[child.SessionID] = true
	}
	return slices.DeleteFunc(listed.Items, func(s summary) bool { return !visible[s.SessionID] }), err
}

// descendants are the subagents below some sessions, nearest first. A fork has a parent too, but is no subagent.
func descendants(all []summary, ids ...string) (found []summary) {
	children := map[string][]summary{}
	for _, s := range all {
		if s.Origin == subagent {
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

// Listed is what both a listing and a search say of a session.
type Listed struct {
	SessionID       string `json:"sessionId"`
	Cwd             string `json:"cwd,omitempty"`
	Running         bool   `json:"running"`
	UpdatedAt       int64  `json:"updatedAt"`
	ParentSessionID string `json:"parentSessionId,omitempty"`
	Origin          string `json:"origin,omitempty"`
}

func (s summary) listed() Listed {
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
	matches = slices.DeleteFunc(matches, func(s summary) bool {
		return f.Running != nil && *f.Running != s.Running || f.Origin != "" && (f.Origin == subagent) != (s.Origin == subagent)
	})
	shown := min(len(matches), cmp.Or(f.Limit, defaultListLimit))
	reply := Sessions{Sessions: []Session{}, Total: len(matches), Truncated: shown < len(matches)}
	for _, s := range matches[:shown] {
		row := Session{Listed: s.listed(), Blank: s.Blank, Archived: s.Archived, Pinned: s.Pinned}
		if f.IncludeTitle {
			var log journal
			_ = d.fold(ctx, s.SessionID, s.Cwd, &log) // a row is worth more than its title
			row.Title = log.title
		}
		if f.IncludeWorktree {
			task, _ := d.service.Store.Task(ctx, s.SessionID)
			row.Location = locate(task, s.Cwd, s.hostView)
		}
		reply.Sessions = append(reply.Sessions, row)
	}
	return reply, nil
}
