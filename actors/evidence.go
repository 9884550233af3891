package actors

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/persistence"
)

const (
	gitTimeout = 2 * time.Minute
	// lateAfter is how long after an ending a measurement still counts as made at it.
	lateAfter = 10 * time.Second
	// captureCheck is how often a row is read while its capture, perhaps another process's, is unfinished.
	captureCheck = 100 * time.Millisecond
)

// unfinishedCapture stands in a request's row until its capture is stored, and for ever if its process was killed.
var unfinishedCapture = checkout.State{Failure: "the snapshot of the request's start did not finish"}

// placeOf is where a task's agent works: its own folder, or a directory outside it that it has moved to.
func placeOf(task persistence.Task, directory string) (checkout.Place, error) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	return checkout.Place{Workspace: cmp.Or(directory, task.Workspace), Worktree: worktree}, err
}

// DirectoryOf returns where a task's agent is, if it has left the task's folder.
func (s *System) DirectoryOf(ctx context.Context, task persistence.Task) string {
	if task.SessionID == "" {
		return ""
	}
	snapshot, err := s.Snapshot(ctx, task.SessionID)
	if err != nil || !paths.Outside(task.Workspace, snapshot.Directory) {
		return ""
	}
	return snapshot.Directory
}

func (s *System) capture(task persistence.Task, requestID, directory string) checkout.State {
	place, err := placeOf(task, directory)
	if err != nil {
		return checkout.State{Failure: err.Error()}
	}
	ctx, cancel := context.WithTimeout(context.Background(), gitTimeout)
	defer cancel()
	return s.options.Git.Capture(ctx, requestID, place)
}

// storeStart leaves the row of a request outside Git empty: it has no evidence to miss.
func (s *System) storeStart(requestID string, state checkout.State) {
	column := checkout.Encode(state)
	if state.Failure == checkout.NotInGit {
		column = ""
	}
	err := s.options.Store.SaveTreeBefore(context.Background(), requestID, column, checkout.Encode(unfinishedCapture))
	s.warn("a request's changes will not be measured", err)
}

// startOf returns the state that a request began in, once its capture has had its time.
func (s *System) startOf(ctx context.Context, request persistence.Request) (checkout.State, error) {
	giveUpAt := time.UnixMilli(request.CreatedAt).Add(gitTimeout)
	for request.TreeBefore == checkout.Encode(unfinishedCapture) && time.Now().Before(giveUpAt) {
		if !pause.For(ctx, captureCheck) {
			return checkout.State{}, ctx.Err()
		}
		stored, err := s.options.Store.Request(ctx, request.ID)
		if err != nil || stored == nil {
			return unfinishedCapture, err
		}
		request = *stored
	}
	state, err := checkout.DecodeState(request.TreeBefore)
	if state == nil {
		return checkout.State{Failure: "its workspace was not in a Git repository when it was delegated"}, err
	}
	return *state, nil
}

// changesSince compares a task's files with an earlier state of one of its requests. Any failure is in the note.
func (s *System) changesSince(
	ctx context.Context, task persistence.Task, requestID string, before checkout.State,
) checkout.Measurement {
	place, err := placeOf(task, before.Dir)
	if err != nil {
		return checkout.Measurement{Note: "not measured: " + err.Error()}
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	return s.options.Git.Measure(ctx, requestID, place, before)
}

// measure stores what changed between a request's delegation and now.
func (s *System) measure(ctx context.Context, snapshot *Snapshot, request Request) error {
	if _, index := news.SplitFollowUpID(request.Record.ID); index >= 0 {
		return s.measureFollowUp(ctx, snapshot, request)
	}
	before, err := s.startOf(ctx, request.Record)
	if err != nil {
		before.Failure = err.Error()
	}
	late := time.Since(time.UnixMilli(request.EndedAt)) > lateAfter
	result := s.changesSince(ctx, snapshot.Task, request.Record.ID, before)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if len(result.Files) > 0 {
		if request.Record.Shared || s.othersWorkedIn(ctx, before.Root, snapshot.Task, request.Record.CreatedAt) {
			result.AddNote("may include another task's changes")
		}
		if overlapsAnother(snapshot, request) {
			result.AddNote("may include this task's other requests")
		}
		if late {
			result.AddNote("measured some time after the end, so may include later edits")
		}
	}
	return s.options.Store.SaveChanges(ctx, request.Record.ID, checkout.Encode(result))
}

func overlapsAnother(snapshot *Snapshot, request Request) bool {
	return slices.ContainsFunc(snapshot.Requests, func(other Request) bool {
		overlaps := other.EndedAt == 0 || other.EndedAt > request.Record.CreatedAt
		return other.Turn != request.Turn && other.Work.ToolCalls > 0 && overlaps
	})
}

// othersWorkedIn reports whether another task in a repository has written to its log since a time.
func (s *System) othersWorkedIn(ctx context.Context, root string, own persistence.Task, since int64) bool {
	tasks, err := s.options.Store.TasksActiveSince(ctx, since)
	return err != nil || slices.ContainsFunc(tasks, func(other persistence.Task) bool {
		directory, _, err := Placement(other)
		if other.SessionID == own.SessionID || err == nil && !paths.Within(root, directory) {
			return false
		}
		log, err := os.Stat(other.LogPath)
		return other.CreatedAt >= since || err == nil && log.ModTime().UnixMilli() >= since
	})
}

// Diff returns a request's changes as a patch; for one that is unfinished, those so far.
func (s *System) Diff(ctx context.Context, task persistence.Task, request Request) (string, error) {
	if task.Machine() != "" {
		return s.remoteDiff(ctx, task.SessionID, request.Record.ID)
	}
	before, err := s.startOf(ctx, request.Record)
	switch {
	case err != nil:
		return "", err
	case before.Failure != "":
		return "", fmt.Errorf("this request has no diff: %s", before.Failure)
	case request.Work.ToolCalls == 0:
		return "", nil
	}
	measured, err := checkout.DecodeMeasurement(request.Record.Changes)
	if err != nil {
		return "", err
	}
	owner, _ := news.SplitFollowUpID(request.Record.ID)
	if measured == nil || measured.After.Tree == "" {
		measured = new(s.changesSince(ctx, task, owner, before))
	}
	if measured.After.Tree == "" {
		return "", errors.New("this request has no diff: " + measured.Note)
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	return s.options.Git.Diff(ctx, before, measured.After)
}
