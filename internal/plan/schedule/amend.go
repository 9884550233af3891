package schedule

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"dshmcp/internal/plan"
)

// Amended says what Amend did.
type Amended struct {
	// Count is the number of tasks added.
	Count int
	// Notes name what the caller may not expect.
	Notes []string
}

// Amend adds tasks, a new plan's first ones too, and lifts a pause. A task that is named like
// a task which has not completed replaces it. After an error the plan must be thrown away.
func (p *Plan) Amend(spec plan.Spec, now int64) (Amended, error) {
	if err := p.amendRules(spec); err != nil {
		return Amended{}, err
	}
	p.Pause, p.NeedsSetup = "", false
	if len(spec.Tasks) == 0 {
		p.settle(now)
		return Amended{}, nil
	}
	firstGroup, firstTask := len(p.Groups), len(p.Tasks)
	taken := map[string]bool{}
	for _, task := range spec.Tasks {
		if err := p.addGroup(task, taken); err != nil {
			return Amended{}, err
		}
	}
	if len(p.Tasks) > plan.MaxTasks {
		return Amended{}, fmt.Errorf("the plan would have %d tasks, over the limit of %d", len(p.Tasks), plan.MaxTasks)
	}
	p.index()
	if _, err := p.Stages(); err != nil {
		return Amended{}, err
	}
	notes := p.placeGroups(firstGroup, spec.Tasks)
	p.reopen()
	p.settle(now)
	return Amended{Count: len(p.Tasks) - firstTask, Notes: notes}, nil
}

func (p *Plan) amendRules(spec plan.Spec) error {
	p.Checked = p.Checked || spec.Check != ""
	if spec.Repairs != nil {
		p.Repairs = *spec.Repairs
	}
	if spec.MaxParallel > 0 {
		p.MaxParallel = spec.MaxParallel
	}
	if spec.MaxTokens > 0 {
		p.MaxTokens = spec.MaxTokens
	}
	switch {
	case p.Discarded.HeadTree != "":
		return errors.New("the plan was discarded; submit a new one")
	case p.Status == Failed && !p.Opened:
		return errors.New("the plan failed before it began; mend the cause and submit a new plan")
	case p.Status.Final() && len(spec.Tasks) == 0:
		return fmt.Errorf("the plan is %s, so there is nothing to resume; give the tasks to add or to run again",
			p.Status)
	case p.overBudget():
		return fmt.Errorf("the plan has used %d tokens of its %d; give a higher maxTokens", p.Tokens, p.MaxTokens)
	}
	return nil
}

// addGroup makes a group's tasks. taken holds the names that this amendment has given so far.
func (p *Plan) addGroup(given plan.Task, taken map[string]bool) error {
	name := given.Name
	if name == "" {
		name = strconv.Itoa(len(p.Groups) + 1)
	}
	if given.Worktree != nil && *given.Worktree && p.Start == "" {
		return fmt.Errorf("task %q asks for a worktree, and the workspace is not in a Git repository", name)
	}
	tasks := spread(name, given.Items)
	if err := takeNames(name, tasks, taken); err != nil {
		return err
	}
	tasks, err := p.makeRoom(name, tasks)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		task.Position, task.Group, task.Status = len(p.Tasks), len(p.Groups), Blocked
		p.Tasks = append(p.Tasks, task)
		p.touch(task)
	}
	needs := slices.Compact(slices.Sorted(slices.Values(given.Needs)))
	p.Groups = append(p.Groups, Group{Name: name, Needs: needs, ReadOnly: given.Permissions == plan.ReadOnly})
	return nil
}

func spread(name string, items []string) (tasks []*Task) {
	if len(items) == 0 {
		return []*Task{{Name: name, Family: name}}
	}
	for _, item := range items {
		tasks = append(tasks, &Task{Name: name + "/" + item, Family: name, Item: item})
	}
	return tasks
}

func takeNames(family string, tasks []*Task, taken map[string]bool) error {
	names := []string{family}
	for _, task := range tasks {
		if task.Name != family {
			names = append(names, task.Name)
		}
	}
	for _, name := range names {
		if taken[name] {
			return fmt.Errorf("two tasks are named %.200q", name)
		}
		taken[name] = true
	}
	return nil
}

