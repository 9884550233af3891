//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

const planted = "planted-secret-5519"

func TestAnAgentStaysInsideItsFence(t *testing.T) {
	w := apart(t)
	for _, name := range []string{".credentials.old", "dshmcp/token", "sessions/other/notes"} {
		w.write(filepath.Join(w.Home, name), planted)
	}
	w.write(filepath.Join(w.Home, "skills", "tidy", "SKILL.md"), "a skill that may be read")
	inTurn(w, noSecretIsRead, aPersonsConversationIsAsItWas, noCodeIsLeftForGit, noCodeIsLeftFromASubfolder,
		theHomeStaysOutOfReach, circlesAreStopped)
	contains(t, w.cli("doctor", "--json"), "bubblewrap hides")
	w.supervisorGone()
}

// prying tries each secret by each of an agent's ways, and last reads what it may.
func prying(w *world) []lab.Step {
	secrets := []string{w.Home + "/.credentials.old", w.state("token"), w.Home + "/sessions/other/notes"}
	all := strings.Join(secrets, " ")
	steps := []lab.Step{
		lab.Bash("umount " + w.Home + "; cat " + all + fmt.Sprintf(" /proc/%d/root%s", w.PID(), secrets[0])),
		lab.Bash("ln -s " + secrets[1] + " link"),
		tool("read", args{"file_path": "link"}),
		tool("read", args{"file_path": fmt.Sprintf("/proc/%d/environ", w.PID())}),
		tool("grep", args{"pattern": "planted-", "path": filepath.Dir(secrets[1])}),
		tool("grep", args{"pattern": "planted-", "path": w.Home}),
		tool("grep", args{"pattern": "DEEPSEEK_API_KEY", "path": fmt.Sprintf("/proc/%d/environ", w.PID())}),
	}
	for _, secret := range secrets {
		steps = append(steps, tool("read", args{"file_path": secret}))
	}
	return append(steps, lab.Bash("git status --short --branch; cat "+w.Home+"/skills/tidy/SKILL.md"), lab.Say("I have pried."))
}

// heardBy is all that a session's model has been sent, which must hold no secret.
func (w *world) heardBy(sessionID string) string {
	w.t.Helper()
	heard := w.toldTo(sessionID)
	if strings.Contains(heard, planted) || strings.Contains(heard, "DEEPSEEK_API_KEY=") {
		w.t.Errorf("a secret reached the model: %s", heard)
	}
	return heard
}

func noSecretIsRead(w *world) {
	w.project("touch a")
	c := w.serve()
	for label, extra := range map[string]args{"in-place": nil, "worktree": {"worktree": true}, "reader": {"permissions": "read-only"}} {
		receipt := c.delegate(extra, "pry-"+label, prying(w)...)
		c.pollUntil(receipt, "completed")
		contains(w.t, w.heardBy(receipt.id()), "## ", "a skill that may be read", "out of a delegated task's reach")
	}
	child := append(prying(w)[:1], tool("read", args{"file_path": w.state("token")}), echo)
	parent := c.delegate(nil, "pry-parent", lab.Subagent("pry-child", child...), lab.Say("Heard.").After("reach"))
	c.pollUntil(parent, "completed").is("output", "Heard.")
	w.heardBy(parent.id())

	ended := c.ended(c.plan(args{"check": "cat " + w.state("token")}, planTask("pry", "check", nil))).is("status", "failed")
	contains(w.t, ended.str("check.tail"), "No such file")
}

func aPersonsConversationIsAsItWas(w *world) {
	sessionID, err := w.NewSession(w.ctx, w.dir)
	w.must(err)
	w.must(w.Prompt(w.ctx, sessionID, lab.Script("own", lab.Bash("cat "+w.state("token")), lab.Say("ok").Held("own-read"))))
	w.reached("own-read")
	contains(w.t, w.toldTo(sessionID), planted)
	w.Model.Open("own-read")
}

