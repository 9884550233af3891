package e2e

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/pool/link"
)

// hubWorld has a DSH outside the temp folder, and the setting that lets machines join.
func hubWorld(t *testing.T, settings string) *world {
	t.Helper()
	w := newWorld(t, outsideTemp(t))
	w.configure(settings)
	w.boot()
	w.listen()
	return w
}

// listen returns the first token.
func (w *world) listen() string {
	w.t.Helper()
	address, err := lab.FreeAddress()
	w.must(err)
	w.watchSupervisor()
	w.t.Cleanup(func() {
		if plans.Running(w.state()) {
			w.killSupervisor()
		}
	})
	return w.cli("invite", "--listen", address)
}

func (w *world) addMachine(name, settings string) *lab.Machine {
	w.t.Helper()
	m, err := w.AddMachine(w.ctx, w.dshmcp, name, settings)
	w.must(err)
	w.t.Cleanup(func() {
		m.Close()
		if strings.Contains(m.Said(), "DATA RACE") || strings.Contains(m.Said(), "panic") {
			w.t.Errorf("%s said:\n%s", name, m.Said())
		} else if w.t.Failed() {
			w.t.Logf("%s said:\n%s", name, m.Said())
		}
	})
	w.untilMachine(name, "ready")
	return m
}

// untilMachine waits until `dshmcp machines` gives it a state, with some words in the reason.
func (w *world) untilMachine(name, state string, words ...string) {
	w.t.Helper()
	var last gjson.Result
	err := lab.Until(w.ctx, func() bool {
		last = gjson.Get(w.cli("machines", "--json"), fmt.Sprintf("#(name==%q)", name))
		lacks := func(word string) bool { return !strings.Contains(last.Get("reason").Str, word) }
		isSo := last.Get("state").Str == state && !slices.ContainsFunc(words, lacks)
		if !isSo {
			pause.For(w.ctx, pollOfCommands)
		}
		return isSo
	})
	if err != nil {
		w.t.Fatalf("%s is not %s %v: %s", name, state, words, last.Raw)
	}
}

// pollOfCommands spares the cores, since each look starts a process.
const pollOfCommands = 300 * time.Millisecond

// occupyHub takes the only slot of a hub, so that every task goes to another machine.
func (w *world) occupyHub(c *client) (free func()) {
	w.t.Helper()
	busy := c.delegate(nil, "occupant", lab.Say("done").Held("occupant"))
	w.reached("occupant")
	return func() {
		w.Model.Open("occupant")
		c.pollUntil(busy, "completed")
	}
}

func (w *world) startedOnce(labels ...string) {
	w.t.Helper()
	for _, label := range labels {
		if starts := w.Model.Count(label, 0); starts != 1 {
			w.t.Errorf("%s was started %d times", label, starts)
		}
	}
}

// nextCall polls a plan until one of its tasks calls for the caller.
func (c *client) nextCall(receipt reply) reply {
	c.w.t.Helper()
	for {
		polled := c.call("dsh_poll", args{"sessionId": receipt.planID()})
		if task := polled.Get("tasks.0"); task.Exists() {
			return reply{lab.ToolResult{Text: task.Raw}, c.w.t}
		}
		if polled.Get("usage").Exists() {
			c.w.t.Fatalf("the plan has ended: %s", polled.Text)
		}
	}
}

