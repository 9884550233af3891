package checkout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/base/paths"
)

// FromCheckout starts from the checkout's files as they are, uncommitted work included.
const FromCheckout = "checkout"

// Start is a commit that worktrees can be made from. One that was made for the purpose is held by nothing:
// make a worktree of it, or hold it with KeepPlan.
type Start struct {
	Commit string
	// Notes say what the commit lacks of what was asked for.
	Notes []string

	// isHead is true when the checkout's uncommitted work was left out by default.
	isHead bool
	// isSnapshot is true when it was made of files, and not named as a revision.
	isSnapshot bool
	parent     *parent
}

// Start resolves "" or HEAD, FromCheckout, or a Git revision.
func (r *Repository) Start(ctx context.Context, from string) (Start, error) {
	if strings.EqualFold(from, FromCheckout) {
		return r.startFromCheckout(ctx)
	}
	if strings.EqualFold(from, "HEAD") {
		from = ""
	}
	commit, err := r.Commit(ctx, cmp.Or(from, "HEAD"))
	switch {
	case err != nil:
		return Start{}, err
	case commit == "" && from == "":
		return Start{}, fmt.Errorf("%s has no commit to start a worktree from; commit something first", r.Root())
	case commit == "":
		return Start{}, fmt.Errorf("%q is no commit, branch or tag of %s", from, r.Root())
	}
	return Start{Commit: commit, isHead: from == ""}, nil
}

func (r *Repository) startFromCheckout(ctx context.Context) (start Start, err error) {
	if start.Notes, err = r.finishInterrupted(ctx); err != nil {
		return start, err
	}
	tree, omitted, err := r.recordCheckout(ctx)
	if err != nil {
		return start, err
	}
	if len(omitted) > 0 {
		start.Notes = append(start.Notes,
			"not copied, being too large, unreadable or a repository: "+ListNames(omitted))
	}
	head, err := r.Commit(ctx, "HEAD")
	if err != nil {
		return start, err
	}
	start.isSnapshot = true
	start.Commit, err = r.commitOver(ctx, head, tree, "Uncommitted work in the checkout")
	return start, err
}

func (r *Repository) recordCheckout(ctx context.Context) (tree string, omitted []string, err error) {
	filters, err := r.writingFilters()
	if err != nil {
		return "", nil, err
	}
	release, err := r.m.takeSlot(ctx)
	if err != nil {
		return "", nil, err
	}
	defer release()
	view, err := r.view()
	if err != nil {
		return "", nil, err
	}
	defer view.Close()
	// A filter must not be skipped here: a secret would be committed in the clear.
	view.UseFilters(filters, r.settings, true)
	scan, err := r.scan(ctx, view, r.pathspecs("."), nil)
	if err != nil {
		return "", nil, err
	}
	if r.made == nil {
		if err := view.Read(ctx, scan.Moved, nil); err != nil {
			return "", nil, err
		}
	}
	tree, omitted, err = r.recordBounded(ctx, view, scan)
	return tree, slices.Concat(omitted, scan.Nested), err
}

// commitOver returns a commit of a tree: the parent itself if that has the tree. There may be no parent.
func (r *Repository) commitOver(ctx context.Context, parent, tree, message string) (string, error) {
	if parent == "" {
		return r.CommitTree(ctx, tree, message)
	}
	parentTree, err := r.Tree(ctx, parent)
	if err != nil || parentTree == tree {
		return parent, err
	}
	return r.CommitTree(ctx, tree, message, parent)
}

// StartFrom starts from another worktree's files as they are.
func (r *Repository) StartFrom(ctx context.Context, w Worktree) (Start, error) {
	if !paths.Same(w.repository().GitDir, r.folder.CommonDir()) {
		return Start{}, fmt.Errorf("that task worked on the repository at %s, not on %s", w.RepositoryRoot, r.Root())
	}
	work, err := r.m.Snapshot(ctx, w)
	if err != nil {
		return Start{}, err
	}
	last, err := r.m.lastApplied(w.Name())
	if err != nil {
		return Start{}, err
	}
	start := Start{Notes: work.Notes, isSnapshot: true}
	if lacking := slices.Concat(work.Ignored, work.Inner); len(lacking) > 0 {
		start.Notes = append(start.Notes,
			"not copied from that task, being ignored or in a submodule: "+ListNames(lacking))
	}
	if paths.Same(r.m.Locate(w).RepositoryRoot, r.Root()) {
		start.parent = &parent{Name: w.Name(), Base: work.Base, Tree: work.Tree, Applied: last}
	}
	start.Commit, err = r.commitOver(ctx, w.BaseCommit, work.Tree, "The work of "+w.Name())
	return start, err
}
