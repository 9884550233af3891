package web

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"dshmcp/internal/plan/schedule"
)

// A graph has at most mostTiers rows of mostInTier nodes, however large its plan is.
const (
	mostTiers  = 24
	mostInTier = 5
)

// graph is a plan's needs, from the top down.
type graph struct {
	Tiers [][]*node `json:"tiers"`
	// nodeOf gives the id of each group's node.
	nodeOf map[int]string
	nodes  map[string]*node
}

// node stands for a task as it was submitted, with all its items, or for several that there is no room for.
type node struct {
	ID     string                  `json:"id"`
	Name   string                  `json:"name"`
	Counts map[schedule.Status]int `json:"counts"`
	// Asking counts the tasks that wait for a person.
	Asking int   `json:"asking,omitempty"`
	Tokens int64 `json:"tokens"`
	// Needs are the ids of nodes in the tiers above.
	Needs []string `json:"needs"`
}

func graphOf(state *schedule.Plan) (graph, error) {
	stages, err := state.Stages()
	if err != nil {
		return graph{}, err
	}
	nodes, urgency := map[string]*node{}, map[int]int{}
	drawn := graph{Tiers: [][]*node{}, nodeOf: map[int]string{}, nodes: nodes}
	for _, j := range state.Tasks {
		if !j.Replaced {
			urgency[j.Group] = max(urgency[j.Group], urgencyOf(j))
		}
	}
	for _, groups := range tiersOf(stages) {
		var tier []*node
		for _, part := range partsOf(groups, stages) {
			added := &node{ID: fmt.Sprint(part[0]), Name: nameOfPart(state, part, stages, urgency), Counts: map[schedule.Status]int{}}
			tier, nodes[added.ID] = append(tier, added), added
			for _, group := range part {
				drawn.nodeOf[group] = added.ID
			}
		}
		drawn.Tiers = append(drawn.Tiers, tier)
	}
	for _, j := range state.Tasks {
		if !j.Replaced {
			nodes[drawn.nodeOf[j.Group]].add(j)
		}
	}
	drawn.link(state)
	return drawn, nil
}

func (n *node) add(j *schedule.Task) {
	n.Counts[j.Status]++
	if j.Asking {
		n.Asking++
	}
}

// tiersOf gives each stage a tier, or in a deep plan each run of stages. Groups keep the plan's order.
func tiersOf(stages map[int]int) [][]int {
	if len(stages) == 0 {
		return nil
	}
	depth := slices.Max(slices.Collect(maps.Values(stages)))
	stagesInTier := (depth + mostTiers - 1) / mostTiers
	tiers := make([][]int, (depth+stagesInTier-1)/stagesInTier)
	for _, group := range slices.Sorted(maps.Keys(stages)) {
		tier := (stages[group] - 1) / stagesInTier
		tiers[tier] = append(tiers[tier], group)
	}
	return tiers
}

// partsOf shares a tier's groups among its nodes. Groups that may need each other are never side by side.
func partsOf(groups []int, stages map[int]int) [][]int {
	if slices.ContainsFunc(groups, func(group int) bool { return stages[group] != stages[groups[0]] }) {
		return [][]int{groups}
	}
	if len(groups) <= mostInTier {
		return slices.Collect(slices.Chunk(groups, 1))
	}
	alone, together := groups[:mostInTier-1], groups[mostInTier-1:]
	return append(slices.Collect(slices.Chunk(alone, 1)), together)
}

// urgencyOf orders tasks as a node's colour and caption do.
func urgencyOf(j *schedule.Task) int {
	switch {
	case j.Asking:
		return 4
	case j.Status == schedule.Failed:
		return 3
	case j.Status == schedule.Running, j.Status == schedule.Checking, j.Status == schedule.Merging:
		return 2
	case j.Status != schedule.Completed:
		return 1
	}
	return 0
}

// nameOfPart names the group that the node's colour is about, and of several the one that runs first.
func nameOfPart(state *schedule.Plan, groups []int, stages, urgency map[int]int) string {
	foremost := slices.MinFunc(groups, func(a, b int) int {
		return cmp.Or(urgency[b]-urgency[a], stages[a]-stages[b], a-b)
	})
	name := state.Groups[foremost].Name
	if len(groups) > 1 {
		return fmt.Sprintf("%s and %d more", name, len(groups)-1)
	}
	return name
}

// link gives each node the others that any of its groups needs.
func (g graph) link(state *schedule.Plan) {
	named := map[string][]int{}
	for group, id := range g.nodeOf {
		needer := g.nodes[id]
		for _, need := range state.Groups[group].Needs {
			if named[need] == nil {
				named[need] = state.GroupsNamed(need)
			}
			for _, needed := range named[need] {
				if other := g.nodeOf[needed]; other != id && !slices.Contains(needer.Needs, other) {
					needer.Needs = append(needer.Needs, other)
				}
			}
		}
	}
	for _, linked := range g.nodes {
		linked.Needs = append([]string{}, slices.Sorted(slices.Values(linked.Needs))...)
	}
}
