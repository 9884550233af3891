package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"dshmcp/internal/checkout/gitwork"
)

// Contents are what a worktree holds, as trees that stay valid until the worktree is forgotten.
type Contents struct {
	// Base is where the work that has not been applied starts: the worktree's commit, or its last apply or sync.
	Base string
	Tree string
	// Ignored are the ignored files that its agent made or edited, and Inner its changed submodules and nested repositories.
	// No tree holds either.
	Ignored, Inner []string
	// Notes say where the work was read, if not in the worktree's folder.
	Notes []string

	// outputs has each file of Ignored, and allIgnored also the paths that are not the agent's.
	outputs, allIgnored []string
}

// LeftBehind names what Tree lacks.
func (w Contents) LeftBehind() []string {
	var notes []string
	if len(w.Ignored) > 0 {
		notes = append(notes, "ignored files are left behind in the worktree: "+ListNames(w.Ignored))
	}
	if len(w.Inner) > 0 {
		notes = append(notes, "changes in submodules or nested repositories are left behind in the worktree: "+
			ListNames(w.Inner))
	}
	return notes
}

// Snapshot records a worktree in full. Of one that is gone, it returns what was last seen.
func (m *Manager) Snapshot(ctx context.Context, w Worktree) (Contents, error) {
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return Contents{}, err
	}
	defer o.Close()
	if _, err := o.finishInterrupted(ctx); err != nil {
		return Contents{}, err
	}
	return o.work(ctx)
}

func (o *openWorktree) work(ctx context.Context) (Contents, error) {
	if !o.present() {
		return o.recall(ctx)
	}
	view, err := o.workView(ctx)
	if err != nil {
		return Contents{}, err
	}
	defer view.Close()
	return o.read(ctx, view)
}

// read leaves the view's index at the worktree's files.
func (o *openWorktree) read(ctx context.Context, view *gitwork.View) (work Contents, err error) {
	if work.Base, _, err = o.base(ctx); err != nil {
		return work, err
	}
	release, err := o.m.takeSlot(ctx)
	if err != nil {
		return work, err
	}
	defer release()
	scan, err := o.scan(ctx, view, nil, nil)
	if err != nil {
		return work, err
	}
	if work.Tree, err = recordWhole(ctx, view, scan); err != nil {
		return work, err
	}
	if err := o.findOutputs(ctx, view, &work); err != nil {
		return work, err
	}
	work.Inner = append(o.changedSubmodules(ctx, scan.Submodules), scan.Nested...)

	edits, err := view.Edits(ctx, work.Base, work.Tree)
	if err != nil {
		return work, err
	}
	// The user's copy of a submodule need not have the commit that the task moved it to.
	edits = slices.DeleteFunc(edits, func(edit gitwork.Edit) bool { return !edit.IsSubmodule() })
	if work.Tree, err = o.patched(ctx, work.Tree, oldEntries(edits)); err != nil {
		return work, err
	}
	work.Inner = slices.Compact(slices.Sorted(slices.Values(append(work.Inner, gitwork.Names(edits)...))))
	if o.Root() != o.Path {
		work.Notes = append(work.Notes, "the worktree was moved, and was read at "+o.Root())
	}
	return work, o.noteSeen(ctx, work.Tree)
}

// noteSeen keeps a worktree's content for when its folder is gone.
func (o *openWorktree) noteSeen(ctx context.Context, tree string) error {
	var last string
	if _, err := o.m.load(seenShelf, o.Name(), &last); err != nil || last == tree {
		return err
	}
	start, err := o.startTree(ctx)
	if err != nil {
		return err
	}
	if err := o.Hold(ctx, o.Name(), start, tree); err != nil {
		return err
	}
	return o.m.save(seenShelf, o.Name(), tree)
}

func (o *openWorktree) startTree(ctx context.Context) (string, error) {
	tree, err := o.Tree(ctx, o.BaseCommit)
	if err == nil && tree == "" {
		err = fmt.Errorf("the repository no longer has the commit %.12s that the worktree began at", o.BaseCommit)
	}
	return tree, err
}

