package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"dshmcp/internal/checkout/gitwork"
)

func nobodyCame() error { return nil }

func TestAWorktreeThatIsPutAwayLosesNothing(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo x >>b; git commit -qam x; echo new >new; head -c 9000000 /dev/zero >huge")
	must(0, w.PutAway(t.Context(), task, nobodyCame))
	if w.IsPresent(task) || gitwork.Exists(task.Path+leavingSuffix) {
		t.Fatal("the folder is still there")
	}
	w.user("git worktree prune; git gc -q --prune=now")
	must(0, w.Sweep(t.Context()))
	says(t, w.kept(task, false), "holds work")
	says(t, changedPaths(w.apply(task).Files), "b huge new")
	says(t, w.user("wc -c <huge"), "9000000")
	says(t, w.kept(task, false), "")
}

func TestUncommittedWorkThatWasPutAwayIsNotPruned(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo x >>b")
	must(0, w.PutAway(t.Context(), task, nobodyCame))
	says(t, w.kept(task, false), "never applied")
	_, err := w.Restore(t.Context(), task)
	says(t, fmt.Sprint(err), "apply or discard")
}

func TestWhatKeepsAnIdleFolder(t *testing.T) {
	for script, why := range map[string]string{
		"echo x >result.log":               "result.log",
		"git init -q lib":                  "lib/",
		"echo x >>b; git add b; echo b >b": "staged",
		"git checkout -q --detach; git commit -q --allow-empty -m x": "commits that no branch has",
		"true": "a request came",
	} {
		w := newWorld(t)
		task := w.task(script)
		err := w.PutAway(t.Context(), task, func() error { return errors.New("a request came") })
		says(t, fmt.Sprint(err), why)
		must(0, w.FinishPuttingAway(task))
		must(os.Stat(filepath.Join(task.Path, "b")))
	}
}

func TestAnEditByHandEndsAWorktreesIdleness(t *testing.T) {
	w := newWorld(t)
	task := w.task("echo x >>b")
	must(w.Snapshot(t.Context(), task))
	yesterday := time.Now().AddDate(0, 0, -1)
	must(0, os.Chtimes(w.path(seenShelf, task.Name()), time.Time{}, yesterday.Add(-time.Hour)))
	if must(w.ChangedSince(t.Context(), task, yesterday)) {
		t.Error("an untouched worktree has changed")
	}
	sh(t, task.Path, "echo y >>b")
	if !must(w.ChangedSince(t.Context(), task, yesterday)) {
		t.Error("the edit was not seen")
	}
}
