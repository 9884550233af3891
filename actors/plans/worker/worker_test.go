//go:build unix

package worker

import (
	"os"
	"strings"
	"testing"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// The build leaves the output of a source that has gone, as most compilers do.
const built = `mkdir src; echo dist >.gitignore; echo true >src/util.sh; echo '. dist/util.sh' >src/main.sh
	echo 'mkdir -p dist; cp src/* dist; for f in dist/*; do sh $f || exit 1; done' >build.sh`

func TestEachCheckOfTheHeadStartsClean(t *testing.T) {
	w := newWorld(t, built)
	p := w.run(plan.Rules{Check: "sh build.sh", MaxParallel: 1},
		task("deletes", "rm src/util.sh"), task("wrong", "echo false >src/pay.sh"), task("sound", "echo shop >README"))
	w.expect(p, "deletes=failed wrong=failed sound=completed")
}

func TestGitDescribesTheTreeUnderTest(t *testing.T) {
	w := newWorld(t, "echo true >a.sh")
	check := "git ls-files '*.sh' | xargs -n1 bash -n\ngit diff --exit-code HEAD\ntest -z \"$(git status --porcelain)\"\n" +
		"echo spoiled >>a.sh; echo junk >.git"
	p := w.run(plan.Rules{Check: check, MaxParallel: 1},
		task("broken", "echo 'if then' >new.sh"), task("sound", "echo : >>a.sh; echo : >b.sh"))
	w.expect(p, "broken=failed sound=completed")
}

func TestNothingThatACheckWroteIsMerged(t *testing.T) {
	w := newWorld(t, "echo a >a; echo b >b")
	crashed := false
	w.crashes = func(string) bool { first := !crashed; crashed = true; return first }
	p := w.run(plan.Rules{Repairs: new(1)},
		checked("repaired", "true | echo 2 >two", "echo ran >report.xml; echo more >>a; rm b; test -f two"))
	w.expect(p, "repaired=completed")
	w.expectMerged(p, "two")
}

func TestNothingThatACheckWritesAsItDiesIsMerged(t *testing.T) {
	w := newWorld(t, "echo a >a")
	crashed := false
	w.crashes = func(string) bool { first := !crashed; crashed = true; return first }
	w.dying = "echo late >report.xml"
	p := w.run(plan.Rules{Repairs: new(1)}, checked("repaired", "true | echo 2 >two", "test -f two"))
	w.expect(p, "repaired=completed")
	w.expectMerged(p, "two")
}

func TestOnlyTheFilesThatAnAgentBuiltOnKeepWhatSetupWrote(t *testing.T) {
	w := newWorld(t, "echo a >a")
	p := w.run(plan.Rules{Setup: "echo token >.npmrc; echo generated >made"}, task("edits", "echo mine >made"))
	w.expectMerged(p, "made")
}

func TestAFailureIsRepeatedAloneAndNeverRemembered(t *testing.T) {
	w := newWorld(t, "echo a >a")
	port := w.root + "-port"
	// Each holds the port until another has failed on it.
	check := "if mkdir " + port + "; then until test -e " + port + ".clash; do sleep .01; done; rmdir " + port +
		"; else touch " + port + ".clash; exit 1; fi"
	once := "test ! -e one || test -e " + port + ".seen || { touch " + port + ".seen; exit 1; }"
	p := w.run(plan.Rules{Check: once}, checked("one", "touch one", check), checked("two", "touch two", check))
	w.expect(p, "one=completed two=completed")
	if counts := w.counts(); counts.Flaky != 2 {
		t.Errorf("the counts are %+v, want one clash and one chance failure", counts)
	}

	w.user("touch " + port + ".outage")
	sound := checked("three", "touch three", "test ! -e "+port+".outage")
	w.expect(w.run(plan.Rules{}, sound), "one=completed two=completed three=failed")
	w.user("rm " + port + ".outage")
	w.expect(w.run(plan.Rules{}, sound), "one=completed two=completed three=failed three=completed")
}

// The workspace's link is absolute, as some package managers write it.
const workspaces = `mkdir -p packages/sum node_modules/dep; echo node_modules >.gitignore
	echo 'add() { echo $(($1 + $2)); }' >packages/sum/lib.sh; echo 'true' >node_modules/dep/lib.sh
	ln -s $PWD/packages/sum node_modules/sum
	echo '. node_modules/dep/lib.sh; . node_modules/sum/lib.sh; touch node_modules/scratch; test $(add 2 2) = 4' >run.sh`

func TestDependenciesAreGivenAndLeadToTheTasksCode(t *testing.T) {
	for name, link := range map[string][]string{"by default": nil, "by link": {"node_modules"}} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, workspaces)
			p := w.run(plan.Rules{Check: "sh run.sh", Link: link},
				task("breaks", "sed -i s/+/-/ packages/sum/lib.sh"),
				checked("removes", "rm -r node_modules; touch new", "sh run.sh"),
				checked("patches", "echo false >node_modules/dep/patch; touch x", "test -e node_modules/dep/patch"))
			w.expect(p, "breaks=failed removes=completed patches=failed")
			if left := w.user("find node_modules | sort | xargs"); left !=
				"node_modules node_modules/dep node_modules/dep/lib.sh node_modules/sum\n" {
				t.Errorf("the user's folder has %s", left)
			}
		})
	}
}

