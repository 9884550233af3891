package schedule

import (
	"cmp"
	"fmt"
	"slices"
)

// This file decides what follows when a task does not simply pass.

// pilotSize is how many failures, before any task has completed, show that the plan itself is wrong.
const pilotSize = 8

const wasCancelled = "the plan was cancelled"

func (p *Plan) cutOff(task *Task, cut CutOff) {
	switch {
	case cut.Pause == "":
		task.Restarts++
	case !task.WouldPause(cut):
		task.Hiccups++
	case task.Machine != Hub && (task.Tokens == 0 || task.Hiccups >= maxHiccups):
		p.lose(task)
		return
	case task.Machine != Hub:
		task.Hiccups++ // The other machines go on, and this one rests for a while.
	case p.Pause == "":
		p.Pause = cut.Pause
		p.News++
	}
	task.Heard -= cut.UnheardRequests
	switch {
	case task.Restarts > MaxRestarts:
		p.giveUp(task, Failed, Fault{Reason: fmt.Sprintf("DSH stopped %d times while it ran", task.Restarts)})
	case cut.Unheard:
		if task.ReviewRound == task.Round {
			task.forgetReviewer() // It has never seen the diff.
		}
		p.prompt(task, task.Cause)
	default:
		p.carryOn(task)
	}
}

func (p *Plan) carryOn(task *Task) {
	if task.Cause == Review {
		p.prompt(task, Review)
	} else {
		p.prompt(task, CarryOn)
	}
}

func (p *Plan) slipped(task *Task, reason string) {
	task.Slips++
	task.LastSlip = reason
	switch {
	case task.Slips > MaxSlips:
		p.giveUp(task, Failed, Fault{Reason: fmt.Sprintf("the model slipped %d times; the last time, %s", task.Slips, reason)})
	case task.Cause == Review:
		p.prompt(task, Review)
	default:
		p.prompt(task, Slip)
	}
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
	switch {
	case cause == Mend && task.Mends >= p.Repairs:
		p.failOrEscalate(task, fault)
		return
	case cause == Clash && task.Clashes >= MaxClashes, p.Halt.Reason != "":
		p.giveUp(task, Failed, fault)
		return
	case cause == Mend:
		task.Mends++
	default:
		task.Clashes++
	}
	task.Cause, task.Fault = cause, fault
	// What failed on the head is mended on the head.
	hasMoved := task.Onto != p.Head || len(fault.Files) > 0
	task.Unprepared = task.Status == Merging && hasMoved || len(task.Unlanded) > 0
	task.Contested = slices.Compact(slices.Sorted(slices.Values(slices.Concat(task.Contested, fault.Files))))
	p.move(task, Queued)
}

func (p *Plan) broke(task *Task, event Broke) {
	switch {
	case event.Cancelled:
		p.giveUp(task, Cancelled, event.Fault)
	case event.GaveUp:
		p.failOrEscalate(task, event.Fault)
	default:
		p.giveUp(task, Failed, event.Fault)
	}
}

// failOrEscalate puts a second attempt in the task's place. One that a caller has taken in hand gets none,
// since a new session would not know what the caller had asked.
func (p *Plan) failOrEscalate(task *Task, fault Fault) {
	mayEscalate := p.Escalates || p.Groups[task.Group].Escalates
	if !mayEscalate || task.Escalated || task.Requests > 0 || p.Halt.Reason != "" {
		p.giveUp(task, Failed, fault)
		return
	}
	task.Fault = fault
	p.move(task, Failed)
	task.Replaced = true
	p.add(&Task{
		Name: task.Name, Family: task.Family, Item: task.Item, Detail: task.Detail, Group: task.Group, Status: Blocked,
		Earlier: &Attempt{task.Position, fault}, Escalated: true,
	})
	p.reassess()
}

// add gives a task its position. The caller rebuilds the index.
func (p *Plan) add(task *Task) {
	task.Position = len(p.Tasks)
	p.Tasks = append(p.Tasks, task)
	p.touch(task)
}

func (p *Plan) giveUp(task *Task, status Status, fault Fault) {
	task.Fault = fault
	p.move(task, status)
	p.tell(task)
	p.skipDependants(task, task)
	p.pauseIfAllFail()
}

func (p *Plan) pauseIfAllFail() {
	moreAreWaiting := len(p.fresh)+p.Counts[Blocked] > 0
	if p.Counts[Failed] == pilotSize && p.Counts[Completed] == 0 && moreAreWaiting && !p.PausedEarly {
		p.Pause = cmp.Or(p.Pause, fmt.Sprintf("the first %d tasks to end have all failed", pilotSize))
		p.PausedEarly = true
	}
}

func (p *Plan) tell(task *Task) {
	p.News++
	task.News = p.News
}

// end stops one task wherever it is. The caller rebuilds the index, which still has it in a queue.
func (p *Plan) end(task *Task, status Status, reason string) {
	task.Stopping = task.Stopping || task.Status == Running
	task.Fault, task.Heard = Fault{Reason: reason}, task.Requests
	p.leaveQueue(task)
	p.move(task, status)
}

func (p *Plan) endUnfinished(status Status, reason string) {
	for _, task := range p.Tasks {
		if !task.Status.Final() {
			p.end(task, status, reason)
		}
	}
	p.index()
}

// Cancel ends every task that has not ended. What has been merged stays on the head.
func (p *Plan) Cancel(now int64) {
	wasResting := p.IsResting()
	if p.Joined.IsPending() {
		p.Joined = nil
	}
	if !wasResting {
		p.Halt, p.Pause = Fault{Reason: wasCancelled}, ""
		p.endUnfinished(Cancelled, wasCancelled)
		p.giveUpRebuild(p.Halt)
	}
	p.settle(now)
}
