package worker

import (
	"context"
	"errors"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
)

// tidy puts a final job away. One that did not complete keeps its worktree, and its place in DSH's list.
func (w *Worker) tidy(ctx context.Context, a assignment, progress func(schedule.Progressed)) error {
	worktree, err := w.worktreeOf(a.Job)
	if err != nil {
		return err
	}
	sessionID, err := w.sessionOf(ctx, a)
	switch {
	case err != nil:
		return err
	case sessionID == "" && worktree != nil:
		return w.service.Git().Destroy(ctx, *worktree) // no agent has seen it
	case sessionID == "":
		return nil
	}
	completed := a.Job.Status == schedule.Completed
	if !completed {
		snapshot, err := w.stop(ctx, sessionID)
		if err != nil {
			return err
		}
		progress(schedule.Progressed{SessionID: sessionID, Tokens: tokensOf(snapshot)})
		if err := w.saveUsage(ctx, a, snapshot); err != nil {
			return err
		}
	}
	idle, err := w.service.Plugin().Retire(ctx, sessionID, completed)
	if err != nil || !completed || !idle || worktree == nil || a.Job.LeftOut != "" {
		return err
	}
	return w.service.Git().Remove(ctx, *worktree, checkout.Removal{Force: true})
}

// sessionOf also finds the session of a job that was ended before it could record that.
func (w *Worker) sessionOf(ctx context.Context, a assignment) (string, error) {
	if a.Job.SessionID != "" {
		return a.Job.SessionID, nil
	}
	request, err := w.service.RequestUnder(ctx, keyOf(a))
	if request == nil {
		return "", err
	}
	return request.SessionID, nil
}

// stop returns once nothing of a session runs or is queued. A prompt that was in doubt may arrive after a cancel.
func (w *Worker) stop(ctx context.Context, sessionID string) (*actors.Snapshot, error) {
	for cancels := 0; ; cancels++ {
		snapshot, err := w.awaitQuiet(ctx, sessionID, cancels > 0)
		if err != nil {
			return nil, err
		}
		quietness, _ := snapshot.Quiet()
		current, found := snapshot.Current()
		hopeless := cancels > 0 && (!found || current.Status == status.Unknown && !current.HostDown)
		if quietness == actors.Quiet || hopeless {
			return snapshot, nil
		}
		_, err = w.service.Stop(ctx, command.Cancel{SessionID: sessionID, ClearQueue: true})
		if bridge.Refused(err, "session-not-found") {
			return snapshot, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

// awaitQuiet returns the first snapshot of which DSH has been heard or, if patient, the first quiet one.
// It gives up on either after a moment.
func (w *Worker) awaitQuiet(ctx context.Context, sessionID string, patient bool) (*actors.Snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, actionInterval)
	defer cancel()
	isEnough := func(_ *alarm.Alarm, all []*actors.Snapshot) bool {
		quietness, _ := all[0].Quiet()
		return quietness == actors.Quiet || quietness == actors.Busy && !patient
	}
	snapshots, err := w.service.Observe(bounded, []string{sessionID}, isEnough)
	switch {
	case len(snapshots) > 0 && ctx.Err() == nil:
		return snapshots[0], nil
	case errors.Is(err, context.DeadlineExceeded):
		return w.service.Snapshot(ctx, sessionID)
	}
	return nil, errors.Join(err, ctx.Err())
}
