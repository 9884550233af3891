package e2e

import (
	"database/sql"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
	_ "modernc.org/sqlite" // the driver for the stored state

	"dshmcp/internal/dev/lab"
)

var record = flag.Bool("record", false, "write "+releasedHome+" again with the released binary")

const (
	// releasedHome is a DSH home as the released binary left it.
	releasedHome = "testdata/released-home"
	// Its files name these in place of the folders in which they were written.
	storedHome, storedWorkspace = "/DSH_HOME", "/WORKSPACE"
)

// inThread calls a tool as one conversation of Codex, which keeps its id from one server to the next.
func (c *client) inThread(thread, tool string, arguments args) reply {
	c.w.t.Helper()
	result, err := c.CallMeta(c.w.ctx, tool, arguments, args{"threadId": thread})
	c.w.must(err)
	if result.IsError {
		c.w.t.Fatal(result.Text)
	}
	return reply{result, c.w.t}
}

func TestReleasedStateOpensWhole(t *testing.T) {
	w := bare(t)
	if *record {
		w.released().recordHome()
		w.must(os.RemoveAll(w.Home))
	}
	w.must(os.CopyFS(w.Home, os.DirFS(releasedHome)))
	w.relocate(w.Home, storedHome, w.Home, storedWorkspace, w.dir)
	receipts := gjson.ParseBytes(w.read(filepath.Join(w.Home, "receipts.json")))
	receipt := func(name string) reply { return reply{lab.ToolResult{Text: receipts.Get(name).Raw}, t} }

	// DSH is not running, so all of this comes from what was stored.
	c := w.serve()
	c.inThread("thread", "dsh_wait", args{"timeoutMs": 0}).
		is("tasks.#", 1, "tasks.0.taskName", "untold", "tasks.0.output", "nobody heard this",
			"tasks.0.messages.0.message", "未读", "remaining", 0)
	c.call("dsh_list_sessions", nil).is("count", 3, `items.#(taskName=="told").cwd`, w.dir)
	c.call("dsh_poll", receipt("told").request("afterMessageSeq", 0)).
		is("status", "completed", "output", "first answer", "messages.0.message", "seen", "usage.totalTokens", 450,
			"commands.failed", 1)
	c.peek(receipt("continued")).is("status", "cancelled")
	c.peek(receipt("failed")).is("status", "failed", "error.code", "AUTH")
	contains(t, w.cli("model"), "deepseek-v4-pro")
	w.diagnosed(1, "settings", "ok", "database", "ok")
}

func toldRequest() args {
	script := lab.Script("told", lab.Report("finding", "seen"), lab.Bash("exit 3"), lab.Say("first answer"))
	return args{"instruction": script, "taskName": "told"}
}

// recordHome uses the world's dshmcp for a while, and stores what it leaves.
func (w *world) recordHome() {
	w.configure("# my settings\nquestion_timeout_ms = 60000\n\n[approvals]\nallow_client = true\n")
	w.must(w.AddPatch(args{"id": "session-persistence-jsonl",
		"config": args{"root": filepath.Join(w.Home, "sessions"), "compression": "none"}}))
	w.boot()
	c := w.serve()
	receipts := map[string]json.RawMessage{}
	send := func(name string, arguments args) reply {
		receipt := c.inThread("thread", "dsh_delegate", arguments)
		receipts[name] = json.RawMessage(receipt.Text)
		return receipt
	}
	hearAll := func() {
		w.until("all is heard", func() bool {
			return c.inThread("thread", "dsh_wait", args{"until": "all"}).Get("remaining").Int() == 0
		})
	}
	told := send("told", toldRequest())
	send("failed", args{"instruction": lab.Script("failed", lab.Fail(401)), "taskName": "failed"})
	hearAll()
	send("continued", told.session("instruction", lab.Script("continued", lab.Say("never").Held("continued"))))
	w.reached("continued")
	c.call("dsh_cancel", told.session())
	hearAll()
	untold := send("untold", args{"instruction": lab.Script("untold", lab.Report("finding", "未读"),
		lab.Say("nobody heard this")), "taskName": "untold"})
	c.pollUntil(untold, "completed")
	w.cli("model", "set", "deepseek-v4-pro")
	c.hangUp()
	w.must(w.Stop())

	w.must(os.RemoveAll(releasedHome))
	w.must(os.RemoveAll(w.state("plugin")))
	for _, folder := range []string{"dshmcp", "sessions"} {
		w.must(os.CopyFS(filepath.Join(releasedHome, folder), os.DirFS(filepath.Join(w.Home, folder))))
	}
	projects, _ := filepath.Glob(filepath.Join(releasedHome, "sessions", "*"))
	w.must(os.Rename(projects[0], filepath.Join(releasedHome, "sessions", "--WORKSPACE--")))
	logs, _ := filepath.Glob(filepath.Join(releasedHome, "sessions", "*", "*", "*.jsonl"))
	for _, log := range logs {
		w.write(log, withoutDSHsPrompts(string(w.read(log))))
		w.must(os.RemoveAll(filepath.Join(filepath.Dir(log), "session.lock")))
	}
	stored, err := json.MarshalIndent(receipts, "", "  ")
	w.must(err)
	w.write(filepath.Join(releasedHome, "receipts.json"), string(stored)+"\n")
	w.relocate(releasedHome, w.Home, storedHome, w.dir, storedWorkspace, filepath.Base(projects[0]), "--WORKSPACE--")
}

// withoutDSHsPrompts cuts what makes a log large and names the machine: DSH's system text, context and tool list.
func withoutDSHsPrompts(log string) string {
	var kept strings.Builder
	for row := range strings.Lines(log) {
		switch kind := gjson.Get(row, "type").Str; {
		case kind == "request/header":
			row, _ = sjson.Delete(row, "data.header.tools")
		case kind == "system/message", kind == "session/title-llm-request",
			kind == "user/message" && gjson.Get(row, "data.source.kind").Str != "user":
			row, _ = sjson.SetRaw(row, "data", `{"content":[],"source":{"kind":"cut"}}`)
		}
		kept.WriteString(strings.TrimSpace(row) + "\n")
	}
	return kept.String()
}

// pathColumns are the tables and columns in which the release stores a path.
var pathColumns = [][2]string{{"tasks", "workspace"}, {"tasks", "log_path"}, {"marks", "caller"}, {"cursors", "caller"}}

// relocate replaces pairs of old and new path in a home's text files and database.
func (w *world) relocate(home string, pairs ...string) {
	w.t.Helper()
	w.must(filepath.WalkDir(home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && strings.Contains(entry.Name(), ".json") {
			w.write(path, strings.NewReplacer(pairs...).Replace(string(w.read(path))))
		}
		return err
	}))
	db, err := sql.Open("sqlite", filepath.Join(home, "dshmcp", "state.db"))
	w.must(err)
	defer db.Close()
	for i := 0; i < len(pairs); i += 2 {
		for _, column := range pathColumns {
			update := fmt.Sprintf("UPDATE %s SET %s = replace(%[2]s, ?, ?)", column[0], column[1])
			_, err := db.ExecContext(w.ctx, update, pairs[i], pairs[i+1])
			w.must(err)
		}
	}
	_, err = db.ExecContext(w.ctx, "VACUUM") // so that no free page keeps an old path
	w.must(err)
}