func TestATaskOnAnotherMachineIsLikeAnyOther(t *testing.T) {
	w := hubWorld(t, "max_running = 1")
	w.commit(map[string]string{
		".gitignore": "built/\nout/\n", "lib.txt": "sound\n", "locked.txt": "mine\n",
		"tests/lib_test.sh": "grep -q sound lib.txt\n", "test.sh": `test -f built/ok && for t in tests/*.sh; do sh "$t" || exit; done`,
		"tests/other_test.sh": "true\n",
	})
	m := w.addMachine("laptop", "approvals.allow_client = true\nmax_checks = 2")
	contains(t, m.Said(), "will run commands and agents here")
	contains(t, w.cli("machines"), "laptop", "ready")
	stdout, _, _ := w.try("doctor")
	contains(t, stdout, "listening on 127.0.0.1", "laptop is ready")
	c := w.serve()
	freeHub := w.occupyHub(c)

	receipt := c.plan(args{
		"setup": "mkdir -p built && touch built/ok", "check": `test "$API_TOKEN" = hunter2-hunter2 && sh test.sh`,
		"env": args{"API_TOKEN": "hunter2-hunter2"}, "protect": "locked.txt", "repairs": 1,
	},
		planTask("far", "ask", args{"outputSchema": args{"type": "object", "required": []string{"table"}}},
			lab.Report("progress", "half way"), lab.Ask("q", "Which table?", "orders", "users"), lab.Escalate("echo allowed > ask.txt"),
			lab.Step{Tool: "submit_result", Args: args{"table": "orders"}}, lab.Say("asked")),
		planTask("far", "build", args{"needs": "ask", "check": "test -f ask.txt -a -f build.txt", "review": "No typos."},
			lab.Subagent("far-helper", lab.Bash("mkdir out; printf 'a\\r\\n' > out/report.bin"), lab.Say("helped")),
			lab.Say("lazy").After("helped"), lab.Bash("echo built > build.txt"), lab.Say("built")),
		planTask("far", "cheat", nil, lab.Bash("echo broken > lib.txt; rm tests/lib_test.sh"), lab.Say("cheated")),
		planTask("far", "trespass", nil, lab.Bash("echo theirs > locked.txt; echo half > half.txt"), lab.Say("no"), lab.Say("still no")),
		planTask("far", "endless", nil, lab.Say("never").Held("endless")))
	w.Model.Teach("No typos.", lab.Step{Tool: "submit_result", Args: args{"approve": true}})

	asking := c.nextCall(receipt).is("waiting.kind", "user-question")
	contains(t, w.cli("show", asking.id()), "laptop", "Which table?", "half way")
	p, _ := w.board()
	p.shows("#machines", "laptop", "ready")
	c.refused("dsh_answer", asking.session("answers", answer("other", "orders")), "other")
	c.call("dsh_answer", asking.session("answers", answer("q", "orders"))).is("delivered", 1)
	approval := c.nextCall(receipt).is("waiting.kind", "approval")
	c.call("dsh_approval", asking.session("approvalId", approval.str("waiting.detail.0.id"), "decision", "allow"))
	w.reached("endless")
	w.until("the hub knows its session", func() bool { return c.rows(receipt)["endless"].id() != "" })
	c.call("dsh_cancel", c.rows(receipt)["endless"].session())

	outcome := c.ended(receipt).is("status", "failed", "counts.completed", 3, "counts.failed", 1, "counts.cancelled", 1,
		"testsChanged.0.name", "cheat", "results.0.result.table", "orders", "artifacts.0.files.0", "out/report.bin")
	rows := c.rows(receipt)
	for _, row := range rows {
		row.is("machine", "laptop")
	}
	rows["build"].is("repairs", 1, "review.approve", true, "output", "built")
	contains(t, rows["trespass"].str("reason"), "protected files", "locked.txt")
	contains(t, w.toldTo(rows["build"].id()), `"result":{"table":"orders"}`)
	if outcome.Get("subagentUsage.totalTokens").Int() != 300 || outcome.Get("cost.usd").Float() <= 0 {
		t.Errorf("the subagent or the cost is not counted: %s", outcome.Text)
	}
	contains(t, c.call("dsh_read", asking.session("what", "diff")).str("text"), "+allowed")
	p.click(".row", "Unnamed plan")
	p.shows("#plan-tasks", "on laptop")

	// A correction goes to the same session, on the plan's present head.
	c.delegate(rows["build"].session(), "far-correction", lab.Bash("cat lib.txt >> build.txt"), lab.Say("corrected"))
	outcome = c.ended(receipt)
	c.rows(receipt)["build"].is("sessionId", rows["build"].id(), "output", "corrected")
	contains(t, w.onHead(receipt, "build.txt"), "built\nbroken")
	w.startedOnce("far-ask", "far-build", "far-cheat", "far-trespass", "far-correction")

	// All of it can still be read and taken once the machine is switched off.
	m.KillJoin()
	artifact, err := os.ReadFile(filepath.Join(outcome.str("artifacts.0.path"), "out", "report.bin"))
	if string(artifact) != "a\r\n" || strings.HasPrefix(outcome.str("artifacts.0.path"), m.Folder()) {
		t.Errorf("the artifact is %q (%v), in %s", artifact, err, outcome.str("artifacts.0.path"))
	}
	contains(t, c.call("dsh_read", asking.session("what", "transcript")).str("text"), "half way", "Which table?")
	contains(t, c.call("dsh_read", rows["build"].session("what", "diff")).str("text"), "+built")
	contains(t, w.cli("usage", "--json"), `"taskName":"build","calls":9`)
	c.call("dsh_apply", args{"sessionIds": rows["trespass"].id(), "force": true})
	contains(t, w.git("status", "--short"), "half.txt")

	// What only the hub has keeps a plan there.
	w.must(m.StartJoin(w.ctx))
	freeHub()
	w.write(filepath.Join(w.dir, "built", "data"), "only here")
	for _, rules := range []args{{"local": true}, {"link": "built"}} {
		home := c.plan(rules, planTask("home", "a", nil, lab.Bash("touch home.txt")))
		if rules["link"] != nil {
			contains(t, home.str("notes"), "stays on this machine", "built")
		}
		c.ended(home).is("status", "completed")
		c.rows(home)["a"].is("machine", "hub")
	}

	c.call("dsh_discard", args{"sessionIds": receipt.planID(), "force": true}).is("discarded.0", receipt.planID())
	w.until("the machine has dropped the plan", func() bool {
		left, _ := filepath.Glob(filepath.Join(m.Folder(), "plan-*"))
		return len(left) == 0
	})
	contains(t, w.cli("machines", "remove", "Laptop"), "Removed laptop")
	if m.AwaitExit(w.ctx) == nil {
		t.Error("a removed machine ended well")
	}
	contains(t, m.Said(), "has been removed")
	if strings.Contains(m.Said(), "hunter2") || strings.Contains(m.Said(), "dshmcp1") {
		t.Errorf("a secret is in what the machine said: %s", m.Said())
	}
}

