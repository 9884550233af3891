package hub

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"dshmcp/actors/command"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// This file copies a remote session's logs, reports and rows to the hub.

var sessionName = regexp.MustCompile(`^\w[\w-]*$`)

const maxSessionName = 100

func (h *Hub) mirrorAll(ctx context.Context, m *member, attempt errand.Attempt, all []schedule.Progressed) error {
	for _, progress := range all {
		session := planstore.Session{
			ID: progress.SessionID, Position: attempt.Position, Reviews: progress.OfReviewer, Losses: attempt.Losses,
		}
		if err := h.claim(ctx, m, attempt.PlanID, session); err != nil {
			return err
		}
		if err := h.mirror(ctx, m, session.ID); err != nil {
			return err
		}
	}
	return nil
}

// claim makes a session a machine's, unless it is another machine's or another task's.
func (h *Hub) claim(ctx context.Context, m *member, planID string, session planstore.Session) error {
	knownPlan, known, err := h.plans.Session(ctx, session.ID)
	if err != nil {
		return err
	}
	owner := h.parts.Store.MachineOf(session.ID)
	known.Usage = planstore.Usage{}
	if owner == m.name && knownPlan == planID && known == session {
		return nil
	}
	_, err = h.parts.Store.Task(ctx, session.ID)
	if err != nil && !errors.Is(err, persistence.ErrNoTask) {
		return err
	}
	isAnothers := err == nil || knownPlan != "" || owner != "" && owner != m.name
	if isAnothers || !sessionName.MatchString(session.ID) || len(session.ID) > maxSessionName {
		return unfit{fmt.Errorf("it spoke for the session %.100q, which is not its own", session.ID)}
	}
	if err := os.MkdirAll(h.parts.Store.MirrorDir(session.ID, m.name), 0o700); err != nil {
		return err
	}
	return h.plans.NoteSession(ctx, planID, session)
}

// mirror brings a claimed session up to date. Its rows come last: a request that is recorded must be in the log.
func (h *Hub) mirror(ctx context.Context, m *member, sessionID string) error {
	lock := &h.mirroring[crc32.ChecksumIEEE([]byte(sessionID))%uint32(len(h.mirroring))]
	lock.Lock()
	defer lock.Unlock()
	files := mirrorFiles{dir: h.parts.Store.MirrorDir(sessionID, m.name), mailbox: h.parts.Store.MailboxPath(sessionID)}
	for {
		extents, err := files.extents()
		if err != nil {
			return err
		}
		addition, err := ask(ctx, h, m, errand.Sync, errand.Mirrored{SessionID: sessionID, Files: extents})
		if err != nil {
			return err
		}
		for _, piece := range addition.Pieces {
			if err := files.write(piece); err != nil {
				return err
			}
		}
		if !addition.More || len(addition.Pieces) == 0 {
			return h.saveRows(ctx, sessionID, filepath.Join(files.dir, sessionID, "session.jsonl"), addition)
		}
	}
}

// ask calls a machine, unless it is known to be away.
func ask[Request, Reply any](
	ctx context.Context, h *Hub, m *member, call link.Call[Request, Reply], request Request,
) (reply Reply, err error) {
	h.mu.Lock()
	l, isAway := m.line, m.isAway()
	h.mu.Unlock()
	if isAway {
		return reply, ofLink{link.Unreached("the task is on the machine %s, which the hub does not hear", m.name)}
	}
	ctx, cancel := context.WithTimeout(ctx, errand.CallPatience)
	defer cancel()
	if reply, err = call.Ask(ctx, l.conn, request); err != nil {
		err = ofLink{fmt.Errorf("on the machine %s: %w", m.name, err)}
	}
	return reply, err
}

// saveRows takes nothing that would lead the hub to a path of the machine's choosing, or to another task's prompts.
func (h *Hub) saveRows(ctx context.Context, sessionID, logPath string, addition errand.Addition) error {
	planID, session, err := h.plans.Session(ctx, sessionID)
	if planID == "" {
		return err // The plan has been pruned.
	}
	record, err := h.plans.Resolve(ctx, planID)
	if err != nil {
		return err
	}
	planned, err := h.plans.Task(ctx, planID, session.Position)
	if err != nil {
		return err
	}
	ownIDs := requestIDsOf(planID, planned)
	requests := slices.DeleteFunc(addition.Requests, func(request persistence.Request) bool {
		return !slices.ContainsFunc(ownIDs, func(id string) bool { return strings.HasPrefix(request.ID, id) })
	})
	for i, request := range requests {
		requests[i].Changes = ""
		if measured, _ := checkout.DecodeMeasurement(request.Changes); measured != nil {
			requests[i].Changes = checkout.Encode(checkout.Measurement{Files: measured.Files, Note: measured.Note})
		}
	}
	task := persistence.Task{
		SessionID: sessionID, Name: clip(addition.Task.Name), Workspace: record.Terms.Workspace, Origin: persistence.Created,
		Takeover: record.Terms.HoldMs > 0, CreatedAt: addition.Task.CreatedAt, Summary: persistence.Summary{LogPath: logPath},
	}
	session.Usage = addition.Usage
	return errors.Join(h.parts.Store.SaveMirror(ctx, planID, task, requests), h.plans.SaveSession(ctx, planID, session))
}

// requestIDsOf has the start of the id of each prompt that a task may have been sent.
func requestIDsOf(planID string, task schedule.Task) (ids []string) {
	for round := 1; round <= task.Round; round++ {
		ids = append(ids, command.KeyID(planstore.PromptKey(planID, task.Position, round)))
		for number := 1; number <= task.Requests; number++ {
			ids = append(ids, command.KeyID(planstore.RequestKey(planID, task.Position, round, number)))
		}
	}
	return ids
}
