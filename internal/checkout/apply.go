package checkout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

// Options change what an apply does.
type Options struct {
	// DryRun finds the result and changes nothing.
	DryRun bool
	// Again brings all of the work, even what was applied before and has been undone since.
	Again bool
	// Sync answers a conflict by bringing the worktree onto the checkout's files. A Delivery has no worktree.
	Sync bool
	// Admit, if set, is shown the files that the checkout would have. With an error, it stays as it is.
	Admit func(tree string) error
}

// Result is the outcome of an apply. With conflicts, the checkout is as it was.
type Result struct {
	// Root is the checkout.
	Root      string
	Files     []FileChange
	Conflicts []string
	// MaySync is set if the conflicts are with the checkout's own changes.
	MaySync bool
	// Already is true when there was work, and the checkout has been given all of it.
	Already bool
	Notes   []string
}

// Delivery is work as a pair of trees.
type Delivery struct {
	// Key, a plain word such as a plan's id, remembers what was applied until Manager.Forget(Key).
	// The next apply under it starts from there and not from Base.
	Key        string
	Base, Tree string
	// Mark is remembered with it. What was applied under the key on another Start is no longer counted.
	Mark Mark
}

// Mark is how far a plan had come.
type Mark struct {
	Start, Landings int    `json:",omitempty"`
	Head            string `json:",omitempty"`
}

// Delivered returns the mark of what the checkout was last given under a key. It runs no Git.
func (m *Manager) Delivered(key string) (mark Mark, isDelivered bool) {
	last, _ := m.lastApplied(key)
	return last.Mark, last.Tree != ""
}

// NoteMerged remembers, for lists, which head of a plan the user's own commits were last seen to have.
func (m *Manager) NoteMerged(planID, head string) error {
	if head == m.MergedHead(planID) {
		return nil
	}
	return m.save(mergedShelf, planID, head)
}

// MergedHead is the last of those. It runs no Git.
func (m *Manager) MergedHead(planID string) (head string) {
	_, _ = m.load(mergedShelf, planID, &head)
	return head
}

// Apply merges work into the checkout's files, whole or not at all. It neither commits nor touches the index.
func (r *Repository) Apply(ctx context.Context, delivery Delivery, options Options) (Result, error) {
	unlock, notes, err := r.lock(ctx)
	if err != nil {
		return Result{}, err
	}
	defer unlock()
	if !options.Again {
		if delivery, err = r.remaining(delivery); err != nil {
			return Result{Notes: notes}, err
		}
	}
	result, _, err := r.deliver(ctx, delivery, options, origin{})
	result.Notes = append(notes, result.Notes...)
	return result, err
}

func (r *Repository) remaining(delivery Delivery) (Delivery, error) {
	last, err := r.m.lastApplied(delivery.Key)
	if last.Mark.Start == delivery.Mark.Start {
		delivery.Base = cmp.Or(last.Tree, delivery.Base)
	}
	return delivery, err
}

// Unapplied is the patch that Apply would make now. If that would conflict, it is the work's own patch.
func (r *Repository) Unapplied(ctx context.Context, delivery Delivery) (string, error) {
	delivery, err := r.remaining(delivery)
	if err != nil {
		return "", err
	}
	change, conflicts, err := r.mergeIn(ctx, delivery.Base, delivery.Tree)
	if err != nil {
		return "", err
	}
	defer change.view.Close()
	if len(conflicts) > 0 {
		return r.Diff(ctx, delivery.Base, delivery.Tree)
	}
	return r.Diff(ctx, change.from, change.to)
}

