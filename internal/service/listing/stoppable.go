package listing

import (
	"context"
	"errors"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/persistence"
)

// Stoppable returns the ids of the plans and tasks that a cancel would stop something of, in one workspace or in all.
// A task that its plan is still using is left to the plan.
func (l *Lister) Stoppable(ctx context.Context, workspace string) (ids []string, err error) {
	plans, err := l.PlansOf(ctx, nil, Filter{Workspace: workspace})
	if err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if !plan.Header.Status.Final() {
			ids = append(ids, plan.ID)
		}
	}
	candidates, err := l.mayBeAlive(ctx, workspace)
	if err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(candidates, refreshBatch) {
		snapshots, err := l.actors.Snapshots(ctx, batch)
		if err != nil && !errors.Is(err, news.ErrStillReading) {
			return nil, err
		}
		for _, snapshot := range snapshots {
			if !IsAlive(snapshot) {
				batch = slices.DeleteFunc(batch, func(id string) bool { return id == snapshot.Task.SessionID })
			}
		}
		ids = append(ids, batch...)
	}
	return ids, nil
}

// mayBeAlive leaves out the tasks whose logs show that nothing of them is left. A stored summary would not do,
// since it knows nothing of reminders.
func (l *Lister) mayBeAlive(ctx context.Context, workspace string) (ids []string, err error) {
	wanted, err := WorkspaceFilter(workspace)
	if err != nil {
		return nil, err
	}
	tasks, err := l.store.Tasks(ctx)
	if err != nil {
		return nil, err
	}
	places, err := l.store.Plans().Places(ctx)
	if err != nil {
		return nil, err
	}
	tasks = slices.DeleteFunc(tasks, func(task persistence.Task) bool {
		place, inPlan := places[task.SessionID]
		return !wanted(task) || inPlan && !place.Status.Final()
	})
	for batch := range slices.Chunk(tasks, foldBatch) {
		ended, rest, err := l.actors.FoldEnded(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, task := range rest {
			ids = append(ids, task.SessionID)
		}
		for _, snapshot := range ended {
			if IsAlive(snapshot) {
				ids = append(ids, snapshot.Task.SessionID)
			}
		}
	}
	return ids, nil
}

// IsAlive reports whether a task has a request that has not ended, or a job or a reminder that one has left.
func IsAlive(snapshot *actors.Snapshot) bool {
	return slices.ContainsFunc(snapshot.Requests, func(request actors.Request) bool {
		return !request.Over() || request.MoreComing || request.Jobs+request.Reminders > 0
	})
}
