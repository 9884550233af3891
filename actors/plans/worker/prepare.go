package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

func (w *Worker) prepare(ctx context.Context, a assignment) (schedule.Event, error) {
	switch {
	case !a.Group.Worktree:
		return w.prepareWorkspace(ctx, a)
	case a.Task.Worktree == "":
		return w.prepareWorktree(ctx, a)
	}
	return w.bringOntoHead(ctx, a)
}

// guardsWorkspace reports whether a task with no worktree has to be held to protect.
func guardsWorkspace(a assignment) bool { return len(a.Terms.Protect) > 0 && !a.Group.ReadOnly }

// holdsToEarlierTests reports whether a change of the tests is to be looked into.
func holdsToEarlierTests(a assignment, task plan.Task) bool {
	hasCheck := task.Check != "" || a.Terms.Check != "" && a.Group.Worktree
	return hasCheck && a.Start != "" && !a.Group.ReadOnly && !a.Terms.ChangesTests && !task.ChangesTests
}

// prepareWorkspace records the files, if what the agent does to them will be judged.
func (w *Worker) prepareWorkspace(ctx context.Context, a assignment) (schedule.Event, error) {
	task, err := w.Store.Submitted(ctx, a.PlanID, a.Task.Group)
	if err != nil || !guardsWorkspace(a) && !holdsToEarlierTests(a, task) && !a.IsReviewed(a.Group) {
		return schedule.Prepared{}, err
	}
	state := w.Git.Capture(ctx, a.PlanID, checkout.Place{Workspace: a.Terms.Workspace})
	switch {
	case state.Failure == "":
		frozen, err := w.filesToFreeze(ctx, a, task)
		return schedule.Prepared{Baseline: checkout.Encode(state), Frozen: frozen}, err
	case guardsWorkspace(a), a.IsReviewed(a.Group):
		return nil, errors.New(state.Failure)
	}
	return schedule.Prepared{}, nil // The task's own outcome says that its changes were not measured.
}

// maxFrozen bounds the mounts of each command.
const maxFrozen = 500

// filesToFreeze lists the workspace's protected files, if the sandbox can make them read-only. Nothing else tells
// an agent's edit there from the user's.
func (w *Worker) filesToFreeze(ctx context.Context, a assignment, task plan.Task) (frozen []string, err error) {
	isConfined := task.Permissions == "" || task.Permissions == "workspace-write"
	if !guardsWorkspace(a) || !isConfined || !w.Git.AskSandbox(ctx, "").Freezes {
		return nil, nil
	}
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	names, err := repository.Files(ctx)
	protection, _ := plan.NewProtection(a.Terms.Protect) // the plan was refused if a glob is bad
	subfolder, _ := filepath.Rel(repository.Root(), a.Terms.Workspace)
	for _, name := range names {
		file := filepath.Join(repository.Root(), name)
		info, statErr := os.Lstat(file)
		if statErr == nil && info.Mode().IsRegular() && isProtected(protection, filepath.ToSlash(subfolder), name) {
			frozen = append(frozen, file)
		}
	}
	return frozen[:min(len(frozen), maxFrozen)], err
}

// prepareWorktree leaves nothing behind unless it succeeds. What a crash leaves goes when the plan closes.
func (w *Worker) prepareWorktree(ctx context.Context, a assignment) (schedule.Event, error) {
	worktree, err := w.addWorktree(ctx, a, a.Task.Name, a.Task.Onto)
	if err != nil {
		return nil, err
	}
	afterSetup, fault, err := attempt{Worker: w, a: a, worktree: &worktree}.setUpForAgent(ctx)
	if err == nil && fault == nil {
		return schedule.Prepared{Worktree: checkout.Encode(worktree), Baseline: afterSetup}, nil
	}
	removal := w.Git.Destroy(context.WithoutCancel(ctx), worktree)
	if err != nil {
		return nil, errors.Join(err, removal)
	}
	return schedule.Broke{Fault: *fault}, nil
}

func (w *Worker) addWorktree(ctx context.Context, a assignment, name, commit string) (checkout.Worktree, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return checkout.Worktree{}, err
	}
	defer repository.Close()
	return repository.AddWorktree(ctx, checkout.Spec{
		Name: name, Start: checkout.Start{Commit: commit}, Since: a.Start, Supplies: suppliesOf(a), Owner: a.PlanID,
	})
}

