package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest"

	"dshmcp/internal/base/detach"
	"dshmcp/internal/config"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/service"
)

// upkeepAfter runs upkeep as if some days had passed.
func (w *world) upkeepAfter(days int) {
	w.t.Helper()
	cfg, err := config.Load(w.Home, func(string) string { return "" })
	w.must(err)
	svc := service.New(cfg, zaptest.NewLogger(w.t, zaptest.Level(zap.InfoLevel)))
	defer svc.Close()
	w.must(svc.Changes.Upkeep(w.ctx, time.Now().AddDate(0, 0, days)))
}

func isThere(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func TestUpkeepRemovesOnlyWhatWasReadAndApplied(t *testing.T) {
	w := private(t, "")
	w.repository()
	c := w.serve()
	applied := c.completed(inWorktree, "applied", "echo 1 > applied.txt")
	unapplied := c.completed(inWorktree, "unapplied", "echo 1 > unapplied.txt")
	c.call("dsh_apply", tasksOf([]reply{applied}))
	landed := c.plan(nil, planTask("upkeep", "landed", nil, lab.Bash("echo 1 > landed.txt")))
	waiting := c.plan(nil, planTask("upkeep", "waiting", nil, lab.Bash("echo 1 > waiting.txt")))
	c.ended(landed)
	c.ended(waiting)
	c.call("dsh_apply", args{"sessionIds": []string{landed.planID()}}).is("applied.#", 1)
	w.cli("run", lab.Script("printed", lab.Say("printed")))
	c.delegate(nil, "unread", lab.Say("nobody has read this"))
	c.plan(nil, planTask("upkeep", "unread-plan", nil, lab.Say("nor this")))
	w.until("all has ended", func() bool {
		return c.call("dsh_list_sessions", args{"status": "completed"}).Get("count").Int() == 7
	})
	w.supervisorGone()
	spent := w.printed("usage").Text
	folders := func() [2]bool {
		return [2]bool{isThere(applied.str("worktree.path")), isThere(unapplied.str("worktree.path"))}
	}

	w.upkeepAfter(29)
	if got := folders(); got != [2]bool{true, true} {
		t.Fatalf("after 29 days the folders are %v", got)
	}
	w.upkeepAfter(89)
	if got := folders(); got != [2]bool{} {
		t.Fatalf("after 89 days the folders are %v", got)
	}
	c.call("dsh_list_sessions", nil).is("count", 7, "plans.#", 3)

	w.upkeepAfter(91)
	var left []string
	listed := c.call("dsh_list_sessions", nil).is("plans.#", 2)
	for _, name := range listed.Get("items.#.taskName").Array() {
		left = append(left, name.Str)
	}
	if slices.Sort(left); !slices.Equal(left, []string{"unapplied", "unread", "unread-plan", "waiting"}) {
		t.Fatalf("what is left is %s", listed.Text)
	}
	if total := "total.calls"; w.printed("usage").str(total) != gjson.Get(spent, total).String() || !gjson.Get(spent, total).Exists() {
		t.Errorf("the usage was %s, and is %s", spent, w.printed("usage").Text)
	}
	c.call("dsh_wait", args{"until": "all"}).is("tasks.0.output", "nobody has read this", "plans.#", 1)
	c.call("dsh_apply", args{"sessionIds": []string{unapplied.id(), waiting.planID()}}).is("applied.#", 2)
	w.expect("cat unapplied.txt waiting.txt", "1\n1\n")
}

func TestUpkeepStartsByItselfOnceADay(t *testing.T) {
	w := bare(t)
	w.cli("tasks") // makes the database
	w.cli("tasks") // starts the clock
	age := func(path string, days int) {
		w.must(os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -days)))
	}
	idle, used, backup := w.state("caches", "idle"), w.state("caches", "used"), w.state("state.db.backup-before-v2")
	w.write(filepath.Join(idle, "file"), "")
	w.write(filepath.Join(used, "file"), "")
	w.write(backup, "")
	age(idle, 31)
	age(used, 29)
	age(backup, 31)

	w.cli("tasks")
	if isThere(w.state("upkeep.log")) {
		t.Fatal("upkeep was started before it was due")
	}
	age(w.state("upkeep.stamp"), 2)
	w.cli("tasks")
	w.until("upkeep has ended", func() bool { return !isThere(idle) && !detach.IsLocked(w.state("upkeep.lock")) })
	if log := w.read(w.state("upkeep.log")); !isThere(used) || isThere(backup) || len(log) > 0 {
		t.Errorf("the used cache is there: %t, and the backup: %t. The log has: %s", isThere(used), isThere(backup), log)
	}
}
