package schedule

import "slices"

// This file reads a plan as a graph, for those who show it.

// Unmet returns the names that a task needs and that have not completed.
func (p *Plan) Unmet(task *Task) []string {
	isMet := func(need string) bool { return p.needs.incomplete[need] == 0 }
	return slices.DeleteFunc(slices.Clone(p.Groups[task.Group].Needs), isMet)
}

// GroupsNamed returns the groups that a need stands for. There are several once an amendment has replaced some items.
func (p *Plan) GroupsNamed(need string) (groups []int) {
	for _, task := range p.needs.named[need] {
		groups = append(groups, task.Group)
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}
