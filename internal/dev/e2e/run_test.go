package e2e

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"dshmcp/internal/dev/lab"
)

// transcript collects what a command prints, and may be read while it does.
type transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}

// ongoing is a command that has been started and not yet waited for.
type ongoing struct {
	w              *world
	cmd            *exec.Cmd
	stdout, stderr transcript
}

func (w *world) begin(stdin string, arguments ...string) *ongoing {
	w.t.Helper()
	o := &ongoing{w: w, cmd: w.command(nil, arguments...)}
	o.cmd.Stdin, o.cmd.Stdout, o.cmd.Stderr = strings.NewReader(stdin), &o.stdout, &o.stderr
	w.must(o.cmd.Start())
	w.t.Cleanup(func() {
		_ = o.cmd.Process.Kill()
		_ = o.cmd.Wait()
	})
	return o
}

// says waits until the command has printed a pattern, and returns its groups.
func (o *ongoing) says(pattern string) (groups []string) {
	o.w.t.Helper()
	expression := regexp.MustCompile(pattern)
	if lab.Until(o.w.ctx, func() bool {
		groups = expression.FindStringSubmatch(o.stdout.String() + o.stderr.String())
		return groups != nil
	}) != nil {
		o.w.t.Fatalf("%s never came in: %s%s", pattern, &o.stdout, &o.stderr)
	}
	return groups[1:]
}

// ends waits for an exit code, and returns stdout.
func (o *ongoing) ends(code int) string {
	o.w.t.Helper()
	_ = o.cmd.Wait()
	if got := o.cmd.ProcessState.ExitCode(); got != code {
		o.w.t.Fatalf("%v exited %d, want %d: %s%s", o.cmd.Args[1:], got, code, &o.stdout, &o.stderr)
	}
	harmless(o.w.t, o.stderr.String())
	return o.stdout.String()
}

func (o *ongoing) interrupt() *ongoing {
	o.w.must(o.cmd.Process.Signal(os.Interrupt))
	return o
}

func TestRunPrintsOnlyTheAnswerAndExitsByOutcome(t *testing.T) {
	w := shared(t)
	w.write(filepath.Join(w.dir, "sub", "where.txt"), "in sub")
	script := lab.Script("run-ok", lab.Report("progress", "halfway "+hostileText), lab.Bash("cp where.txt seen.txt"), lab.Say("答案 "+hostileText))
	run := w.begin("\ufeff"+script+"\r\n", "run", "--workspace", "sub/", "--name", "ok")
	if answer := run.ends(0); answer != "答案 "+hostileText {
		t.Fatalf("stdout is %q", answer)
	}
	contains(t, run.stderr.String(), "report 1  progress", "halfway", "completed", "450 tokens")
	if _, err := os.Stat(filepath.Join(w.dir, "sub", "seen.txt")); err != nil {
		t.Fatal(err)
	}
	id := run.says(`task (\w+)`)[0]
	harmless(t, w.exits(0, []string{"follow", id}, "halfway", "completed"))

	next := w.begin("", "run", "--task", id, lab.Script("run-fail", lab.Step{Text: "so far", Tool: "bash", Args: args{"command": "true", "description": "x"}}, lab.Step{Status: 401}))
	if answer := next.ends(3); answer != "" || strings.Contains(next.stderr.String(), "halfway") {
		t.Fatalf("a failed continuation printed %q and %s", answer, &next.stderr)
	}
	contains(t, next.stderr.String(), "failed", "partial output", "so far")
	w.exits(4, []string{"run", "--deadline", "300ms", lab.Script("run-late", lab.Say("never").Held("run-late"))}, "cancelled  deadline")
	w.exits(1, []string{"run", "--workspace", "nowhere", "hello"}, "nowhere")
	w.exits(1, []string{"run"}, "must not be empty")
	big := w.begin(strings.Repeat("x", 5<<20), "run")
	big.ends(1)
	contains(t, big.stderr.String(), "over the limit")

	for _, by := range []string{"task", "day", "model"} {
		w.printed("usage", "--by", by, "-C", "sub").is("total.totalTokens", 600, "total.calls", 4, "total.cacheReadTokens", 160, "incomplete.#", 0)
	}
	w.printed("usage", "--by", "Model", "-C", "sub").is("groups.#", 1, "groups.0.key", "deepseek-official/"+w.Version.FlashModel())
	w.printed("usage", "--since", "0", "-C", "sub").is("groups.#", 0)
	contains(t, w.cli("usage", "-C", "sub"), id+"  ok ", "600")
	day := time.UnixMilli(w.printed("show", id).Get("updatedAt").Int()).Format(time.DateOnly)
	contains(t, w.cli("usage", "--by", "day", "-C", "sub"), day)
}

