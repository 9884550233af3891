package plans

import (
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// Assignment is a piece of work, with a copy of all that it needs to know of its plan.
type Assignment struct {
	schedule.Work
	PlanID string
	Terms  planstore.Terms
	// Header is the plan's, as the work began.
	schedule.Header

	// Task and Group are set for the work of a task.
	Task  schedule.Task
	Group schedule.Group
	// Related are the tasks that it is told of: those that it needs, that it clashes with, or that have its items.
	Related []Relative

	// Trial is set for a merge.
	Trial schedule.Trial
	// Batch has the tasks of that, or of a rebuild. Groups is set for the latter, and for the final check.
	Batch  []schedule.Task
	Groups []schedule.Group
}

// SuppliesOf is what a plan's worktrees get beyond their commits.
func SuppliesOf(terms planstore.Terms) checkout.Supplies {
	return checkout.Supplies{Link: terms.Link, HasSetup: terms.Setup != "", Toolchain: terms.Toolchain}
}

// Relative names another task.
type Relative struct {
	Name, Item      string
	Position, Group int
}

// Assign describes a piece of a plan's work.
func Assign(held *planstore.Held, work schedule.Work) Assignment {
	plan := held.Plan
	a := Assignment{Work: work, PlanID: held.ID, Terms: held.Terms, Header: plan.Header}
	a.Counts = nil // The plan goes on changing that map.
	switch {
	case work.Kind == schedule.Merge:
		a.Trial = plan.TrialOf(work)
		for _, position := range a.Trial.Tasks {
			a.Batch = append(a.Batch, *plan.Tasks[position])
		}
	case work.Kind == schedule.Rebuild:
		a.Batch, a.Groups = plan.ToReplay(), plan.Groups
	case work.Kind == schedule.FinalCheck:
		a.Groups = plan.Groups
	case work.IsOfTask():
		task := plan.Tasks[work.Position]
		a.Task, a.Group = *task, plan.Groups[task.Group]
		for _, other := range relativesOf(plan, task, work.Kind) {
			a.Related = append(a.Related, Relative{other.Name, other.Item, other.Position, other.Group})
		}
	}
	return a
}

func relativesOf(plan *schedule.Plan, task *schedule.Task, kind schedule.Kind) (relatives []*schedule.Task) {
	switch {
	case kind == schedule.Find:
		return plan.Sources(plan.Groups[task.Group])
	case kind == schedule.Run && task.Cause == schedule.Start:
		return plan.Needed(task)
	}
	for _, position := range task.Fault.Others {
		relatives = append(relatives, plan.Tasks[position])
	}
	return relatives
}