func TestACheckThatNamesTheCheckoutIsNeverGreen(t *testing.T) {
	w := newWorld(t, built)
	p := w.run(plan.Rules{Check: "cd " + w.root + " && sh src/util.sh"}, task("t", "true"))
	if w.expect(p, "t=skipped"); !strings.Contains(p.Halt.Reason, "use relative paths") {
		t.Error(p.Halt.Reason)
	}
}

func TestATaskBroughtOntoTheHeadIsSetUpAgain(t *testing.T) {
	w := newWorld(t, `echo vendor >.gitignore; echo base >needs; seq 3 >list
		echo 'for d in $(cat needs); do test -e vendor/$d || exit 1; done' >run.sh`)
	p := w.run(plan.Rules{Setup: "mkdir -p vendor; for d in $(cat needs); do touch vendor/$d; done"},
		task("first", "echo dates >>needs; echo a >>list"),
		checked("second", "echo b >>list | test -e vendor/dates && (seq 3; echo a; echo b) >list", "sh run.sh"))
	w.expect(p, "first=completed second=completed")
}

func TestAManifestThatCannotBeInstalledPausesForSetup(t *testing.T) {
	w := newWorld(t, "echo vendor >.gitignore; echo rake >Gemfile")
	p := w.run(plan.Rules{Check: "test ! -e uses || test -e vendor/rails"}, task("adds", "echo rails >>Gemfile; touch uses"))
	if w.expect(p, "adds=checking"); p.Status != schedule.Waiting || !strings.Contains(p.Pause, "Gemfile") {
		t.Fatalf("the plan is %s: %s", p.Status, p.Pause)
	}
	p = w.run(plan.Rules{Setup: "mkdir -p vendor; for gem in $(cat Gemfile); do touch vendor/$gem; done"})
	w.expect(p, "adds=completed")
}

func TestWorkThatFailsTheEarlierTestsIsNamed(t *testing.T) {
	const breaks = "echo 'price=2' >price.sh; "
	for name, c := range map[string]struct {
		task plan.Task
		want string
	}{
		"deleted":   {task("t", breaks+"rm tests/price.sh"), "t=completed(tests/price.sh)"},
		"emptied":   {task("t", breaks+": >tests/price.sh"), "t=completed(tests/price.sh)"},
		"runner":    {task("t", breaks+"echo true >run.sh"), "t=completed(run.sh)"},
		"extended":  {task("t", "echo 'test $price -gt 0' >>tests/price.sh"), "t=completed"},
		"renamed":   {task("t", "mv tests/price.sh tests/cost.sh"), "t=completed"},
		"announced": {plan.Task{Name: "t", Instruction: breaks + "rm tests/price.sh", ChangesTests: true}, "t=completed"},
		"in place": {
			plan.Task{Name: "t", Instruction: breaks + "rm tests/price.sh", Check: "sh run.sh", Worktree: new(false)},
			"t=completed(tests/price.sh)",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, `mkdir tests; echo price=1 >price.sh; echo true >tests/other.sh
				echo '. ./price.sh; test $price = 1' >tests/price.sh; echo 'for t in tests/*; do sh $t || exit 1; done' >run.sh`)
			w.expect(w.run(plan.Rules{Check: "sh run.sh"}, c.task), c.want)
		})
	}
}

func TestASparseWorktreeHasWhatTasksAddedOutsideIt(t *testing.T) {
	w := newWorld(t, "mkdir in out; touch in/a out/b")
	w.user("git sparse-checkout set in")
	needing := checked("uses", "cp extra/new in/copy", "test ! -e out/b")
	needing.Needs = []string{"adds"}
	p := w.run(plan.Rules{Check: "test ! -e in/copy || test -e extra/new"}, task("adds", "mkdir extra; echo x >extra/new"), needing)
	w.expect(p, "adds=completed uses=completed")
	w.expectMerged(p, "extra/new in/copy")
}

func TestASoundPlanLeavesNothingBesideTheCheckout(t *testing.T) {
	w := newWorld(t, built)
	p := w.run(plan.Rules{Check: "sh build.sh"}, task("a", "touch a"), task("b", "touch b"))
	w.expect(p, "a=completed b=completed")
	if _, err := os.Stat(w.root + ".dshmcp"); err == nil || w.counts() != (planstore.CheckCounts{Runs: 2}) {
		t.Errorf("the worktrees' folder gives %v, and the counts are %+v", err, w.counts())
	}
}

func TestAPackageThatNoLockFileNamesIsNotThereForTheCheck(t *testing.T) {
	const project = `echo node_modules >.gitignore; echo '{"name":"shop"}' >package.json; npm install --offline >/dev/null
		mkdir -p node_modules/stray; echo '{"name":"stray","version":"1.0.0"}' >node_modules/stray/package.json
		touch node_modules/stray/index.js; `
	for name, c := range map[string]struct{ main, want string }{
		"unused at the start": {"", "uses=failed"},
		"needed at the start": {`require("stray")`, "uses=completed"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, project+"echo '"+c.main+"' >main.js")
			p := w.run(plan.Rules{Check: "node main.js", Repairs: new(0)}, task("uses", `echo ';require("stray")' >>main.js`))
			w.expect(p, c.want)
			w.user("test -f node_modules/stray/index.js")
		})
	}
}
