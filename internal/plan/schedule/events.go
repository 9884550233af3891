package schedule

// Event is what a piece of Work reports. The set is closed.
type Event interface{ event() }

type (
	// Done ends a Gather, a Close or a Tidy.
	Done struct{}
	// Tidied ends the Tidy of another machine's task.
	Tidied struct{ Copy Copy }
	// Lost ends any work of a task whose machine has been given up, or cannot do it.
	Lost struct{}
	// Opened ends an Open whose check passed. With Installed, it did so only after a real install.
	Opened struct{ Installed bool }
	// NeedsSetup ends an Open, a Judge or a Merge that cannot install what a manifest asks for.
	// The same work is due again once the plan is resumed.
	NeedsSetup struct {
		Reason string
		// OfMachine is set when another machine might be able to.
		OfMachine bool
	}
	// Prepared ends a Prepare.
	Prepared struct {
		Worktree, Baseline string
		// Conflicts are the files in which a sync has left markers.
		Conflicts []string
		Frozen    []string
		// Stayed is set when markers from before kept the worktree from being brought onto the head.
		Stayed bool
	}
	// Progressed says how a Run stands, and does not end it.
	Progressed struct {
		SessionID string
		// OfReviewer is set when the session is not the task's own.
		OfReviewer bool
		// Spend is all that the session and its subagents have used.
		Spend  Spend
		Asking bool
		// Call changes with each question, approval and urgent report. It is empty while there is none.
		Call string
		// Silent is set once the task has shown no sign of life for long.
		Silent bool
	}
	// Quiet ends a Run whose request completed. It brings the last count
	// itself, so that work which spends the budget with its final answer still counts.
	Quiet struct {
		Spend     Spend
		Presented []string
		// Files are those that a task in the workspace has changed, as far as that was measured.
		Files []string
		// Blocker is the agent's last report, if that was one.
		Blocker string
	}
	// Reviewed ends a Run in which a reviewer gave its verdict.
	Reviewed struct {
		Approve    bool     `json:"approve"`
		Objections []string `json:"objections,omitempty"`
		Spend      Spend    `json:"-"`
	}
	// Undecided ends a Run in which a reviewer gave none.
	Undecided struct{}
	// OutOfBudget ends a Run that was stopped for the plan's budget.
	OutOfBudget struct{}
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
		// UnheardRequests counts the last of the callers' requests that did not reach it either.
		UnheardRequests int
	}
	// Passed ends a Judge. Tree is empty when there is nothing to merge.
	Passed struct {
		Tree   string
		Judged Change
		Files  []string
		// Unchanged is set when the task could have changed files, and has nothing to show.
		Unchanged    bool
		TestsChanged []string
		Artifacts    []string
		// Copy has the artifacts of another machine's task.
		Copy Copy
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
		// GaveUp is set when its agent said that it cannot be done.
		GaveUp bool
	}
	// Found ends a Find.
	Found struct {
		Items []FoundItem
		// Tail is what a command that listed nothing said instead.
		Tail string
	}
	// Checked ends a FinalCheck or a CheckJoined. Its Fault is nil for a pass.
	Checked struct{ Fault *Fault }
	// Rebuilt ends a Rebuild.
	Rebuilt struct {
		Head string
		// Landed has each task's work on that head, and Out those whose work it lacks in part or whole, by position.
		Landed map[int][]Change
		Out    map[int]Setback
	}
	// Merged ends a Merge.
	Merged struct {
		// Conflicts holds the files in conflict of each task that was left out, by position.
		Conflicts map[int][]string
		// Commits has one for each of the other tasks, in order, if they are to land and the plan's check passed.
		Commits []string
		// Red is how the check failed.
		Red *Fault
		// RedAlone is set when the task that is to blame fails even on the head that it started from.
		RedAlone bool
	}
)

func (Done) event()        {}
func (Tidied) event()      {}
func (Lost) event()        {}
func (Opened) event()      {}
func (NeedsSetup) event()  {}
func (Prepared) event()    {}
func (Progressed) event()  {}
func (Quiet) event()       {}
func (Slipped) event()     {}
func (Idle) event()        {}
func (CutOff) event()      {}
func (Passed) event()      {}
func (Rejected) event()    {}
func (Broke) event()       {}
func (Merged) event()      {}
func (Reviewed) event()    {}
func (Undecided) event()   {}
func (OutOfBudget) event() {}
func (Found) event()       {}
func (Checked) event()     {}
func (Rebuilt) event()     {}
