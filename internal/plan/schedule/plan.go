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
)

// Final reports whether the status is an outcome.
func (s Status) Final() bool { return s == Completed || s == Failed || s == Skipped || s == Cancelled }

// Cause is why a task's session is sent a prompt.
type Cause string

const (
	// Start sends the instruction.
	Start Cause = "start"
	// CarryOn follows a turn that a restart of DSH or a pause cut off.
	CarryOn Cause = "carry-on"
	// Mend follows a fault of the task's own work. It counts against the plan's repairs.
	Mend Cause = "mend"
	// Clash follows a fault that another task's merge caused. It has a bound of its own.
	Clash Cause = "clash"
	// Slip follows a turn that a slip of the model ended. It has a bound of its own.
	Slip Cause = "slip"
	// Ask is the one question to a task that changed nothing.
	Ask Cause = "ask"
)

const (
	// MaxClashes bounds the repairs of one task that other tasks' merges cause.
	MaxClashes = 10
	// MaxRestarts bounds how often one task carries on after DSH died under it, since the task may be the cause.
	MaxRestarts = 25
	// MaxSlips bounds how often one task is told to carry on after a slip of the model.
	MaxSlips = 6
	// maxHiccups is how often one task carries on after an error of the provider, before the plan pauses for it.
	maxHiccups = 3
	// maxGatherings bounds how long tasks that are ready wait for others.
	maxGatherings = 10
	// maxBacklog is how many tasks may wait for checks and merges before new ones are held back, as each has a worktree.
	maxBacklog = 64
)

// Fault says what went wrong.
type Fault struct {
	Reason string `json:"reason,omitempty"`
	// Tail is the end of a command's output.
	Tail string `json:"tail,omitempty"`
	// Files are those in conflict.
	Files []string `json:"files,omitempty"`
}

