// Package schedule decides what a plan does next. It is pure: a Plan takes events and the time,
// and says which Work should be under way. It touches no file, clock or process.
//
// Work is derived from the state and never queued, so a supervisor that starts
// afresh finds the same work as the one that died.
package schedule

import (
	"maps"
	"slices"
)

// Status is where a plan or one of its tasks stands.
type Status string

// A plan is Pending, Running, Waiting, Completed, Failed or Cancelled. A task is never Pending or Waiting.
const (
	Pending Status = "pending"
	Waiting Status = "waiting"
	// Blocked means that a need has not completed.
	Blocked Status = "blocked"
	// Queued means that the task lacks only a slot, for its start or for a repair.
	Queued  Status = "queued"
	Running Status = "running"
	// Checking means that its agent is quiet, and its work is being judged.
	Checking Status = "checking"
	// Merging means that its work has passed, and waits to land on the head.
	Merging   Status = "merging"
	Completed Status = "completed"
	Failed    Status = "failed"
	// Skipped means that the task never started, because a need or the plan's opening failed.
	Skipped   Status = "skipped"
	Cancelled Status = "cancelled"
	// Dropped means that the caller took the task's work out of the plan.
	Dropped Status = "dropped"
)

// Final reports whether the status is an outcome.
func (s Status) Final() bool {
	return s == Completed || s == Failed || s == Skipped || s == Cancelled || s == Dropped
}

// Header is the state of a plan apart from its tasks.
type Header struct {
	Repairs     int `json:"repairs"`
	MaxParallel int `json:"maxParallel,omitempty"`
	Budget
	// These say which rules the plan has for all its tasks.
	Checked       bool `json:"checked,omitempty"`
	HasFinalCheck bool `json:"hasFinalCheck,omitempty"`
	Reviews       bool `json:"reviews,omitempty"`
	Escalates     bool `json:"escalates,omitempty"`

	// Start is the commit that the plan began with, and Head the one it has reached. Both are empty outside Git.
	Start string `json:"start,omitempty"`
	Head  string `json:"head,omitempty"`
	// Opened is set once setup and the plan's check have passed on Start.
	Opened bool `json:"opened,omitempty"`
	// AlwaysInstalls is set if that took a real install, since the checkout's dependency folders were not enough.
	AlwaysInstalls bool `json:"alwaysInstalls,omitempty"`
	// Pinned is set when the plan starts from something other than the checkout's files.
	Pinned bool `json:"pinned,omitempty"`
	Queue
	// Rebuild is set while the head is to be made again, after a drop or for a sync.
	Rebuild *Rebuilding `json:"rebuild,omitempty"`
	// Unrebuilt is why the last of those was given up.
	Unrebuilt Fault `json:"unrebuilt,omitzero"`
	// FormerHeads are those that were made again. Tasks that began on one still need its commits.
	FormerHeads []string `json:"formerHeads,omitempty"`
	// Syncs counts the times that the plan got a new Start.
	Syncs int `json:"syncs,omitempty"`
	// Final is how finalCheck ended on the head. It is nil until then.
	Final *Verdict `json:"final,omitempty"`
	// Joined is the last check that an apply asked for.
	Joined *Joining `json:"joined,omitempty"`
	// Step tells the plan's present Work from its earlier ones.
	Step int `json:"step,omitempty"`

	// Pause is why nothing starts until the plan is resumed.
	Pause string `json:"pause,omitempty"`
	// PausedEarly is set once the plan has paused because its first tasks all failed.
	PausedEarly bool `json:"pausedEarly,omitempty"`
	// NeedsSetup is set when the pause is for want of setup, so that no check can run either.
	NeedsSetup bool `json:"needsSetup,omitempty"`
	// Trouble is a fault of the host, which is tried again by itself.
	Trouble string `json:"trouble,omitempty"`
	// Halt is why the plan was cancelled, or could not open.
	Halt Fault `json:"halt,omitzero"`
	// WasHalted is set once an amendment has lifted a Halt.
	WasHalted bool `json:"wasHalted,omitempty"`
	// Closed is set once an ended plan's own worktree has been removed.
	Closed bool `json:"closed,omitempty"`
	// Discarded is set once its commits have been let go, so that it cannot be amended.
	Discarded Discarded `json:"discarded,omitzero"`

	Status Status         `json:"status"`
	Counts map[Status]int `json:"counts"`
	// Spend is what all the tasks have used, replaced ones and reviews too.
	Spend
	// News rises with each thing that the plan's caller should be told.
	News int `json:"news,omitempty"`
	// Calls rises whenever a task's agent calls for the caller, with a question, an approval or an urgent report.
	Calls int `json:"calls,omitempty"`
	// Times are Unix milliseconds.
	StartedAt int64 `json:"startedAt,omitempty"`
	EndedAt   int64 `json:"endedAt,omitempty"`
}

