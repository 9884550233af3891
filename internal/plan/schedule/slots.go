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

// WantsSlot reports whether Admit would start a task.
func (p *Plan) WantsSlot() bool { return p.next() != nil }

// Admit starts the next task. The caller has counted the free slots, in the transaction that stores this.
func (p *Plan) Admit(now int64) {
	task := p.next()
	if task == nil {
		return
	}
	p.start(task, now)
	p.settle(now)
}

// start begins a queued task's next round.
func (p *Plan) start(task *Task, now int64) {
	if task.Round == 0 {
		p.fresh = p.fresh[1:]
		task.Cause, task.StartedAt, task.Unprepared, task.Untidy = Start, now, true, true
	} else {
		p.returning = slices.DeleteFunc(p.returning, func(other *Task) bool { return other == task })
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

func (p *Plan) begin(now int64) { p.StartedAt = cmp.Or(p.StartedAt, now) }

// next picks the task to start. Work that has been paid for comes before new work.
func (p *Plan) next() *Task {
	if !p.Opened || p.Pause != "" || p.Halt.Reason != "" {
		return nil
	}
	if p.MaxParallel > 0 && p.underWay() >= p.MaxParallel {
		return nil
	}
	for _, task := range p.returning {
		if !p.mustGiveWay(task) {
			return task
		}
	}
	backlog := p.Counts[Checking] + p.Counts[Merging] + len(p.returning)
	if len(p.fresh) == 0 || p.Trouble != "" || p.Rebuild != nil || backlog >= max(leastBacklog, backlogPerLane*p.Lanes) {
		return nil
	}
	return p.fresh[0]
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
