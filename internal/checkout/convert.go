package checkout

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/checkout/gitwork"
)

// The first release kept an object folder for each request, and one beside each worktree for what was applied.
// Only this file knows that layout. Each conversion is safe to repeat, and ends by moving the old folder to a backup.

// Conversion brings one task's files up to date.
type Conversion struct {
	*Manager
	// Own is the task's worktree, if it has one.
	Own       *Worktree
	BackupDir string
}

// Evidence copies a request's objects into its repository's folder, and has save store its states, which then name
// that. after is zero for a request that was not measured. The repository itself need not be there.
func (c Conversion) Evidence(
	ctx context.Context, requestID string, before, after State, save func(before, after State) error,
) error {
	oldDir := filepath.Join(c.objectsDir(), digest(Encode(requestID)))
	if before.Repository == "" {
		before.Repository = cmp.Or(after.Repository, c.repositoryAt(ctx, before.Root))
	}
	if after.Tree != "" {
		after.Repository = cmp.Or(after.Repository, before.Repository)
	}
	objects := c.objectsOf(before.Repository, isSHA256(before.Tree))
	store := filepath.Base(objects.Dir)
	// They are held before they are there, so that no sweep takes them.
	if err := c.noteHeld(requestID, store, before.Tree, cmp.Or(after.Tree, before.Tree)); err != nil {
		return err
	}
	if err := copyObjects(oldDir, objects.Dir); err != nil {
		return err
	}
	if err := save(before, after); err != nil {
		return err
	}
	return c.retire(oldDir)
}

// repositoryAt guesses the usual place if the checkout is gone.
func (c Conversion) repositoryAt(ctx context.Context, root string) string {
	if w := c.Own; w != nil {
		return w.repository().GitDir
	}
	if folder, _, err := c.discover(ctx, root); err == nil {
		return folder.CommonDir()
	}
	return filepath.Join(root, ".git")
}

// Worktree takes over what was applied of the task's worktree and, unless it has been seen since, the tree of its
// last measurement, which may be empty. It needs the repository, and comes after Evidence.
func (c Conversion) Worktree(ctx context.Context, lastTree string) error {
	w := c.Locate(*c.Own)
	if err := c.recordMade(w); err != nil {
		return err
	}
	oldDir := w.Path + ".applied"
	appliedTree, _ := os.ReadFile(filepath.Join(oldDir, "applied")) // there is none before an apply
	takesSight := lastTree != "" && !gitwork.Exists(c.path(seenShelf, w.Name()))
	if len(appliedTree) == 0 && !takesSight {
		return c.retire(oldDir)
	}
	o, err := c.openWorktree(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	if takesSight {
		if err := o.noteSeen(ctx, lastTree); err != nil {
			return err
		}
	}
	if err := o.takeOverApply(ctx, oldDir, string(appliedTree)); err != nil {
		return err
	}
	return c.retire(oldDir)
}

// recordMade lets the plugin know the folder for a worktree. It would otherwise hide it, with the rest of the state.
func (c Conversion) recordMade(w Worktree) error {
	if !c.IsPresent(w) || gitwork.Exists(c.path(madeShelf, w.Name())) {
		return nil
	}
	return c.save(madeShelf, w.Name(), made{Worktree: w})
}

func (o *openWorktree) takeOverApply(ctx context.Context, oldDir, tree string) error {
	// The version in between noted the tree that it had taken over, and may have applied more since.
	var last struct {
		applied
		Released string
	}
	if _, err := o.m.load(appliedShelf, o.Name(), &last); err != nil || tree == "" || tree == last.Released {
		return err
	}
	start, err := o.startTree(ctx)
	if err != nil {
		return err
	}
	if err := copyObjects(oldDir, o.objects.Dir); err != nil {
		return err
	}
	if err := o.Hold(ctx, o.Name(), start, tree); err != nil {
		return err
	}
	return o.m.save(appliedShelf, o.Name(), last.then(tree))
}

func (c Conversion) retire(oldDir string) error {
	if !gitwork.Exists(oldDir) {
		return nil
	}
	if err := os.MkdirAll(c.BackupDir, 0o700); err != nil {
		return err
	}
	return os.Rename(oldDir, filepath.Join(c.BackupDir, filepath.Base(oldDir)))
}

// copyObjects links where it can, since a command is waiting for the conversion.
func copyObjects(fromDir, toDir string) error {
	names, err := fs.Glob(os.DirFS(fromDir), "[0-9a-f][0-9a-f]/[0-9a-f]*")
	for _, name := range names {
		source, target := filepath.Join(fromDir, name), filepath.Join(toDir, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o700); err != nil {
			return err
		}
		if gitwork.Exists(target) || os.Link(source, target) == nil {
			continue
		}
		content, readErr := os.ReadFile(source)
		if readErr != nil {
			return readErr
		}
		err = errors.Join(err, atomicfile.Write(target, content, 0o444))
	}
	return err
}
