package e2e

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	_ "modernc.org/sqlite"

	"dshmcp/internal/dev/lab"
)

func TestOneBadLogDelaysNoOther(t *testing.T) {
	w := private(t, "")
	c := w.serve()
	tasks := map[string]reply{}
	for _, name := range []string{"damaged", "missing", "cannot be read", "sound"} {
		tasks[name] = c.delegate(args{"wait": true}, name, lab.Say("fine"))
	}
	c.hangUp()
	log := w.read(w.logOf(tasks["damaged"]))
	log[len(log)-10] ^= 0xff
	w.write(w.logOf(tasks["damaged"]), string(log))
	w.must(os.RemoveAll(filepath.Dir(w.logOf(tasks["missing"]))))
	unreadable := w.logOf(tasks["cannot be read"])
	w.must(os.Remove(unreadable))
	w.must(os.Mkdir(unreadable, 0o700))

	c = w.serve()
	c.poll(tasks["sound"]).is("output", "fine")
	delete(tasks, "sound")
	for _, task := range tasks {
		c.poll(task).is("status", "completed", "output", "fine")
	}

	// Had no dshmcp seen them end, their outcomes would not have been stored.
	db, err := sql.Open("sqlite", w.state("state.db"))
	w.must(err)
	defer db.Close()
	_, err = db.Exec("DELETE FROM outcomes")
	w.must(err)
	for cause, task := range tasks {
		contains(t, c.poll(task).is("status", "unknown", "output", nil).str("reason"), cause)
	}
	c.call("dsh_list_sessions", args{"status": "unknown"}).is("count", 3)
	for _, task := range tasks {
		c.call("dsh_cancel", task.session()).is("dismissed", 1)
	}
	c.call("dsh_wait", nil).is("remaining", 0)
}

func TestTornReportIsReplacedByTheNext(t *testing.T) {
	w := shared(t)
	c := w.serve()
	receipt := c.delegate(nil, "torn", lab.Report("progress", "whole"), lab.Report("progress", "next").Held("torn"))
	c.poll(receipt).is("messages.#", 1)
	mailbox := w.state("reports", fmt.Sprintf("%x.jsonl", sha256.Sum256([]byte(receipt.id()))))
	w.write(mailbox, string(w.read(mailbox))+`{"seq":2,"messageId":"cut off by a cra`)
	c.peek(receipt).is("messages.#", 0, "warning", nil)
	w.Model.Open("torn")
	c.poll(receipt).is("messages.0.seq", 2, "messages.0.message", "next", "warning", nil)
}

func TestBadDatabaseIsNamedAndLeftAlone(t *testing.T) {
	w := bare(t)
	path := w.state("state.db")
	c := w.serve()
	refusedUntouched := func(words ...string) {
		t.Helper()
		before := w.read(path)
		c.refused("dsh_delegate", args{"instruction": "hello"}, words...)
		if _, stderr, code := w.try("tasks"); code == 0 || !strings.Contains(stderr, words[0]) {
			t.Errorf("tasks exited %d: %s", code, stderr)
		}
		if !bytes.Equal(before, w.read(path)) {
			t.Error("the database was changed")
		}
		w.must(os.Remove(path))
	}
	w.write(path, strings.Repeat("not a database ", 1000))
	refusedUntouched("damaged", path)

	db, err := sql.Open("sqlite", path)
	w.must(err)
	_, err = db.Exec("CREATE TABLE future (x); PRAGMA user_version = 99")
	w.must(err)
	w.must(db.Close())
	refusedUntouched("newer", "upgrade dshmcp")

	c.call("dsh_list_sessions", nil).is("count", 0)
}

func TestStateIsPrivate(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes; the state inherits the home's access list")
	}
	w := shared(t)
	c := w.serve()
	c.pollUntil(c.delegate(nil, "private", lab.Report("progress", "x")), "completed")
	for _, folder := range []string{"hosts", "tasks", "reports"} {
		entries, err := os.ReadDir(w.state(folder))
		if err != nil || len(entries) == 0 {
			t.Fatalf("%s has %d files: %v", folder, len(entries), err)
		}
	}
	// Git and the project's own tools make what is inside these, and the folder itself shields it.
	shields := []string{"objects", "worktrees", "anchors", "caches", "private"}
	w.must(filepath.WalkDir(w.state(), func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() && slices.Contains(shields, filepath.Base(filepath.Dir(path))) {
			return fs.SkipDir
		}
		if info, err := entry.Info(); err == nil && info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
		return nil
	}))
}