// mergeIn merges work with the checkout's files, in memory. Close the result's view.
func (r *Repository) mergeIn(ctx context.Context, base, tree string) (_ *rewrite, conflicts []string, err error) {
	change := &rewrite{repository: r}
	if change.filters, err = r.writingFilters(); err != nil {
		return nil, nil, err
	}
	if change.view, err = r.view(); err != nil {
		return nil, nil, err
	}
	defer func() {
		if err != nil {
			change.view.Close()
		}
	}()
	// A filter that fails on a file which the work does not touch must not stop it.
	change.view.UseFilters(change.filters, r.settings, false)
	edits, err := change.view.Edits(ctx, base, tree)
	if err != nil {
		return nil, nil, err
	}
	touched := gitwork.Names(edits)
	scan, err := r.scan(ctx, change.view, r.pathspecs("."), touched)
	if err != nil {
		return nil, nil, err
	}
	var omitted []string
	if change.from, omitted, err = r.recordBounded(ctx, change.view, scan); err != nil {
		return nil, nil, err
	}
	if unread := intersect(omitted, touched); len(unread) > 0 {
		return nil, nil, fmt.Errorf("permission to read %s in %s was denied", ListNames(unread), r.Root())
	}
	merged, found, err := change.view.Merge(ctx, base, tree, change.from)
	change.to = merged
	return change, conflictNames(found), err
}

// origin is what a worktree adds to a Delivery.
type origin struct {
	// root is where the work's files lie, for their modes.
	root    string
	carried map[string]applied
}

// deliver needs the lock. After a conflict that a sync could settle, it returns the tree to sync onto.
func (r *Repository) deliver(ctx context.Context, d Delivery, options Options, from origin) (Result, string, error) {
	result := Result{Root: r.Root()}
	last, err := r.m.lastApplied(d.Key)
	if err != nil {
		return result, "", err
	}
	last.Mark = d.Mark
	records := map[string]applied{d.Key: last.then(d.Tree)}
	maps.Copy(records, from.carried)
	if d.Base == d.Tree {
		result.Already = last.Tree != ""
		return result, "", nil
	}
	if result.Conflicts, err = r.Markers(ctx, d.Base, d.Tree); err != nil || len(result.Conflicts) > 0 {
		result.Notes = []string{"the conflicts of an earlier sync are not settled yet. " + HowToSettle}
		return result, "", err
	}
	change, conflicts, err := r.mergeIn(ctx, d.Base, d.Tree)
	if err != nil {
		return result, "", err
	}
	defer change.view.Close()
	if len(conflicts) > 0 {
		result.Conflicts, result.MaySync = conflicts, true
		return result, change.from, nil
	}
	change.modesFrom = from.root
	if result.Conflicts, err = change.prepare(ctx); err != nil || len(result.Conflicts) > 0 {
		result.Notes = []string{"ignored files in the checkout are in the way; move them, then apply again"}
		return result, "", err
	}
	files, err := r.Changes(ctx, change.from, change.to)
	if err == nil && len(files) > 0 && options.Admit != nil {
		err = options.Admit(change.to)
	}
	if err == nil && !options.DryRun {
		err = r.Hold(ctx, d.Key, d.Base, d.Tree)
	}
	if err == nil && !options.DryRun {
		err = change.carryOut(ctx, records, nil)
	}
	if err != nil {
		return result, "", err
	}
	result.Files, result.Already = files, len(files) == 0
	return result, "", nil
}

// Apply brings what a worktree has done since its last apply into the checkout that it was made from.
// The result's notes hold even with an error.
func (m *Manager) Apply(ctx context.Context, w Worktree, options Options) (result Result, err error) {
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return result, err
	}
	defer o.Close()
	target, err := m.openTarget(ctx, o.Worktree)
	if err != nil {
		return result, err
	}
	defer target.Close()
	unlock, notes, err := target.lock(ctx)
	if err != nil {
		return result, err
	}
	defer unlock()
	result, err = o.applyTo(ctx, target, options)
	if err != nil {
		return Result{Notes: notes}, err
	}
	result.Notes = append(notes, result.Notes...)
	return result, nil
}

