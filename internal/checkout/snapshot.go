package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

// snapshot also lists the changes since an earlier state, if one is given.
func (m *Manager) snapshot(ctx context.Context, owner string, place Place, before *State) (State, []FileChange, error) {
	release, err := m.takeSlot(ctx)
	if err != nil {
		return State{}, nil, err
	}
	defer release()
	source, err := m.openPlace(ctx, place)
	if err != nil {
		return State{}, nil, err
	}
	defer source.Close()
	state, err := source.recordEvidence(ctx, before)
	// Git gives up on a file that another task removes or shortens under it.
	for retries := 2; retries > 0 && err != nil && ctx.Err() == nil && !errors.Is(err, ErrPipe); retries-- {
		state, err = source.recordEvidence(ctx, before)
	}
	if err != nil {
		return State{}, nil, err
	}
	if tree := state.Ignored.Tree; tree != "" {
		if err := m.noteHeld(owner, source.id(), tree, tree); err != nil {
			return State{}, nil, err
		}
	}
	if before == nil {
		return state, nil, source.holdStart(ctx, owner, state)
	}
	files, err := withBare(source.objects, func(view *gitwork.View) ([]FileChange, error) {
		return view.Changes(ctx, before.Tree, state.Tree, state.Pathspecs...)
	})
	if err != nil {
		return State{}, nil, err
	}
	return state, files, source.hold(ctx, owner, before.Tree, state.Tree, maxSnapshotBytes, state.Pathspecs)
}

// source is a place, opened. own is nil for a plain workspace.
type source struct {
	*Repository
	own *openWorktree
}

func (m *Manager) openPlace(ctx context.Context, place Place) (source, error) {
	if place.Worktree == nil {
		r, err := m.Open(ctx, place.Workspace)
		return source{Repository: r}, err
	}
	own, err := m.openPresent(ctx, *place.Worktree)
	if err != nil {
		return source{}, err
	}
	return source{own.Repository, own}, nil
}

// holdStart holds what HEAD does not: the user may unstage a file and collect it while the task runs.
func (s source) holdStart(ctx context.Context, owner string, state State) error {
	committed, err := s.Tree(ctx, "HEAD")
	if err != nil {
		return err
	}
	return s.hold(ctx, owner, cmp.Or(committed, state.Tree), state.Tree, maxSnapshotBytes, state.Pathspecs)
}

func (s source) evidenceView(ctx context.Context) (*gitwork.View, error) {
	if s.own != nil {
		return s.own.workView(ctx)
	}
	return s.view()
}

func (s source) recordEvidence(ctx context.Context, before *State) (State, error) {
	view, err := s.evidenceView(ctx)
	if err != nil {
		return State{}, err
	}
	defer view.Close()
	state := State{Root: s.Root(), Dir: s.dir, Repository: s.objects.Lender, Pathspecs: s.pathspecs(s.subfolder())}
	if before != nil {
		state.Pathspecs = before.Pathspecs
	}
	state.ScannedAt = time.Now().UnixNano()
	filtered, err := s.filteredFiles(ctx, view)
	if err != nil {
		return State{}, err
	}
	scan, err := s.scan(ctx, view, state.Pathspecs, filtered)
	if err != nil {
		return State{}, err
	}
	if countUntracked(scan.Files) > maxUntrackedFiles {
		return State{}, fmt.Errorf("the workspace has more than %d files that are neither tracked nor ignored",
			maxUntrackedFiles)
	}
	state.Cutoff = cutoffFor(scan.Files)
	whole, standIns := s.chooseEvidence(scan.Files, before, &state)
	entries, err := view.Store(ctx, standIns)
	if err == nil {
		forgetStoredForms(entries, whole, filtered)
		err = view.Set(ctx, entries)
	}
	if err != nil {
		return State{}, err
	}
	if state.Tree, err = recordFiles(ctx, view, whole, scan.Gone); err != nil {
		return State{}, err
	}
	state.FinishedAt = time.Now().UnixMilli()
	if err := s.noteGaps(ctx, view, scan, &state); err != nil {
		return State{}, err
	}
	if s.own != nil {
		return state, s.own.noteSeen(ctx, state.Tree)
	}
	state.Ignored, err = s.copyIgnored(ctx, view)
	return state, err
}

