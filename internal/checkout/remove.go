package checkout

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/checkout/gitwork"
)

// ErrHoldsWork marks a refusal to remove a worktree that Force overrides.
var ErrHoldsWork = errors.New("holds work")

// Removal says how a worktree is to be removed.
type Removal struct {
	// Force gives up work that was never applied. A locked or moved worktree and staged work stay even so.
	Force bool
	// DryRun only finds whether it would be removed.
	DryRun bool
	// Keep are paths in the worktree that stay in its folder, as its artifacts.
	Keep []string
	// DropArtifacts gives up those that an earlier removal kept.
	DropArtifacts bool
	// Confirm, if set, is asked last, when no new request can enter the worktree any more. An error keeps it.
	Confirm func() error
}

// Remove deletes a worktree and its branch, or says why they stay. What is held for it stays until Forget, so
// its diff can still be applied. It finishes a removal that was interrupted, and is safe to repeat.
// Whether a task is using the folder is for the caller to know.
func (m *Manager) Remove(ctx context.Context, w Worktree, removal Removal) error {
	w = m.Locate(w)
	var err error
	switch {
	case !m.Removed(w):
		err = m.condemn(ctx, w, removal)
	case m.HasArtifacts(w) && len(removal.Keep) == 0 && !removal.DropArtifacts:
		err = fmt.Errorf("%s holds artifacts, which only a discard removes", w.Path)
	}
	if err != nil || removal.DryRun {
		return err
	}
	return m.erase(ctx, w, removal.Keep)
}

// condemn marks the worktree as removed, if it may be.
func (m *Manager) condemn(ctx context.Context, w Worktree, removal Removal) error {
	o, err := m.openWorktree(ctx, w)
	switch {
	case errors.Is(err, errRepositoryGone) && gitwork.Exists(w.Path) && !removal.Force:
		return fmt.Errorf("its worktree perhaps %w: %w", ErrHoldsWork, err)
	case errors.Is(err, errRepositoryGone):
	case err != nil:
		return err
	default:
		defer o.Close()
		unlock, _, err := o.lock(ctx)
		if err != nil {
			return err
		}
		defer unlock()
		if err := o.checkRemovable(ctx, removal.Force); err != nil {
			return err
		}
	}
	if removal.DryRun {
		return nil
	}
	if len(removal.Keep) > 0 {
		if err := m.save(artifactsShelf, w.Name(), true); err != nil {
			return err
		}
	}
	if err := m.save(removedShelf, w.Name(), true); err != nil || removal.Confirm == nil {
		return err
	}
	if err := removal.Confirm(); err != nil {
		return errors.Join(err, m.drop(removedShelf, w.Name()))
	}
	return nil
}

func (o *openWorktree) checkRemovable(ctx context.Context, force bool) error {
	if moved := movedTo(o.Worktree); moved != "" {
		return fmt.Errorf("its worktree was moved to %s; remove it there with `git worktree remove`", moved)
	}
	if (gitwork.Folder{GitDir: o.GitDir}).Locked() {
		return fmt.Errorf("its worktree %s is locked; `git worktree unlock` frees it", o.Path)
	}
	// Reading it also stores its work, so that a forced removal keeps the diff.
	var work Contents
	var readErr error
	if o.present() {
		work, readErr = o.work(ctx)
	}
	staged, err := o.stagedWork(ctx, work.Base)
	switch {
	case err != nil:
		return err
	case len(staged) > 0:
		return fmt.Errorf("its worktree %s has staged work, in %s; apply it or unstage it", o.Path, ListNames(staged))
	case force:
		return ctx.Err()
	case readErr != nil:
		return fmt.Errorf("its worktree %s perhaps %w, and cannot be read: %w", o.Path, ErrHoldsWork, readErr)
	}
	losses, err := o.losses(ctx, work)
	if err == nil && len(losses) > 0 {
		return fmt.Errorf("its worktree %s %w: %s", o.Path, ErrHoldsWork, strings.Join(losses, "; "))
	}
	return err
}

// stagedWork lists the staged files that are not in base, which is what has been applied.
func (o *openWorktree) stagedWork(ctx context.Context, base string) ([]string, error) {
	if o.unregistered || !o.present() {
		return nil, nil
	}
	head, err := o.head(ctx)
	if err != nil || head == "" {
		return nil, err
	}
	view, err := o.view()
	if err != nil {
		return nil, err
	}
	defer view.Close()
	staged, err := view.Staged(ctx, head)
	if err != nil || len(staged) == 0 || base == "" {
		return gitwork.Names(staged), err
	}
	unapplied, err := view.Staged(ctx, base)
	return intersect(gitwork.Names(staged), gitwork.Names(unapplied)), err
}

// losses names all that would be lost with the worktree. work is zero when its folder is gone.
func (o *openWorktree) losses(ctx context.Context, work Contents) (losses []string, err error) {
	// With the checkout gone, only the repository's own HEAD can have the work.
	user := o.repository()
	target, err := o.m.openTarget(ctx, o.Worktree)
	if err == nil {
		defer target.Close()
		user = target.folder
	}
	head, err := o.head(ctx)
	if err != nil {
		return nil, err
	}
	stranded, err := o.strandedCommits(ctx, user, head)
	if stranded != "" {
		losses = append(losses, stranded)
	}
	if err == nil && head != "" {
		var unapplied []string
		unapplied, err = o.unapplied(ctx, work, head, user, target)
		losses = append(losses, unapplied...)
	}
	if unique := slices.Concat(work.Ignored, work.Inner); len(unique) > 0 {
		losses = append(losses,
			"it has ignored files, or changes in submodules or nested repositories, that exist nowhere else: "+
				ListNames(unique))
	}
	return losses, err
}

