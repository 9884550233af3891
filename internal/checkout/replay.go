package checkout

import (
	"context"
	"fmt"

	"dshmcp/internal/checkout/gitwork"
)

// Change is work as a pair of commits or trees.
type Change struct{ From, To string }

// Replay merges some changes into a tree, one after another, and stops at the first that conflicts.
func (r *Repository) Replay(ctx context.Context, tree string, changes ...Change) (Merged, error) {
	view, err := r.view()
	if err != nil {
		return Merged{}, err
	}
	defer view.Close()
	for _, change := range changes {
		work, err := contentsOf(ctx, view, change)
		if err != nil {
			return Merged{}, err
		}
		var conflicts []gitwork.Conflict
		if tree, conflicts, err = view.Merge(ctx, work.Base, work.Tree, tree); err != nil || len(conflicts) > 0 {
			return Merged{tree, conflictNames(conflicts)}, err
		}
	}
	return Merged{Tree: tree}, nil
}

func contentsOf(ctx context.Context, view *gitwork.View, change Change) (work Contents, err error) {
	if work.Base, err = view.TreeOf(ctx, change.From); err == nil {
		work.Tree, err = view.TreeOf(ctx, change.To)
	}
	if err != nil {
		err = fmt.Errorf("read the work from %.12s to %.12s: %w", change.From, change.To, err)
	}
	return work, err
}

// Step is a commit that is yet to be made.
type Step struct{ Tree, Message string }

// CommitSteps makes a line of commits on a parent, as CommitTree makes one.
func (r *Repository) CommitSteps(ctx context.Context, parent string, steps []Step) ([]string, error) {
	if len(steps) == 0 {
		return nil, nil
	}
	return withBare(r.objects, func(view *gitwork.View) (commits []string, err error) {
		tip := parent
		for _, step := range steps {
			if tip, err = view.Commit(ctx, step.Tree, step.Message, tip); err != nil {
				return nil, err
			}
			commits = append(commits, tip)
		}
		return commits, view.Publish(ctx, tip, parent)
	})
}
