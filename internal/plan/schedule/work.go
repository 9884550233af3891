package schedule

// Kind is a kind of Work. Each can be done again after a crash at any point.
type Kind string

// The work of the plan itself.
const (
	// Open runs setup and the plan's check on the head, before any task.
	Open Kind = "open"
	// Gather waits a moment for more tasks to join the next batch.
	Gather Kind = "gather"
	// Merge tries the first batch on the head.
	Merge Kind = "merge"
	// Close removes the worktree in which the head was checked.
	Close Kind = "close"
)

// The work of a task.
const (
	// Prepare makes the task's worktree and runs setup or, for a repair, brings it onto the head.
	Prepare Kind = "prepare"
	// Run sends the round's prompt, and follows it until the task is quiet.
	Run Kind = "run"
	// Judge holds the answer to its schema, the changes to protect, and the folder to the task's check.
	Judge Kind = "judge"
	// Tidy stops and unloads a final task's session, and removes a merged one's worktree.
	Tidy Kind = "tidy"
)

// OfPlan is the Position of the plan's own work.
const OfPlan = -1

// Work is something that should be under way. Two that are equal are the same piece of work.
type Work struct {
	Kind     Kind
	Position int
	// Step is the task's Round, or the plan's Step.
	Step int
}

// Work lists all that should be under way now, at most one for each task and one for the plan.
func (p *Plan) Work() (all []Work) {
	if work, due := p.workAt(OfPlan); due {
		all = append(all, work)
	}
	for _, task := range inOrder(p.active) {
		if work, due := p.workAt(task.Position); due {
			all = append(all, work)
		}
	}
	return all
}

// Idle reports whether the plan needs no supervisor until it is amended.
func (p *Plan) Idle() bool { return !p.WantsSlot() && len(p.Work()) == 0 }

func (p *Plan) workAt(position int) (work Work, due bool) {
	if position == OfPlan {
		work = Work{p.ownKind(), OfPlan, p.Step}
	} else {
		work = Work{p.Tasks[position].kind(), position, p.Tasks[position].Round}
	}
	runsChecks := work.Kind == Open || work.Kind == Judge || work.Kind == Merge
	if runsChecks && p.NeedsSetup {
		return work, false
	}
	return work, work.Kind != ""
}

func (p *Plan) ownKind() Kind {
	switch {
	case p.Closed:
		return ""
	case p.Status.Final():
		return Close
	case !p.Opened:
		return Open
	case len(p.Batches) > 0:
		return Merge
	case p.Counts[Merging] > 0:
		return Gather
	}
	return ""
}

func (j *Task) kind() Kind {
	switch {
	case j.Status == Running && j.Unprepared:
		return Prepare
	case j.Status == Running:
		return Run
	case j.Status == Checking:
		return Judge
	case j.Status.Final() && j.Untidy:
		return Tidy
	}
	return ""
}