// Header is the state of a plan apart from its tasks.
type Header struct {
	Repairs     int   `json:"repairs"`
	MaxParallel int   `json:"maxParallel,omitempty"`
	MaxTokens   int64 `json:"maxTokens,omitempty"`

	// Start is the commit that the plan began with, and Head the one it has reached. Both are empty outside Git.
	Start string `json:"start,omitempty"`
	Head  string `json:"head,omitempty"`
	// Opened is set once setup and the plan's check have passed on Start.
	Opened bool `json:"opened,omitempty"`
	// AlwaysInstalls is set if that took a real install, since the checkout's dependency folders were not enough.
	AlwaysInstalls bool `json:"alwaysInstalls,omitempty"`
	// Pinned is set when the plan starts from something other than the checkout's files.
	Pinned bool `json:"pinned,omitempty"`
	// Batches are the tasks that are being merged, by position. The first is tried now; the rest are halves of red ones.
	Batches [][]int `json:"batches,omitempty"`
	// Checked is set when the plan has a check, which makes a large batch worth a short wait.
	Checked bool `json:"checked,omitempty"`
	// Gatherings counts those waits for the next batch. Stirred is set when a task has come nearer during the last.
	Gatherings int  `json:"gatherings,omitempty"`
	Stirred    bool `json:"stirred,omitempty"`
	// Step tells the plan's present Work from its earlier ones.
	Step int `json:"step,omitempty"`

	// Pause is why nothing starts until the plan is resumed.
	Pause string `json:"pause,omitempty"`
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
	// Tokens is what all the tasks have used, replaced ones too.
	Tokens int64 `json:"tokens,omitempty"`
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

// Group is a task as it was submitted, before its items were spread. It makes one task, or one for each of its items.
type Group struct {
	Name     string   `json:"name"`
	Needs    []string `json:"needs,omitempty"`
	Worktree bool     `json:"worktree,omitempty"`
	ReadOnly bool     `json:"readOnly,omitempty"`
}

// Task is one piece of a plan, with a session of its own.
type Task struct {
	// Position is its index in the plan. A task that replaces another has a new one.
	Position int    `json:"position"`
	Name     string `json:"name"`
	Item     string `json:"item,omitempty"`
	// Group is the index of its Group. Family is the name under which it is needed with its fellow items.
	Group  int    `json:"group"`
	Family string `json:"family"`
	Status Status `json:"status"`
	// Replaced is set when an amendment has put another task in its place.
	Replaced bool `json:"replaced,omitempty"`

	// Round counts its prompts from 1. A round's prompt is sent once, under a key made of Position and Round.
	Round int   `json:"round,omitempty"`
	Cause Cause `json:"cause,omitempty"`
	// Fault is what the round is to mend, or why the task did not complete.
	Fault    Fault `json:"fault,omitzero"`
	Mends    int   `json:"mends,omitempty"`
	Clashes  int   `json:"clashes,omitempty"`
	Restarts int   `json:"restarts,omitempty"`
	Hiccups  int   `json:"hiccups,omitempty"`
	Slips    int   `json:"slips,omitempty"`
	// LastSlip says what the model did wrong.
	LastSlip string `json:"lastSlip,omitempty"`
	// Asked is set once it has been asked why it changed nothing, and Unchanged if it completed so.
	Asked     bool `json:"asked,omitempty"`
	Unchanged bool `json:"unchanged,omitempty"`
	// Blocker is its agent's last report, if that was one.
	Blocker string `json:"blocker,omitempty"`

	// Unprepared is set while its folder has yet to be made, or brought onto the head.
	Unprepared bool `json:"unprepared,omitempty"`
	// Worktree is the record of its own, once that has been made.
	Worktree string `json:"worktree,omitempty"`
	// Onto is the head that its worktree was last brought onto.
	Onto string `json:"onto,omitempty"`
	// Baseline is how its folder was before its agent began, where that is not simply the head.
	Baseline string `json:"baseline,omitempty"`
	// Frozen are the protected files of the workspace that the sandbox keeps its agent from changing.
	Frozen []string `json:"frozen,omitempty"`
	// Tree is Onto with its work, as last judged.
	Tree string `json:"tree,omitempty"`
	// LeftOut says what a stored task's tree lacks of its work. Today such a task does not complete.
	LeftOut string `json:"leftOut,omitempty"`
	// TestsChanged are the earlier tests that it changed, and that its work does not pass.
	TestsChanged []string `json:"testsChanged,omitempty"`
	// Artifacts are the ignored paths that its agent made in its worktree, and Presented the files that it delivered.
	Artifacts []string `json:"artifacts,omitempty"`
	Presented []string `json:"presented,omitempty"`
	// Contested are the files in which it has met a conflict.
	Contested []string `json:"contested,omitempty"`

	SessionID string `json:"sessionId,omitempty"`
	// Asking is set while its agent waits for an answer or an approval.
	Asking bool `json:"asking,omitempty"`
	// Call names its agent's latest call for the caller, and Called is the plan's Calls at that time.
	Call   string `json:"call,omitempty"`
	Called int    `json:"called,omitempty"`
	Silent bool   `json:"silent,omitempty"`
	Tokens int64  `json:"tokens,omitempty"`
	// News is the plan's News when the task failed or fell silent.
	News int `json:"news,omitempty"`
	// Untidy is set from its first start until its session has been stopped and unloaded.
	Untidy bool `json:"untidy,omitempty"`
	// Stopping is set while a task that was cancelled in mid-run may still be running.
	Stopping  bool  `json:"stopping,omitempty"`
	StartedAt int64 `json:"startedAt,omitempty"`
}

// HoldsSlot reports whether the task counts towards max_running.
func (j *Task) HoldsSlot() bool { return j.Status == Running && !j.Asking || j.Stopping }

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
	p.fresh, p.returning = nil, nil
	for _, task := range p.Tasks {
		if !task.Replaced {
			p.Counts[task.Status]++
		}
		if task.Status == Queued {
			p.enqueue(task)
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
	task.Status = to
	task.Asking = false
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
	if task.Untidy && task.Status != Queued {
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

// settle ends every step: it forms the next batch, and gives the plan its status.
func (p *Plan) settle(now int64) {
	if !p.awaitsMore() {
		p.formBatch()
	}
	status := p.standing()
	if status.Final() && !p.Status.Final() {
		p.EndedAt = now
		p.Pause, p.Trouble, p.NeedsSetup = "", "", false
		p.News++
		p.Step++
	}
	p.Status = status
}

func (p *Plan) standing() Status {
	switch {
	case p.hasEnded():
		return p.outcome()
	case p.Pause != "" || p.Trouble != "":
		return Waiting
	case p.StartedAt == 0:
		return Pending
	}
	return Running
}

// hasEnded waits for cancelled tasks to stop, so that nothing of an ended plan is running.
func (p *Plan) hasEnded() bool {
	for status := range p.Counts {
		if !status.Final() {
			return false
		}
	}
	for _, task := range p.active {
		if task.Stopping {
			return false
		}
	}
	return true
}

func (p *Plan) outcome() Status {
	switch {
	case p.Counts[Failed]+p.Counts[Skipped]+p.Counts[Cancelled] == 0:
		return Completed
	case p.Counts[Cancelled] == 0:
	case p.Halt.Reason != "", p.WasHalted && p.Counts[Failed] == 0:
		return Cancelled
	}
	return Failed
}
