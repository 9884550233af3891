package schedule

import (
	"fmt"
	"slices"
)

// Event is what a piece of Work reports. The set is closed.
type Event interface{ event() }

type (
	// Done ends a Gather, a Close or a Tidy.
	Done struct{}
	// Opened ends an Open whose check passed. With Installed, it did so only after a real install.
	Opened struct{ Installed bool }
	// NeedsSetup ends an Open, a Judge or a Merge that cannot install what a manifest asks for.
	// The same work is due again once the plan is resumed.
	NeedsSetup struct{ Reason string }
	// Prepared ends a Prepare.
	Prepared struct {
		Worktree, Baseline string
		// Conflicts are the files in which a sync has left markers.
		Conflicts []string
		Frozen    []string
	}
	// Progressed says how a Run stands, and does not end it.
	Progressed struct {
		SessionID string
		// Tokens is all that the task's session and its subagents have used.
		Tokens int64
		Asking bool
		// Call changes with each question, approval and urgent report. It is empty while there is none.
		Call string
		// Silent is set once the task has shown no sign of life for long.
		Silent bool
	}
	// Quiet ends a Run whose request completed. It brings the last count of tokens
	// itself, so that work which spends the budget with its final answer still counts.
	Quiet struct {
		Tokens    int64
		Presented []string
		// Blocker is the agent's last report, if that was one.
		Blocker string
	}
	// Slipped ends a Run in which the model made a mistake of form, and says which.
	Slipped struct{ Reason string }
	// CutOff ends a Run that is not at fault: DSH died under it or, with Pause, the provider refuses all work.
	// It also ends a Judge that finds the task's folder deleted.
	CutOff struct {
		Pause string
		// MayPass is set when the provider may well serve the next request.
		MayPass bool
		// Unheard is set when the prompt never reached the model, so that "carry on" would mean nothing.
		Unheard bool
	}
	// Passed ends a Judge. Tree is empty when there is nothing to merge.
	Passed struct {
		Tree string
		// Unchanged is set when the task could have changed files, and has nothing to show.
		Unchanged    bool
		TestsChanged []string
		Artifacts    []string
	}
	// Idle ends a Judge that finds no sign that the task was done.
	Idle struct{}
	// Rejected ends a Judge with a fault that the agent may mend.
	Rejected struct{ Fault }
	// Broke ends any Work with a fault that no repair can mend.
	Broke struct {
		Fault
		// Cancelled is set when the task was cancelled, by a person or by a budget of its own.
		Cancelled bool
	}
	// Merged ends a Merge.
	Merged struct {
		// Conflicts holds the files in conflict of each task that was left out, by position.
		Conflicts map[int][]string
		// Head is the commit with the other tasks' work, if the plan's check passed on that.
		Head string
		// Red is how the check failed.
		Red *Fault
		// RedAlone is set when the one task of a red batch also fails on the head that it started from.
		RedAlone bool
	}
)

func (Done) event()       {}
func (Opened) event()     {}
func (NeedsSetup) event() {}
func (Prepared) event()   {}
func (Progressed) event() {}
func (Quiet) event()      {}
func (Slipped) event()    {}
func (Idle) event()       {}
func (CutOff) event()     {}
func (Passed) event()     {}
func (Rejected) event()   {}
func (Broke) event()      {}
func (Merged) event()     {}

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
	case needsSetup:
		p.Pause, p.NeedsSetup = needs.Reason, true
		p.News++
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
	case isBroken:
		p.splitBrokenBatch(broke.Fault)
	default:
		p.merged(event.(Merged))
	}
}

func (p *Plan) applyToTask(task *Task, event Event) {
	p.touch(task)
	if progress, isProgress := event.(Progressed); isProgress {
		p.progressed(task, progress)
		return
	}
	if task.Status.Final() {
		task.Untidy, task.Stopping = false, false
		p.touch(task)
		return
	}
	p.Stirred = p.Counts[Merging] > 0
	switch event := event.(type) {
	case Prepared:
		task.Worktree, task.Baseline, task.Fault.Files = event.Worktree, event.Baseline, event.Conflicts
		task.Frozen, task.Unprepared = event.Frozen, false
	case Quiet:
		task.Presented, task.Blocker = event.Presented, event.Blocker
		p.move(task, Checking)
		p.spend(task, event.Tokens)
	case CutOff:
		p.cutOff(task, event)
	case Slipped:
		p.slipped(task, event.Reason)
	case Idle:
		task.Asked = true
		p.prompt(task, Ask)
	case Passed:
		task.Unchanged, task.TestsChanged, task.Artifacts = event.Unchanged, event.TestsChanged, event.Artifacts
		p.passed(task, event.Tree)
	case Rejected:
		p.sendBack(task, Mend, event.Fault)
	case Broke:
		if event.Cancelled {
			p.giveUp(task, Cancelled, event.Fault)
		} else {
			p.giveUp(task, Failed, event.Fault)
		}
	}
}

