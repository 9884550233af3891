package checkout

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// Place is where a task's agent works: in its worktree, or with none straight in the workspace.
type Place struct {
	Workspace string
	Worktree  *Worktree
}

// State is a place's files at one moment, ignored ones apart.
type State struct {
	Root, Tree string
	// Failure says why there is no Tree.
	Failure string `json:",omitempty"`
	// FinishedAt is when the snapshot was complete, in Unix milliseconds.
	FinishedAt int64 `json:",omitempty"`

	// Repository is Git's common directory.
	Repository string `json:",omitempty"`
	// Dir is the folder that it covers, as Pathspecs tell Git.
	Dir       string   `json:",omitempty"`
	Pathspecs []string `json:",omitempty"`
	// Files above Cutoff bytes were recorded by size and time alone, in a scan at ScannedAt.
	Cutoff    int64 `json:",omitempty"`
	ScannedAt int64 `json:",omitempty"`
	// Inner has a fingerprint of each submodule and nested repository, by path.
	Inner map[string]string `json:",omitempty"`
	// Ignored is set only for the user's own folder.
	Ignored ignoredCopy `json:",omitzero"`
	// Gaps say what the snapshot could not see.
	Gaps []string `json:",omitempty"`
}

// Measurement is what changed between two states.
type Measurement struct {
	Files []FileChange
	// Note says what is missing from Files, or in doubt.
	Note  string
	After State
}

// AddNote appends a doubt to the note.
func (m *Measurement) AddNote(note string) {
	m.Note = strings.TrimPrefix(m.Note+"; "+note, "; ")
}

// Capture records the state that work is about to start from. The owner, such as a request's id, holds what
// is stored until Forget. A failure is part of the result, so that it can be stored and told later.
func (m *Manager) Capture(ctx context.Context, owner string, place Place) State {
	// This answer needs no Git, and so no turn.
	if place.Worktree == nil && !gitwork.MayHoldRepository(place.Workspace) {
		return State{Failure: NotInGit}
	}
	if place.Worktree != nil && m.IsUnclaimed(*place.Worktree) {
		if state, known := m.untouchedState(ctx, owner, *place.Worktree); known {
			return state
		}
	}
	state, _, err := m.snapshot(ctx, owner, place, nil)
	if err != nil {
		return State{Failure: failure(err)}
	}
	return state
}

// untouchedState is the state of a worktree that no agent has seen, which needs no look at its files.
func (m *Manager) untouchedState(ctx context.Context, owner string, w Worktree) (state State, known bool) {
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return state, false
	}
	defer o.Close()
	state = State{Root: o.Root(), Dir: o.Root(), Repository: o.objects.Lender, Cutoff: maxSnapshotBytes}
	if state.Tree, err = o.startTree(ctx); err != nil || gitwork.Exists(filepath.Join(o.Root(), ".gitmodules")) {
		return state, false
	}
	return state, o.Hold(ctx, owner, state.Tree, state.Tree) == nil
}

// NotInGit is the Failure of a place that no repository holds.
const NotInGit = "the workspace is not in a Git repository"

func failure(err error) string {
	switch {
	case errors.Is(err, ErrNotRepository):
		return NotInGit
	case errors.Is(err, context.DeadlineExceeded):
		return "Git took too long to read the workspace"
	}
	return firstLine(err.Error())
}

// Measure compares a place with an earlier state of the same owner. Its After can be the start of further work.
// Whatever goes wrong is in the note.
func (m *Manager) Measure(ctx context.Context, owner string, place Place, before State) Measurement {
	if before.Failure != "" {
		return Measurement{Note: "not measured: " + before.Failure}
	}
	after, files, err := m.snapshot(ctx, owner, place, &before)
	if err != nil {
		return Measurement{Note: "not measured: " + failure(err)}
	}
	result := Measurement{Files: files, After: after}
	if note := m.rescue(ctx, owner, before, after); note != "" {
		result.AddNote(note)
	}
	for _, gap := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(before.Gaps, after.Gaps)))) {
		result.AddNote(gap)
	}
	if changed := changedKeys(before.Inner, after.Inner); len(changed) > 0 {
		const unlisted = "files changed, and are not listed, in the submodules or nested repositories "
		result.AddNote(unlisted + ListNames(changed))
	}
	return result
}

func changedKeys(before, after map[string]string) []string {
	both := map[string]string{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(both)), func(key string) bool { return before[key] == after[key] })
}

// Diff is the patch between two states that were measured against each other.
func (m *Manager) Diff(ctx context.Context, before, after State) (string, error) {
	objects := m.objectsOf(after.Repository, isSHA256(after.Tree))
	return diff(ctx, objects, before.Tree, after.Tree, before.Pathspecs)
}

func isSHA256(id string) bool { return len(id) == 2*sha256.Size }
