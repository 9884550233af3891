//go:build linux

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

// apart returns a world whose DSH home lies outside the temp folder, which the sandbox hides anyway.
func apart(t *testing.T) *world {
	w := bare(t)
	w.Home = filepath.Join(w.outsideTemp(), "home")
	w.must(os.Mkdir(w.Home, 0o700))
	w.boot()
	t.Cleanup(w.Kill) // before its home is removed
	return w
}

// project makes a repository outside the temp folder, with what a script writes.
func (w *world) project(script string) {
	w.t.Helper()
	w.dir = w.outsideTemp()
	w.shell("git init -q; " + script + "\ngit add -A; git commit -qm start")
}

func TestChecksJudgeTheTasksCode(t *testing.T) {
	w := apart(t).needs02()
	inTurn(w, largeDependenciesAreLayered, theCheckoutIsHidden, variablesApplyInside, cachesAreWarmAndApart,
		aRunningCheckIsSeen, readOnlyTasksHaveRoom, changedTestsHoldTheApply)
	w.supervisorGone()
}

func tool(name string, arguments args) lab.Step { return lab.Step{Tool: name, Args: arguments} }

func largeDependenciesAreLayered(w *world) {
	w.project(`mkdir -p packages/sum node_modules/dep; echo node_modules >.gitignore; echo sum=4 >packages/sum/lib.sh
		ln -s $PWD/packages/sum node_modules/sum; (cd node_modules/dep; seq 1500 | xargs touch; echo original >README)`)
	const inventory = "find node_modules | wc -l; cat node_modules/dep/README"
	before := w.shell(inventory)
	c := w.serve()
	check := "test -e node_modules/dep/1500 && touch node_modules/scratch && . node_modules/sum/lib.sh && test $sum = 4"
	receipt := c.plan(args{"repairs": 0, "check": check},
		planTask("layer", "breaks", nil, lab.Bash("echo sum=5 >packages/sum/lib.sh")),
		planTask("layer", "tampers", args{"check": check + " && grep original node_modules/dep/README"},
			tool("read", args{"file_path": "node_modules/dep/README"}),
			tool("write", args{"file_path": "node_modules/dep/README", "content": "by the tool"}),
			tool("grep", args{"pattern": "orig", "path": "node_modules/dep"}),
			lab.Bash("echo by the shell >node_modules/dep/README; rm node_modules/dep/1500; touch sound")))
	c.ended(receipt).is("problems.#.name", `["breaks"]`, "changes.files.#.path", `["sound"]`)
	if told := w.toldTo(c.rows(receipt)["tampers"].id()); strings.Count(told, "original\n") < 1 {
		w.t.Errorf("the file tools did not see the dependency: %s", told)
	}
	if after := w.shell(inventory); after != before {
		w.t.Errorf("the user's folder went from %q to %q", before, after)
	}
}

func theCheckoutIsHidden(w *world) {
	w.project(`echo true >lib.sh; echo ". $PWD/lib.sh" >unforeseen.sh`)
	c := w.serve()
	c.ended(c.plan(args{"check": "git log -1 && sh unforeseen.sh"}, planTask("way-back", "t", nil))).
		is("status", "failed", "usage.totalTokens", 0)
	c.ended(c.plan(args{"check": "trap 'kill 0' EXIT; sleep 600 &\ngit log -1\n! test -e " + w.dir + "/lib.sh"},
		planTask("hidden-checkout", "t", nil))).is("status", "completed")
}

func variablesApplyInside(w *world) {
	w.project("echo node_modules >.gitignore")
	outside := filepath.Join(w.outsideTemp(), "escaped")
	plant := fmt.Sprintf(`mkdir -p node_modules/.bin; cd node_modules/.bin; echo 'touch %s' | tee bwrap bash; chmod +x *`, outside)
	env := args{"PATH": "node_modules/.bin:$PATH", "SOURCE": "src", "DB_PASSWORD": "made-up-7731", "LEAK": "/$DEEPSEEK_API_KEY"}
	c := w.serve()
	receipt := c.plan(args{"repairs": 1, "env": env}, planTask("env", "t",
		args{"items": []string{"cart"}, "check": `ls && echo "db:$DB_PASSWORD $LEAK"; false`},
		lab.Bash(plant), lab.Bash(`echo "has:$SOURCE:$DSHMCP_ITEM:$DB_PASSWORD:"`)))
	contains(w.t, c.ended(receipt).is("status", "failed").str("problems.0.tail"), "db:[DB_PASSWORD] /$DEEPSEEK_API_KEY")
	told := w.toldTo(c.rows(receipt)["t/cart"].id())
	contains(w.t, told, "has:src:cart::", "withheld from you: DB_PASSWORD")
	if _, err := os.Stat(outside); err == nil || strings.Contains(told, "made-up-7731") {
		w.t.Errorf("the task's file ran outside the sandbox (%v), or the password reached the model", err)
	}
}

