package listing

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"sync"

	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/persistence"
)

const (
	// foldBatch is how many tasks share one query and one transaction.
	foldBatch = 256
	// refreshBatch bounds how many actors a listing starts at once.
	refreshBatch = 64
)

// readRows makes the rows of tasks whose stored summaries do not hold.
func (l *Lister) readRows(
	ctx context.Context, tasks []persistence.Task, progress func(done, total int),
) ([]Row, error) {
	var mu sync.Mutex
	var rows []Row
	var open []persistence.Task
	folding, foldingCtx := errgroup.WithContext(ctx)
	// One more than the cores, since one is often waiting for the database.
	folding.SetLimit(runtime.GOMAXPROCS(0) + 1)
	for batch := range slices.Chunk(tasks, foldBatch) {
		folding.Go(func() error {
			ended, rest, err := l.foldEnded(foldingCtx, batch)
			mu.Lock()
			defer mu.Unlock()
			rows, open = append(rows, ended...), append(open, rest...)
			progress(len(rows), len(tasks))
			return err
		})
	}
	if err := folding.Wait(); err != nil {
		return nil, err
	}
	for batch := range slices.Chunk(open, refreshBatch) {
		fresh, err := l.refresh(ctx, batch)
		if err != nil {
			return nil, err
		}
		rows = append(rows, fresh...)
		progress(len(rows), len(tasks))
	}
	return rows, nil
}

// foldEnded gives the rows of the tasks that have plainly ended, and stores their summaries.
func (l *Lister) foldEnded(
	ctx context.Context, tasks []persistence.Task,
) (rows []Row, rest []persistence.Task, err error) {
	// One that was at work when it was last listed most likely still is, and its actor already has its log.
	var unread []persistence.Task
	for _, task := range tasks {
		if task.LogSize > 0 && !status.Status(task.Status).Final() || task.Partial {
			rest = append(rest, task)
		} else {
			unread = append(unread, task)
		}
	}
	snapshots, open, err := l.actors.FoldEnded(ctx, unread)
	summaries := make([]persistence.Task, len(snapshots))
	for i, snapshot := range snapshots {
		rows, summaries[i] = append(rows, RowOf(snapshot)), snapshot.Stored()
	}
	l.saveSummaries(ctx, summaries)
	return rows, append(rest, open...), err
}

// refresh asks the tasks' actors for their rows, and stores the summaries that have changed.
func (l *Lister) refresh(ctx context.Context, tasks []persistence.Task) ([]Row, error) {
	ids, rows := make([]string, len(tasks)), make([]Row, len(tasks))
	for i, task := range tasks {
		ids[i], rows[i] = task.SessionID, rowOf(task)
		rows[i].Status, rows[i].Attention = status.Unknown, news.ErrStillReading.Error()
	}
	snapshots, err := l.actors.Snapshots(ctx, ids)
	if err != nil && !errors.Is(err, news.ErrStillReading) {
		return nil, err
	}
	var changed []persistence.Task
	for _, snapshot := range snapshots {
		i := slices.Index(ids, snapshot.Task.SessionID)
		rows[i] = RowOf(snapshot)
		if task := snapshot.Stored(); task.Summary != tasks[i].Summary {
			changed = append(changed, task)
		}
	}
	l.saveSummaries(ctx, changed)
	return rows, nil
}

func (l *Lister) saveSummaries(ctx context.Context, tasks []persistence.Task) {
	if len(tasks) == 0 {
		return
	}
	if err := l.store.SaveSummaries(ctx, tasks); err != nil && ctx.Err() == nil {
		l.log.Warn("task summaries were not stored", zap.Error(err))
	}
}
