package persistence

import (
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"sort"

	"dshmcp/internal/base/sharedfile"
)

// Report is one message from a task's agent. The plugin appends it to the
// task's mailbox file as a line of JSON that starts with seq.
type Report struct {
	Seq       int64  `json:"seq"`
	MessageID string `json:"messageId"`
	Kind      string `json:"kind"`
	Message   string `json:"message"`
	ReplyTo   string `json:"replyTo,omitempty"`
	CreatedAt string `json:"createdAt"`
}

// Mailbox is a task's reports as far as they have been read. Reading more
// never changes an earlier value, so one can be shared.
type Mailbox struct {
	Reports []Report
	// Damaged counts whole lines that are not reports.
	Damaged int
	offset  int64
}

// After returns the reports that follow seq.
func (m Mailbox) After(seq int64) []Report {
	return m.Reports[sort.Search(len(m.Reports), func(i int) bool { return m.Reports[i].Seq > seq }):]
}

// LastSeq is the newest report's seq, or 0.
func (m Mailbox) LastSeq() int64 {
	if len(m.Reports) == 0 {
		return 0
	}
	return m.Reports[len(m.Reports)-1].Seq
}

// sessionFile is named by a hash, as the plugin does it, so that an id never becomes a path.
func (s *Store) sessionFile(folder, sessionID, extension string) string {
	sum := sha256.Sum256([]byte(sessionID))
	return filepath.Join(s.dir, folder, hex.EncodeToString(sum[:])+extension)
}

// MailboxPath is the file of a task's reports.
func (s *Store) MailboxPath(sessionID string) string {
	return s.sessionFile("reports", sessionID, ".jsonl")
}

// ReadMailbox returns mailbox with the reports added since. A last line with
// no newline is unacknowledged, and is left for a later read.
func (s *Store) ReadMailbox(sessionID string, mailbox Mailbox) (Mailbox, error) {
	file, err := sharedfile.Open(s.MailboxPath(sessionID))
	if errors.Is(err, fs.ErrNotExist) {
		return Mailbox{}, nil
	} else if err != nil {
		return mailbox, fmt.Errorf("reports cannot be read: %w", err)
	}
	defer func() { _ = file.Close() }()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil || size == mailbox.offset {
		return mailbox, err
	}
	if size < mailbox.offset {
		mailbox = Mailbox{}
	}
	mailbox.Reports = slices.Clip(mailbox.Reports)
	lines := bufio.NewReader(io.NewSectionReader(file, mailbox.offset, size-mailbox.offset))
	for {
		line, err := lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return mailbox, nil
		} else if err != nil {
			return mailbox, fmt.Errorf("reports cannot be read: %w", err)
		}
		mailbox.offset += int64(len(line))
		var report Report
		if json.Unmarshal(line, &report) != nil || report.Seq <= mailbox.LastSeq() {
			mailbox.Damaged++
			continue
		}
		mailbox.Reports = append(mailbox.Reports, report)
	}
}
