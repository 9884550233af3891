package schedule

import "slices"

// Kind is a kind of Work. Each can be done again after a crash at any point.
type Kind string

// The work of the plan itself.
const (
	// Open runs setup and the plan's check on the head, before any task.
	Open Kind = "open"
	// Gather waits a moment for more tasks to join the next batch.
	Gather Kind = "gather"
	// Merge makes a Trial.
	Merge Kind = "merge"
	// Rebuild makes the head again, without dropped work or on a new start.
	Rebuild Kind = "rebuild"
	// FinalCheck runs that command once all tasks have ended.
	FinalCheck Kind = "final-check"
	// CheckJoined runs the plan's check for an apply.
	CheckJoined Kind = "check-joined"
	// Close removes the worktrees in which the plan's checks ran.
	Close Kind = "close"
)

// The work of a task.
const (
	// Find lists a finder's items.
	Find Kind = "find"
	// Prepare makes the task's worktree and runs setup or, for a repair, brings it onto the head.
	Prepare Kind = "prepare"
	// Run sends the round's prompts, to the task or to its reviewer, and follows them until the session is quiet.
	Run Kind = "run"
	// Judge holds the answer to its schema, the changes to protect, and the folder to the task's check.
	Judge Kind = "judge"
	// Tidy stops and unloads a final task's session, and removes a merged one's worktree.
	Tidy Kind = "tidy"
)

// Try runs the plan's check on a commit, for a trial of another machine's. No plan lists it as its Work.
const Try Kind = "try"

// OfPlan is the Position of the plan's own work. The trials beside the lander have the positions below it.
const OfPlan = -1

// Work is something that should be under way. Two that are equal are the same piece of work.
type Work struct {
	Kind     Kind
	Position int
	// Step is the task's Round, the trial's ID or the plan's Step.
	Step int
	// Requests is the task's, since a Run has to pass each on.
	Requests int
}

// IsOfTask reports whether Position is a task's.
func (w Work) IsOfTask() bool { return w.Position > OfPlan }

// Work lists all that should be under way now, at most one for each position.
func (p *Plan) Work() (all []Work) {
	add := func(position int) {
		if work, due := p.workAt(position); due {
			all = append(all, work)
		}
	}
	add(OfPlan)
	for _, trial := range p.Trials {
		if !trial.Lands {
			add(trial.position())
		}
	}
	for _, task := range inOrder(p.active) {
		add(task.Position)
	}
	return all
}

// Idle reports whether the plan needs no supervisor until it is amended.
func (p *Plan) Idle() bool { return !p.WantsSlot() && len(p.Work()) == 0 }

func (t Trial) position() int {
	if t.Lands {
		return OfPlan
	}
	return OfPlan - t.ID
}

func (p *Plan) workAt(position int) (work Work, due bool) {
	work = Work{Position: position}
	if work.IsOfTask() {
		task := p.Tasks[position]
		work.Kind, work.Step = task.kind(), task.Round
		if work.Kind == Run {
			work.Requests = task.Requests
		}
	} else if at := slices.IndexFunc(p.Trials, func(trial Trial) bool { return trial.position() == position }); at >= 0 {
		work.Kind, work.Step = Merge, p.Trials[at].ID
	} else if position == OfPlan {
		work.Kind, work.Step = p.ownKind(), p.Step
	}
	lacksSetup := p.NeedsSetup && slices.Contains([]Kind{Open, Judge, Merge, Find, Rebuild, FinalCheck}, work.Kind)
	return work, work.Kind != "" && !lacksSetup
}

func (p *Plan) ownKind() Kind {
	switch {
	case p.Joined.IsPending():
		return CheckJoined
	case p.Closed:
		return ""
	case p.Status.Final():
		return Close
	case !p.Opened:
		return Open
	case p.rebuildIsDue():
		return Rebuild
	case p.Gathering:
		return Gather
	case p.finalCheckIsDue():
		return FinalCheck
	}
	return ""
}

func (t *Task) kind() Kind {
	switch {
	case t.Status == Running && t.Unprepared:
		return Prepare
	case t.Status == Running:
		return Run
	case t.Status == Checking && t.Finds:
		return Find
	case t.Status == Checking:
		return Judge
	case t.Status.Final() && t.Untidy:
		return Tidy
	}
	return ""
}
