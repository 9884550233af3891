package service

import (
	"context"
	"database/sql"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/internal/checkout"
	"dshmcp/persistence/database"
)

// measureFollowUp stores what has changed since the task was last measured, which includes what a job wrote.
func (s *Service) measureFollowUp(ctx context.Context, snapshot *actors.Snapshot, followUp actors.Request) error {
	task := snapshot.News()
	requestID, index := news.SplitFollowUpID(followUp.Record.ID)
	request, err := task.Find(requestID, nil)
	if err != nil {
		return err
	}
	before := lastMeasured(task, request, followUp.EndedAt)
	if before.Tree == "" {
		before = checkout.State{Failure: "the end of its request was not measured"}
	}
	late := time.Since(time.UnixMilli(followUp.EndedAt)) > lateAfter
	result := s.changesSince(ctx, snapshot.Task, requestID, before)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	switch {
	case len(result.Files) > 0:
		if s.othersWorkedIn(ctx, before.Root, snapshot.Task, before.FinishedAt) {
			result.AddNote("may include another task's changes")
		}
		if late {
			result.AddNote("measured some time after the end, so may include later edits")
		}
	case before.FinishedAt > followUp.StartedAt:
		result.AddNote("any changes are among those of an earlier outcome, which was measured late")
	}

	// Follow-ups that ended while no dshmcp was watching cannot be told apart.
	const skipped = "its changes are among those of a later follow-up"
	return s.store.DB().Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		for i, earlier := range request.FollowUps[:index] {
			if earlier.Work.ToolCalls == 0 {
				continue
			}
			err := storeFollowUp(tx, requestID, i, checkout.State{Failure: skipped}, checkout.Measurement{Note: skipped})
			if err != nil {
				return err
			}
		}
		return storeFollowUp(tx, requestID, index, before, result)
	})
}

// storeFollowUp keeps the first measurement, which may be another process's.
func storeFollowUp(tx *sql.Tx, requestID string, index int, before checkout.State, result checkout.Measurement) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO follow_ups SELECT request_id, ?, ?, ? FROM requests WHERE request_id = ?`,
		news.FollowUpID(requestID, index), checkout.Encode(before), checkout.Encode(result), requestID)
	return err
}

// lastMeasured is the state of a request's folder at the last of the task's outcomes and follow-ups before a time.
func lastMeasured(task *news.Task, own news.Request, before int64) checkout.State {
	last, lastEndedAt := stateAfter(own), own.EndedAt
	for _, request := range task.Requests {
		parts := []news.Request{request}
		for i := range request.FollowUps {
			parts = append(parts, task.FollowUp(request, i))
		}
		for _, part := range parts {
			if part.EndedAt <= lastEndedAt || part.EndedAt > before {
				continue
			}
			if after := stateAfter(part); after.Tree != "" && after.Dir == last.Dir {
				last, lastEndedAt = after, part.EndedAt
			}
		}
	}
	return last
}

// stateAfter has no Tree for work that was not measured.
func stateAfter(work news.Request) checkout.State {
	measured, err := checkout.DecodeMeasurement(work.Record.Changes)
	if err != nil || measured == nil {
		return checkout.State{}
	}
	return measured.After
}
