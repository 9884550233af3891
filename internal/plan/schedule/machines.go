package schedule

import "slices"

// This file decides which machine of a pool gets a task, and what follows when one is lost.

// Hub is the Machine of a task that works where its plan is stored.
const Hub = ""

// After these many losses a task stays on the hub, since it may be their cause.
const (
	maxPaidLosses = 3
	maxLosses     = 10
)

// Room has what each machine can take of one plan, by name. One that it lacks has been given up.
type Room map[string]Capacity

// Capacity is one machine's slots.
type Capacity struct {
	Slots, Taken int
	// Closed keeps it to the tasks that it has already.
	Closed bool
}

func (c Capacity) isFree() bool { return c.Taken < c.Slots }

// HasFreeSlot reports whether any machine has one.
func (r Room) HasFreeSlot() bool {
	for _, capacity := range r {
		if capacity.isFree() {
			return true
		}
	}
	return false
}

// leastBusy spares the hub in a tie, since that also checks what lands.
func (r Room) leastBusy() (best string, found bool) {
	for name, capacity := range r {
		if !capacity.isFree() || capacity.Closed {
			continue
		}
		load, bestLoad := capacity.Taken*r[best].Slots, r[best].Taken*capacity.Slots
		if !found || load < bestLoad || load == bestLoad && name > best {
			best, found = name, true
		}
	}
	return best, found
}

// Loss is a session that a task had to leave behind.
type Loss struct {
	Machine string `json:"machine"`
	// Spend is that session's, with its reviewer's.
	Spend
}

// Copy is the hub's worktree for what a task has left on another machine.
type Copy struct {
	Worktree string
	// Fingerprint tells whether a person has edited it since.
	Fingerprint string
}

// MayTravel reports whether other machines could be of use to the plan now.
func (p *Plan) MayTravel() bool {
	hasWork := p.Counts[Queued]+p.Counts[Blocked]+p.Counts[Merging] > 0
	return hasWork && slices.ContainsFunc(p.Groups, func(group Group) bool { return group.Worktree })
}

// placer returns what finds a queued task its machine.
func (p *Plan) placer(room Room) func(*Task) (machine string, fits bool) {
	leastBusy, anyIsFree := room.leastBusy()
	return func(task *Task) (string, bool) {
		if (task.Round == 0 || task.Unplaced) && p.Groups[task.Group].Worktree {
			return leastBusy, anyIsFree
		}
		// A task whose machine was given up starts only to be told so.
		capacity, isThere := room[task.Machine]
		return task.Machine, capacity.isFree() || !isThere
	}
}

// lose starts a task again in a new session. What it has landed stays.
func (p *Plan) lose(task *Task) {
	spent := Spend{Tokens: task.Tokens + task.Reviewer.Tokens, Cost: task.Cost + task.Reviewer.Cost}
	task.Losses = append(slices.Clip(task.Losses), Loss{Machine: task.Machine, Spend: spent})
	paid := 0
	for _, loss := range task.Losses {
		if loss.Tokens > 0 {
			paid++
		}
	}
	// With a copy of its work on the hub, it goes on there.
	task.Unplaced = task.Worktree == "" && paid < maxPaidLosses && len(task.Losses) < maxLosses
	task.Machine, task.RemoteWorktree, task.Baseline, task.Unprepared = Hub, "", "", true
	task.Round++ // No key of the lost session's may be taken for the next one's.
	task.SessionID, task.Heard, task.Call, task.Silent = "", 0, "", false
	task.TokensBefore, task.Spend = task.TokensBefore-task.Tokens, Spend{}
	task.Mends, task.Slips, task.Hiccups, task.Restarts, task.Asked = 0, 0, 0, 0, false
	task.Fault, task.Contested, task.Review, task.Tree = Fault{}, nil, nil, ""
	task.forgetReviewer()
	p.prompt(task, Start)
}

// CountLost takes in all that a lost session had used when its machine came back and stopped it.
func (p *Plan) CountLost(position, loss int, all Spend, now int64) {
	task := p.Tasks[position]
	task.Losses = slices.Clone(task.Losses)
	p.touch(task)
	p.spend(&task.Losses[loss].Spend, all)
	p.settle(now)
}

// TidyAgain is for a task that ended while its machine was away, and so was never stopped.
func (p *Plan) TidyAgain(position int, now int64) {
	if task := p.Tasks[position]; task.Status.Final() {
		task.Untidy = true
		p.touch(task)
		p.settle(now)
	}
}

// WouldPause reports whether a cut says that the task's DSH can serve no task at all.
func (t *Task) WouldPause(cut CutOff) bool {
	return cut.Pause != "" && (!cut.MayPass || t.Hiccups >= maxHiccups)
}
