package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/earlier"
	"dshmcp/internal/plan/schedule"
)

// maxNamedTests bounds the files that a task's state keeps.
const maxNamedTests = 100

// changedTests are those that a task does not pass as they were. A correction clears those that it puts back.
func (w *Worker) changedTests(ctx context.Context, a assignment, task plan.Task, found inspection) ([]string, error) {
	files, err := w.testsThatFailAsTheyWere(ctx, a, task, found)
	if err != nil || len(a.Task.Landed) == 0 || len(a.Task.TestsChanged) == 0 {
		return files, err
	}
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	edits, err := repository.Edits(ctx, a.Task.Landed[0].From, found.after)
	files = slices.Compact(slices.Sorted(slices.Values(append(files, a.Task.TestsChanged...))))
	return slices.DeleteFunc(files, func(file string) bool { return !slices.Contains(checkout.Names(edits), file) }), err
}

// testsThatFailAsTheyWere runs a task's checks with the tests from before it, if it has changed any.
// It returns the changed files if a check then fails.
func (w *Worker) testsThatFailAsTheyWere(
	ctx context.Context, a assignment, task plan.Task, found inspection,
) (files []string, err error) {
	if len(found.edits) == 0 {
		return nil, nil
	}
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	commands := []shellCommand{{name: "its check", text: task.Check}}
	if a.Group.Worktree {
		commands = append(commands, shellCommand{name: plansCheck, text: a.Terms.Check})
	}
	// The plan's own benches are busy with merges.
	b := &bench{name: "earlier-tests"}
	defer func() { err = errors.Join(err, b.remove(ctx, w.Git)) }()
	for _, command := range slices.DeleteFunc(commands, func(c shellCommand) bool { return c.text == "" }) {
		tree, changed, err := withEarlierTests(ctx, repository, command, found)
		if err != nil {
			return nil, err
		}
		if len(changed) == 0 {
			continue
		}
		commit, err := repository.CommitTree(ctx, tree, "With the earlier tests", cmp.Or(a.Task.Onto, a.Head))
		if err != nil {
			return nil, err
		}
		var fault *schedule.Fault
		if fault, err = (attempt{Worker: w, a: a}).confirm(ctx, b.check(commit, mayUpdate, command)); err != nil {
			return nil, err
		}
		if fault != nil {
			return changed[:min(len(changed), maxNamedTests)], nil
		}
	}
	return nil, nil
}

// withEarlierTests returns the task's files with the tests as they were, and those that it had changed.
func withEarlierTests(
	ctx context.Context, repository *checkout.Repository, command shellCommand, found inspection,
) (tree string, changed []string, err error) {
	var changes []earlier.Change
	for _, edit := range found.edits {
		changes = append(changes, earlier.Change{Path: edit.Name, Added: !edit.Old.Exists(), Deleted: !edit.New.Exists()})
	}
	read := func(name string) (before, after string, err error) {
		if before, err = repository.Text(ctx, found.before, name); err == nil {
			after, err = repository.Text(ctx, found.after, name)
		}
		return before, after, err
	}
	check := earlier.Check{Command: command.text, Dir: found.subfolder, OfTask: command.name != plansCheck}
	restoration, err := earlier.Restore(check, changes, read)
	if err != nil || len(restoration.Changed) == 0 {
		return "", nil, err
	}
	undone := slices.DeleteFunc(slices.Clone(found.edits), func(edit checkout.Edit) bool {
		return !slices.Contains(restoration.Undone, edit.Name)
	})
	tree, err = repository.Revert(ctx, found.after, undone, restoration.Texts)
	return tree, restoration.Changed, err
}
