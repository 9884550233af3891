package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

// shell runs commands in the workspace, with dshmcp on the path.
func (w *world) shell(commands string) string {
	w.t.Helper()
	cmd := exec.CommandContext(w.ctx, "sh", "-ec", `dshmcp() { "$DSHMCP" "$@"; }`+"\n"+commands)
	cmd.Dir = w.dir
	cmd.Env = append(w.Environ(), "DSHMCP="+w.dshmcp, "GORACE=atexit_sleep_ms=0",
		"GIT_AUTHOR_NAME=Test", "GIT_COMMITTER_NAME=Test", "EMAIL=test@example.invalid")
	output, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s\n%v\n%s", commands, err, output)
	}
	return string(output)
}

// The supervisor is Codex's own descendant here: on the shared DSH another test's could do the work.
func TestPlanOutlivesCodex(t *testing.T) {
	w := private(t, "")
	w.repository()
	w.watchSupervisor()
	submitter := w.codex(func(outputs []string) ([]lab.CodexCall, string) {
		if len(outputs) > 0 {
			return nil, "Submitted " + gjson.Get(outputs[0], "planId").Str
		}
		return codexCall("dsh_plan", args{"workspace": w.dir, "check": "test -f a.txt", "tasks": []args{
			planTask("outlives", "first", nil, lab.Bash("echo 1 > first.txt").Held("outlives")),
			planTask("outlives", "second", args{"needs": []string{"first"}}, lab.Bash("cp first.txt second.txt")),
		}}), ""
	})
	said, err := submitter.Exec(w.ctx, w.dir, "Hand this to DSH.")
	w.must(err)
	contains(t, said, "Submitted plan-")

	// No dshmcp is started until the plan has ended, since any would start a supervisor.
	w.Model.Open("outlives")
	w.until("the second task has run", func() bool { return w.Model.Count("outlives-second", 1) == 1 })
	w.supervisorGone()

	var outputs []string
	finisher := w.codex(func(told []string) ([]lab.CodexCall, string) {
		outputs = told
		switch len(told) {
		case 0:
			return codexCall("dsh_wait", args{}), ""
		case 1:
			return codexCall("dsh_list_sessions", args{"limit": 1}), ""
		case 2:
			return codexCall("dsh_wait", args{"sessionIds": []string{gjson.Get(told[1], "plans.0.planId").Str}}), ""
		case 3:
			return codexCall("dsh_apply", args{"sessionIds": []string{gjson.Get(told[2], "plans.0.planId").Str}}), ""
		}
		return nil, "Applied."
	})
	_, err = finisher.Exec(w.ctx, w.dir, "How did it go?")
	w.must(err)
	reply{lab.ToolResult{Text: "[" + strings.Join(outputs, ",") + "]"}, t}.is("0.elsewhere", 1,
		"2.plans.0.status", "completed", "3.applied.0.files.#.path", `["first.txt","second.txt"]`)
}

// The guide's files and commands are run as they stand. Each instruction only gains the model's script.
func TestGuideLeadsFromAPlanToAppliedWork(t *testing.T) {
	w := shared(t)
	commands := w.guidesProject("guide")
	contains(t, w.shell(commands), "Nothing was stored", "5 completed", `{"leftovers":[]}`, "+++ b/money.mjs")
	if status := w.git("status", "--porcelain"); status != " M cart.mjs\n M mail.mjs\n M pay.mjs\n?? money.mjs\n" {
		t.Errorf("the checkout has %q", status)
	}
	w.shell("node --test")
}

// Its commands name tasks, so no other plan may have their names.
func TestGuideLeadsFromAPlanToABranch(t *testing.T) {
	w := private(t, "")
	w.guidesProject("morning")
	w.Model.Teach("says the amount is in cents", lab.Bash("echo '// The amount is in cents.' >>cart.mjs"))
	guide, err := os.ReadFile("../../../docs/results.md")
	w.must(err)
	commands := regexp.MustCompile("(?s)```sh\n(.*?)```").FindStringSubmatch(string(guide))[1]
	said := w.shell(`git config user.name Ada; git config user.email ada@example.invalid; unset GIT_AUTHOR_NAME
		id=$(dshmcp plan ../plan.yaml --detach); dshmcp wait "$id"` + "\n" + commands)
	contains(t, said, "also dropped", "with 3 commits", "Ada: Add money.mjs\n", "Ada: Make cart.mjs use format from money.mjs\n")
	contains(t, w.shell("git switch -q money; node --test; cat cart.mjs; ! grep money mail.mjs"), "in cents")
	w.supervisorGone()
}

