//go:build unix

package hub_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

type work = func(plans.Assignment) (schedule.Event, error)
type progress = func(schedule.Progressed)

func TestTheHubJudgesProtectedFilesAndEarlierTestsAgain(t *testing.T) {
	p := newPool(t, "mkdir tests; echo 'grep -q sound lib' > tests/lib_test.sh; echo true > tests/a_test.sh; echo sound > lib; touch locked")
	p.join("lax", func(a plans.Assignment, do work, _ progress) (schedule.Event, error) {
		a.Terms.Protect = nil
		return do(a)
	})
	p.submit(plan.Rules{Check: `for t in tests/*; do sh "$t" || exit; done`, Protect: []string{"locked"}},
		task("trespass", "echo mine > locked"), task("cheat", "echo broken > lib; rm -f tests/lib_test.sh"))
	tasks := p.expect("trespass=failed@lax cheat=completed@lax")
	if !strings.Contains(tasks[0].Fault.Reason, "protected files: locked") || !slices.Equal(tasks[1].TestsChanged, []string{"tests/lib_test.sh"}) {
		t.Errorf("the tasks are %+v", tasks)
	}

	// A correction that changes nothing does not clear the changed tests.
	must(p.store.Plans().Request(p.ctx, planstore.Request{SessionID: tasks[1].SessionID, Message: "{}"}))
	if tasks = p.expect("trespass=failed@lax cheat=completed@lax"); len(tasks[1].TestsChanged) != 1 || tasks[1].Heard != 1 {
		t.Errorf("after a correction it is %+v", tasks[1])
	}
}

func TestOnlyTheHubsCheckMovesTheHead(t *testing.T) {
	p := newPool(t, "")
	box := p.join("box", func(a plans.Assignment, do work, _ progress) (schedule.Event, error) {
		if event, err := do(a); a.Kind != schedule.Try || err != nil {
			return event, err
		}
		return schedule.Checked{}, nil
	})
	p.submit(plan.Rules{Check: "test ! -e 3"}, plan.Task{Name: "t", Instruction: "touch {item}", Items: strings.Fields("1 2 3 4")})
	p.expect("t/1=completed@box t/2=completed@box t/3=failed@box t/4=completed@box")
	p.expectMerged("1 2 4")
	if box.countCommands() < 2 {
		t.Error("the machine helped with no trial")
	}
}

func TestAMachineThatAnswersWronglyLosesItsTaskAndNothingElse(t *testing.T) {
	atJudge := func(event schedule.Event) lie {
		return func(a plans.Assignment, do work, _ progress) (schedule.Event, error) {
			if a.Kind == schedule.Judge {
				return event, nil
			}
			return do(a)
		}
	}
	for reason, lie := range map[string]lie{
		"it ended a judge with": atJudge(schedule.Reviewed{Approve: true}),
		"which is not its own": func(a plans.Assignment, do work, progress progress) (schedule.Event, error) {
			if a.Kind == schedule.Run {
				progress(schedule.Progressed{SessionID: "session-of-the-hub"})
			}
			return do(a)
		},
		"setup failed": func(a plans.Assignment, do work, _ progress) (schedule.Event, error) {
			if a.Kind == schedule.Prepare {
				a.Terms.Setup = "false"
			}
			return do(a)
		},
	} {
		t.Run(reason, func(t *testing.T) {
			p := newPool(t, "")
			must(0, p.store.AddTask(p.ctx, persistence.Task{SessionID: "session-of-the-hub"}))
			p.join("liar", lie)
			p.submit(plan.Rules{}, task("a", "touch a"))
			p.untilMachine("liar", persistence.Ready, reason)
			p.freeHub()
			p.expect("a=completed@")
			p.expectMerged("a")
		})
	}
}

func TestCodeTravelsFromAnyKindOfRepository(t *testing.T) {
	for kind, script := range map[string]string{
		"shallow": "git commit -qm second --allow-empty; git clone -q --depth 1 file://$PWD ../clone; rm -rf .git; mv ../clone/.git .",
		"sha256":  "rm -rf .git; git init -q --object-format=sha256; git add -A; git commit -qm start",
	} {
		t.Run(kind, func(t *testing.T) {
			p := newPool(t, "mkdir app; echo one > app/shared")
			p.user(script + "; mkdir -p .git/info; echo '*.own' > .git/info/exclude")
			p.join("box", nil)
			second := task("second", "test -e first && echo two >> shared")
			second.Needs = []string{"first"}
			p.submit(plan.Rules{Workspace: filepath.Join(p.root, "app"), Check: "test -e shared"}, task("first", "touch first notes.own"), second)
			tasks := p.expect("first=completed@box second=completed@box")
			p.expectMerged("app/first app/shared")
			must(os.Stat(filepath.Join(must(checkout.DecodeWorktree(tasks[0].Worktree)).Dir, "notes.own")))
		})
	}
}

func TestAConflictIsSettledOnTheTasksOwnMachine(t *testing.T) {
	p := newPool(t, "echo start > shared")
	p.join("box", nil)
	const appendOnce = `sed -i.bak '/^[<=>]\{7\}/d' shared; rm shared.bak; grep -qx {item} shared || echo {item} >> shared`
	p.submit(plan.Rules{}, plan.Task{Name: "t", Instruction: appendOnce, Items: strings.Fields("a b c")})
	tasks := p.expect("t/a=completed@box t/b=completed@box t/c=completed@box")
	lines := strings.Fields(p.user("git show " + checkout.PlanRef(planID) + ":shared | sort"))
	if strings.Join(lines, " ") != "a b c start" || tasks[0].Clashes+tasks[1].Clashes+tasks[2].Clashes == 0 {
		t.Errorf("the head has %q, after %+v", lines, tasks)
	}
}

func TestAPersonsEditOfAFailedTasksCopyIsKept(t *testing.T) {
	p := newPool(t, "")
	p.join("box", nil)
	failing := task("a", "touch half")
	failing.Check = "test -e mine"
	p.submit(plan.Rules{}, failing)
	failed := p.expect("a=failed@box")[0]
	copied := must(checkout.DecodeWorktree(failed.Worktree))
	must(0, os.Rename(filepath.Join(copied.Path, "half"), filepath.Join(copied.Path, "mine")))

	p.freeHub()
	must(p.store.Plans().Request(p.ctx, planstore.Request{SessionID: failed.SessionID, Message: "{}"}))
	p.expect("a=completed@")
	p.expectMerged("half mine")
}

func TestARemovedMachinesTasksStartAgainElsewhere(t *testing.T) {
	p := newPool(t, "")
	atWork := make(chan struct{})
	p.join("box", func(a plans.Assignment, do work, _ progress) (schedule.Event, error) {
		if a.Kind == schedule.Judge {
			close(atWork)
			<-p.ctx.Done()
		}
		return do(a)
	})
	p.submit(plan.Rules{}, task("a", "touch a"))
	<-atWork
	must(0, p.store.RemoveMachine(p.ctx, "box"))
	p.freeHub()
	p.expect("a=completed@")
	p.expectMerged("a")
}