// unapplied names the commits and the changes that the checkout lacks. target is nil if that is gone.
func (o *openWorktree) unapplied(
	ctx context.Context, work Contents, head string, user gitwork.Folder, target *Repository,
) (lacking []string, err error) {
	hasCommits, err := user.Lacks(ctx, head, o.BaseCommit)
	if err != nil {
		return nil, err
	}
	start, err := o.startTree(ctx)
	if err != nil {
		return nil, err
	}
	committed, err := o.Tree(ctx, head)
	if err != nil {
		return nil, err
	}
	switch {
	case o.present():
	case o.m.wasPutAway(o.Worktree):
		work, err = o.recall(ctx)
	default:
		work.Tree = committed
		work.Base, _, err = o.base(ctx)
	}
	if err != nil {
		return nil, err
	}
	delivered := work.Tree == work.Base || !hasCommits && work.Tree == committed
	delivered = delivered || target != nil && target.HasBranch(ctx, o.Name(), work.Tree)
	if !delivered && target != nil {
		if delivered, err = target.has(ctx, work); err != nil {
			return nil, err
		}
	}
	if hasCommits && (!delivered || work.Tree == start) {
		lacking = append(lacking, "it has commits that the checkout lacks")
	}
	if !delivered && work.Tree != committed {
		lacking = append(lacking, "it has changes that were never applied")
	}
	return lacking, nil
}

// strandedCommits finds what is on the worktree's branch and not in its files' history.
func (o *openWorktree) strandedCommits(ctx context.Context, user gitwork.Folder, head string) (string, error) {
	tip, err := o.tip(ctx)
	switch {
	case err != nil:
		return "", err
	case head == "" && o.present():
		return "its HEAD is on a branch without commits", nil
	case tip == "" || tip == head || tip == o.BaseCommit:
		return "", nil
	}
	stranded, err := user.Lacks(ctx, tip, head)
	if stranded {
		return fmt.Sprintf("%q has commits that neither the worktree nor the checkout has", o.Title()), nil
	}
	return "", err
}

// has reports whether the checkout's files hold all of some work, however it came there.
func (r *Repository) has(ctx context.Context, work Contents) (bool, error) {
	change, conflicts, err := r.mergeIn(ctx, work.Base, work.Tree)
	if err != nil {
		return false, err
	}
	defer change.view.Close()
	return len(conflicts) == 0 && change.to == change.from, nil
}

// erase deletes whatever is left of the registration, the branch and the folder, but for some paths in that.
func (m *Manager) erase(ctx context.Context, w Worktree, keep []string) error {
	isOurs := generatedName.MatchString(w.Name()) && filepath.Base(w.GitDir) == w.Name() ||
		filepath.Base(filepath.Dir(w.Path)) == "worktrees"
	if !isOurs || filepath.Base(filepath.Dir(w.GitDir)) != "worktrees" {
		return fmt.Errorf("%q is not the record of a worktree; nothing was removed", w.Path)
	}
	m.step()
	if err := errors.Join(m.strip(w, keep), removeTree(m.privateDir(w.Name()))); err != nil {
		return fmt.Errorf("its worktree could not be removed whole: %w", err)
	}
	repository := w.repository()
	if !gitwork.Exists(repository.GitDir) {
		removePlaceIfEmpty(w)
		return nil
	}
	unlock, err := repository.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	removePlaceIfEmpty(w)
	if gitwork.Exists(m.path(removedShelf, w.Name()+erasedSuffix)) {
		return nil
	}
	m.step()
	if gitwork.Exists(w.GitDir) && movedTo(w) == "" {
		if err := removeTree(w.GitDir); err != nil {
			return err
		}
	}
	m.step()
	if w.Branch == "" {
		err = repository.DropAnchor(w.Name())
	} else {
		err = repository.DeleteBranch(ctx, w.Branch)
	}
	if err != nil {
		return fmt.Errorf("its folder was removed, but %q stays: %w", w.Title(), err)
	}
	return m.save(removedShelf, w.Name()+erasedSuffix, true)
}

// erasedSuffix marks a removal that is complete. A branch of the same name is then someone else's.
const erasedSuffix = ".erased"

// Destroy removes and forgets a worktree, whatever it holds. It is for one that no agent has seen,
// or whose work its owner has taken.
func (m *Manager) Destroy(ctx context.Context, w Worktree) error {
	defer m.Claim(w)
	w = m.Locate(w)
	// On a full disk the mark cannot be written, and the removal matters all the more.
	_ = m.save(removedShelf, w.Name(), true)
	if err := m.erase(ctx, w, nil); err != nil {
		return err
	}
	return m.Forget(w.Name())
}

// removeTree also removes read-only folders, which some build tools leave.
func removeTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700)
		}
		return nil
	})
	return sharedfile.Retry(func() error { return os.RemoveAll(root) })
}