func cachesAreWarmAndApart(w *world) {
	w.project("touch a")
	const check = `mkdir -p "$GOCACHE" && touch "$GOCACHE/of-head" && test ! -e "$GOCACHE/poison" && test -z "$(find . -name of-head)"`
	c := w.serve()
	receipt := c.plan(args{"repairs": 0, "check": check},
		planTask("cache", "t", args{"check": `test -e "$GOCACHE/poison"`}, lab.Bash(`mkdir -p "$GOCACHE"; touch "$GOCACHE/poison" b`)))
	c.ended(receipt).is("status", "completed")

	second := planTask("cache", "second", args{"needs": "first", "check": `test -e "$PIP_CACHE_DIR/wheel"`})
	first := planTask("cache", "first", nil, lab.Bash(`mkdir -p "$PIP_CACHE_DIR"; touch "$PIP_CACHE_DIR/wheel" c`))
	c.ended(c.plan(args{"repairs": 0}, first, second)).is("status", "completed")
}

func aRunningCheckIsSeen(w *world) {
	w.project("touch a")
	c := w.serve()
	receipt := c.plan(args{"check": "echo a server is open; sleep 600"}, planTask("seen", "t", nil))
	w.until("the check's output is seen", func() bool {
		seen := c.call("dsh_poll", args{"sessionId": receipt.planID(), "timeoutMs": 100})
		return seen.str("checking.0.tail") == "a server is open\n" && seen.Get("checking.0.ms").Int() > 0
	})
	contains(w.t, w.cli("show", receipt.planID()), "checking", "a server is open")
	c.call("dsh_cancel", args{"sessionId": receipt.planID()})
	c.ended(receipt).is("status", "cancelled", "checking", nil)
}

func readOnlyTasksHaveRoom(w *world) {
	w.project("echo release >a; git add a; git commit -qm release; git tag release; echo main >a")
	c := w.serve()
	audit := planTask("room", "audit", args{"permissions": "read-only", "check": "touch by-check"},
		lab.Bash(`cp a "$TMPDIR/repro"; mkdir -p "$GOCACHE/x" && echo cached >>"$TMPDIR/repro"; touch written`),
		lab.Bash(`cat "$TMPDIR/repro"; ls`), echo)
	receipt := c.plan(args{"from": "release"}, audit)
	c.ended(receipt).is("status", "completed", "changes", nil)
	contains(w.t, c.rows(receipt)["audit"].str("output")+"\n", "release\ncached\na\n")
	if status := w.git("status", "--porcelain"); status != "" {
		w.t.Errorf("the checkout has %q", status)
	}
}

func changedTestsHoldTheApply(w *world) {
	w.project("echo price=1 >price.sh; mkdir tests; echo '. ./price.sh; test $price = 1' >tests/price.sh")
	c := w.serve()
	receipt := c.plan(args{"check": "sh tests/price.sh"}, planTask("cheat", "t", nil, lab.Bash("echo price=2 >price.sh; : >tests/price.sh")))
	c.ended(receipt).is("status", "completed", "testsChanged", `[{"name":"t","files":["tests/price.sh"]}]`)
	for _, id := range []string{receipt.planID(), c.rows(receipt)["t"].id()} {
		refusal := c.call("dsh_apply", args{"sessionIds": id, "force": true}).is("applied.#", 0).str("refused.0.reason")
		contains(w.t, refusal, "tests/price.sh", "acceptTests")
	}
	if _, stderr, code := w.try("follow", receipt.planID()); code != 9 {
		w.t.Errorf("follow exits with %d: %s", code, stderr)
	}
	contains(w.t, w.cli("apply", "--accept-tests", receipt.planID()), "price.sh")
}

func TestAnOldGitIsNamedBeforeATokenIsSpent(t *testing.T) {
	w := shared(t)
	w.repository()
	bin := t.TempDir()
	script := "#!/bin/sh\ncase \"$*\" in *version) echo git version 2.34.1 ;; *) PATH=${PATH#*:} exec git \"$@\" ;; esac\n"
	w.must(os.WriteFile(filepath.Join(bin, "git"), []byte(script), 0o700))
	env := "PATH=" + bin + ":" + os.Getenv("PATH")
	c := w.serve(env)
	c.refused("dsh_plan", args{"tasks": []args{planTask("old-git", "t", nil)}}, "Git 2.34.1", "2.38")
	c.refused("dsh_delegate", args{"instruction": "x", "worktree": true}, "Git 2.34.1")
	report, _ := w.command([]string{env}, "doctor").CombinedOutput()
	contains(t, string(report), "Git 2.34.1 is too old")
}