// makeRoom retires the tasks that new ones replace, and returns the new ones without those that
// have completed already. Items that are not given again stay as they are.
func (p *Plan) makeRoom(family string, tasks []*Task) (kept []*Task, err error) {
	for _, task := range tasks {
		earlier := p.needs.named[task.Name]
		unfinished := slices.DeleteFunc(slices.Clone(earlier), func(old *Task) bool { return old.Status == Completed })
		if len(earlier) > 0 && len(unfinished) == 0 {
			continue
		}
		for _, old := range unfinished {
			// One item that is replaced by its full name is still needed with the others.
			if old.Name == task.Name && task.Item == "" {
				task.Family, task.Item = old.Family, old.Item
			}
			p.retire(old)
		}
		kept = append(kept, task)
	}
	if len(kept) == 0 {
		return nil, fmt.Errorf("task %q has completed, so it cannot be replaced; use another name", family)
	}
	// A plain task gives way to items under its name.
	for _, old := range p.needs.named[family] {
		if old.Name == family && old.Status != Completed {
			p.retire(old)
		}
	}
	return kept, nil
}

func (p *Plan) retire(task *Task) {
	if !task.Status.Final() {
		p.cancel(task, "it was replaced")
	}
	task.Replaced = true
	p.touch(task)
}

// placeGroups decides which of the new groups work in worktrees. A read-only one gets one
// if it needs code that the checkout lacks, or has a check, which may write.
func (p *Plan) placeGroups(first int, tasks []plan.Task) (notes []string) {
	placed := map[int]bool{}
	var place func(index int)
	place = func(index int) {
		if index < first || placed[index] {
			return
		}
		placed[index] = true
		var needsHead, needsWorkspace bool
		for _, other := range p.neededGroups(index) {
			place(other)
			needsHead = needsHead || p.Groups[other].Worktree
			needsWorkspace = needsWorkspace || !p.Groups[other].Worktree && !p.Groups[other].ReadOnly
		}
		group := &p.Groups[index]
		task := tasks[index-first]
		// The files of a task that wrote in the workspace are there alone.
		mustBeApart := needsHead || !needsWorkspace && (p.Pinned || task.Check != "")
		group.Worktree = p.Start != "" && (!group.ReadOnly || mustBeApart)
		if task.Worktree != nil {
			group.Worktree = *task.Worktree
		}
		if group.Worktree && needsWorkspace || !group.Worktree && needsHead {
			notes = append(notes, fmt.Sprintf(
				"task %q and a task that it needs differ in worktree, so it gets that one's answer and not its files",
				group.Name))
		}
	}
	for index := first; index < len(p.Groups); index++ {
		place(index)
	}
	return notes[:min(len(notes), 3)]
}

func (p *Plan) neededGroups(index int) (groups []int) {
	for _, need := range p.Groups[index].Needs {
		for _, task := range p.needs.named[need] {
			if len(groups) == 0 || groups[len(groups)-1] != task.Group {
				groups = append(groups, task.Group)
			}
		}
	}
	return groups
}

// reopen judges afresh every task that has not started.
func (p *Plan) reopen() {
	if p.Status.Final() {
		p.Status = Running
		p.Step++
	}
	p.WasHalted = p.WasHalted || p.Halt.Reason != ""
	p.Halt, p.Closed, p.EndedAt = Fault{}, false, 0
	for _, task := range p.Tasks {
		heldAgain := task.Status == Queued && task.Round == 0 && p.needs.unmet[task.Group] > 0
		if !task.Replaced && (task.Status == Skipped || heldAgain) {
			task.Fault = Fault{}
			p.move(task, Blocked)
		}
	}
	for _, task := range p.Tasks {
		if !task.Replaced && (task.Status == Failed || task.Status == Cancelled) {
			p.skipDependants(task, task)
		}
	}
	for group := range p.Groups {
		p.release(group)
	}
	p.index()
}
