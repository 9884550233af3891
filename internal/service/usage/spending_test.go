package usage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"dshmcp/persistence"
)

var midnight = time.Date(2026, 3, 2, 0, 0, 0, 0, time.Local)

// draft is a log being written.
type draft struct {
	id   string
	rows []string
}

func newDraft(id, parent, origin string) *draft {
	header := fmt.Sprintf(`{"type":"session","version":4,"id":%q,"parentSession":%q,"origin":%q}`, id, parent, origin)
	return &draft{id: id, rows: []string{header}}
}

func (d *draft) add(kind string, minutes int, data string) *draft {
	at := midnight.Add(time.Duration(minutes) * time.Minute).UnixMilli()
	d.rows = append(d.rows, fmt.Sprintf(`{"type":%q,"seq":%d,"time":%d,"data":%s}`, kind, len(d.rows)-1, at, data))
	return d
}

func (d *draft) reply(minutes int, model string, input int) *draft {
	const data = `{"turn":1,"step":%d,"message":{"source":{"provider":"p","model":%q}},` +
		`"usage":{"inputTokens":%d,"outputTokens":1}}`
	return d.add("assistant/message", minutes, fmt.Sprintf(data, len(d.rows), model, input))
}

type home struct {
	t     *testing.T
	store *persistence.Store
	root  string
}

func newHome(t *testing.T) home {
	t.Helper()
	h := home{t: t, store: persistence.New(t.TempDir()), root: t.TempDir()}
	t.Cleanup(func() { _ = h.store.Close() })
	return h
}

func (h home) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h home) write(project string, d *draft) {
	h.t.Helper()
	dir := filepath.Join(h.root, project, d.id)
	h.must(os.MkdirAll(dir, 0o700))
	h.must(os.WriteFile(filepath.Join(dir, "session.v4.jsonl"), []byte(strings.Join(d.rows, "\n")+"\n"), 0o600))
}

func (h home) addTask(id, workspace string) persistence.Task {
	h.t.Helper()
	task := persistence.Task{SessionID: id, Workspace: workspace}
	h.must(h.store.AddTask(h.t.Context(), task))
	return task
}

// spent checks each group as "key calls total(subagents)+compaction", and returns the incomplete tasks.
func (h home) spent(query Query, want ...string) []string {
	h.t.Helper()
	if query.Wanted == nil {
		query.Wanted = func(persistence.Task) bool { return true }
	}
	spending, err := NewBook(h.store, h.root).Spending(h.t.Context(), query)
	h.must(err)
	var got []string
	for _, g := range spending.Groups {
		got = append(got, fmt.Sprintf("%s %d %d(%d)+%d", g.Key, g.Calls, g.Total, g.Subagents, g.Compaction))
	}
	if !slices.Equal(got, want) {
		h.t.Errorf("by %s: got %q, want %q", query.By, got, want)
	}
	return spending.Incomplete
}

func TestSpendingSplitsATaskByDayAndModel(t *testing.T) {
	h := newHome(t)
	h.write("project", newDraft("fork", "", "").
		reply(-9, "parent", 5000).
		add("compaction/summary", -8, `{"usage":{"inputTokens":7000,"outputTokens":0}}`).
		add("session/end-seed", -7, `{"inherited":true}`).
		reply(-1, "small", 10).
		add("request/header", 1, `{"header":{"config":{"provider":"p","model":"large"}}}`).
		reply(1, "large", 100).
		add("compaction/summary", 2, `{"usage":{"inputTokens":40,"outputTokens":2}}`).
		reply(3, "small", 20))
	h.addTask("fork", "")
	h.addTask("deleted", "")

	incomplete := h.spent(Query{By: ByTask}, "fork 3 133(0)+42")
	if !slices.Equal(incomplete, []string{"deleted"}) {
		t.Errorf("incomplete: %q", incomplete)
	}
	h.spent(Query{By: ByTask, Since: midnight}, "fork 2 122(0)+42")
	h.spent(Query{By: ByDay}, "2026-03-01 1 11(0)+0", "2026-03-02 2 122(0)+42")
	h.spent(Query{By: ByModel}, "p/large 1 101(0)+42", "p/small 2 32(0)+0")
}

func TestSubagentsCountForTheirTaskAndForksDoNot(t *testing.T) {
	h := newHome(t)
	h.write("project", newDraft("task", "", "").reply(1, "large", 9))
	h.write("project", newDraft("child", "task", Subagent).reply(2, "small", 99))
	h.write("elsewhere", newDraft("grandchild", "child", Subagent).reply(3, "small", 999))
	h.write("project", newDraft("fork", "task", "").reply(4, "large", 9999))
	h.write("project", newDraft("stranger", "other", Subagent).reply(5, "small", 99999))
	h.addTask("task", "")

	h.spent(Query{By: ByTask}, "task 3 1110(1100)+0")
	h.spent(Query{By: ByModel}, "p/small 2 1100(1100)+0", "p/large 1 10(0)+0")
}

func TestRemovedTaskCountsOnceEvenWithoutItsLog(t *testing.T) {
	h := newHome(t)
	h.write("project", newDraft("task", "", "").reply(-1, "large", 9).reply(1, "large", 19))
	h.write("project", newDraft("child", "task", Subagent).reply(2, "small", 99))
	task := h.addTask("task", "/work")

	h.must(NewBook(h.store, h.root).Keep(t.Context(), task))
	h.spent(Query{By: ByTask}, "task 3 130(100)+0")

	h.must(os.RemoveAll(filepath.Join(h.root, "project")))
	h.must(NewBook(h.store, h.root).Keep(t.Context(), task))
	h.must(h.store.DeleteTask(t.Context(), task))
	if incomplete := h.spent(Query{By: ByTask}, "task 3 130(100)+0"); len(incomplete) > 0 {
		t.Errorf("incomplete: %q", incomplete)
	}
	h.spent(Query{By: ByDay, Since: midnight}, "2026-03-02 2 120(100)+0")
	h.spent(Query{By: ByTask, Wanted: func(task persistence.Task) bool { return task.Workspace != "/work" }})
}
