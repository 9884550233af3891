package actors

import (
	"context"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/checkout"
	"dshmcp/persistence"
)

// measureFollowUp stores what has changed since the task was last measured, which includes what a job wrote.
func (s *System) measureFollowUp(ctx context.Context, snapshot *Snapshot, followUp Request) error {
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
	measured := map[string]persistence.Measured{followUp.Record.ID: measuredOf(before, result)}
	for i, earlier := range request.FollowUps[:index] {
		if earlier.Work.ToolCalls > 0 {
			id := news.FollowUpID(requestID, i)
			measured[id] = measuredOf(checkout.State{Failure: skipped}, checkout.Measurement{Note: skipped})
		}
	}
	return s.options.Store.SaveFollowUps(ctx, requestID, measured)
}

func measuredOf(before checkout.State, result checkout.Measurement) persistence.Measured {
	return persistence.Measured{TreeBefore: checkout.Encode(before), Changes: checkout.Encode(result)}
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