// guidesProject makes the project and the plan file of the first example, and returns its commands.
func (w *world) guidesProject(label string) (commands string) {
	w.watchSupervisor()
	guide, err := os.ReadFile("../../../docs/plans.md")
	w.must(err)
	blocks := regexp.MustCompile("(?s)```(?:sh|yaml)\n(.*?)```").FindAllStringSubmatch(string(guide), 3)
	project, file, commands := blocks[0][1], blocks[1][1], blocks[2][1]

	scripts := []string{
		lab.Script(label+"-money",
			lab.Bash(`echo 'export const format = (c) => "$" + (c / 100).toFixed(2)' > money.mjs`)),
		lab.ItemScript(label+"-{item}", lab.Say("Done."),
			lab.Bash(`echo 'export { format as price } from "./money.mjs"' > {item}.mjs`)),
		lab.Script(label+"-review", lab.Step{Tool: "submit_result", Args: args{"leftovers": []string{}}}),
	}
	file = regexp.MustCompile(`(?m)instruction: .*$`).ReplaceAllStringFunc(file, func(line string) string {
		script := strings.ReplaceAll(scripts[0], "\n", " ")
		scripts = scripts[1:]
		return line + " " + script
	})
	w.shell(project)
	w.write(filepath.Join(w.dir, "plan.yaml"), file)
	w.dir = filepath.Join(w.dir, "shop")
	return commands
}

func TestPlansFromTheTerminal(t *testing.T) {
	w := shared(t)
	w.watchSupervisor()
	mender := lab.Script("terminal-check", lab.Say("Done."), lab.Bash("touch made"), lab.Say("Made it."))
	if answer := w.cli("run", "--check", "test -f made", mender); answer != "Made it." {
		t.Errorf("run printed %q", answer)
	}
	stdout, stderr, code := w.try("run", "--check", "echo no; false", lab.Script("terminal-fails"))
	if contains(t, stderr, "its check failed", "| no"); code != 3 || stdout != "" {
		t.Errorf("a failed check gave %d and %q", code, stdout)
	}

	file := filepath.Join(w.dir, "plan.json")
	w.write(file, `{"tasks":[{"instruction":"x","needs":["1"]}]}`)
	if _, stderr, code := w.try("plan", file, "--dry-run"); code != 1 || !strings.Contains(stderr, "cycle") {
		t.Errorf("a bad plan gave %d and %q", code, stderr)
	}
	held := strings.ReplaceAll(lab.Script("terminal-held", lab.Say("never").Held("terminal-held")), "\n", " ")
	w.write(file, `{"name":"held\u001b[2J","wait":true,"tasks":[{"instruction":"`+held+`"}]}`)
	id := gjson.Get(w.cli("plan", file, "--detach", "--json"), "planId").Str
	w.reached("terminal-held")
	contains(t, w.cli("plans"), id, "1 running")
	contains(t, w.cli("cancel", id[:12]), "being stopped")
	stdout, _, code = w.try("follow", id, "--json")
	if (reply{lab.ToolResult{Text: stdout}, t}).is("status", "cancelled", "tasks.0.status", "cancelled"); code != 4 {
		t.Errorf("a cancelled plan gave %d", code)
	}
	contains(t, w.cli("show", id), "the plan was cancelled")
}

func TestPlanIsStoredCancelledAndPrunedWithNoDSH(t *testing.T) {
	w := bare(t)
	w.repository()
	w.watchSupervisor()
	file := filepath.Join(w.dir, "plan.yaml")
	w.write(file, "check: 'true'\ntasks: [{instruction: x}]\n")
	id := strings.TrimSpace(w.cli("plan", file, "--detach"))
	reply{lab.ToolResult{Text: w.cli("prune", "--older-than", "0", "--json")}, t}.is("#", 0)
	if _, stderr, code := w.try("discard", id, "--force"); code != 1 || !strings.Contains(stderr, "cancel it first") {
		t.Errorf("discarding an open plan gave %d and %q", code, stderr)
	}
	w.cli("cancel", id)
	contains(t, w.cli("prune", "--older-than", "0"), id)
	reply{lab.ToolResult{Text: w.cli("plans", "--json")}, t}.is("#", 0)
	if left := w.git("for-each-ref") + w.git("worktree", "list"); strings.Count(left, "\n") != 2 {
		t.Errorf("the plan has left:\n%s", left)
	}
	w.supervisorGone()
}