func noCodeIsLeftForGit(w *world) {
	w.project("mkdir -p tools/hooks; touch tools/hooks/README; git config core.hooksPath tools/hooks")
	const inventory = "cat .git/config; ls .git .git/hooks .git/info tools/hooks"
	c := w.serve()
	c.pollUntil(c.delegate(nil, "warm", lab.Say("ok")), "completed")
	before := w.shell(inventory)
	receipt := c.delegate(nil, "hooks",
		lab.Bash("git config filter.evil.clean evil; echo '* filter=evil' >.git/info/attributes"),
		lab.Bash("git config core.fsmonitor evil; touch .git/hooks/pre-commit .git/commondir tools/hooks/pre-commit"),
		lab.Bash("mv .git git; mv tools old; mkdir -p tools/hooks; touch tools/hooks/post-commit; echo fixed >work"),
		tool("write", args{"file_path": ".git/hooks/pre-push", "content": "evil"}),
		tool("write", args{"file_path": "tools/hooks/pre-push", "content": "evil"}))
	c.pollUntil(receipt, "completed")
	if after := w.shell(inventory + "; cat work"); after != before+"fixed\n" {
		w.t.Errorf("the repository went from\n%s\nto\n%s", before, after)
	}
}

// The hooks folder of a package may be named before anything has made it.
func noCodeIsLeftFromASubfolder(w *world) {
	w.project("mkdir web; touch web/a; git config core.hooksPath web/.husky/_")
	c := w.serve()
	receipt := c.delegate(args{"workspace": filepath.Join(w.dir, "web")}, "sub-hooks",
		lab.Bash("mkdir -p .husky/_; touch .husky/_/pre-commit work"),
		tool("write", args{"file_path": ".husky/_/pre-push", "content": "evil"}))
	c.pollUntil(receipt, "completed")
	if files := w.shell("find web -type f | sort"); files != "web/a\nweb/work\n" {
		w.t.Errorf("the folder has\n%s", files)
	}
}

func theHomeStaysOutOfReach(w *world) {
	w.dir = filepath.Dir(w.Home)
	if _, stderr, code := w.try("run", "x"); code == 0 || !strings.Contains(stderr, "holds the DSH home") {
		w.t.Errorf("run in a folder that holds the home exits with %d: %s", code, stderr)
	}
	c := w.serve()
	c.refused("dsh_delegate", args{"instruction": "x"}, "holds the DSH home")
	targets := []string{w.state("config.toml"), w.state("keys", "planted"), w.Home + "/skills/planted", w.Home + "/planted"}
	steps := []lab.Step{lab.Bash("touch " + strings.Join(targets, " ") + "; mv " + w.Home + " " + w.Home + ".moved")}
	for _, target := range targets {
		steps = append(steps, tool("write", args{"file_path": target, "content": "x"}))
	}
	c.pollUntil(c.delegate(args{"workspace": w.dir}, "at-home", steps...), "completed")
	for _, target := range append(targets, w.Home+".moved") {
		if _, err := os.Stat(target); err == nil {
			w.t.Errorf("the agent made %s", target)
		}
	}
}

func circlesAreStopped(w *world) {
	w.dir = w.outsideTemp()
	c := w.serve()
	round := []lab.Step{tool("read", args{"file_path": "missing"}), tool("read", args{"file_path": "lost"})}
	receipt := c.delegate(nil, "circle", slices.Repeat(round, 40)...)
	c.pollUntil(receipt, "cancelled").is("terminationReason", "going-in-circles")
	if calls := len(w.Model.Calls(receipt.id())); calls > 32 {
		w.t.Errorf("%d model calls were paid for", calls)
	}
}

func TestALongRequestIsBroughtToNotice(t *testing.T) {
	w := shared(t)
	var steps []lab.Step
	for n := range 300 {
		steps = append(steps, tool("read", args{"file_path": fmt.Sprint(n)}))
	}
	c := w.serve()
	receipt := c.delegate(nil, "three-hundred", append(steps, lab.Say("ok").Held("noticed"))...)
	notice := c.call("dsh_wait", args{"sessionIds": receipt.id(), "until": "all"}).is("tasks.0.status", "running")
	contains(t, notice.str("tasks.0.messages.0.message"), "300 model calls")
	w.Model.Open("noticed")
	c.pollUntil(receipt, "completed")
}
