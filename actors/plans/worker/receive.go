package worker

import (
	"cmp"
	"context"
	"errors"
	"io"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
)

// This file is what the hub does with the work of another machine's task.

// Delivery is a parcel that claims to hold a tree. The zero value is none.
type Delivery struct {
	Tree string
	File *io.SectionReader
}

// BaseOf is the commit that a task's worktree rests on.
func BaseOf(task schedule.Task) string { return cmp.Or(task.FormerOnto, task.Onto) }

// HasEditedCopy reports whether a person has changed the hub's copy of a remote task's worktree.
func (w *Worker) HasEditedCopy(task schedule.Task) bool {
	copied, _ := w.worktreeOf(task)
	if copied == nil {
		return false
	}
	fingerprint := w.Git.Fingerprint(*copied)
	return fingerprint != "" && fingerprint != task.CopyFingerprint
}

// JudgeAgain takes a machine's word for a task's own check, and for nothing that its files can show.
func (w *Worker) JudgeAgain(ctx context.Context, a assignment, claimed schedule.Passed, d Delivery) (schedule.Event, error) {
	// Work that has landed is still held to the earlier tests, though a correction may have added nothing to it.
	if d.File == nil && len(a.Task.Landed) == 0 {
		return schedule.Passed{Unchanged: claimed.Unchanged}, nil
	}
	return w.withParcel(ctx, a, d, func(repository *checkout.Repository, parcel checkout.Parcel) (schedule.Event, error) {
		found, err := inspectParcel(ctx, a, repository, parcel)
		if err != nil {
			return nil, err
		}
		if fault := cmp.Or(found.unsettledFault(), found.protectFault(a)); fault != nil {
			return schedule.Rejected{Fault: *fault}, nil
		}
		task, err := w.Store.Submitted(ctx, a.PlanID, a.Task.Group)
		if err != nil {
			return nil, err
		}
		found.Artifacts = claimed.Artifacts
		passed, err := w.pass(ctx, a, task, found)
		if err == nil && parcel.HasOutputs() {
			passed.Copy, err = w.addCopy(ctx, a, repository, parcel)
		}
		return passed, err
	})
}

func inspectParcel(
	ctx context.Context, a assignment, repository *checkout.Repository, parcel checkout.Parcel,
) (found inspection, err error) {
	found = inspection{before: parcel.Base, after: parcel.Tree, subfolder: repository.Origin().Subfolder}
	if found.before == found.after {
		return found, nil
	}
	found.Tree = found.after
	found.edits, err = repository.Edits(ctx, found.before, found.after)
	if err == nil && a.Task.Round > 1 {
		found.unsettled, err = repository.Markers(ctx, found.before, found.after)
	}
	return found, err
}

// TidyCopy leaves on the hub what a task of its own would leave: a completed one's artifacts, or another's worktree.
func (w *Worker) TidyCopy(ctx context.Context, a assignment, d Delivery) (schedule.Event, error) {
	present, err := w.worktreeOf(a.Task)
	kept := schedule.Copy{Worktree: a.Task.Worktree, Fingerprint: a.Task.CopyFingerprint}
	switch {
	case err != nil:
		return nil, err
	case a.Task.Status == schedule.Completed && present != nil:
		err = w.Git.Remove(ctx, *present, checkout.Removal{Force: true, Keep: a.Task.Artifacts})
		kept.Fingerprint = w.Git.Fingerprint(*present)
	case a.Task.Status != schedule.Completed && d.File != nil && !w.HasEditedCopy(a.Task):
		return w.withParcel(ctx, a, d, func(repository *checkout.Repository, parcel checkout.Parcel) (schedule.Event, error) {
			copied, err := w.addCopy(ctx, a, repository, parcel)
			return schedule.Tidied{Copy: copied}, err
		})
	}
	return schedule.Tidied{Copy: kept}, err
}

// addCopy leaves an earlier copy for the plan's close to remove.
func (w *Worker) addCopy(
	ctx context.Context, a assignment, repository *checkout.Repository, parcel checkout.Parcel,
) (schedule.Copy, error) {
	worktree, err := repository.AddCopy(ctx, parcel, a.Task.Name, a.PlanID)
	if err != nil {
		return schedule.Copy{}, err
	}
	return schedule.Copy{Worktree: checkout.Encode(worktree), Fingerprint: w.Git.Fingerprint(worktree)}, nil
}

func (w *Worker) withParcel(
	ctx context.Context, a assignment, d Delivery, use func(*checkout.Repository, checkout.Parcel) (schedule.Event, error),
) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return w.blaming(ctx, a, nil, err)
	}
	defer repository.Close()
	parcel, err := repository.Unpack(ctx, d.File, a.PlanID, BaseOf(a.Task), d.Tree)
	if errors.Is(err, checkout.ErrDamaged) && !machineRefusal.MatchString(err.Error()) {
		return nil, err
	}
	var event schedule.Event
	if err == nil {
		event, err = use(repository, parcel)
	}
	return w.blaming(ctx, a, event, err)
}
