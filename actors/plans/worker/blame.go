package worker

import (
	"context"
	"errors"
	"regexp"

	"dshmcp/internal/plan/schedule"
)

// machineRefusal is how the system, Git and SQLite word a refusal that no file of a task's can have caused.
var machineRefusal = regexp.MustCompile(`(?i)no space left|not enough space|disk (is full|quota|i/o error)|` +
	`read-only file system|too many open files|cannot allocate memory|out of memory|input/output error|` +
	`resource temporarily unavailable|database is locked|\.lock'?: file exists|dshmcp\.flock|signal: killed`)

// isMachinesFault reports whether an error would have met any task. The rest are tried a few times, and then blamed.
func (w *Worker) isMachinesFault(ctx context.Context, a assignment, err error) bool {
	switch {
	case a.Kind == schedule.Tidy, a.Kind == schedule.Close:
		return false // Waiting would keep a cancelled plan from ending.
	case a.Kind == schedule.Prepare && a.Task.Round == 1:
		return true // No agent has been here yet.
	}
	return machineRefusal.MatchString(err.Error()) || w.tryRepository(ctx, a) != nil
}

// tryRepository does what every step needs of the repository, with nothing of any task's.
func (w *Worker) tryRepository(ctx context.Context, a assignment) error {
	if a.Start == "" {
		return nil
	}
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return err
	}
	defer repository.Close()
	tree, err := treeOf(ctx, repository, a.Head)
	if err != nil {
		return err
	}
	_, err = repository.CommitTree(ctx, tree, "A test that the repository can be written", a.Head)
	if a.Position == schedule.OfPlan && a.Kind != schedule.CheckJoined {
		err = errors.Join(err, repository.KeepPlan(ctx, a.PlanID, a.Start, a.Head))
	}
	return err
}

// reviveFolder makes a task's worktree again if it was deleted. mayLackWork is true if its agent's last edits
// may have gone with it.
func (w *Worker) reviveFolder(ctx context.Context, a assignment) (mayLackWork bool, err error) {
	worktree, _ := w.worktreeOf(a.Task) // the step itself names a damaged record
	if worktree == nil || a.Kind == schedule.Tidy || !w.Git.IsDeleted(*worktree) {
		return false, nil
	}
	isWhole, err := w.Git.Revive(ctx, *worktree)
	return !isWhole, err
}