// recall rebuilds the work of a worktree whose folder is gone, from its last snapshot or else its branch.
func (o *openWorktree) recall(ctx context.Context) (work Contents, err error) {
	if work.Base, _, err = o.base(ctx); err != nil {
		return work, err
	}
	seen, err := o.m.load(seenShelf, o.Name(), &work.Tree)
	if err != nil {
		return work, err
	}
	tip, err := o.tip(ctx)
	if err != nil {
		return work, err
	}
	hasCommits := tip != "" && tip != o.BaseCommit
	gone := "the worktree " + o.Path + " is gone"
	if !seen {
		if !hasCommits {
			return work, fmt.Errorf("%s, and nothing of its work was stored", gone)
		}
		work.Notes = []string{gone + ", so only what its branch has was used"}
		work.Tree, err = o.Tree(ctx, tip)
		return work, err
	}
	work.Notes = []string{gone + ", so its stored diff was used, which has no ignored files or later edits"}
	if hasCommits {
		work.Notes = append(work.Notes, fmt.Sprintf("it had commits, up to %.12s, which may hold more", tip))
	}
	standIns, err := withBare(o.objects, func(view *gitwork.View) ([]gitwork.Edit, error) {
		return view.EditsMatching(ctx, work.Base, work.Tree, standInPattern)
	})
	if err != nil {
		return work, err
	}
	if len(standIns) > 0 {
		work.Notes = append(work.Notes, "too large to have been stored, and lost: "+ListNames(gitwork.Names(standIns)))
	}
	work.Tree, err = o.patched(ctx, work.Tree, oldEntries(standIns))
	return work, err
}

// applied is what a checkout was last given under a key.
type applied struct {
	// Tree is the base of the next apply. A sync moves it too.
	Tree    string
	Applies int
	// Synced is the tree of the last sync.
	Synced string `json:",omitempty"`
	// Joined is what that sync left in the worktree.
	Joined string `json:",omitempty"`
	Mark   Mark   `json:",omitzero"`
}

func (m *Manager) lastApplied(key string) (last applied, err error) {
	_, err = m.load(appliedShelf, key, &last)
	return last, err
}

// then is the record after one more apply.
func (a applied) then(tree string) applied {
	a.Tree = tree
	a.Applies++
	return a
}

// IsApplied reports whether apply has taken all that the worktree held when it was last read. It runs no Git.
func (m *Manager) IsApplied(w Worktree) bool {
	last, _ := m.lastApplied(w.Name())
	var seen string
	_, _ = m.load(seenShelf, w.Name(), &seen)
	return last.Tree != "" && last.Applies > 0 && cmp.Or(seen, last.Tree) == last.Tree
}

// parent is the worktree that another was made from, as it was then.
type parent struct {
	Name string
	// Base and Tree are its Contents', and Applied its record.
	Base, Tree string
	Applied    applied
}

// base returns where the worktree's unapplied work starts. Until a worktree that it was made from is applied,
// that work is part of its own. carried has what those worktrees' records become when this one is applied.
func (o *openWorktree) base(ctx context.Context) (base string, carried map[string]applied, err error) {
	last, err := o.m.lastApplied(o.Name())
	if err != nil || last.Tree != "" {
		return last.Tree, nil, err
	}
	if base, err = o.startTree(ctx); err != nil {
		return "", nil, err
	}
	carried = map[string]applied{}
	for from := o.made.Parent; from != nil; {
		now, err := o.m.lastApplied(from.Name)
		if err != nil {
			return "", nil, err
		}
		var record made
		known, err := o.m.load(madeShelf, from.Name, &record)
		if err != nil {
			return "", nil, err
		}
		if now.Applies != from.Applied.Applies {
			return from.Tree, carried, nil
		}
		base = from.Base
		if now != from.Applied { // It has been synced or forgotten since.
			break
		}
		if known && from.Base != from.Tree {
			carried[from.Name] = now.then(from.Tree)
		}
		if now.Tree != "" {
			break
		}
		from = record.Parent
	}
	return base, carried, nil
}
