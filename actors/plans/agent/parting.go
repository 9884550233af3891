package agent

import (
	"context"
	"errors"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
)

// Parting is how a final task's session was left.
type Parting int

const (
	// NeverMet means that the task had no session, so that no agent has seen its folder.
	NeverMet Parting = iota
	// Idle means that the session is unloaded.
	Idle
	// AtWork means that a person has set it going again.
	AtWork
)

// PutAway stops and unloads a final task's session. One that did not complete keeps its place in DSH's list.
func (s *Sessions) PutAway(ctx context.Context, a assignment, progress func(schedule.Progressed)) (Parting, error) {
	if err := s.dismissReviewer(ctx, a, progress); err != nil {
		return AtWork, err
	}
	sessionID, err := s.sessionOf(ctx, a)
	if sessionID == "" {
		return NeverMet, err
	}
	completed := a.Task.Status == schedule.Completed
	if !completed {
		r := &round{Sessions: s, a: a, sessionID: sessionID, progress: progress}
		if err := r.stopAndCount(ctx); err != nil {
			return AtWork, err
		}
	}
	if idle, err := s.Tasks.Plugin().Retire(ctx, sessionID, completed); !idle {
		return AtWork, err
	}
	return Idle, nil
}

// sessionOf also finds the session of a task that was ended before it could record that.
func (s *Sessions) sessionOf(ctx context.Context, a assignment) (string, error) {
	if a.Task.SessionID != "" {
		return a.Task.SessionID, nil
	}
	return s.sessionUnder(ctx, keyOf(a))
}

// sessionUnder is the one that a prompt went to, or "".
func (s *Sessions) sessionUnder(ctx context.Context, key string) (string, error) {
	request, err := s.Tasks.RequestUnder(ctx, key)
	if request == nil {
		return "", err
	}
	return request.SessionID, nil
}

func (r *round) stopAndCount(ctx context.Context) error {
	snapshot, err := r.stop(ctx, r.sessionID)
	if err != nil {
		return err
	}
	r.progress(r.progressOf(snapshot))
	return r.saveUsage(ctx, snapshot)
}

// stop returns once nothing of a session runs or is queued. A prompt that was in doubt may arrive after a cancel.
func (s *Sessions) stop(ctx context.Context, sessionID string) (*actors.Snapshot, error) {
	for cancels := 0; ; cancels++ {
		snapshot, err := s.awaitQuiet(ctx, sessionID, cancels > 0)
		if err != nil {
			return nil, err
		}
		snapshot = snapshot.AsLogged()
		quietness, _ := snapshot.Quiet()
		current, found := snapshot.Current()
		hopeless := cancels > 0 && (!found || current.Status == status.Unknown && !current.HostDown)
		if quietness == actors.Quiet || hopeless {
			return snapshot, nil
		}
		_, err = s.Tasks.Cancel(ctx, command.Cancel{SessionID: sessionID, ClearQueue: true})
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
func (s *Sessions) awaitQuiet(ctx context.Context, sessionID string, patient bool) (*actors.Snapshot, error) {
	bounded, cancel := context.WithTimeout(ctx, actionInterval)
	defer cancel()
	isEnough := func(_ *alarm.Alarm, all []*actors.Snapshot) bool {
		quietness, _ := all[0].AsLogged().Quiet()
		return quietness == actors.Quiet || quietness == actors.Busy && !patient
	}
	snapshots, err := s.Tasks.Observe(bounded, []string{sessionID}, isEnough)
	switch {
	case len(snapshots) > 0 && ctx.Err() == nil:
		return snapshots[0], nil
	case errors.Is(err, context.DeadlineExceeded):
		return s.Tasks.Snapshot(ctx, sessionID)
	}
	return nil, errors.Join(err, ctx.Err())
}
