package persistence

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/persistence/internal/database"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openStore(t *testing.T, dir string) *Store {
	store := New(dir)
	t.Cleanup(func() { must(t, store.Close()) })
	return store
}

func begin(t *testing.T, store *Store, sessionID, requestID string) Request {
	t.Helper()
	request, err := store.BeginAttempt(t.Context(), "caller", Task{SessionID: sessionID, Origin: Created}, Request{ID: requestID, Fingerprint: "same", Preface: true})
	must(t, err)
	return request
}

func TestManyStoresCreateAndShareOneDatabase(t *testing.T) {
	name := "a home #1 100%"
	if runtime.GOOS != "windows" {
		name += "?"
	}
	dir := filepath.Join(t.TempDir(), name)
	var writers sync.WaitGroup
	for writer := range 8 {
		store := openStore(t, dir)
		writers.Go(func() {
			for i := range 10 {
				if _, err := store.BeginAttempt(t.Context(), "caller", Task{SessionID: "task"}, Request{ID: fmt.Sprint(writer, "-", i), Preface: true}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	requests, err := openStore(t, dir).Requests(t.Context(), "task")
	must(t, err)
	if len(requests) != 80 {
		t.Fatalf("%d requests are stored", len(requests))
	}
	for i, request := range requests {
		if request.BaselineSeq != int64(i+1) || request.Preface != (i == 0) {
			t.Errorf("request %d is %+v", i, request)
		}
	}
}

func TestAFenceSettlesOnlyItsOwnAttempt(t *testing.T) {
	store, ctx := openStore(t, t.TempDir()), t.Context()
	state := func() string {
		request, err := store.Request(ctx, "r")
		must(t, err)
		return fmt.Sprint(request.State, request.Attempt)
	}
	first, second := begin(t, store, "task", "r"), begin(t, store, "another", "r")
	must(t, store.ConfirmUnsent(ctx, first))
	must(t, store.Retract(ctx, first, true))
	if second.SessionID != "task" || state() != "sending2" {
		t.Fatalf("the repeat is %+v, and the request %s", second, state())
	}
	must(t, store.ConfirmSent(ctx, first, ""))
	must(t, store.ConfirmUnsent(ctx, second))
	if begin(t, store, "task", "r"); state() != "sent2" {
		t.Errorf("a sent request became %s", state())
	}
}

func TestAnOldSummaryOrPruneCannotHideANewRequest(t *testing.T) {
	store, ctx := openStore(t, t.TempDir()), t.Context()
	begin(t, store, "task", "first")
	old, err := store.Task(ctx, "task")
	must(t, err)
	begin(t, store, "task", "second")
	old.Status = "completed"
	must(t, store.SaveSummaries(ctx, []Task{old}))
	if err := store.DeleteTask(ctx, old); err == nil {
		t.Error("the task was deleted")
	}
	if task, err := store.Task(ctx, "task"); err != nil || task.Status != "" {
		t.Errorf("the task is %+v: %v", task, err)
	}
}

func TestResolve(t *testing.T) {
	store := openStore(t, t.TempDir())
	begin(t, store, "session-abcd11", "1")
	begin(t, store, "session-abcd22", "2")
	for id, want := range map[string]string{
		"abcd1": "session-abcd11", "SESSION-ABCD2": "session-abcd22", "abcd": "give more",
		"abc": "no such", "session-": "no such", "%%%%": "no such", "": "no such",
	} {
		if task, err := store.Resolve(t.Context(), id); !strings.Contains(fmt.Sprint(task.SessionID, err), want) {
			t.Errorf("%q gives %q, %v; want %s", id, task.SessionID, err, want)
		}
	}
}

func TestFullDiskIsNamedAndLosesNothing(t *testing.T) {
	store, ctx := openStore(t, t.TempDir()), t.Context()
	begin(t, store, "kept", "1")
	must(t, store.db.Exec(ctx, database.Unsynced, "PRAGMA max_page_count = 1"))
	_, err := store.BeginAttempt(ctx, "caller", Task{SessionID: "big", Name: strings.Repeat("x", 1<<16)}, Request{ID: "2"})
	if err == nil || !strings.Contains(err.Error(), "Free some space") {
		t.Fatalf("the error is %v", err)
	}
	must(t, store.Check(ctx))
	if _, err := store.Task(ctx, "big"); !errors.Is(err, ErrNoTask) {
		t.Errorf("half of the failed write stands: %v", err)
	}
	_, err = store.Task(ctx, "kept")
	must(t, err)
}

func TestMailboxCutAtEveryByte(t *testing.T) {
	store := New(t.TempDir())
	lines := []string{`{"seq":1,"message":"一"}` + "\n", "damaged\n", `{"seq":2,"message":"二"}` + "\r\n"}
	whole := strings.Join(lines, "")
	for cut := range len(whole) {
		must(t, atomicfile.Write(store.MailboxPath("../task"), []byte(whole[:cut]), 0o600))
		early, err := store.ReadMailbox("../task", Mailbox{})
		must(t, err)
		if want := min(1, cut/len(lines[0])); len(early.Reports) != want {
			t.Fatalf("cut at %d: %d reports, want %d", cut, len(early.Reports), want)
		}
		must(t, os.WriteFile(store.MailboxPath("../task"), []byte(whole), 0o600))
		full, err := store.ReadMailbox("../task", early)
		must(t, err)
		if !slices.Equal(full.Reports, []Report{{Seq: 1, Message: "一"}, {Seq: 2, Message: "二"}}) || full.Damaged != 1 {
			t.Fatalf("cut at %d, then whole: %+v", cut, full)
		}
	}
}

func TestImportedReportNeverTakesAUsedNumber(t *testing.T) {
	store := openStore(t, t.TempDir())
	must(t, atomicfile.Write(store.MailboxPath("task"), []byte(`{"seq":1,"messageId":"ours"}`+"\n"), 0o600))
	for _, want := range []int{2, 0} {
		_, added, err := store.ImportTask(t.Context(), Task{SessionID: "task"}, nil, []Report{{Seq: 1, MessageID: "clash"}, {Seq: 5, MessageID: "free"}})
		if must(t, err); added != want {
			t.Errorf("%d reports were added, want %d", added, want)
		}
	}
	mailbox, err := store.ReadMailbox("task", Mailbox{})
	if must(t, err); !slices.Equal(mailbox.Reports, []Report{{Seq: 1, MessageID: "ours"}, {Seq: 2, MessageID: "clash"}, {Seq: 5, MessageID: "free"}}) {
		t.Errorf("the mailbox holds %+v", mailbox.Reports)
	}
}