// TaskCount is the number of tasks, without the replaced ones.
func (h Header) TaskCount() (total int) {
	for _, count := range h.Counts {
		total += count
	}
	return total
}

// Discarded is what is left of a discarded plan's work: the trees between which its diff is kept.
type Discarded struct {
	StartTree string `json:"startTree"`
	HeadTree  string `json:"headTree"`
}

// Plan is the whole state. Its fields are read freely, and changed only by its methods.
type Plan struct {
	Header
	Groups []Group
	Tasks  []*Task

	needs needIndex
	// fresh are the queued tasks that have never run, and returning the other queued ones, each oldest first.
	fresh, returning []*Task
	// active are the tasks that have Work, or wait to be merged.
	active  map[int]*Task
	changed map[int]*Task
	// finders are those that may yet look for items, by their names.
	finders map[string]*Task
}

// Load returns a plan as it was stored. A new one has neither groups nor tasks.
func Load(header Header, groups []Group, tasks []*Task) *Plan {
	p := &Plan{Header: header, Groups: groups, Tasks: tasks, changed: map[int]*Task{}}
	p.index()
	return p
}

// index derives all that is not stored. It is the only step whose cost grows with the plan.
func (p *Plan) index() {
	p.needs = indexNeeds(p.Groups, p.Tasks)
	p.Counts = map[Status]int{}
	p.active = map[int]*Task{}
	p.fresh, p.returning, p.finders = nil, nil, map[string]*Task{}
	for _, task := range p.Tasks {
		if !task.Replaced {
			p.Counts[task.Status]++
		}
		if task.Status == Queued {
			p.enqueue(task)
		}
		if task.Finds && !task.Replaced {
			p.finders[task.Name] = task
		}
		p.noteActivity(task)
	}
}

// TakeChanged returns the tasks that have changed since the last call, for storing.
func (p *Plan) TakeChanged() []*Task {
	tasks := inOrder(p.changed)
	p.changed = map[int]*Task{}
	return tasks
}

func inOrder(tasks map[int]*Task) []*Task {
	return slices.SortedFunc(maps.Values(tasks), func(a, b *Task) int { return a.Position - b.Position })
}

// move is the only way that a task's status changes.
func (p *Plan) move(task *Task, to Status) {
	p.Counts[task.Status]--
	if p.Counts[task.Status] == 0 {
		delete(p.Counts, task.Status)
	}
	p.Counts[to]++
	if !task.Finds && task.Status.Final() != to.Final() {
		p.needs.countOpen(task, to)
	}
	task.Status = to
	task.Asking, task.Cleared = false, false
	if to.Final() && to != Completed && task.Machine != Hub && task.Untidy {
		task.Stopping = true
	}
	if to == Queued {
		p.enqueue(task)
	}
	p.touch(task)
}

func (p *Plan) touch(task *Task) {
	p.changed[task.Position] = task
	p.noteActivity(task)
}

func (p *Plan) noteActivity(task *Task) {
	if task.Untidy && task.Status != Queued || task.Status == Checking || task.Status == Merging {
		p.active[task.Position] = task
	} else {
		delete(p.active, task.Position)
	}
}

func (p *Plan) enqueue(task *Task) {
	if task.Round == 0 {
		p.fresh = append(p.fresh, task)
	} else {
		p.returning = append(p.returning, task)
	}
}