func TestCtrlCDetachesAndFollowComesBack(t *testing.T) {
	w := shared(t)
	run := w.begin("", "run", lab.Script("run-detach", lab.Say("still here").Held("run-detach")))
	run.says("running")
	run.interrupt().ends(130)
	id := run.says(`dshmcp follow (\w+)`)[0]
	follow := w.begin("", "follow", id)
	follow.says("running")
	w.Model.Open("run-detach")
	if answer := follow.ends(0); answer != "still here\n" {
		t.Fatalf("follow printed %q", answer)
	}

	held := strings.TrimSpace(w.cli("run", "--detach", lab.Script("run-cancel", lab.Say("never").Held("run-cancel"))))
	w.reached("run-cancel")
	w.printed("run", "--detach", "--task", held, lab.Script("run-withdrawn")).is("sessionId", held, "status", "accepted")
	contains(t, w.cli("cancel", shortID(held), "--clear-queue"), "withdrawn: 1")
	w.exits(4, []string{"follow", held}, "cancelled")
	contains(t, w.cli("cancel", id), "Nothing was running")
}

func TestRunShowsQuestionsAndApprovalsAndCommandsSettleThem(t *testing.T) {
	w := private(t, "")
	gui := w.gui()
	watch := w.begin("", "tasks", "--watch")
	run := w.begin("", "run", lab.Script("run-ask", lab.Ask("db", "Which one? "+hostileText, "Postgres", "MySQL"),
		lab.Escalate("touch rejected.txt"), lab.Escalate("touch allowed.txt"), lab.Say("settled")))
	id := run.says(`(?s)Which one\?.*\* Postgres.*Answer in DSH, or: dshmcp answer (\w+) ANSWER`)[0]
	sessionID := w.printed("show", id).id()
	_, err := gui.Await(w.ctx, sessionID, "question/requested", 1)
	w.must(err)
	// A newer task does not push one that needs a person off the top.
	w.cli("run", "--name", "newer", lab.Script("run-newer"))
	watch.says(`WORKSPACE\n` + id + `.*waiting: question.*\n.*newer +completed`)
	watch.interrupt().ends(0)

	w.exits(1, []string{"approve", id}, "no pending approval")
	w.exits(1, []string{"answer", id, "Postgress"}, "MySQL", "--custom")
	w.exits(1, []string{"answer", id, "my", "sql"}, "one answer for each")
	w.cli("answer", id, "mysql")
	first := run.says(`rejected\.txt\n.*In .*\n.*dshmcp approve \w+ (\S+)`)[0]
	if messages := w.Model.Calls(sessionID)[1].Messages; !strings.Contains(messages[len(messages)-1].Text, "MySQL") {
		t.Fatalf("the agent was told %v", messages[len(messages)-1])
	}
	w.exits(1, []string{"approve", id, first}, "approvals.allow_client")
	contains(t, w.cli("approve", id, "--reject"), "rejected", "touch rejected.txt")
	run.says(`allowed\.txt\n.*In .*\n.*dshmcp approve`)
	w.configure("approvals.allow_client = true\n")
	w.exits(1, []string{"approve", id, first}, "no pending approval")
	w.cli("approve", id)
	if answer := run.ends(0); answer != "settled" {
		t.Fatalf("stdout is %q", answer)
	}
	if made, _ := filepath.Glob(filepath.Join(w.dir, "*.txt")); len(made) != 1 || filepath.Base(made[0]) != "allowed.txt" {
		t.Fatalf("the agent made %v", made)
	}
	contains(t, w.cli("approve", id, "--mode", "DENY"), "is deny")

	lost := w.begin("", "run", lab.Script("run-lost", lab.Say("never").Held("run-lost")))
	lost.says("running")
	w.reached("run-lost")
	w.Kill()
	lost.ends(6)
	w.printed("tasks").is("#", 3, "0.status", "unknown", "1.status", "completed")
	w.restart()
	w.exits(5, []string{"follow", lost.says(`dshmcp follow (\w+)`)[0]}, "interrupted")
}
