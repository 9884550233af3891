package schedule

import "strings"

// maxReminders is how often a reviewer is asked again for its verdict.
const maxReminders = 2

// IsReviewed reports whether the changes of a group's tasks need a reviewer's approval.
func (h Header) IsReviewed(group Group) bool { return !group.ReadOnly && (group.Reviewed || h.Reviews) }

func (p *Plan) reviewed(task *Task, verdict Reviewed) {
	spent := task.Reviewer
	task.forgetReviewer()
	task.Review = &verdict
	if verdict.Approve {
		p.accept(task)
	} else {
		objections := strings.Join(verdict.Objections, "\n")
		p.sendBack(task, Mend, Fault{Reason: "its review did not approve it", Tail: objections, OfReview: true})
	}
	// Counted last, so that an approval which spends the budget still lets the work land.
	p.spend(&spent, verdict.Spend)
}

// undecided takes no verdict for no approval. The author is not sent back, since there is nothing to mend.
func (p *Plan) undecided(task *Task) {
	task.Reminders++
	if task.Reminders <= maxReminders {
		p.prompt(task, Review)
		return
	}
	task.Review = &Reviewed{}
	p.giveUp(task, Failed, Fault{Reason: "its reviewer gave no verdict, and so no approval"})
}

func (t *Task) forgetReviewer() { t.ReviewRound, t.Reminders, t.Reviewer = 0, 0, Spend{} }
