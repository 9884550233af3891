package persistence

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"strings"

	"dshmcp/persistence/internal/database"
)

// A task that runs on another machine has a mirror here: its rows, its reports, and its logs with its subagents'.
// So every reader takes it for a task like any other, and nothing of it goes with that machine.

const mirrorsFolder = "mirrored-logs"

// MirrorDir has a folder for each of a remote task's sessions, as a workspace's folder of DSH's has.
func (s *Store) MirrorDir(sessionID, machine string) string {
	return filepath.Join(s.sessionFile(mirrorsFolder, sessionID, ""), machine)
}

// MachineOf names the machine that has a session, or is empty for one of this home's DSH.
func (s *Store) MachineOf(sessionID string) string {
	entries, _ := os.ReadDir(s.MirrorDir(sessionID, ""))
	if len(entries) == 0 {
		return ""
	}
	return entries[0].Name()
}

// Machine is Store.MachineOf for a task that has been read. It looks at no file.
func (t Task) Machine() string {
	// A long listing asks this of every task.
	if !strings.Contains(t.LogPath, mirrorsFolder) {
		return ""
	}
	mirror := filepath.Dir(filepath.Dir(t.LogPath))
	if filepath.Base(filepath.Dir(filepath.Dir(mirror))) != mirrorsFolder {
		return ""
	}
	return filepath.Base(mirror)
}

// SaveMirror adds a remote task and its requests, as a plan's. Of a request that it has, it takes only the changes.
func (s *Store) SaveMirror(ctx context.Context, planID string, task Task, requests []Request) error {
	return s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		err := insertTask(tx, task)
		exec := func(statement string, args ...any) {
			if err == nil {
				_, err = tx.Exec(statement, args...)
			}
		}
		for _, r := range requests {
			exec(`INSERT INTO requests (request_id, session_id, baseline_seq, after_message_seq, fingerprint, preface, state,
					attempt, attempted_at, created_at, deadline_at, changes)
				VALUES (?1, ?2, ?3, 0, '', ?4, ?5, 1, ?6, ?6, 0, ?7) ON CONFLICT (request_id) DO UPDATE SET changes = ?7`,
				r.ID, task.SessionID, r.BaselineSeq, r.Preface, Sent, r.CreatedAt, r.Changes)
			exec(`INSERT INTO marks VALUES (?, ?, ?, '', 0, 0) ON CONFLICT DO NOTHING`, task.SessionID, planID, r.ID)
			exec(`UPDATE tasks SET last_baseline = ?1, status = '' WHERE session_id = ?2 AND last_baseline < ?1`,
				r.BaselineSeq, task.SessionID)
		}
		return err
	})
}

// SaveWorktree gives a remote task the copy of its work that has come from its machine.
func (s *Store) SaveWorktree(ctx context.Context, sessionID, worktree string) error {
	return s.db.Exec(ctx, database.Unsynced, `UPDATE tasks SET worktree = ? WHERE session_id = ?`, worktree, sessionID)
}
