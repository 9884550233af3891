package persistence

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/persistence/internal/database"
)

// ImportTask records a task from another bridge under its own id, with its
// aliases and reports. It reports what was new, so repeating it adds nothing.
func (s *Store) ImportTask(
	ctx context.Context, task Task, aliases []string, reports []Report,
) (newTask bool, newReports int, err error) {
	// The transaction also keeps two imports from writing one mailbox.
	err = s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		row := tx.QueryRow(`SELECT NOT EXISTS (SELECT 1 FROM tasks WHERE session_id = ?)`, task.SessionID)
		if err := row.Scan(&newTask); err != nil {
			return err
		}
		if err := insertTask(tx, task); err != nil {
			return err
		}
		for _, alias := range aliases {
			_, err := tx.Exec(`INSERT INTO aliases VALUES (?, ?) ON CONFLICT DO NOTHING`, alias, task.SessionID)
			if err != nil {
				return err
			}
		}
		newReports, err = s.importReports(task.SessionID, reports)
		return err
	})
	return newTask, newReports, err
}

// importReports keeps sequence numbers where they are free. A report whose
// number the plugin has used since goes after the last, so that no cursor skips it.
func (s *Store) importReports(sessionID string, reports []Report) (added int, err error) {
	mailbox, err := s.ReadMailbox(sessionID, Mailbox{})
	if err != nil {
		return 0, err
	}
	var lines bytes.Buffer
	last := mailbox.LastSeq()
	for _, report := range reports {
		if slices.ContainsFunc(mailbox.Reports, func(known Report) bool { return known.MessageID == report.MessageID }) {
			continue
		}
		last = max(last+1, report.Seq)
		report.Seq = last
		if err := json.NewEncoder(&lines).Encode(report); err != nil {
			return 0, err
		}
		added++
	}
	if added == 0 {
		return 0, nil
	}
	// Only the plugin may touch the mailbox of a task that could be reporting right now.
	if _, err := os.Stat(s.sessionFile("open", sessionID, ".json")); err == nil {
		return 0, fmt.Errorf("task %s is at work; import its reports again when it has ended", sessionID)
	}
	path := s.MailboxPath(sessionID)
	known, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return 0, err
	}
	return added, atomicfile.Write(path, append(known[:mailbox.offset], lines.Bytes()...), 0o600)
}
