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