// filteredFiles lists those of a plain workspace. Its evidence runs no filter, so it records them all in their
// working form. Otherwise one that was only touched would be compared with its stored form.
func (s source) filteredFiles(ctx context.Context, view *gitwork.View) ([]string, error) {
	if s.own != nil || len(s.settings.Filters()) == 0 {
		return nil, nil
	}
	return view.Files(ctx, []string{".", ":(exclude,attr:!filter)", ":(exclude,attr:-filter)"})
}

// forgetStoredForms has the index drop the filtered files that are to be read, which Git would take for unchanged.
func forgetStoredForms(entries map[string]gitwork.Entry, toRead []gitwork.File, filtered []string) {
	isFiltered := setOf(filtered)
	for _, file := range toRead {
		if isFiltered[file.Name] {
			entries[file.Name] = gitwork.Entry{}
		}
	}
}

func countUntracked(files []gitwork.File) int {
	count := 0
	for _, file := range files {
		if !file.Tracked {
			count++
		}
	}
	return count
}

// chooseEvidence divides files into those to copy and those to stand in for. A file that has not been written
// since the earlier state is treated as it was then, or it would look changed.
func (s source) chooseEvidence(files []gitwork.File, before, state *State) ([]gitwork.File, map[string]string) {
	isOld := func(file gitwork.File) bool {
		return before != nil && file.Info.ModTime().UnixNano() < before.ScannedAt
	}
	oldCutoff := min(state.Cutoff, maxSnapshotBytes)
	if before != nil && before.ScannedAt > 0 {
		old := slices.DeleteFunc(slices.Clone(files), func(file gitwork.File) bool { return !isOld(file) })
		oldCutoff = min(before.Cutoff, cutoffFor(old))
	}
	newCutoff := cutoffFor(slices.DeleteFunc(slices.Clone(files), isOld))
	state.Cutoff = min(oldCutoff, newCutoff)

	var whole []gitwork.File
	var cut []string
	standIns := map[string]string{}
	for _, file := range files {
		cutoff := newCutoff
		if isOld(file) {
			cutoff = oldCutoff
		}
		if !file.Tracked {
			cutoff = min(cutoff, maxUntrackedBytes)
		}
		if file.Info.Size() <= cutoff && s.readable(file) {
			whole = append(whole, file)
			continue
		}
		standIns[file.Name] = standIn(file)
		if before != nil && !isOld(file) {
			cut = append(cut, file.Name)
		}
	}
	if len(cut) > 0 {
		state.Gaps = append(state.Gaps,
			"too large for a snapshot or unreadable, so compared by size and time: "+ListNames(cut))
	}
	return whole, standIns
}

// noteGaps adds what the state's tree cannot show.
func (s source) noteGaps(ctx context.Context, view *gitwork.View, scan gitwork.Scan, state *State) error {
	if len(scan.Closed) > 0 {
		state.Gaps = append(state.Gaps, "could not be read: "+ListNames(scan.Closed))
	}
	if _, inside := s.homeWithin(); inside && paths.Within(s.m.home, s.dir) {
		state.Gaps = append(state.Gaps, "not measured: the workspace is inside the DSH home")
	}
	if subfolder := s.subfolder(); subfolder != "." {
		ignored, err := view.Ignores(ctx, filepath.ToSlash(subfolder))
		if err != nil {
			return err
		}
		if ignored {
			state.Gaps = append(state.Gaps,
				"the repository at "+s.Root()+" ignores the workspace, so new files are not seen")
		}
	}
	inner := slices.Concat(scan.Submodules, scan.Nested)
	if len(inner) > maxInner {
		state.Gaps = append(state.Gaps,
			fmt.Sprintf("only %d of the submodules and nested repositories are watched", maxInner))
		inner = inner[:maxInner]
	}
	state.Inner = s.fingerprints(ctx, inner)
	return ctx.Err()
}