func (o *openWorktree) applyTo(ctx context.Context, target *Repository, options Options) (Result, error) {
	work, err := o.work(ctx)
	if err != nil {
		return Result{}, err
	}
	from := origin{root: o.Root()}
	if _, from.carried, err = o.base(ctx); err != nil {
		return Result{}, err
	}
	if options.Again {
		from.carried = nil
		if work.Base, err = o.ownBase(ctx); err != nil {
			return Result{}, err
		}
	}
	branchNotes, err := o.branchNotes(ctx, target)
	if err != nil {
		return Result{}, err
	}
	result, onto, err := target.deliver(ctx, Delivery{Key: o.Name(), Base: work.Base, Tree: work.Tree}, options, from)
	if err != nil {
		return result, err
	}
	if onto != "" && options.Sync && !options.DryRun {
		result.Notes = append(result.Notes, o.syncAfterConflict(ctx, onto))
	}
	if len(result.Files) > 0 {
		result.Notes = append(result.Notes, branchNotes...)
		if len(from.carried) > 0 {
			result.Notes = append(result.Notes, "this includes the unapplied work that the task began from, of "+
				ListNames(slices.Sorted(maps.Keys(from.carried))))
		}
	}
	result.Notes = slices.Concat(result.Notes, work.Notes, work.LeftBehind())
	return result, nil
}

// ownBase is where all of the worktree's own work starts, applied or not.
func (o *openWorktree) ownBase(ctx context.Context) (string, error) {
	last, err := o.m.lastApplied(o.Name())
	if err != nil || last.Synced != "" {
		return last.Synced, err
	}
	return o.startTree(ctx)
}

func (o *openWorktree) syncAfterConflict(ctx context.Context, onto string) string {
	if !o.present() {
		return "there is no worktree left to sync"
	}
	moved, err := o.move(ctx, Move{Onto: onto})
	if err != nil {
		return "its worktree could not be synced, and is as it was: " + err.Error()
	}
	return syncNote(moved.Conflicts)
}

func (o *openWorktree) branchNotes(ctx context.Context, target *Repository) ([]string, error) {
	return target.BranchNotes(ctx, "task", o.made.Origin)
}

// PresentBranch is the one that is checked out, or "".
func (r *Repository) PresentBranch(ctx context.Context) (string, error) { return r.folder.Branch(ctx) }

// BranchNotes says so if the checkout has left the branch on which a task or a plan began.
func (r *Repository) BranchNotes(ctx context.Context, what, origin string) ([]string, error) {
	now, err := r.PresentBranch(ctx)
	if err != nil || origin == "" || now == origin {
		return nil, err
	}
	place := "a detached HEAD"
	if now != "" {
		place = fmt.Sprintf("the branch %q", now)
	}
	note := fmt.Sprintf("the %s began on the branch %q, and the checkout is now on %s", what, origin, place)
	return []string{note}, nil
}

// openTarget opens the checkout that a worktree was made from.
func (m *Manager) openTarget(ctx context.Context, w Worktree) (*Repository, error) {
	gone := fmt.Errorf("the checkout %s that the task began in is gone; put one of the same repository there, "+
		"or copy what you need from %s", w.RepositoryRoot, w.Path)
	if !gitwork.Exists(w.RepositoryRoot) || m.Removed(Worktree{Path: w.RepositoryRoot}) {
		return nil, gone
	}
	target, err := m.Open(ctx, w.RepositoryRoot)
	if err != nil {
		return nil, fmt.Errorf("%w (%w)", gone, err)
	}
	if !paths.Same(target.Root(), w.RepositoryRoot) || !paths.Same(target.folder.CommonDir(), w.repository().GitDir) {
		target.Close()
		return nil, gone
	}
	return target, nil
}

// Unapplied is the patch that Apply would make now. If that would conflict or fail, it is the work's own patch.
func (m *Manager) Unapplied(ctx context.Context, w Worktree) (string, error) {
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return "", err
	}
	defer o.Close()
	if _, err := o.finishInterrupted(ctx); err != nil {
		return "", err
	}
	work, err := o.work(ctx)
	if err != nil {
		return "", err
	}
	target, err := m.openTarget(ctx, o.Worktree)
	if err != nil {
		return o.Diff(ctx, work.Base, work.Tree)
	}
	defer target.Close()
	return target.Unapplied(ctx, Delivery{Key: o.Name(), Base: work.Base, Tree: work.Tree})
}
