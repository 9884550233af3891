package service

import (
	"context"
	"fmt"
	"unicode/utf8"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/transcript"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Read asks for a page of a long text.
type Read struct {
	SessionID string `json:"sessionId" required:"yes" trim:"yes"`
	What      string `json:"what" enum:"output,transcript,diff,commands,unapplied" doc:"Default output. transcript: the whole task's messages and reports."`
	RequestID string `json:"requestId" trim:"yes" doc:"Or a follow-up's. Default: the newest."`
	Offset    int    `json:"offset" doc:"The last nextOffset."`
}

// Page is part of a text. Joined in order, pages give the text exactly.
type Page struct {
	Text       string `json:"text"`
	NextOffset int    `json:"nextOffset,omitempty"`
	// Unfinished is the status of a request whose text may still change.
	Unfinished string `json:"unfinished,omitempty"`
}

// Read returns the page at an offset, which counts UTF-8 bytes.
func (s *Service) Read(ctx context.Context, r Read) (Page, error) {
	if planstore.IsID(r.SessionID) {
		return s.readPlan(ctx, r)
	}
	task, err := s.store.Resolve(ctx, r.SessionID)
	if err != nil {
		return Page{}, err
	}
	snapshot, err := s.actors.Snapshot(ctx, task.SessionID)
	if err != nil {
		return Page{}, err
	}
	request, err := snapshot.News().FindWork(r.RequestID)
	if err != nil {
		return Page{}, err
	}
	rest, err := s.textFrom(ctx, snapshot, request, r)
	if err != nil {
		return Page{}, err
	}
	s.actors.NoteRead(ctx, task.SessionID)
	return s.pageOf(ctx, rest, r.Offset, request.Status)
}

func (s *Service) readPlan(ctx context.Context, r Read) (Page, error) {
	record, err := s.store.Plans().Resolve(ctx, r.SessionID)
	if err != nil {
		return Page{}, err
	}
	text, err := s.Planner.Text(ctx, record, r.What)
	if err != nil {
		return Page{}, err
	}
	if r.Offset > len(text) {
		return Page{}, pastTheEnd(r.Offset, len(text))
	}
	s.actors.NoteRead(ctx, record.ID)
	return s.pageOf(ctx, text[r.Offset:], r.Offset, status.Status(record.Header.Status))
}

func pastTheEnd(offset, size int) error {
	return fmt.Errorf("offset %d is past the end of this text of %d bytes; use 0 or a nextOffset", offset, size)
}

// pageOf takes as much as fits of the text that follows an offset.
func (s *Service) pageOf(ctx context.Context, rest string, offset int, standing status.Status) (Page, error) {
	if rest != "" && !utf8.RuneStart(rest[0]) {
		return Page{}, fmt.Errorf("offset %d is not the start of a character; use 0 or a nextOffset", offset)
	}
	var page Page
	if !standing.Final() {
		page.Unfinished = string(standing)
	}
	page.Text, _ = reply.FitText(rest, s.Room(ctx)-len(reply.Encode(page))-reply.CutMarks)
	if len(page.Text) < len(rest) {
		page.NextOffset = offset + len(page.Text)
	}
	return page, nil
}

// textFrom returns the text that follows an offset: all of it, or more than a reply holds.
func (s *Service) textFrom(
	ctx context.Context, snapshot *actors.Snapshot, request actors.Request, r Read,
) (string, error) {
	var text string
	var textOffset int
	var err error
	if r.What == "transcript" && snapshot.Header != nil {
		text, textOffset = s.transcripts.Around(snapshot, r.Offset, r.Offset+s.config.MaxReplyBytes)
	} else {
		text, err = s.Text(ctx, snapshot, request, r.What)
	}
	if err != nil {
		return "", err
	}
	if size := textOffset + len(text); r.Offset > size {
		return "", pastTheEnd(r.Offset, size)
	}
	return text[r.Offset-textOffset:], nil
}

// Text returns the whole of a request's output or diff, or of its task's transcript.
func (s *Service) Text(
	ctx context.Context, snapshot *actors.Snapshot, request actors.Request, what string,
) (string, error) {
	switch what {
	case "diff":
		return s.diff(ctx, snapshot.Task, request)
	case "unapplied":
		return s.Changes.Unapplied(ctx, snapshot)
	case "commands":
		return commandsText(snapshot, request)
	}
	unreadable := !request.Status.Final() // an outcome may have been stored
	if what == "transcript" {
		unreadable = snapshot.Header == nil
	}
	if snapshot.LogFault != "" && unreadable {
		return "", fmt.Errorf("there is nothing to read: %s", snapshot.LogFault)
	}
	if what == "transcript" {
		return transcript.Markdown(transcript.Whole(snapshot)), nil
	}
	return request.Text, nil
}

// diff falls back on the work that the plan has of a remote task, since the machine may be switched off by morning.
func (s *Service) diff(ctx context.Context, task persistence.Task, request actors.Request) (string, error) {
	patch, err := s.actors.Diff(ctx, task, request)
	if err == nil || task.Machine() == "" {
		return patch, err
	}
	planID, planned, _ := s.store.Plans().OwnerOf(ctx, task.SessionID)
	if planID == "" || !planned.Status.Final() {
		return "", err
	}
	record, err := s.store.Plans().Resolve(ctx, planID)
	if err != nil {
		return "", err
	}
	return s.Changes.TaskDiff(ctx, record, planned)
}
