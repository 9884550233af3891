package transcript

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"dshmcp/actors"
	"dshmcp/persistence"
)

const pageSize = 32_000

// grow adds replies of 100 KB to a log, and returns the task with a report after every tenth.
func grow(t *testing.T, path string, from, to int) *actors.Snapshot {
	t.Helper()
	var rows strings.Builder
	if from == 0 {
		rows.WriteString(`{"type":"session","version":4,"id":"task"}` + "\n")
	}
	for seq := from; seq < to; seq++ {
		fmt.Fprintf(&rows, `{"type":"assistant/message","seq":%d,"time":%d,"data":{"turn":1,"step":1,"message":`+
			`{"content":[{"type":"text","text":"reply %d %s"}]}}}`+"\n", seq, 1000*seq, seq, strings.Repeat("x", 100_000))
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.WriteString(rows.String()); err != nil {
		t.Fatal(err)
	}
	task, err := actors.FoldFile(path)
	if err != nil {
		t.Fatal(err)
	}
	info, _ := file.Stat()
	task.Task.LogSize = info.Size()
	for seq := 0; seq < 30; seq += 10 {
		at := time.UnixMilli(int64(1000 * seq)).UTC().Format(time.RFC3339)
		task.Mailbox.Reports = append(task.Mailbox.Reports, persistence.Report{Message: fmt.Sprint("after ", seq), CreatedAt: at})
	}
	return task
}

func readPages(pager *Pager, task *actors.Snapshot) string {
	var joined strings.Builder
	for {
		from := joined.Len()
		text, offset := pager.Around(task, from, from+pageSize)
		rest := text[from-offset:]
		joined.WriteString(rest[:min(len(rest), pageSize)])
		if len(rest) <= pageSize {
			return joined.String()
		}
	}
}

func TestPagesJoinIntoTheWholeAsTheLogGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "session.jsonl")
	var pager Pager
	for _, replies := range [][2]int{{0, 35}, {35, 36}, {36, 50}} {
		task := grow(t, path, replies[0], replies[1])
		whole := Markdown(Whole(task))
		if pages := readPages(&pager, task); pages != whole || strings.Count(whole, "## assistant") != replies[1] {
			t.Fatalf("with %d replies, the pages have %d bytes and the whole %d", replies[1], len(pages), len(whole))
		}
		report := strings.Index(whole, "after 20")
		if report < strings.Index(whole, "reply 20") || report > strings.Index(whole, "reply 21") {
			t.Errorf("a report is out of place, at %d", report)
		}
	}
}

func TestAPageReadsOnlyItsOwnStretch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "session.jsonl")
	task := grow(t, path, 0, 50)
	var pager Pager
	if first, _ := pager.Around(task, 0, pageSize); strings.Contains(first, "reply 20 ") {
		t.Errorf("the first page rendered %d bytes", len(first))
	}
	// Once its place is known, a late page does without the start of the log.
	const late = 4_500_000
	want, _ := pager.Around(task, late, late+pageSize)
	pager.Around(task, 0, pageSize)
	log, _ := os.ReadFile(path)
	copy(log, strings.Repeat("?", 1000))
	if err := os.WriteFile(path, log, 0o600); err != nil {
		t.Fatal(err)
	}
	if got, _ := pager.Around(task, late, late+pageSize); got != want || !strings.Contains(got, "reply 45 ") {
		t.Errorf("the page is %.100q", got)
	}
}
