package schedule

import (
	"slices"

	"dshmcp/internal/base/brief"
)

// Batch returns the tasks that the present Merge tries, in order.
func (p *Plan) Batch() (tasks []*Task) {
	for _, position := range p.Batches[0] {
		tasks = append(tasks, p.Tasks[position])
	}
	return tasks
}

// awaitsMore reports whether other tasks may be about to join the next batch.
func (p *Plan) awaitsMore() bool { return p.Checked && p.Counts[Running]+p.Counts[Checking] > 0 }

// gathered ends a short wait for more tasks. There is another for as long as they keep coming.
func (p *Plan) gathered() {
	p.Gatherings++
	keepComing := p.Stirred || p.Counts[Checking] > 0
	p.Stirred = false
	if !keepComing || p.Gatherings >= maxGatherings {
		p.formBatch()
	}
}

// formBatch takes all the tasks that are ready, once the last batch has been dealt with.
func (p *Plan) formBatch() {
	if len(p.Batches) > 0 || p.Counts[Merging] == 0 {
		return
	}
	ready := slices.DeleteFunc(inOrder(p.active), func(task *Task) bool { return task.Status != Merging })
	// The first of a batch wins a conflict, so those that have lost most often go first.
	slices.SortStableFunc(ready, func(a, b *Task) int { return b.Clashes - a.Clashes })
	var batch []int
	for _, task := range ready {
		batch = append(batch, task.Position)
	}
	p.Batches, p.Gatherings, p.Stirred = [][]int{batch}, 0, false
	p.Step++
}

// merged is the only place where the head moves.
func (p *Plan) merged(result Merged) {
	var tried, leftOut []*Task
	for _, task := range p.Batch() {
		if result.Conflicts[task.Position] == nil {
			tried = append(tried, task)
		} else {
			leftOut = append(leftOut, task)
		}
	}
	p.Batches = p.Batches[1:]
	if result.Red != nil {
		// Those that were left out wait for a later batch: what they conflict with may never land.
		p.turnedRed(tried, result)
		return
	}
	p.Head = result.Head
	for _, task := range tried {
		p.complete(task)
	}
	for _, task := range leftOut {
		files := result.Conflicts[task.Position]
		reason := "its changes conflict with merged work in " + brief.List(files)
		p.sendBack(task, Clash, Fault{Reason: reason, Files: files})
	}
}

func (p *Plan) turnedRed(tried []*Task, result Merged) {
	switch {
	case len(tried) > 1:
		p.halve(tried)
	case tried[0].Onto == p.Head || result.RedAlone:
		p.sendBack(tried[0], Mend, *result.Red)
	default:
		fault := *result.Red
		fault.Reason += ", though only together with work that was merged meanwhile"
		p.sendBack(tried[0], Clash, fault)
	}
}

func (p *Plan) halve(tasks []*Task) {
	var positions []int
	for _, task := range tasks {
		positions = append(positions, task.Position)
	}
	half := len(positions) / 2
	p.Batches = slices.Insert(p.Batches, 0, positions[:half:half], positions[half:])
}

// splitBrokenBatch narrows a merge that could not be made at all down to the task that breaks it.
func (p *Plan) splitBrokenBatch(fault Fault) {
	tasks := p.Batch()
	p.Batches = p.Batches[1:]
	if len(tasks) > 1 {
		p.halve(tasks)
	} else {
		p.giveUp(tasks[0], Failed, fault)
	}
}

// dropFromBatches voids the present Merge, whose result would hold the task's work.
func (p *Plan) dropFromBatches(task *Task) {
	if slices.ContainsFunc(p.Batches, func(batch []int) bool { return slices.Contains(batch, task.Position) }) {
		p.Batches = nil
		p.Step++
	}
}
