package schedule

import (
	"cmp"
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
	// Dropped names the tasks that a drop took along, because they need one that it named.
	Dropped []string
	// Notes name what the caller may not expect.
	Notes []string
	// InWorkspace names the new groups that have no worktree.
	InWorkspace []string
}

// Amend adds tasks, a new plan's first ones too, and lifts a pause. A task that is named like
// a task which has not completed replaces it. After an error the plan must be thrown away.
func (p *Plan) Amend(spec plan.Spec, now int64) (Amended, error) {
	if err := p.amendRules(spec); err != nil {
		return Amended{}, err
	}
	p.Pause, p.NeedsSetup = "", false
	dropped, err := p.drop(spec.Drop)
	if err != nil {
		return Amended{}, err
	}
	if len(spec.Tasks) == 0 {
		if p.Rebuild != nil && len(spec.Drop) > 0 || spec.FinalCheck != "" {
			p.reopen()
		} else if p.Status.Final() {
			p.News++ // Without some tasks that did not complete, it may end otherwise.
		}
		p.settle(now)
		return Amended{Dropped: dropped}, nil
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
	if err := p.findSources(firstGroup, spec.Tasks); err != nil {
		return Amended{}, err
	}
	p.index()
	if _, err := p.Stages(); err != nil {
		return Amended{}, err
	}
	amended := Amended{Count: len(p.Tasks) - firstTask, Dropped: dropped, Notes: p.placeGroups(firstGroup, spec.Tasks)}
	for _, group := range p.Groups[firstGroup:] {
		if !group.Worktree {
			amended.InWorkspace = append(amended.InWorkspace, group.Name)
		}
	}
	p.reopen()
	p.settle(now)
	return amended, nil
}

func (p *Plan) amendRules(spec plan.Spec) error {
	p.Checked = p.Checked || spec.Check != ""
	p.HasFinalCheck = p.HasFinalCheck || spec.FinalCheck != ""
	p.Reviews = p.Reviews || spec.Review != ""
	p.Escalates = p.Escalates || spec.Escalate.IsSet()
	if spec.Repairs != nil {
		p.Repairs = *spec.Repairs
	}
	if spec.MaxParallel > 0 {
		p.MaxParallel = spec.MaxParallel
	}
	if spec.MaxTokens > 0 || spec.MaxCost > 0 {
		p.Budget = Budget{cmp.Or(spec.MaxTokens, p.MaxTokens), cmp.Or(spec.MaxCost, p.MaxCost), p.Raises + 1}
	}
	switch {
	case p.Discarded.HeadTree != "":
		return errors.New("the plan was discarded; submit a new one")
	case p.Status == Failed && !p.Opened:
		return errors.New("the plan failed before it began; mend the cause and submit a new plan")
	case len(spec.Tasks) == 0 && (len(spec.Drop) > 0 || spec.FinalCheck != ""):
		return nil // Neither spends a token.
	case p.IsResting() && len(spec.Tasks) == 0:
		return fmt.Errorf("the plan is %s, so there is nothing to resume; give the tasks to add or to run again",
			p.Outcome())
	}
	return p.refuseIfOverBudget()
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
	tasks[0].Finds = given.FindsItems()
	if err := takeNames(name, tasks, taken); err != nil {
		return err
	}
	tasks, err := p.makeRoom(name, tasks)
	if err != nil {
		return err
	}
	for _, task := range tasks {
		task.Group, task.Status = len(p.Groups), Blocked
		p.add(task)
	}
	p.Groups = append(p.Groups, Group{
		Name: name, Needs: slices.Compact(slices.Sorted(slices.Values(given.Needs))),
		ReadOnly: given.Permissions == plan.ReadOnly, Reviewed: given.Review != "", Escalates: given.Escalate.IsSet(),
		Rounds: given.Rounds,
	})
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
			if old.Name == task.Name && task.Item == "" && !task.Finds {
				task.Family, task.Item, task.Detail = old.Family, old.Item, old.Detail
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
		p.end(task, Cancelled, "it was replaced")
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

// reopen lets a plan go on that had ended or was halted.
func (p *Plan) reopen() {
	if p.IsResting() || p.Rebuild != nil || p.HasFinalCheck && p.Opened {
		p.Step++ // What the plan's own work was judging has changed.
	}
	if p.Status.Final() {
		p.Status = Running
	}
	if !p.overBudget() {
		p.WasHalted, p.Halt = p.WasHalted || p.Halt.Reason != "", Fault{}
	}
	p.Closed, p.EndedAt = false, 0
	p.Final, p.Joined, p.Unrebuilt = nil, nil, Fault{}
	p.reassess()
}
