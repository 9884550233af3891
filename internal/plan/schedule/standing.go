package schedule

// Verdict is how a command ended.
type Verdict struct {
	Passed bool `json:"passed"`
	Fault
}

// Joining is a check of the plan's work together with what the user has done since it began.
type Joining struct {
	Commit string `json:"commit"`
	Tree   string `json:"tree"`
	// Verdict is nil until the check has ended.
	Verdict *Verdict `json:"verdict,omitempty"`
	// Awaited is set once the apply has returned without it. The plan then runs until it has one, which is news.
	Awaited bool `json:"awaited,omitempty"`
}

// IsPending reports whether there is a check, and it has not ended.
func (j *Joining) IsPending() bool { return j != nil && j.Verdict == nil }

// IsResting reports whether the plan has ended, or has only an apply's check to wait for.
func (h Header) IsResting() bool { return h.Status.Final() || h.Joined.IsPending() }

// CheckJoined asks a resting plan for such a check, in place of any other.
func (p *Plan) CheckJoined(joining Joining, now int64) {
	if !p.IsResting() || p.Discarded.HeadTree != "" {
		return
	}
	if p.Joined.IsPending() && p.Joined.Tree == joining.Tree {
		joining.Commit, joining.Awaited = p.Joined.Commit, joining.Awaited || p.Joined.Awaited
	} else {
		p.Step++
	}
	p.Joined, p.Closed = &joining, false
	p.settle(now)
}

// ForgetJoined calls that check off, or drops a verdict that has been told. The next apply then tries afresh.
func (p *Plan) ForgetJoined(now int64) {
	p.Joined = nil
	p.settle(now)
}

// settle ends every step: it starts the work that has become possible, and gives the plan its status.
func (p *Plan) settle(now int64) {
	p.wakeFinders(now)
	p.dispatch(true)
	status := p.standing()
	if status.Final() && !p.Status.Final() {
		p.EndedAt = now
		p.Pause, p.Trouble, p.NeedsSetup = "", "", false
		p.News++
		p.Step++
	}
	p.Status, p.Closed = status, p.Closed && status.Final()
}

func (p *Plan) standing() Status {
	awaitsJoined := p.Joined.IsPending() && p.Joined.Awaited
	switch {
	case p.tasksHaveEnded() && !p.finalCheckIsDue() && !awaitsJoined:
		return p.Outcome()
	case p.Pause != "" || p.Trouble != "":
		return Waiting
	case p.StartedAt == 0:
		return Pending
	}
	return Running
}

// tasksHaveEnded waits for cancelled tasks to stop, so that nothing of an ended plan is running.
func (p *Plan) tasksHaveEnded() bool {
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
	return p.Rebuild == nil
}

// finalCheckIsDue leaves out a plan that was stopped. One that spent its budget with its last answer was not.
func (p *Plan) finalCheckIsDue() bool {
	wasStopped := p.Halt.Reason == wasCancelled || p.Halt.Reason != "" && p.Counts[Cancelled] > 0
	return p.HasFinalCheck && p.Final == nil && p.Opened && !wasStopped && p.tasksHaveEnded()
}

// Outcome is the status of a resting plan.
func (h Header) Outcome() Status {
	allCompleted := h.Counts[Failed]+h.Counts[Skipped]+h.Counts[Cancelled] == 0
	switch {
	case h.Final != nil && !h.Final.Passed:
		return Failed
	case allCompleted && h.HasFinalCheck && h.Final == nil:
		return Cancelled
	case allCompleted:
		return Completed
	case h.Counts[Cancelled] == 0:
	case h.Halt.Reason != "", h.WasHalted && h.Counts[Failed] == 0:
		return Cancelled
	}
	return Failed
}

// SetTrouble records a fault of the host that holds the plan up, or with "" that it has passed.
func (p *Plan) SetTrouble(trouble string, now int64) {
	if p.Status.Final() {
		return
	}
	if trouble != "" && p.Trouble == "" {
		p.News++
	}
	p.Trouble = trouble
	p.settle(now)
}
