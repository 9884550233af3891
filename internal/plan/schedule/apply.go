package schedule

import "slices"

// maxFiles bounds the names that a task's state keeps.
const maxFiles = 100

// Expects reports whether a piece of work is still wanted. Only then may its events be applied.
func (p *Plan) Expects(work Work) bool {
	current, due := p.workAt(work.Position)
	return due && current == work
}

// Apply takes in what a piece of work reports. A report of work that is no longer wanted changes nothing.
func (p *Plan) Apply(work Work, event Event, now int64) {
	if !p.Expects(work) {
		return
	}
	switch needs, needsSetup := event.(NeedsSetup); {
	case needsSetup && work.Kind == CheckJoined:
		p.applyToPlan(work.Kind, Broke{Fault: Fault{Reason: needs.Reason}})
	case needsSetup:
		p.Pause, p.NeedsSetup = needs.Reason, true
		p.News++
	case work.Kind == Merge:
		p.tried(work, event)
	case work.Position == OfPlan:
		p.applyToPlan(work.Kind, event)
	default:
		p.applyToTask(p.Tasks[work.Position], event)
	}
	p.settle(now)
}

func (p *Plan) applyToPlan(kind Kind, event Event) {
	p.Step++
	broke, isBroken := event.(Broke)
	switch {
	case kind == Close:
		p.Closed = true
	case kind == Gather:
		p.gathered()
	case kind == Open && isBroken:
		p.Halt = broke.Fault
		p.endUnfinished(Skipped, "the plan could not begin")
	case kind == Open:
		p.Opened, p.AlwaysInstalls = true, event == Opened{Installed: true}
	case kind == FinalCheck:
		p.Final = verdictOf(event)
	case kind == CheckJoined:
		joined := *p.Joined
		joined.Verdict = verdictOf(event)
		p.Joined = &joined
	case isBroken:
		p.giveUpRebuild(broke.Fault)
	default:
		p.rebuilt(event.(Rebuilt))
	}
}

func verdictOf(event Event) *Verdict {
	if broke, isBroken := event.(Broke); isBroken {
		return &Verdict{Fault: broke.Fault}
	}
	if fault := event.(Checked).Fault; fault != nil {
		return &Verdict{Fault: *fault}
	}
	return &Verdict{Passed: true}
}

func (p *Plan) applyToTask(task *Task, event Event) {
	p.touch(task)
	if progress, isProgress := event.(Progressed); isProgress {
		p.progressed(task, progress)
		return
	}
	if task.Status.Final() {
		if tidied, isTidied := event.(Tidied); isTidied {
			task.takeCopy(tidied.Copy)
		}
		task.Untidy, task.Stopping = false, false
		task.forgetReviewer()
		p.touch(task)
		return
	}
	if task.kind() == Run && task.Cause != Review {
		task.Heard = task.Requests
		task.forgetReviewer()
	}
	p.Stirred = p.Counts[Merging] > 0
	switch event := event.(type) {
	case Found:
		p.found(task, event)
	case Lost:
		p.lose(task)
	case Prepared:
		task.prepared(event)
	case Quiet:
		task.Presented, task.Blocker = event.Presented, event.Blocker
		task.addFiles(event.Files)
		p.move(task, Checking)
		p.spend(&task.Spend, event.Spend)
	case CutOff:
		p.cutOff(task, event)
	case OutOfBudget:
		p.outOfBudget(task)
	case Slipped:
		p.slipped(task, event.Reason)
	case Idle:
		task.Asked = true
		p.prompt(task, Ask)
	case Passed:
		p.passed(task, event)
	case Reviewed:
		p.reviewed(task, event)
	case Undecided:
		p.undecided(task)
	case Rejected:
		p.sendBack(task, Mend, event.Fault)
	case Broke:
		p.broke(task, event)
	}
}

func (t *Task) prepared(event Prepared) {
	if t.Machine == Hub {
		t.Worktree = event.Worktree
	} else {
		t.RemoteWorktree = event.Worktree
	}
	t.Baseline, t.Fault.Files = event.Baseline, event.Conflicts
	if event.Stayed {
		t.Onto = t.FormerOnto
	}
	t.Frozen, t.Unprepared, t.FormerOnto = event.Frozen, false, ""
	t.Unlanded, t.After, t.NothingNew = nil, nil, false // Its worktree has that work now.
}

func (t *Task) takeCopy(copied Copy) {
	if t.Machine != Hub {
		t.Worktree, t.CopyFingerprint = copied.Worktree, copied.Fingerprint
	}
}

func (t *Task) addFiles(names []string) {
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Files, names))))
	kept := min(len(all), maxFiles)
	t.Files, t.MoreFiles = all[:kept], max(t.MoreFiles, len(all)-kept)
}

func (p *Plan) progressed(task *Task, progress Progressed) {
	if progress.Silent && !task.Silent {
		task.Silent = true
		p.tell(task)
	}
	if progress.OfReviewer {
		p.spend(&task.Reviewer, progress.Spend)
		return
	}
	task.SessionID = progress.SessionID
	task.Asking = progress.Asking && task.Status == Running
	if progress.Call != "" && progress.Call != task.Call {
		p.Calls++
		task.Call, task.Called = progress.Call, p.Calls
	}
	p.spend(&task.Spend, progress.Spend)
}

func (p *Plan) passed(task *Task, event Passed) {
	group := p.Groups[task.Group]
	isApproved := task.Review != nil && task.Review.Approve && task.Judged == event.Judged
	task.Tree, task.Judged = event.Tree, event.Judged
	task.takeCopy(event.Copy)
	task.Unchanged, task.TestsChanged, task.Artifacts = event.Unchanged, event.TestsChanged, event.Artifacts
	if group.Worktree && len(task.Landed) == 0 {
		task.Files, task.MoreFiles = nil, 0
	}
	task.addFiles(event.Files)
	if p.IsReviewed(group) && len(event.Files) > 0 && !isApproved {
		task.Review = nil
		p.prompt(task, Review)
		return
	}
	p.accept(task)
}

// accept takes a task that only the plan's check can still object to.
func (p *Plan) accept(task *Task) {
	if task.Tree == "" {
		p.complete(task)
	} else {
		p.move(task, Merging)
	}
}