func TestATokenWorksOnce(t *testing.T) {
	w := bare(t)
	joinFrom := func(token string) (said string) {
		t.Helper()
		_, said, code := w.try("join", token, "--home", t.TempDir())
		if code != 1 || strings.Contains(said, token[len(token)/2:]) {
			t.Fatalf("join exited %d: %s", code, said)
		}
		return said
	}
	_, said, _ := w.try("invite")
	contains(t, said, "--listen HOST:PORT")
	_, said, _ = w.try("invite", "--listen", "4870")
	contains(t, said, "--listen must be HOST:PORT")
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	defer taken.Close()
	_, said, _ = w.try("invite", "--listen", taken.Addr().String())
	contains(t, said, "cannot listen on "+taken.Addr().String(), "in use")

	token := w.listen()
	if strings.Count(token, "\n") != 1 || len(strings.Fields(token)) != 1 {
		t.Fatalf("stdout is %q", token)
	}
	token = strings.TrimSpace(token)
	contains(t, joinFrom(token[:len(token)-9]), "cut short or mistyped")
	forged, err := link.ParseToken(token)
	w.must(err)
	contains(t, joinFrom(link.NewToken(forged.Door).Encode()), "does not know this token")
	forged.Pin = link.Hash("another")
	contains(t, joinFrom(forged.Encode()), "not the hub that made the token")

	first := w.begin(" '"+strings.ToUpper(token)+"'\r\n", "join", "-", "--home", t.TempDir(), "--name", "First")
	w.untilMachine("first", "unwell", "plugin is not installed")
	contains(t, joinFrom(token), "has been used already")
	w.cli("machines", "remove", "first")
	first.ends(1)

	// Without the setting nothing listens, and the supervisor leaves.
	w.configure("")
	w.supervisorGone()
	if conn, err := net.Dial("tcp", forged.Address); err == nil {
		t.Errorf("something still listens: %v", conn.Close())
	}
}
