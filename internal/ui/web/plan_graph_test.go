package web

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"dshmcp/internal/plan/schedule"
)

// randomPlan has tasks that each need up to three of the few before them.
func randomPlan(random *rand.Rand, size, reach int) *schedule.Plan {
	var groups []schedule.Group
	var tasks []*schedule.Task
	for i := range size {
		group := schedule.Group{Name: fmt.Sprint("task-", i)}
		for range min(i, random.IntN(4)) {
			group.Needs = append(group.Needs, groups[i-1-random.IntN(min(i, reach))].Name)
		}
		groups = append(groups, group)
		tasks = append(tasks, &schedule.Task{
			Position: i, Name: group.Name, Family: group.Name, Group: i, Status: schedule.Blocked,
		})
	}
	return schedule.Load(schedule.Header{}, groups, tasks)
}

func TestAnyGraphIsSmallAndKeepsEveryTaskAndNeed(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, shape := range [][2]int{{1, 1}, {6, 6}, {40, 40}, {300, 3}, {900, 1}, {3000, 30}, {3000, 3000}} {
		state := randomPlan(random, shape[0], shape[1])
		drawn, err := graphOf(state)
		if err != nil || len(drawn.Tiers) > mostTiers {
			t.Fatalf("%v gave %d tiers and %v", shape, len(drawn.Tiers), err)
		}
		tasks, above := 0, map[string]*node{}
		for _, tier := range drawn.Tiers {
			if len(tier) == 0 || len(tier) > mostInTier {
				t.Errorf("%v has a tier of %d", shape, len(tier))
			}
			for _, n := range tier {
				tasks += n.Counts[schedule.Blocked]
				if slices.ContainsFunc(n.Needs, func(need string) bool { return above[need] == nil }) {
					t.Errorf("in %v, %s needs a node that is not above it", shape, n.Name)
				}
			}
			for _, n := range tier {
				above[n.ID] = n
			}
		}
		if tasks != shape[0] {
			t.Errorf("%v shows %d tasks", shape, tasks)
		}
		for i, group := range state.Groups {
			for _, need := range group.Needs {
				own, needed := drawn.nodeOf[i], drawn.nodeOf[state.GroupsNamed(need)[0]]
				if own != needed && !slices.Contains(above[own].Needs, needed) {
					t.Errorf("in %v, no edge says that %s needs %s", shape, group.Name, need)
				}
			}
		}
	}
}

func BenchmarkGraphOfTheLargestPlan(b *testing.B) {
	state := randomPlan(rand.New(rand.NewPCG(1, 2)), 10_000, 500)
	for b.Loop() {
		if _, err := graphOf(state); err != nil {
			b.Fatal(err)
		}
	}
}

func TestAFoldedNodeNamesTheTaskThatItsColourIsAbout(t *testing.T) {
	// A chain that is written last task first, and is too deep for a tier each.
	const depth = 3 * mostTiers
	var groups []schedule.Group
	var tasks []*schedule.Task
	for i := range depth {
		name := fmt.Sprint("step-", depth-i)
		groups = append(groups, schedule.Group{Name: name, Needs: []string{fmt.Sprint("step-", depth-i-1)}})
		tasks = append(tasks, &schedule.Task{Position: i, Name: name, Family: name, Group: i, Status: schedule.Skipped})
	}
	groups[depth-1].Needs = nil
	tasks[depth-1].Status, tasks[depth-2].Status = schedule.Completed, schedule.Failed
	drawn, err := graphOf(schedule.Load(schedule.Header{}, groups, tasks))
	if err != nil {
		t.Fatal(err)
	}
	if first, second := drawn.Tiers[0][0].Name, drawn.Tiers[1][0].Name; first != "step-2 and 2 more" || second != "step-4 and 2 more" {
		t.Errorf("the nodes are called %q and %q", first, second)
	}
}
