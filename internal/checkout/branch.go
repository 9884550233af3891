package checkout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Patch is work that is to be one commit of a branch.
type Patch struct {
	// Owner is the worktree's name or the plan's id, and Task tells one task's patches from another's.
	Owner, Task string
	Change
	Message string
}

// Draft is a branch that is yet to be made.
type Draft struct {
	// Parent is the checkout's HEAD.
	Parent string
	Steps  []Step
	// Tree is that of its tip.
	Tree string
	// Conflicts are the files in which a patch of Culprit's does not fit. There are then no steps.
	Conflicts []string
	Culprit   string
}

// Draft plays patches on the checkout's HEAD. A task's later ones go into its first commit, if that changes nothing
// at the tip.
func (r *Repository) Draft(ctx context.Context, patches []Patch) (Draft, error) {
	start, err := r.Start(ctx, "HEAD")
	if err != nil {
		return Draft{}, err
	}
	var inOrder, byTask [][]Patch
	places := map[string]int{}
	for _, patch := range patches {
		inOrder = append(inOrder, []Patch{patch})
		if _, isKnown := places[patch.Task]; !isKnown {
			places[patch.Task], byTask = len(byTask), append(byTask, nil)
		}
		byTask[places[patch.Task]] = append(byTask[places[patch.Task]], patch)
	}
	draft, err := r.draft(ctx, start.Commit, inOrder)
	if err != nil || len(draft.Conflicts) > 0 || len(byTask) == len(inOrder) {
		return draft, err
	}
	folded, err := r.draft(ctx, start.Commit, byTask)
	if folded.Tree == draft.Tree {
		return folded, err
	}
	return draft, err
}

// draft makes a step of each run of patches that changes something.
func (r *Repository) draft(ctx context.Context, parent string, runs [][]Patch) (draft Draft, err error) {
	draft.Parent = parent
	if draft.Tree, err = r.Tree(ctx, parent); err != nil {
		return draft, err
	}
	for _, run := range runs {
		var changes []Change
		for _, patch := range run {
			changes = append(changes, patch.Change)
		}
		merged, err := r.Replay(ctx, draft.Tree, changes...)
		if err != nil || len(merged.Conflicts) > 0 {
			return Draft{Parent: parent, Conflicts: merged.Conflicts, Culprit: run[0].Owner}, err
		}
		if merged.Tree != draft.Tree {
			draft.Steps, draft.Tree = append(draft.Steps, Step{merged.Tree, run[0].Message}), merged.Tree
		}
	}
	return draft, nil
}

// Uncommitted lists the files that a start has from a snapshot, and that HEAD still has otherwise.
func (r *Repository) Uncommitted(ctx context.Context, start string) ([]string, error) {
	if isPrivate, err := r.folder.HasPrivateHistory(ctx, start); !isPrivate {
		return nil, err
	}
	head, err := r.Commit(ctx, "HEAD")
	if err != nil {
		return nil, err
	}
	edits, err := r.Edits(ctx, head, start)
	if err != nil {
		return nil, err
	}
	shared, err := r.folder.SharedCommit(ctx, start, head)
	if shared == "" {
		return Names(edits), err
	}
	ofSnapshot, err := r.Edits(ctx, shared, start)
	return intersect(Names(edits), Names(ofSnapshot)), err
}

// MadeBranch is what dshmcp remembers of a branch that it has made.
type MadeBranch struct {
	Name string
	// Tips has the commit that it was given last, and the one before, since a crash may have come between.
	Tips []string
	// Digest stands for its Draft, and Version for the state of the owner's work that it has.
	Digest, Version string
}

// BranchOf returns the last branch that was made of an owner's work. It runs no Git.
func (m *Manager) BranchOf(owner string) (made MadeBranch) {
	_, _ = m.load(branchesShelf, owner, &made)
	return made
}