// setUpForAgent returns the worktree's tree after it. That is empty if nothing had to run.
// An install that fails is left to the agent, and then to the check.
func (try attempt) setUpForAgent(ctx context.Context) (tree string, fault *schedule.Fault, err error) {
	locks, installFault, err := try.install(ctx, mayUpdate)
	if err != nil && !errors.As(err, new(cannotInstall)) {
		return "", nil, err
	}
	if try.a.Terms.Setup == "" && len(locks) == 0 && installFault == nil {
		return "", nil, nil
	}
	fault, err = try.confirm(ctx, func(ctx context.Context, try attempt) (*schedule.Fault, error) {
		return try.runSetup(ctx)
	})
	if err != nil || fault != nil {
		return "", fault, err
	}
	work, err := try.Git.Snapshot(ctx, *try.worktree)
	if err != nil {
		return "", nil, err
	}
	return work.Tree, nil, try.Git.NoteSetUp(*try.worktree, work)
}

func (w *Worker) bringOntoHead(ctx context.Context, a assignment) (schedule.Event, error) {
	worktree, err := w.worktreeOf(a.Task)
	if err != nil {
		return nil, err
	}
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	head, err := treeOf(ctx, repository, a.Task.Onto)
	if err != nil {
		return nil, err
	}
	prepared := schedule.Prepared{Worktree: a.Task.Worktree, Baseline: a.Task.Baseline}
	move := checkout.Move{Onto: head, Afresh: a.Task.NothingNew, Work: changesOf(a.Task.Unlanded)}
	if move.Afresh || w.Git.Removed(*worktree) {
		move.Afresh, move.Keep, prepared.Baseline = true, keptOf(a.Task, *worktree), ""
	}
	if err := w.endCutOffCommands(ctx, *worktree); err != nil {
		return nil, err
	}
	moved, err := w.Git.Move(ctx, *worktree, move)
	if err != nil {
		return nil, err
	}
	prepared.Conflicts, prepared.Stayed = moved.Conflicts, moved.Tree != head
	return prepared, attempt{Worker: w, a: a, worktree: worktree}.setUpAgain(ctx)
}

// setUpAgain gives the agent the head's dependencies. It may fail on a conflict's markers, or on the very fault
// that is to be mended, so its verdict is left to the check.
func (try attempt) setUpAgain(ctx context.Context) error {
	work, err := try.Git.Snapshot(ctx, *try.worktree)
	if err != nil {
		return err
	}
	_, err = try.leavingNoTrace(ctx, work, func() (*schedule.Fault, error) { return try.setUp(ctx, mayUpdate) })
	if errors.As(err, new(cannotInstall)) {
		return nil
	}
	return err
}

// leavingNoTrace undoes what some commands write to the worktree, as it was last read. Ignored files stay.
func (try attempt) leavingNoTrace(
	ctx context.Context, work checkout.Contents, run func() (*schedule.Fault, error),
) (*schedule.Fault, error) {
	if err := try.Git.Pin(*try.worktree, work); err != nil {
		return nil, err
	}
	fault, err := run()
	if err != nil {
		if err := try.endCutOffCommands(ctx, *try.worktree); err != nil {
			return nil, err // The worktree stays pinned, for the next try.
		}
	}
	return fault, errors.Join(err, try.Git.Unpin(ctx, *try.worktree))
}

// endCutOffCommands comes before an Unpin. A command outlives a lost link or a killed supervisor for a moment,
// and what it wrote after the Unpin would pass for the agent's work.
func (w *Worker) endCutOffCommands(ctx context.Context, worktree checkout.Worktree) error {
	if !w.Git.IsPinned(worktree) {
		return nil
	}
	return w.Shell.EndChecks(ctx, worktree.Path)
}

// worktreeOf is nil for a task that has none.
func (w *Worker) worktreeOf(task schedule.Task) (*checkout.Worktree, error) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	if worktree == nil {
		return nil, err
	}
	return new(w.Git.Locate(*worktree)), nil
}

func treeOf(ctx context.Context, repository *checkout.Repository, commit string) (string, error) {
	tree, err := repository.Tree(ctx, commit)
	if err == nil && tree == "" {
		err = errors.New("the repository no longer has the plan's commit " + commit)
	}
	return tree, err
}
