package plans

import "dshmcp/internal/plan/schedule"

// To the scheduler.
type (
	// nudge says that a plan may have been submitted or changed.
	nudge struct{}
	// standing is a plan's word on itself, after each of its steps.
	standing struct {
		planID string
		// resident is the name of the actor that speaks.
		resident  string
		revision  int64
		wantsSlot bool
		// freedSlot is set when the step may have made room for a task, and idle when the plan needs no supervisor any more.
		freedSlot, idle bool
	}
	// counted brings the number of delegated tasks at work.
	counted struct {
		delegated int
		err       error
	}
	// offerAnswered ends an offer. With full, no slot was free. With declined, none was that this plan could use.
	offerAnswered struct {
		planID         string
		full, declined bool
	}
	// planFailed says that a plan's actor has panicked, and whether the root has given up on it.
	planFailed struct {
		planID, resident string
		reason           any
		isFinal          bool
	}
	// offerAgain ends a rest after every slot was taken.
	offerAgain struct{}
)

// To a plan.
type (
	// refresh says that another process may have changed the plan, or that a write is to be tried again.
	refresh struct{}
	// offer lets it start a task, here if the tasks of all plans hold fewer slots than this, or else in the pool.
	offer  struct{ slots int }
	report struct {
		work  schedule.Work
		event schedule.Event
	}
	// troubled says that a host fault holds up a task or the offers or, with no reason, no longer does.
	troubled struct {
		source int
		reason string
	}
	reviewTrouble struct{}
	// rested offers a runner for stopping.
	rested struct{ position int }
)

// To a runner.
type (
	// assign replaces its work. A nil Assignment leaves it with none.
	assign    struct{ *Assignment }
	workEnded struct{}
)

func (r report) endsWork() bool {
	_, isProgress := r.event.(schedule.Progressed)
	return !isProgress
}
