package machine

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/plans/agent"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// This file is all that the hub can see and do of this machine's sessions: only those of its own plans.

// relayedMethods are the plugin's that the hub may call. What may be approved is still this home's setting.
var relayedMethods = []string{"attach", "answer", "approval", "cancel", "direct.consent"}

// additionBytes is little, so that no beat waits long behind it on a slow link.
const additionBytes = 512 << 10

func (m *Machine) planOf(ctx context.Context, sessionID string) (planstore.Record, error) {
	planID, _, err := m.Plans.Session(ctx, sessionID)
	if err != nil {
		return planstore.Record{}, err
	}
	if planID == "" {
		return planstore.Record{}, &bridge.Refusal{Code: "session-not-found", Message: "it no longer has that task"}
	}
	return m.Plans.Resolve(ctx, planID)
}

func (m *Machine) relay(ctx context.Context, call link.SessionCall) (reply json.RawMessage, err error) {
	if _, err := m.planOf(ctx, call.SessionID); err != nil {
		return nil, err
	}
	if call.Method == link.MethodDiff {
		return m.diff(ctx, call)
	}
	if !slices.Contains(relayedMethods, call.Method) {
		return nil, &bridge.Refusal{Code: "remote", Message: "only its plan can do that to a task on another machine"}
	}
	// Decoding leaves one sessionId, whatever the text had.
	var params map[string]any
	if err := json.Unmarshal(call.Params, &params); err != nil || params == nil {
		return nil, errors.Join(errors.New("the call has no parameters"), err)
	}
	params["sessionId"] = call.SessionID
	err = m.Tasks.Call(ctx, call.Method, params, &reply)
	return reply, err
}

func (m *Machine) diff(ctx context.Context, call link.SessionCall) (json.RawMessage, error) {
	var wanted link.DiffCall
	if err := json.Unmarshal(call.Params, &wanted); err != nil {
		return nil, err
	}
	snapshot, err := m.Tasks.Snapshot(ctx, call.SessionID)
	if err != nil {
		return nil, err
	}
	request, err := snapshot.News().FindWork(wanted.RequestID)
	if err != nil {
		return nil, err
	}
	patch, err := m.Tasks.Diff(ctx, snapshot.Task, request)
	if len(patch) > maxDiffBytes {
		err = link.Unreached("the diff is too large to be sent")
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(patch)
}

// maxDiffBytes leaves room in a message for JSON's escapes.
const maxDiffBytes = 2 << 20

// sync gives the hub what it lacks of a session. The files are measured in the order in which a tailer reads them,
// and sent in the other, so that the hub never has a turn's end without its reports and its subagents' logs.
func (m *Machine) sync(ctx context.Context, mirrored errand.Mirrored) (addition errand.Addition, err error) {
	record, err := m.planOf(ctx, mirrored.SessionID)
	if err != nil {
		return addition, err
	}
	snapshot, err := m.Tasks.Snapshot(ctx, mirrored.SessionID)
	if err != nil {
		return addition, err
	}
	files := []sessionFile{{errand.Mailbox, m.Store.MailboxPath(mirrored.SessionID), -1}}
	for _, subagent := range snapshot.Subagents {
		files = append(files, logAt(subagent.LogPath, -1))
	}
	files = append(files, logAt(snapshot.Task.LogPath, snapshot.Task.LogSize))
	room := int64(additionBytes)
	for _, file := range files {
		piece, more, err := file.after(mirrored.Files[file.name], room)
		if err != nil {
			return addition, err
		}
		if len(piece.Data) > 0 {
			addition.Pieces, room = append(addition.Pieces, piece), room-int64(len(piece.Data))
		}
		if addition.More = more; more {
			return addition, nil
		}
	}
	addition.Task, addition.Requests = snapshot.Task, sentIn(snapshot)
	addition.Usage = agent.UsageOf(snapshot, record.Terms.Prices)
	return addition, nil
}

func sentIn(snapshot *actors.Snapshot) (sent []persistence.Request) {
	for _, request := range snapshot.Requests {
		if record := request.Record; record.State == persistence.Sent {
			record.TreeBefore = ""
			sent = append(sent, record)
		}
	}
	return sent
}

// sessionFile is a log or a mailbox. It is sent as far as size or, with -1, to its end.
type sessionFile struct {
	name, path string
	size       int64
}

func logAt(path string, size int64) sessionFile {
	return sessionFile{filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path), path, size}
}

// after is what follows the part that the hub has, or the file's start if that part has changed.
func (f sessionFile) after(had errand.Extent, room int64) (piece errand.Piece, more bool, err error) {
	file, err := sharedfile.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return piece, false, nil
	}
	if err != nil {
		return piece, false, err
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return piece, false, err
	}
	if f.size >= 0 {
		size = min(size, f.size)
	}
	if present, err := errand.ExtentOf(file, had.Size); err != nil || present != had {
		had = errand.Extent{}
	}
	lacking := max(size-had.Size, 0)
	piece = errand.Piece{Name: f.name, Afresh: had.Size == 0, Data: make([]byte, min(lacking, room))}
	_, err = file.ReadAt(piece.Data, had.Size)
	return piece, lacking > room, err
}