// HasBranch reports whether a branch still has the commits that were made of that version of an owner's work.
func (r *Repository) HasBranch(ctx context.Context, owner, version string) bool {
	made := r.m.BranchOf(owner)
	if made.Name == "" || made.Version != version {
		return false
	}
	tip, _ := r.folder.Tip(ctx, made.Name)
	return tip != "" && r.IsIn(ctx, made.Tips[0], tip)
}

// IsIn reports whether a commit is part of another's history.
func (r *Repository) IsIn(ctx context.Context, commit, other string) bool {
	shared, _ := r.folder.SharedCommit(ctx, commit, other)
	return shared == commit
}

// CheckBranch says why a branch cannot be given these owners' work. It returns its present tip, if it has one.
func (r *Repository) CheckBranch(ctx context.Context, name string, owners []string) (tip string, err error) {
	if strings.EqualFold(name, "HEAD") || strings.HasPrefix(name, "refs/") {
		return "", fmt.Errorf("%q is not a valid branch name; choose another", name)
	}
	if tip, err = r.folder.Tip(ctx, name); err != nil {
		return "", err
	}
	isOurs := func(owner string) bool {
		made := r.m.BranchOf(owner)
		return made.Name == name && slices.Contains(made.Tips, tip)
	}
	if tip == "" || !slices.ContainsFunc(owners, isOurs) {
		return "", r.folder.CheckNewBranch(ctx, name)
	}
	return tip, nil
}

// MakeBranch commits a draft as the user, whole or not at all. versions has the state of each owner's work.
// A branch that is already so stays as it is, and isNew is false.
func (r *Repository) MakeBranch(ctx context.Context, name string, draft Draft, versions map[string]string) (isNew bool, err error) {
	owners := slices.Collect(maps.Keys(versions))
	before, err := r.CheckBranch(ctx, name, owners)
	if err != nil {
		return false, err
	}
	made := MadeBranch{Name: name, Digest: digest(Encode(draft))}
	if last := r.m.BranchOf(owners[0]); before != "" && last.Digest == made.Digest && last.Tips[0] == before {
		return false, nil
	}
	tip, err := r.commitAsUser(ctx, draft)
	if err != nil {
		return false, err
	}
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return false, err
	}
	defer unlock()
	if isCheckedOut, err := r.folder.IsCheckedOut(ctx, name); isCheckedOut || err != nil {
		return false, errors.Join(err, fmt.Errorf("the branch %q is checked out, so it is not moved; choose another", name))
	}
	made.Tips = []string{tip, before}
	for owner, version := range versions {
		made.Version = version
		if err := r.m.save(branchesShelf, owner, made); err != nil {
			return false, err
		}
	}
	r.m.step()
	return true, r.folder.MoveBranch(ctx, name, before, tip)
}

func (r *Repository) commitAsUser(ctx context.Context, draft Draft) (tip string, err error) {
	author, err := r.folder.Author(ctx)
	if err != nil {
		return "", err
	}
	// This copies the trees into the user's repository.
	if _, err := r.CommitSteps(ctx, draft.Parent, draft.Steps); err != nil {
		return "", err
	}
	tip = draft.Parent
	for _, step := range draft.Steps {
		if tip, err = author.Commit(ctx, step.Tree, step.Message, tip); err != nil {
			return "", err
		}
	}
	return tip, nil
}

// WorkOf returns all that a worktree's own agent has done, applied or not.
func (m *Manager) WorkOf(ctx context.Context, w Worktree) (work Contents, err error) {
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return work, err
	}
	defer o.Close()
	if work, err = o.work(ctx); err != nil {
		return work, err
	}
	if work.Base, err = o.ownBase(ctx); err != nil {
		return work, err
	}
	unsettled, err := o.Markers(ctx, work.Base, work.Tree)
	if len(unsettled) > 0 {
		err = fmt.Errorf("the conflicts of an earlier sync are not settled yet, in %s", ListNames(unsettled))
	}
	return work, err
}
