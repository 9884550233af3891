package checkout

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// A snapshot of the checkout may hold a file that the user never added, such as a .env. So no branch and no
// reference leads to one, or to a commit that rests on one, and no push can send it. Anchors hold such commits.

func (m *Manager) anchorsDir() string { return filepath.Join(m.state, "anchors") }

// PlanRef is where a plan's head is, if the plan began at a commit of the user's.
func PlanRef(planID string) string { return "refs/dshmcp/plans/" + planID }

// KeepPlan holds a plan's head until DropPlan.
func (r *Repository) KeepPlan(ctx context.Context, planID, start, head string) (err error) {
	isPrivate := r.folder.HasAnchor(planID)
	if !isPrivate {
		if isPrivate, err = r.folder.HasPrivateHistory(ctx, start); err != nil {
			return err
		}
	}
	if !isPrivate {
		return r.folder.SetOwnRef(ctx, PlanRef(planID), head)
	}
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return r.folder.SetAnchor(ctx, planID, head, r.m.anchorsDir())
}

// ReplacePlan is KeepPlan for a head that does not rest on the former one. That stays held too, until DropPlan.
func (r *Repository) ReplacePlan(ctx context.Context, planID, former, start, head string) error {
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return err
	}
	err = r.folder.SetAnchor(ctx, fmt.Sprintf("%s%s%.12s", planID, formerInfix, former), former, r.m.anchorsDir())
	unlock()
	if err != nil {
		return err
	}
	if err := r.KeepPlan(ctx, planID, start, head); err != nil || !r.IsPrivatePlan(planID) {
		return err
	}
	return r.folder.SetOwnRef(ctx, PlanRef(planID), "")
}

const formerInfix = "-was-"

// IsPrivatePlan reports whether a plan's commits hold uncommitted work of the user's.
func (r *Repository) IsPrivatePlan(planID string) bool { return r.folder.HasAnchor(planID) }

// DropPlan lets a plan's commits go. It is safe to repeat.
func (r *Repository) DropPlan(ctx context.Context, planID string) error {
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	return errors.Join(r.folder.DropAnchor(planID), r.folder.DropAnchors(planID+formerInfix),
		r.folder.SetOwnRef(ctx, PlanRef(planID), ""))
}

// branchFor is empty for a worktree that is to be detached. A plan's are, since its head holds their commits.
func (r *Repository) branchFor(ctx context.Context, spec Spec, name string) (branch string, err error) {
	isPrivate := spec.Owner != ""
	isUsersHead := spec.Start.isHead && r.made == nil
	if !isPrivate && !isUsersHead {
		if isPrivate, err = r.folder.HasPrivateHistory(ctx, spec.Start.Commit); err != nil {
			return "", err
		}
	}
	switch {
	case spec.Branch != "" && isPrivate && spec.Start.isSnapshot:
		return "", errors.New("a branch would let a push send the uncommitted files of that start; give no branch name")
	case spec.Branch != "":
		return spec.Branch, nil
	case isPrivate:
		return "", nil
	}
	return branchPrefix + name, nil
}

const branchPrefix = "dshmcp/"

// setTip makes a worktree's branch or anchor, which outlasts its folder. Hold the repository's lock around it.
func (r *Repository) setTip(ctx context.Context, w Worktree, owner string) error {
	switch {
	case w.Branch != "":
		return r.folder.CreateBranch(ctx, w.Branch, w.BaseCommit)
	case owner == "":
		return r.folder.SetAnchor(ctx, w.Name(), w.BaseCommit, r.m.anchorsDir())
	}
	return nil
}

// tip is the commit of a worktree's branch or anchor, or "" if it has neither.
func (w Worktree) tip(ctx context.Context) (string, error) {
	switch repository := w.repository(); {
	case w.Branch != "":
		return repository.Tip(ctx, w.Branch)
	case repository.HasAnchor(w.Name()):
		return repository.Resolve(ctx, gitwork.AnchorRevision(w.Name()))
	}
	return "", nil
}

// Title names the worktree to a person.
func (w Worktree) Title() string {
	if w.Branch != "" {
		return w.Branch
	}
	return branchPrefix + w.Name()
}

// HidePlan takes the reference away from a stored plan that began at a snapshot. It is safe to repeat.
func (r *Repository) HidePlan(ctx context.Context, planID, start, head string) error {
	if held, err := r.Commit(ctx, PlanRef(planID)); held == "" {
		return err
	}
	if err := r.KeepPlan(ctx, planID, start, head); err != nil || !r.IsPrivatePlan(planID) {
		return err
	}
	return r.folder.SetOwnRef(ctx, PlanRef(planID), "")
}

// HideBranch takes the branch away from a stored worktree that began at a snapshot. It is safe to repeat.
func (m *Manager) HideBranch(ctx context.Context, stored Worktree) error {
	if !strings.HasPrefix(stored.Branch, branchPrefix) || gitwork.Exists(m.path(removedShelf, stored.Name()+erasedSuffix)) {
		return nil
	}
	repository := stored.repository()
	tip, err := stored.tip(ctx)
	if tip == "" {
		return err
	}
	if isPrivate, err := repository.HasPrivateHistory(ctx, tip); !isPrivate {
		return err
	}
	unlock, err := repository.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if err := repository.SetAnchor(ctx, stored.Name(), tip, m.anchorsDir()); err != nil {
		return err
	}
	own := gitwork.Folder{GitDir: stored.GitDir}
	if branch, _ := own.Branch(ctx); branch == stored.Branch { // Git may have pruned the worktree.
		err = own.SetRef(ctx, "HEAD", tip)
	}
	if err := errors.Join(err, m.save(detachedShelf, stored.Name(), true)); err != nil {
		return err
	}
	return repository.DeleteBranch(ctx, stored.Branch)
}
