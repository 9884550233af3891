package checkout

import (
	"context"
	"maps"
	"slices"

	"dshmcp/internal/checkout/gitwork"
)

// Edit is one file's difference between two trees.
type Edit = gitwork.Edit

// Names lists the files of some edits.
func Names(edits []Edit) []string { return gitwork.Names(edits) }

// Edits lists them all, with no renames.
func (r *Repository) Edits(ctx context.Context, from, to string) ([]Edit, error) {
	return withBare(r.objects, func(view *gitwork.View) ([]Edit, error) { return view.Edits(ctx, from, to) })
}

// Text is a file of a tree or commit. It is "" if there is none.
func (r *Repository) Text(ctx context.Context, tree, name string) (string, error) {
	return withBare(r.objects, func(view *gitwork.View) (string, error) { return view.Text(ctx, tree, name) })
}

// Revert returns a tree with some of its edits undone, and some of its files given a new text.
func (r *Repository) Revert(ctx context.Context, tree string, edits []Edit, texts map[string]string) (string, error) {
	entries, err := withBare(r.objects, func(view *gitwork.View) (map[string]gitwork.Entry, error) {
		return view.Store(ctx, texts)
	})
	if err != nil {
		return "", err
	}
	maps.Copy(entries, oldEntries(edits))
	return r.patched(ctx, tree, entries)
}

// Without takes what changed from before to after back out of a tree that was made from after.
// A file that was changed again in the same lines stays as the tree has it.
func (r *Repository) Without(ctx context.Context, before, after, tree string) (string, error) {
	reverted, err := r.Merge(ctx, after, tree, before)
	if err != nil || len(reverted.Conflicts) == 0 {
		return reverted.Tree, err
	}
	edits, err := r.Edits(ctx, tree, reverted.Tree)
	if err != nil {
		return "", err
	}
	edits = slices.DeleteFunc(edits, func(edit Edit) bool {
		return !slices.Contains(reverted.Conflicts, gitwork.WithoutSide(edit.Name))
	})
	return r.Revert(ctx, reverted.Tree, edits, nil)
}

// Files lists the checkout's tracked and new files, from its root.
func (r *Repository) Files(ctx context.Context) ([]string, error) {
	return r.listFiles(func(view *gitwork.View) ([]string, error) { return view.Files(ctx, nil) })
}
