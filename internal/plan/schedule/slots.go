package schedule

import (
	"cmp"
	"slices"
)

// These bound the tasks that wait for checks and merges before new ones are held back, as each has a worktree.
const (
	leastBacklog   = 64
	backlogPerLane = 32
)

// WantsSlot reports whether Admit would start a task, given room everywhere.
func (p *Plan) WantsSlot() bool { return p.next(func(*Task) bool { return true }) != nil }

// Admit starts the next task that there is room for, and returns it. The caller has counted the slots, in the
// transaction that stores this.
func (p *Plan) Admit(room Room, now int64) *Task {
	place := p.placer(room)
	task := p.next(func(task *Task) bool {
		_, fits := place(task)
		return fits
	})
	if task == nil {
		return nil
	}
	task.Machine, _ = place(task)
	p.start(task, now)
	p.settle(now)
	return task
}

// start begins a queued task's next round.
func (p *Plan) start(task *Task, now int64) {
	if task.Round == 0 {
		p.fresh = without(p.fresh, task)
		task.Cause, task.StartedAt, task.Unprepared, task.Untidy = Start, now, true, true
	} else {
		p.returning = without(p.returning, task)
	}
	if task.Unplaced {
		task.Unplaced, task.StartedAt = false, now
	}
	task.Round++
	task.Raises = p.Raises
	if task.Cause == Review && task.ReviewRound == 0 {
		task.ReviewRound = task.Round
	}
	if task.Unprepared {
		task.FormerOnto = cmp.Or(task.FormerOnto, task.Onto)
		task.Onto, task.OntoOrder = p.Head, p.Landings
	}
	p.begin(now)
	p.move(task, Running)
}

// without costs nothing for the first of a long queue.
func without(queue []*Task, task *Task) []*Task {
	if len(queue) > 0 && queue[0] == task {
		return queue[1:]
	}
	return slices.DeleteFunc(queue, func(other *Task) bool { return other == task })
}

func (p *Plan) begin(now int64) { p.StartedAt = cmp.Or(p.StartedAt, now) }

// next picks the task to start. Work that has been paid for comes before new work.
func (p *Plan) next(fits func(*Task) bool) *Task {
	if !p.Opened || p.Pause != "" || p.Halt.Reason != "" {
		return nil
	}
	if p.MaxParallel > 0 && p.underWay() >= p.MaxParallel {
		return nil
	}
	for _, task := range p.returning {
		if fits(task) && !p.mustGiveWay(task) {
			return task
		}
	}
	backlog := p.Counts[Checking] + p.Counts[Merging] + len(p.returning)
	if p.Trouble != "" || p.Rebuild != nil || backlog >= max(leastBacklog, backlogPerLane*p.Lanes) {
		return nil
	}
	if at := slices.IndexFunc(p.fresh, fits); at >= 0 {
		return p.fresh[at]
	}
	return nil
}

// Slots counts those that the plan's tasks hold.
func (p *Plan) Slots() (count int) {
	for _, task := range p.active {
		if task.HoldsSlot() {
			count++
		}
	}
	return count
}

// underWay counts the tasks that maxParallel bounds. With 1, each task starts on the merged work of the last.
func (p *Plan) underWay() (count int) {
	for _, task := range p.active {
		if task.HoldsSlot() || task.Status == Checking || task.Status == Merging && !p.isHeldBack(task) {
			count++
		}
	}
	return count
}

// mustGiveWay reports whether another task is settling a conflict in one of the same files.
// Settled side by side, all but one would conflict again, and be paid for again.
func (p *Plan) mustGiveWay(task *Task) bool {
	if !task.Unprepared {
		return false
	}
	for _, other := range p.active {
		contestedByOther := func(file string) bool { return slices.Contains(other.Contested, file) }
		if !other.Status.Final() && !other.Asking && !p.isHeldBack(other) && slices.ContainsFunc(task.Contested, contestedByOther) {
			return true
		}
	}
	return false
}

// Turns hands free slots to plans in turn. The zero value is ready.
type Turns struct {
	// line holds the plans that want a slot, the one that has waited longest first.
	line []string
}

// Want records whether a plan has a task to start.
func (t *Turns) Want(planID string, wants bool) {
	place := slices.Index(t.line, planID)
	switch {
	case wants && place < 0:
		t.line = append(t.line, planID)
	case !wants && place >= 0:
		t.line = slices.Delete(t.line, place, place+1)
	}
}

// Len counts the plans that want a slot.
func (t *Turns) Len() int { return len(t.line) }

// Next is the plan whose turn it is. It is empty if none wants a slot.
func (t *Turns) Next() string {
	if len(t.line) == 0 {
		return ""
	}
	return t.line[0]
}

// Served sends a plan that has had a slot to the back of the line.
func (t *Turns) Served(planID string) {
	if slices.Contains(t.line, planID) {
		t.Want(planID, false)
		t.Want(planID, true)
	}
}
