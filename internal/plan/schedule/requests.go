package schedule

// This file has what a caller can do to one task.

// TakesRequests reports whether the plan would judge and merge more work of a task's.
func (p *Plan) TakesRequests(task *Task) bool {
	return p.Discarded.HeadTree == "" && !task.Replaced && task.Status != Dropped
}

// Request opens a task again, for one more request of a caller's. Like a delegated task, it waits for no slot.
func (p *Plan) Request(task *Task, now int64) error {
	if err := p.refuseIfOverBudget(); err != nil {
		return err
	}
	task.Requests++
	task.Mends, task.Slips, task.StartedAt, task.TokensBefore = 0, 0, now, task.Tokens
	p.touch(task)
	isWithAuthor := task.Status == Running || task.Status == Queued
	if !isWithAuthor || task.Cause == Review {
		p.leaveQueue(task)
		task.Cause, task.Fault = Request, Fault{}
		task.Unprepared = p.Groups[task.Group].Worktree
		task.Untidy, task.Stopping = true, false
		p.move(task, Queued)
	}
	if task.Status == Queued {
		p.start(task, now)
	}
	p.reopen()
	p.settle(now)
	return nil
}

// CancelTask ends one task, unless it has ended. The rest of the plan goes on.
func (p *Plan) CancelTask(task *Task, now int64) {
	if task.Status.Final() {
		return
	}
	p.end(task, Cancelled, "it was cancelled")
	p.index()
	p.tell(task)
	p.skipDependants(task, task)
	p.settle(now)
}
