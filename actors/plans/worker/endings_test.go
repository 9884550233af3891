//go:build unix

package worker

import (
	"errors"
	"os"
	"strings"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

func TestATaskThatChangedNothingIsAskedOnce(t *testing.T) {
	w := newWorld(t, "echo a >a")
	p := w.run(plan.Rules{Repairs: new(0)},
		task("idle", "true"), task("late", "true | echo b >b"), checked("proven", "true", "test -f a"))
	w.expect(p, "idle=completed late=completed proven=completed")
	for i, want := range []struct {
		rounds    int
		unchanged bool
	}{{2, true}, {2, false}, {1, true}} {
		if got := p.Tasks[i]; got.Round != want.rounds || got.Unchanged != want.unchanged || got.Mends != 0 {
			t.Errorf("%+v", got)
		}
	}
}

func TestOnlyAnAgentsIgnoredFilesAreKept(t *testing.T) {
	w := newWorld(t, "printf 'out\\n*.log\\n__pycache__\\n' >.gitignore")
	p := w.run(plan.Rules{Setup: "mkdir -p out; echo 1 >out/setup"},
		checked("audits", "echo found >out/audit.md; mkdir __pycache__; touch __pycache__/x", "touch out/audit.md check.log"),
		checked("edits", "echo b >b", "touch check.log"))
	w.expect(p, "audits=completed edits=completed")
	audits := must(checkout.DecodeWorktree(p.Tasks[0].Worktree))
	if got := w.user("cd ../shop.dshmcp; find . -type f"); got != "./"+audits.Name()+"/out/audit.md\n" || p.Tasks[0].Unchanged {
		t.Errorf("kept: %s", got)
	}
}

func TestWorkThatNoMergeCanHoldDoesNotComplete(t *testing.T) {
	w := newWorld(t, "echo a >a")
	nests := "echo b >b; git init -q lib; touch lib/x"
	p := w.run(plan.Rules{Repairs: new(1)},
		task("nests", nests), task("mends", nests+" | rm -rf lib/.git"), task("pipes", "mkfifo .gitignore | rm .gitignore; touch c"))
	w.expect(p, "nests=failed mends=completed pipes=completed")
	w.expectMerged(p, "b c lib/x")
}

func TestNothingOfAConflictLandsAndNoFileIsDropped(t *testing.T) {
	w := newWorld(t, "echo a >a")
	p := w.run(plan.Rules{Repairs: new(1)},
		task("first", "echo 1 >a; echo '*.gen' >.gitignore; echo file >x"),
		task("ignored", "echo 2 >a; echo g >new.gen | echo 12 >a"),
		task("folder", "mkdir x; touch x/in | rm dshmcp-conflict.* | mv x~* y"))
	w.expect(p, "first=completed ignored=completed folder=completed")
	w.expectMerged(p, ".gitignore a new.gen x/in y")
}

func TestACheckWhoseFolderIsDeletedBlamesNobody(t *testing.T) {
	w := newWorld(t, "echo a >a")
	once := `test -e ` + w.root + `.once || { touch ` + w.root + `.once; rm -rf "$PWD"; exit 1; }`
	p := w.run(plan.Rules{Repairs: new(0)}, checked("robbed", "echo b >b", once+"\ntest -f b"))
	w.expect(p, "robbed=completed")
	w.expectMerged(p, "b")
	if len(w.refusals) == 0 {
		t.Error("the folder was never missed")
	}
}

func TestAFaultOfTheRepositoryIsNotTheTasks(t *testing.T) {
	w := newWorld(t, "echo a >a")
	p := w.run(plan.Rules{Repairs: new(0)}, checked("kept", "echo b >b", "false"))
	judge := plans.Assign(w.held, schedule.Work{Kind: schedule.Judge, Step: 1})
	must(0, os.Rename(w.root, w.root+".moved"))
	if _, err := w.worker.Do(t.Context(), judge, nil); !errors.As(err, new(plans.MachineFault)) {
		t.Errorf("with the repository away: %v", err)
	}
	must(0, os.Rename(w.root+".moved", w.root))
	event := must(w.worker.Do(t.Context(), judge, nil))
	if rejected, _ := event.(schedule.Rejected); !strings.Contains(rejected.Reason, "its check") {
		t.Errorf("with the repository back: %+v of %+v", event, p.Tasks[0])
	}
}
