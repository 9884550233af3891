//go:build unix

package worker

import (
	"fmt"
	"strings"
	"testing"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

func TestACommandListsItemsOnTheHeadUntilItHasNone(t *testing.T) {
	w := newWorld(t, `printf 'TODO 1\nTODO 2\n' >a.txt; echo TODO 3 >b.txt`)
	p := w.run(plan.Rules{FinalCheck: "! grep TODO *.txt"}, plan.Task{
		Name: "fix", Rounds: 5, ItemsCommand: `grep TODO *.txt | sed 's/:/\t/'`,
		Instruction: `sed -i "/$(head -1 <<<"$DETAIL")/d" $ITEM`,
	})
	w.expect(p, "fix=completed fix/a.txt=completed fix/b.txt=completed fix/a.txt#2=completed")
	if finder := p.Tasks[0]; finder.Round != 3 || !p.Final.Passed || p.Status != schedule.Completed {
		t.Errorf("%s after %d rounds, with %+v", p.Status, finder.Round, p.Final)
	}
}

func TestACommandThatListsNothingFailsOnlyAboveStatusOne(t *testing.T) {
	w := newWorld(t, "echo a >a")
	var tasks []plan.Task
	for i, command := range []string{
		"grep TODO a", "no-such-linter | grep x", "(exit 2) | cat", "false\nno-such-linter\ntrue", "echo a; exit 3", "exit 4",
	} {
		tasks = append(tasks, plan.Task{Name: fmt.Sprint(i), ItemsCommand: command, Instruction: "echo b >>$ITEM"})
	}
	p := w.run(plan.Rules{}, tasks...)
	w.expect(p, "0=completed 1=failed 2=failed 3=failed 4=completed 5=failed 4/a=completed")
	if fault := p.Tasks[1].Fault; !strings.Contains(fault.Reason, "127") || !strings.Contains(fault.Tail, "no-such-linter") {
		t.Errorf("%+v", fault)
	}
}

func TestAReviewSeesEachDiffBeforeItsMerge(t *testing.T) {
	w := newWorld(t, "echo a >a")
	p := w.run(plan.Rules{Review: "noqa", Repairs: new(1)},
		task("mends", "echo noqa >b | echo fixed >b"), task("insists", "echo noqa >c"))
	w.expect(p, "mends=completed insists=failed")
	w.expectMerged(p, "b")
	if got := w.user("git show " + p.Head + ":b"); got != "fixed\n" {
		t.Errorf("the head has %q", got)
	}
}

func (w *world) subjects(p *schedule.Plan) string {
	return strings.Join(strings.Fields(w.user("git log --reverse --format=%s "+p.Start+".."+p.Head)), " ")
}

func TestCulpritsAreFoundSideBySideAndEachTaskHasItsCommit(t *testing.T) {
	w := newWorld(t, "echo a >a")
	entry := plan.Task{Name: "t", Instruction: `case $ITEM in 3|8) echo bad;; *) echo good;; esac >$ITEM.txt`}
	for n := range 12 {
		entry.Items = append(entry.Items, fmt.Sprint(n))
	}
	p := w.run(plan.Rules{Check: "! cat *.txt | grep bad", Repairs: new(0)}, entry)
	if p.Counts[schedule.Completed] != 10 || p.Tasks[3].Status != schedule.Failed || p.Tasks[8].Status != schedule.Failed {
		t.Fatalf("%v", p.Counts)
	}
	for _, task := range p.Tasks {
		for _, change := range task.Landed {
			if got := w.user("git diff --name-only " + change.From + " " + change.To); got != task.Item+".txt\n" {
				t.Errorf("the commit of %s has %q", task.Name, got)
			}
		}
	}
	if got := strings.Fields(w.subjects(p)); len(got) != 10 {
		t.Errorf("the head has %v", got)
	}
	if left := w.user("git worktree list | grep -c plan-check || true"); left != "0\n" {
		t.Errorf("%s benches are left", left)
	}
}

func (w *world) change(order func(*schedule.Plan) error) *schedule.Plan {
	w.t.Helper()
	w.update(func(p *schedule.Plan) { must(0, order(p)) })
	return w.finish()
}

func TestADropSendsBackOnlyWhatCannotDoWithoutIt(t *testing.T) {
	w := newWorld(t, "seq 9 >list; : >lib.sh")
	p := w.run(plan.Rules{Check: ". ./lib.sh; for f in use*; do test ! -f $f || . ./$f || exit 1; done", MaxParallel: 1},
		task("bad", "echo 'price() { :; }' >lib.sh; sed -i 1s/.*/bad/ list"),
		task("calls", "echo price >use | echo : >use"),
		task("edits", "sed -i 1s/$/-edited/ list | (echo edited; seq 2 9) >list"),
		task("on-top", "sed -i 1s/$/-more/ list | (echo edited-more; seq 2 9) >list"),
		task("apart", "echo b >b"))
	w.expect(p, "bad=completed calls=completed edits=completed on-top=completed apart=completed")
	p = w.change(func(p *schedule.Plan) error {
		_, err := p.Amend(plan.Spec{Drop: []string{"bad"}}, 1)
		return err
	})
	w.expect(p, "bad=dropped calls=completed edits=completed on-top=completed apart=completed")
	w.expectMerged(p, "b list use")
	if got := w.user("git show " + p.Head + ":list | head -1"); got != "edited-more\n" || w.prompts[4] != 1 {
		t.Errorf("the list starts with %q, after the prompts %v", got, w.prompts)
	}
	if got := w.subjects(p); got != "apart calls edits on-top" && got != "apart edits calls on-top" {
		t.Errorf("the head has %s", got)
	}
}

func (w *world) syncWithHEAD() *schedule.Plan {
	start := strings.TrimSpace(w.user("git rev-parse HEAD"))
	return w.change(func(p *schedule.Plan) error { return p.Sync(schedule.Rebuilding{Start: start}, 1) })
}

func TestASyncOntoRedFilesChangesNothing(t *testing.T) {
	w := newWorld(t, "echo a >a")
	before := w.run(plan.Rules{Check: "test ! -f broken"}, task("t", "echo b >b")).Head
	w.user("touch broken; git add -A; git commit -qm break")
	p := w.syncWithHEAD()
	w.expect(p, "t=completed")
	if p.Head != before || !strings.Contains(p.Unrebuilt.Reason, "none of the plan's work") {
		t.Errorf("%s, %+v", p.Head, p.Unrebuilt)
	}
	w.user("git mv broken mended; git commit -qm mend")
	p = w.syncWithHEAD()
	w.expectMerged(p, "b")
	if w.user("git rev-parse HEAD") != p.Start+"\n" || w.prompts[0] != 1 {
		t.Errorf("the start is %s, after the prompts %v", p.Start, w.prompts)
	}
}

func TestACorrectionStartsOnTheHeadWithItsArtifacts(t *testing.T) {
	w := newWorld(t, "echo out >.gitignore; echo 1 >test_a.py")
	p := w.run(plan.Rules{Check: `test "$(cat test_a.py)" = "$(cat a || echo 1)"`, MaxParallel: 1},
		task("first", "mkdir out; echo kept >out/notes; echo 2 >a; echo 2 >test_a.py"+
			" | cat out/notes b >c; echo 1 >a; echo 1 >test_a.py"),
		task("second", "echo later >b"))
	w.expect(p, "first=completed(test_a.py) second=completed")
	p = w.change(func(p *schedule.Plan) error { return p.Request(p.Tasks[0], 1) })
	w.expectMerged(p, "a b c")
	if got := w.user("git show " + p.Head + ":c; cat ../shop.dshmcp/*/out/notes"); got != "kept\nlater\nkept\n" {
		t.Errorf("got %q", got)
	}
	w.expect(p, "first=completed second=completed")
}
