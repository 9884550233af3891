package schedule

import (
	"errors"
	"fmt"
	"slices"
)

// A drop and a sync both make the head again, commit by commit. The old head stands until the new one has passed
// the plan's check, so either is done whole or not at all.

// Rebuilding is what the new head is to be made of.
type Rebuilding struct {
	// Start is the plan's new start. It is empty if that stays.
	Start string `json:"start,omitempty"`
	// Applied is the Order of the last work that this start already has.
	Applied int `json:"applied,omitempty"`
}

// Setback is why a rebuilt head lacks a task's work: a fault, or the tasks that it rests on, which it lacks too.
type Setback struct {
	Fault Fault
	After []int
}

// Sync opens a resting plan again on another start.
func (p *Plan) Sync(onto Rebuilding, now int64) error {
	if !p.IsResting() || p.Discarded.HeadTree != "" {
		return errors.New("the plan has just been amended or discarded")
	}
	p.Rebuild = &onto
	p.reopen()
	p.settle(now)
	return nil
}

// drop ends some tasks and all that need them, and returns the names of the latter.
func (p *Plan) drop(names []string) (dependants []string, err error) {
	var doomed []*Task
	isDoomed, isWalked := map[int]bool{}, map[string]bool{}
	doom := func(tasks []*Task) {
		for _, task := range tasks {
			if !isDoomed[task.Position] && task.Status != Dropped {
				doomed, isDoomed[task.Position] = append(doomed, task), true
			}
		}
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if p.needs.named[name] == nil {
			return nil, fmt.Errorf("drop: no task is named %.200q", name)
		}
		doom(p.needs.named[name])
	}
	named := len(doomed)
	for i := 0; i < len(doomed); i++ {
		task := doomed[i]
		if err := p.refuseToDrop(task); err != nil {
			return nil, err
		}
		for _, name := range slices.DeleteFunc(task.names(), func(name string) bool { return isWalked[name] }) {
			isWalked[name] = true
			for _, group := range p.needs.neededBy[name] {
				doom(p.needs.members[group])
			}
		}
	}
	for i, task := range doomed {
		if i < named {
			p.dropOne(task, "it was dropped")
		} else {
			p.dropOne(task, "it needs a task that was dropped")
			dependants = append(dependants, task.Name)
		}
	}
	p.index()
	return dependants, nil
}

func (p *Plan) refuseToDrop(task *Task) error {
	group := p.Groups[task.Group]
	switch {
	case task.InStart:
		return fmt.Errorf("drop: the work of %q was applied, and is part of the plan's start since a sync; undo it in the checkout", task.Name)
	case !group.Worktree && !group.ReadOnly && task.SessionID != "":
		return fmt.Errorf("drop: %q worked in the workspace itself, so the plan cannot take its work out", task.Name)
	}
	return nil
}

func (p *Plan) dropOne(task *Task, reason string) {
	if len(task.Landed) > 0 {
		task.BeforeDrop = Cancelled
		if task.Status.Final() {
			task.BeforeDrop = task.Status
		}
		if p.Rebuild == nil {
			p.Rebuild = &Rebuilding{}
		}
		p.Step++
	}
	p.end(task, Dropped, reason)
}

// rebuildIsDue waits for the corrections of work that has landed, since they would change what is rebuilt.
func (p *Plan) rebuildIsDue() bool {
	isCorrecting := func(task *Task) bool { return len(task.Landed) > 0 && !task.Status.Final() }
	return p.Rebuild != nil && !slices.ContainsFunc(p.returning, isCorrecting) &&
		!slices.ContainsFunc(inOrder(p.active), isCorrecting)
}

// ToReplay returns the tasks whose work the new head is to have, each with only that in Landed.
func (p *Plan) ToReplay() (tasks []Task) {
	for _, task := range p.Tasks {
		replayed := *task
		replayed.Landed = p.toReplay(task)
		if len(replayed.Landed) > 0 {
			tasks = append(tasks, replayed)
		}
	}
	return tasks
}

func (p *Plan) toReplay(task *Task) []Change {
	return slices.DeleteFunc(slices.Clone(task.Landed), func(change Change) bool {
		return task.Status == Dropped || change.Order <= p.Rebuild.Applied
	})
}

// IsNeeding reports whether a group names a task among its needs.
func (g Group) IsNeeding(task Task) bool { return sharesAny(g.Needs, task.names()) }

func (p *Plan) rebuilt(result Rebuilt) {
	p.FormerHeads, p.Head = append(slices.Clip(p.FormerHeads), p.Head), result.Head
	p.Trials, p.Suspects = nil, nil
	for _, task := range p.Tasks {
		if len(task.Landed) == 0 && !task.Cleared {
			continue
		}
		replayed := p.toReplay(task)
		if len(task.Landed) > 0 && len(replayed) == 0 && task.Status != Dropped {
			task.InStart, task.TestsChanged = true, nil
		}
		task.Landed, task.BeforeDrop, task.Cleared = result.Landed[task.Position], "", false
		if setback, isOut := result.Out[task.Position]; isOut {
			p.takeOff(task, replayed[len(task.Landed):], setback)
		}
		p.touch(task)
	}
	if p.Rebuild.Start != "" {
		p.Start, p.Pinned = p.Rebuild.Start, false
		p.Syncs++
	}
	p.Rebuild = nil
	p.reassess()
}

// takeOff puts work that has left the head back in the queue, or in its author's hands.
func (p *Plan) takeOff(task *Task, work []Change, setback Setback) {
	task.Unlanded = slices.Concat(work, task.Unlanded)
	switch {
	case task.Status != Completed:
		// It was a correction that failed. A request to it brings the work back.
	case len(setback.After) > 0:
		task.After, task.Untidy = setback.After, true
		p.move(task, Merging)
	default:
		task.Untidy = true
		p.sendBack(task, Clash, setback.Fault)
	}
}

// isHeldBack reports whether a task's work rests on that of one which is still being mended.
func (p *Plan) isHeldBack(task *Task) bool {
	return slices.ContainsFunc(task.After, func(position int) bool { return !p.Tasks[position].Status.Final() })
}

// giveUpRebuild leaves the head as it was, and so the dropped tasks whose work is on it.
func (p *Plan) giveUpRebuild(why Fault) {
	if p.Rebuild == nil {
		return
	}
	p.Rebuild, p.Unrebuilt = nil, why
	p.News++
	for _, task := range p.Tasks {
		if task.BeforeDrop != "" {
			task.Fault = Fault{}
			p.move(task, task.BeforeDrop)
			task.BeforeDrop = ""
		}
	}
	p.index()
}
