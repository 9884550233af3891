package schedule

import (
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/plan"
)

// needIndex follows needs by name and by group, never from task to task:
// 5,000 items that need 5,000 others are one edge.
type needIndex struct {
	// named are the tasks that a name stands for, and members those of each group.
	named   map[string][]*Task
	members [][]*Task
	// incomplete counts the tasks of a name that have not completed.
	incomplete map[string]int
	// open counts the tasks of a family that have not ended, apart from its finder.
	open map[string]int
	// neededBy are the groups that need a name, and unmet counts each group's incomplete needs.
	neededBy map[string][]int
	unmet    []int
	// skipped marks the groups whose waiting tasks have been skipped, so that each is gone through once.
	skipped map[int]bool
}

func (t *Task) names() []string {
	if t.Family == t.Name {
		return []string{t.Name}
	}
	return []string{t.Name, t.Family}
}

// countOpen is for a task that ends, or opens again.
func (n needIndex) countOpen(task *Task, to Status) {
	if to.Final() {
		n.open[task.Family]--
	} else {
		n.open[task.Family]++
	}
}

func indexNeeds(groups []Group, tasks []*Task) needIndex {
	index := needIndex{
		named: map[string][]*Task{}, members: make([][]*Task, len(groups)),
		incomplete: map[string]int{}, open: map[string]int{}, skipped: map[int]bool{},
		neededBy: map[string][]int{}, unmet: make([]int, len(groups)),
	}
	for _, task := range tasks {
		if task.Replaced {
			continue
		}
		index.members[task.Group] = append(index.members[task.Group], task)
		if !task.Finds && !task.Status.Final() {
			index.open[task.Family]++
		}
		for _, name := range task.names() {
			index.named[name] = append(index.named[name], task)
			if task.Status != Completed {
				index.incomplete[name]++
			}
		}
	}
	for i, group := range groups {
		for _, need := range group.Needs {
			index.neededBy[need] = append(index.neededBy[need], i)
			if index.incomplete[need] > 0 {
				index.unmet[i]++
			}
		}
	}
	return index
}

// complete ends a task well, and queues those that waited only for it.
func (p *Plan) complete(task *Task) {
	task.Fault = Fault{}
	p.move(task, Completed)
	for _, name := range task.names() {
		p.needs.incomplete[name]--
		if p.needs.incomplete[name] > 0 {
			continue
		}
		for _, group := range p.needs.neededBy[name] {
			p.needs.unmet[group]--
			p.release(group)
		}
	}
}

// release queues a group's tasks if its needs are met.
func (p *Plan) release(group int) {
	if p.needs.unmet[group] > 0 {
		return
	}
	for _, task := range p.needs.members[group] {
		if task.Status == Blocked && !task.Finds {
			p.move(task, Queued)
		}
	}
}

// skipDependants skips all that need a task which will not complete, directly or not.
func (p *Plan) skipDependants(task, culprit *Task) {
	for _, name := range task.names() {
		if name == task.Family && p.mayBeListedAgain(task) {
			continue
		}
		for _, group := range p.needs.neededBy[name] {
			if p.needs.skipped[group] {
				continue
			}
			p.needs.skipped[group] = true
			waiting := slices.DeleteFunc(slices.Clone(p.needs.members[group]), func(member *Task) bool {
				isHeldBack := member.Status == Merging && slices.Contains(member.After, task.Position)
				return member.Status != Blocked && !isHeldBack
			})
			for _, member := range waiting {
				p.end(member, Skipped, fmt.Sprintf("it needs %s, which did not complete", culprit.Name))
			}
			for _, member := range waiting {
				p.skipDependants(member, culprit)
			}
		}
	}
}

// reassess judges afresh every task that has not started.
func (p *Plan) reassess() {
	p.index()
	for _, task := range p.Tasks {
		heldAgain := task.Status == Queued && task.Round == 0 && p.needs.unmet[task.Group] > 0
		wasSkipped := task.Status == Skipped && p.Halt.Reason == ""
		switch {
		case task.Replaced:
		case wasSkipped && len(task.Unlanded) > 0:
			task.Fault, task.Untidy = Fault{}, true
			p.move(task, Merging)
		case wasSkipped, heldAgain:
			task.Fault = Fault{}
			p.move(task, Blocked)
		}
	}
	for _, task := range p.Tasks {
		if !task.Replaced && (task.Status == Failed || task.Status == Cancelled || task.Status == Dropped) {
			p.skipDependants(task, task)
		}
	}
	for group := range p.Groups {
		p.release(group)
	}
	p.index()
}

// graphWalk finds cycles and chains that are too long, visiting each group and name once.
type graphWalk struct {
	plan *Plan
	// depths holds the longest chain below each name that has been left.
	depths      map[string]int
	groupDepths map[int]int
	path        []string
}

// Stages gives each group its stage, by index: 1 if it needs nothing, and else one more than the last that it needs.
// A group whose tasks have all been replaced has none. It refuses a need that is unknown, circular or too deep.
func (p *Plan) Stages() (map[int]int, error) {
	walk := graphWalk{plan: p, depths: map[string]int{}, groupDepths: map[int]int{}}
	for group, members := range p.needs.members {
		if len(members) == 0 {
			continue
		}
		walk.path = []string{p.Groups[group].Name}
		if _, err := walk.group(group); err != nil {
			return nil, err
		}
	}
	return walk.groupDepths, nil
}

func (w *graphWalk) group(index int) (depth int, err error) {
	if known, visited := w.groupDepths[index]; visited {
		return known, nil
	}
	group := w.plan.Groups[index]
	for _, need := range group.Needs {
		if w.plan.needs.named[need] == nil {
			return 0, fmt.Errorf("task %q needs %.200q, and no task has that name", group.Name, need)
		}
		below, err := w.name(need)
		if err != nil {
			return 0, err
		}
		depth = max(depth, below)
	}
	if depth >= plan.MaxDepth {
		return 0, tooDeep(group.Name)
	}
	w.groupDepths[index] = depth + 1
	return depth + 1, nil
}

func (w *graphWalk) name(name string) (depth int, err error) {
	if known, visited := w.depths[name]; visited {
		return known, nil
	}
	if start := slices.Index(w.path, name); start >= 0 {
		return 0, fmt.Errorf("the needs form a cycle: %.2000s needs %s", strings.Join(w.path[start:], " needs "), name)
	}
	if len(w.path) > plan.MaxDepth {
		return 0, tooDeep(w.path[0])
	}
	w.path = append(w.path, name)
	for _, task := range w.plan.needs.named[name] {
		below, err := w.group(task.Group)
		if err != nil {
			return 0, err
		}
		depth = max(depth, below)
	}
	w.path = w.path[:len(w.path)-1]
	w.depths[name] = depth
	return depth, nil
}

func tooDeep(name string) error {
	return fmt.Errorf("the chain of needs below task %q is longer than the limit of %d", name, plan.MaxDepth)
}

// Needed returns the tasks whose answers a task is given, each once. Of its group's source it has its own item alone.
func (p *Plan) Needed(task *Task) []*Task {
	group, needed := p.Groups[task.Group], map[int]*Task{}
	for _, need := range group.Needs {
		for _, other := range p.needs.named[need] {
			if need != group.Source && !other.Finds {
				needed[other.Position] = other
			}
		}
	}
	return inOrder(needed)
}