func (p *Plan) progressed(task *Task, progress Progressed) {
	task.SessionID = progress.SessionID
	task.Asking = progress.Asking && task.Status == Running
	if progress.Call != "" && progress.Call != task.Call {
		p.Calls++
		task.Call, task.Called = progress.Call, p.Calls
	}
	if progress.Silent && !task.Silent {
		task.Silent = true
		p.tell(task)
	}
	p.spend(task, progress.Tokens)
}

// spend takes in all that a task has used so far.
func (p *Plan) spend(task *Task, tokens int64) {
	if tokens > task.Tokens {
		p.Tokens += tokens - task.Tokens
		task.Tokens = tokens
	}
	if p.overBudget() && p.Halt.Reason == "" {
		p.haltForBudget()
	}
}

func (p *Plan) overBudget() bool { return p.MaxTokens > 0 && p.Tokens >= p.MaxTokens }

// haltForBudget lets the tasks that are being checked or merged go on, since that costs no token.
func (p *Plan) haltForBudget() {
	p.Halt = Fault{Reason: fmt.Sprintf("the plan's maxTokens (%d) is spent", p.MaxTokens)}
	for _, task := range p.Tasks {
		if task.Status == Blocked || task.Status == Queued || task.Status == Running {
			p.cancel(task, p.Halt.Reason)
		}
	}
	p.index()
}

func (p *Plan) passed(task *Task, tree string) {
	task.Tree = tree
	if tree == "" {
		p.complete(task)
	} else {
		p.move(task, Merging)
	}
}

func (p *Plan) cutOff(task *Task, cut CutOff) {
	switch {
	case cut.Pause == "":
		task.Restarts++
	case cut.MayPass && task.Hiccups < maxHiccups:
		task.Hiccups++
	case p.Pause == "":
		p.Pause = cut.Pause
		p.News++
	}
	if task.Restarts > MaxRestarts {
		p.giveUp(task, Failed, Fault{Reason: fmt.Sprintf("DSH stopped %d times while it ran", task.Restarts)})
		return
	}
	if cut.Unheard {
		p.prompt(task, task.Cause)
	} else {
		p.prompt(task, CarryOn)
	}
}

func (p *Plan) slipped(task *Task, reason string) {
	task.Slips++
	task.LastSlip = reason
	if task.Slips > MaxSlips {
		p.giveUp(task, Failed, Fault{Reason: fmt.Sprintf("the model slipped %d times; the last time, %s", task.Slips, reason)})
		return
	}
	p.prompt(task, Slip)
}

// prompt queues one more round that is no repair. Under a halt it could never start.
func (p *Plan) prompt(task *Task, cause Cause) {
	if p.Halt.Reason != "" {
		p.giveUp(task, Cancelled, Fault{Reason: p.Halt.Reason})
		return
	}
	task.Cause = cause
	p.move(task, Queued)
}

// sendBack queues a repair in the task's own session, if it has one left.
func (p *Plan) sendBack(task *Task, cause Cause, fault Fault) {
	spent := cause == Mend && task.Mends >= p.Repairs || cause == Clash && task.Clashes >= MaxClashes
	if spent || p.Halt.Reason != "" {
		p.giveUp(task, Failed, fault)
		return
	}
	if cause == Mend {
		task.Mends++
	} else {
		task.Clashes++
	}
	task.Cause, task.Fault = cause, fault
	// What failed on the head is mended on the head.
	task.Unprepared = task.Status == Merging && (task.Onto != p.Head || len(fault.Files) > 0)
	task.Contested = slices.Compact(slices.Sorted(slices.Values(slices.Concat(task.Contested, fault.Files))))
	p.move(task, Queued)
}

func (p *Plan) giveUp(task *Task, status Status, fault Fault) {
	task.Fault = fault
	p.move(task, status)
	p.tell(task)
	p.skipDependants(task, task)
}

func (p *Plan) tell(task *Task) {
	p.News++
	task.News = p.News
}

// cancel ends one task. The caller rebuilds the index, which still has it in a queue.
func (p *Plan) cancel(task *Task, reason string) {
	task.Stopping = task.Status == Running
	task.Fault = Fault{Reason: reason}
	p.dropFromBatches(task)
	p.move(task, Cancelled)
}

func (p *Plan) endUnfinished(status Status, reason string) {
	for _, task := range p.Tasks {
		switch {
		case task.Status.Final():
		case status == Cancelled:
			p.cancel(task, reason)
		default:
			task.Fault = Fault{Reason: reason}
			p.move(task, status)
		}
	}
	p.index()
}

// Cancel ends every task that has not ended. What has been merged stays on the head.
func (p *Plan) Cancel(now int64) {
	if p.Status.Final() {
		return
	}
	p.Halt, p.Pause = Fault{Reason: "the plan was cancelled"}, ""
	p.endUnfinished(Cancelled, p.Halt.Reason)
	p.settle(now)
}

// SetTrouble records a fault of the host that holds the plan up, or with "" that it has passed.
func (p *Plan) SetTrouble(trouble string, now int64) {
	if p.Status.Final() {
		return
	}
	if trouble != "" && p.Trouble == "" {
		p.News++
	}
	p.Trouble = trouble
	p.settle(now)
}
