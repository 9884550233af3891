package actors

import (
	"context"
	"time"

	"dshmcp/actors/alarm"
	"dshmcp/actors/news"
	"dshmcp/persistence/planstore"
)

const (
	// planInterval is how often an observer reads a plan. A plan's counts change without a hint.
	planInterval = 250 * time.Millisecond
	// GlancePatience keeps a busy DSH from holding up a display of progress.
	GlancePatience = time.Second
)

// Sight is how some tasks and plans stand, each in the order in which they were named.
type Sight struct {
	Tasks []*Snapshot
	Plans []planstore.Record
}

// ObserveSubjects is the one loop of all that follow tasks or plans without moving a caller's cursors. Once all
// have been read, it shows them to look at each change, and at each moment that look adds to the clock, until
// look is done or ctx ends. It returns the last sight, with an error what it had of one.
func (s *System) ObserveSubjects(
	ctx context.Context, sessionIDs, planIDs []string, look func(*alarm.Alarm, Sight) (done bool),
) (sight Sight, err error) {
	watcher := s.Watch(sessionIDs...)
	defer watcher.Close()
	readBy := time.Now().Add(news.ReadPatience)
	var readPlansAt time.Time
	for {
		clock := &alarm.Alarm{Now: time.Now()}
		if len(planIDs) > 0 && !clock.Now.Before(readPlansAt) {
			if sight.Plans, err = s.readPlanRecords(ctx, planIDs); err != nil {
				return Sight{}, err
			}
			readPlansAt = clock.Now.Add(planInterval)
		}
		clock.Add(readPlansAt)
		sight.Tasks = watcher.Snapshots()
		for _, snapshot := range sight.Tasks {
			if snapshot.Err != nil {
				return Sight{}, snapshot.Err
			}
		}
		switch {
		case len(sight.Tasks) == len(sessionIDs):
			done := look(clock, sight)
			if done {
				return sight, nil
			}
		case clock.Now.Before(readBy):
			clock.Add(readBy)
		default:
			return sight, news.ErrStillReading
		}

		var rings <-chan time.Time
		if !clock.At.IsZero() {
			rings = time.After(time.Until(clock.At))
		}
		select {
		case <-watcher.Changed():
		case <-rings:
		case <-ctx.Done():
			return sight, ctx.Err()
		}
	}
}

func (s *System) readPlanRecords(ctx context.Context, planIDs []string) (records []planstore.Record, err error) {
	for _, planID := range planIDs {
		record, err := s.options.Store.Plans().Resolve(ctx, planID)
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	s.keepSupervised(ctx)
	return records, nil
}

// Observe is ObserveSubjects for tasks alone.
func (s *System) Observe(
	ctx context.Context, sessionIDs []string, look func(*alarm.Alarm, []*Snapshot) (done bool),
) ([]*Snapshot, error) {
	sight, err := s.ObserveSubjects(ctx, sessionIDs, nil, func(clock *alarm.Alarm, sight Sight) bool {
		return look(clock, sight.Tasks)
	})
	return sight.Tasks, err
}

// ObservePlan is ObserveSubjects for one plan.
func (s *System) ObservePlan(
	ctx context.Context, planID string, look func(planstore.Record) (done bool),
) (last planstore.Record, err error) {
	_, err = s.ObserveSubjects(ctx, nil, []string{planID}, func(_ *alarm.Alarm, sight Sight) bool {
		last = sight.Plans[0]
		return look(last)
	})
	return last, err
}

// Snapshots reads sessions once, as they stand now.
func (s *System) Snapshots(ctx context.Context, sessionIDs []string) ([]*Snapshot, error) {
	return s.Observe(ctx, sessionIDs, func(*alarm.Alarm, []*Snapshot) bool { return true })
}

// Snapshot is Snapshots for one.
func (s *System) Snapshot(ctx context.Context, sessionID string) (*Snapshot, error) {
	snapshots, err := s.Snapshots(ctx, []string{sessionID})
	if err != nil {
		return nil, err
	}
	return snapshots[0], nil
}

// Glance reads tasks for a display of progress. It leaves out those that were not read in time.
func (s *System) Glance(ctx context.Context, sessionIDs []string) []*Snapshot {
	ctx, cancel := context.WithTimeout(ctx, GlancePatience)
	defer cancel()
	snapshots, _ := s.Snapshots(ctx, sessionIDs)
	return snapshots
}
