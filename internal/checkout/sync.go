package checkout

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// Sync brings a worktree onto another tree, whole or not at all, and keeps its own work on top. That tree becomes
// its Contents' Base. It returns the files that are left with plain conflict markers for its agent to settle;
// while earlier ones are unsettled, it returns those and changes nothing.
func (m *Manager) Sync(ctx context.Context, w Worktree, onto string) (conflicts []string, err error) {
	err = m.withLocked(ctx, w, func(o *openWorktree) error {
		conflicts, err = o.sync(ctx, onto)
		return err
	})
	return conflicts, err
}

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

func (o *openWorktree) sync(ctx context.Context, onto string) ([]string, error) {
	view, err := o.workView(ctx)
	if err != nil {
		return nil, err
	}
	defer view.Close()
	work, err := o.read(ctx, view)
	if err != nil {
		return nil, err
	}
	if unsettled, err := o.Markers(ctx, work.Base, work.Tree); err != nil || len(unsettled) > 0 {
		return unsettled, err
	}
	merged, err := o.mergeForAgent(ctx, view, work, onto)
	if err != nil {
		return nil, err
	}
	return merged.Conflicts, o.moveOnto(ctx, view, merged.Tree, onto)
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
