package checkout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

func (m *Manager) withLocked(ctx context.Context, w Worktree, use func(*openWorktree) error) error {
	o, err := m.openPresent(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	unlock, _, err := o.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return use(o)
}

// moveOnto turns the worktree's files into a tree, and makes base the start of its unapplied work.
func (o *openWorktree) moveOnto(ctx context.Context, view *gitwork.View, tree, base string) error {
	start, err := o.startTree(ctx)
	if err != nil {
		return err
	}
	if err := errors.Join(o.Hold(ctx, o.Name(), start, base), o.Hold(ctx, o.Name(), start, tree)); err != nil {
		return err
	}
	last, err := o.m.lastApplied(o.Name())
	if err != nil {
		return err
	}
	last.Tree, last.Synced, last.Joined = base, base, tree
	return o.rewriteTo(ctx, view, tree, map[string]applied{o.Name(): last})
}

// rewriteTo turns the worktree's files, which the view's index must hold, into a tree.
func (o *openWorktree) rewriteTo(
	ctx context.Context, view *gitwork.View, tree string, records map[string]applied,
) (err error) {
	change := rewrite{repository: o.Repository, view: view, filters: o.made.Filters, to: tree}
	if change.from, err = view.Tree(ctx); err != nil {
		return err
	}
	inTheWay, err := change.prepare(ctx)
	if err != nil {
		return err
	}
	if len(inTheWay) > 0 {
		return fmt.Errorf("ignored files in %s are in the way: %s", o.Root(), ListNames(inTheWay))
	}
	return change.carryOut(ctx, records, map[string]string{o.Name(): tree})
}

// syncNote tells the caller what a sync has done, and what is to do.
func syncNote(conflicts []string) string {
	return strings.Join([]string{
		"its worktree now has the checkout's files, with conflicts marked in " + ListNames(conflicts) + ".",
		"Have its agent settle them, then apply again.", HowToSettle,
	}, " ")
}
