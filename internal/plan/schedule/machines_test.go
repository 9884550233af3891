package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/plan"
)

func openedPlan(t *testing.T, rules plan.Rules, tasks ...plan.Task) *Plan {
	t.Helper()
	p := Load(Header{Start: "h0", Head: "h0", Repairs: 2}, nil, nil)
	if _, err := p.Amend(plan.Spec{Rules: rules, Tasks: tasks}, 1); err != nil {
		t.Fatal(err)
	}
	p.Apply(p.Work()[0], Opened{}, 1)
	return p
}

// admitAll fills a room, and says where each task has gone.
func admitAll(p *Plan, room Room) string {
	var placed []string
	for {
		for name, capacity := range room {
			capacity.Taken = 0
			for _, task := range p.Tasks {
				if task.Machine == name && task.HoldsSlot() {
					capacity.Taken++
				}
			}
			room[name] = capacity
		}
		task := p.Admit(room, 1)
		if task == nil {
			return strings.Join(placed, " ")
		}
		placed = append(placed, task.Name+"@"+task.Machine)
	}
}

func tell(p *Plan, position int, events ...Event) {
	for _, event := range events {
		work, _ := p.workAt(position)
		p.Apply(work, event, 1)
	}
}

func same(t *testing.T, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func TestTasksGoToTheLeastBusyMachineThatCanHaveThem(t *testing.T) {
	p := openedPlan(t, plan.Rules{},
		plan.Task{Name: "r", Permissions: plan.ReadOnly, Items: []string{"1", "2"}}, plan.Task{Name: "w", Items: strings.Fields("1 2 3 4 5")})
	room := Room{Hub: {Slots: 1}, "big": {Slots: 4}, "unfit": {Slots: 8, Closed: true}}
	// The second reader has no worktree and waits for the hub, without holding up those behind it.
	same(t, admitAll(p, room), "r/1@ w/1@big w/2@big w/3@big w/4@big")

	// A repair waits for its own machine.
	tell(p, 2, Prepared{Worktree: "there"}, Quiet{})
	same(t, admitAll(p, room), "w/5@big")
	tell(p, 2, Rejected{Fault{Reason: "red"}})
	room[Hub] = Capacity{Slots: 3}
	same(t, admitAll(p, room), "r/2@")
	room["big"] = Capacity{Slots: 5, Closed: true}
	same(t, admitAll(p, room), "w/1@big")
	same(t, []string{p.Tasks[2].Worktree, p.Tasks[2].RemoteWorktree}, "[ there]")
}

func TestALostTaskStartsAfreshAndAllThatItSpentIsCountedOnce(t *testing.T) {
	p := openedPlan(t, plan.Rules{}, plan.Task{Name: "a"})
	admitAll(p, Room{Hub: {}, "m": {Slots: 1}})
	tell(p, 0, Prepared{Worktree: "there"}, Progressed{SessionID: "old", Spend: Spend{Tokens: 100}})
	stale, _ := p.workAt(0)
	tell(p, 0, Lost{})
	p = stored(p)
	same(t, admitAll(p, Room{Hub: {Slots: 1}}), "a@")
	tell(p, 0, Prepared{Worktree: "here"})
	p.Apply(stale, Quiet{}, 1)
	task := p.Tasks[0]
	same(t, []any{task.Status, task.Cause, task.SessionID, task.Round > stale.Step+1}, "[running start  true]")

	tell(p, 0, Progressed{SessionID: "new", Spend: Spend{Tokens: 30}})
	p.CountLost(0, 0, Spend{Tokens: 150}, 1)
	p.CountLost(0, 0, Spend{Tokens: 150}, 1)
	same(t, p.Tokens, 180)
}

func TestATaskThatKeepsLosingMachinesStaysOnTheHub(t *testing.T) {
	p := openedPlan(t, plan.Rules{}, plan.Task{Name: "a"})
	room := Room{Hub: {Slots: 1}, "m": {Slots: 1}}
	for range maxPaidLosses {
		same(t, admitAll(p, room), "a@m")
		tell(p, 0, Prepared{}, Progressed{SessionID: "s", Spend: Spend{Tokens: 1}}, Lost{})
	}
	same(t, admitAll(p, room), "a@")
}

func TestAMachinesRefusedKeyPausesNoPlan(t *testing.T) {
	p := openedPlan(t, plan.Rules{}, plan.Task{Name: "unpaid"}, plan.Task{Name: "paid"})
	room, refused := Room{Hub: {}, "m": {Slots: 2}}, CutOff{Pause: "AUTH"}
	admitAll(p, room)
	tell(p, 0, Prepared{}, refused)
	tell(p, 1, Prepared{}, Progressed{SessionID: "s", Spend: Spend{Tokens: 1}})
	room["m"] = Capacity{Slots: 2, Closed: true}
	for range maxHiccups {
		tell(p, 1, refused)
		same(t, admitAll(p, room), "paid@m")
	}
	tell(p, 1, refused)
	same(t, p.Status, Running)
	same(t, admitAll(p, Room{Hub: {Slots: 2}}), "unpaid@ paid@")
}

func TestAPlanEndsOnlyOnceAFailedTasksWorkHasComeHome(t *testing.T) {
	p := openedPlan(t, plan.Rules{}, plan.Task{Name: "a"})
	admitAll(p, Room{Hub: {}, "m": {Slots: 1}})
	tell(p, 0, Prepared{Worktree: "there"}, Broke{Fault: Fault{Reason: "no"}})
	same(t, p.Status, Running)
	tell(p, 0, Tidied{Copy{Worktree: "copy"}})
	same(t, p.Status, Failed)

	// With its machine gone, a correction goes on in that copy.
	if err := p.Request(p.Tasks[0], 1); err != nil {
		t.Fatal(err)
	}
	tell(p, 0, Lost{})
	same(t, admitAll(p, Room{Hub: {Slots: 1}, "other": {Slots: 8}}), "a@")
	same(t, []any{p.Tasks[0].Worktree, p.Tasks[0].Heard, p.Tasks[0].Requests}, "[copy 0 1]")
}

func TestEveryPlanEndsThoughMachinesComeAndGo(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		p := openedPlan(t, plan.Rules{Check: "x"}, plan.Task{Name: "t", Items: strings.Fields("1 2 3 4 5 6 7 8")})
		for steps := 0; !p.Idle(); steps++ {
			if steps > 10_000 {
				t.Fatalf("seed %d never ends: %v", seed, p.Counts)
			}
			room := Room{Hub: {Slots: 1}, "a": {Slots: 2}, "b": {Slots: 2}}
			delete(room, []string{"a", "b", "none"}[random.IntN(3)])
			admitAll(p, room)
			all := p.Work()
			work := all[random.IntN(len(all))]
			p.Apply(work, chanceEnding(p, work, random), 1)
			p = stored(p)
		}
		for _, task := range p.Tasks {
			if task.Status != Completed || len(task.Landed) != 1 || task.Untidy {
				t.Fatalf("seed %d: %+v", seed, task)
			}
		}
	}
}

func chanceEnding(p *Plan, work Work, random *rand.Rand) Event {
	if work.IsOfTask() && p.Tasks[work.Position].Machine != Hub && random.IntN(5) == 0 {
		return Lost{}
	}
	switch work.Kind {
	case Prepare:
		return Prepared{Worktree: "w"}
	case Run:
		return Quiet{Spend: Spend{Tokens: 1}}
	case Judge:
		return Passed{Tree: "t"}
	case Merge:
		return Merged{Commits: slices.Repeat([]string{fmt.Sprint("h", work.Step)}, len(p.TrialOf(work).Tasks))}
	}
	return Done{}
}
