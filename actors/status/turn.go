package status

import (
	"slices"
	"strings"

	"dshmcp/logtail"
)

// turn is one of DSH's turns. DSH puts whatever arrives into the turn that is open, so it can serve several works.
type turn struct {
	number    int
	startedAt int64
	end       *logtail.TurnEnd

	// works are those that the turn serves now. The first leads it.
	works []*work
	// served also has those that it has left behind.
	served []*work
	// steered are the works that a prompt began in the middle of it.
	steered []*work
	// begun is the work that a prompt began in it, until the turn has gone over to others.
	begun *work
	// woken is set by a message whose sender is not known.
	woken bool
	// stepped is set once the model has been called, and answered while its last reply called no tool.
	stepped, answered bool

	retry     *logtail.Retry // set until a reply arrives
	openCalls []*call
	approvals []logtail.ApprovalAsked
}

func (t *turn) serve(w *work) {
	if slices.Contains(t.works, w) {
		return
	}
	for _, other := range t.works {
		w.meet(other)
	}
	t.works = append(t.works, w)
	t.served = append(t.served, w)
	w.last = t
	w.turns = append(w.turns, t.number)
}

// claim gives the open turn the messages that it has taken from the inbox.
func (h *History) claim(t *turn, messages []logtail.Message) {
	// Once the model has answered, what it goes on to say of other work's news is no part of that answer.
	if t.answered && len(messages) > 0 && h.allForOthers(t, messages) {
		t.works, t.steered, t.begun, t.woken = nil, nil, nil, false
	}
	for _, message := range messages {
		if message.PromptID() != "" {
			h.claimPrompt(t, message)
		} else {
			h.claimNotice(t, message)
		}
	}
}

func (h *History) allForOthers(t *turn, messages []logtail.Message) bool {
	for _, message := range messages {
		owners, known := h.ownersOf(message)
		if !known {
			return false
		}
		for _, owner := range owners {
			if slices.Contains(t.works, h.openPart(owner)) {
				return false
			}
		}
	}
	return true
}

// claimPrompt gives a prompt its work. The prompts that meet in a work's first turn share that work.
func (h *History) claimPrompt(t *turn, message logtail.Message) {
	p := h.prompts[message.PromptID()]
	if p == nil || p.work != nil {
		return
	}
	if slices.Contains(t.works, t.begun) {
		p.work = t.begun
		p.work.prompts = append(p.work.prompts, message)
		return
	}
	p.work = h.begin(t)
	p.work.prompts = []logtail.Message{message}
	h.lastPrompted, t.begun = p.work, p.work
	t.serve(p.work)
	if t.stepped {
		t.steered = append(t.steered, p.work)
		return
	}
	others := t.works[:len(t.works)-1]
	t.works = append([]*work{p.work}, others...)
}

// claimNotice gives the turn to the works that a message from a subagent, job, reminder or goal is for.
func (h *History) claimNotice(t *turn, message logtail.Message) {
	owners, known := h.ownersOf(message)
	if !known {
		t.woken = true
	}
	for _, owner := range owners {
		w := h.continuation(owner, t)
		t.serve(w)
		w.progress.GoalRound = max(w.progress.GoalRound, message.From.Round)
		if command := h.lateCommands[message.From.ID]; command != nil && w != owner {
			w.wokenBy = append(w.wokenBy, command)
		}
	}
	h.release(h.find(unreadResult, message.ID))
	if goal := h.find(armedGoal, logtail.GoalID); goal != nil && len(goal.works) == 0 && message.From.Round > 0 {
		goal.works = slices.Clone(h.worksOf(t))
		h.own(logtail.GoalID, goal.works)
	}
}

// worksOf returns the works that a turn serves, of which there is then at least one.
func (h *History) worksOf(t *turn) []*work {
	switch {
	case len(t.works) > 0:
	case t.woken && h.lastPrompted != nil:
		t.serve(h.continuation(h.lastPrompted, t))
	default:
		t.serve(h.begin(t))
	}
	return t.works
}

func (h *History) applyToTurn(t *turn, event logtail.Event, spent logtail.Tokens) {
	if _, route := event.Data.(logtail.Route); route {
		return
	}
	works := h.worksOf(t)
	t.stepped = true
	for i, w := range works {
		w.led = i == 0
		if w.led || slices.Contains(t.steered, w) {
			w.usage = w.usage.Plus(spent)
		}
		w.record(event)
	}
	switch data := event.Data.(type) {
	case logtail.Reply:
		t.retry, t.answered = nil, true
	case logtail.Retry:
		t.retry = &data
	case logtail.ToolCall:
		t.answered = false
		t.openCalls = append(t.openCalls, &call{ToolCall: data, time: event.Time})
	case logtail.JobStart:
		h.startJob(t, data)
	case logtail.ToolResult:
		h.finishCall(t, data)
	case logtail.ApprovalAsked:
		t.approvals = append(t.approvals, data)
	case logtail.ApprovalDecided:
		t.decide(data)
	}
}

// record keeps what an event of one of the work's turns adds to its outcome.
func (w *work) record(event logtail.Event) {
	switch data := event.Data.(type) {
	case logtail.Reply:
		w.unanswered = strings.TrimSpace(data.Text) == ""
		if !w.unanswered {
			w.text = data.Text
		}
	case logtail.ToolCall:
		w.unanswered = false
		w.counts.ToolCalls++
	case logtail.Todos:
		w.progress.Todos = data
	case logtail.Presented:
		w.deliverables = withDeliverables(w.deliverables, data)
	}
}

// withDeliverables adds files to a list, in which a file that is presented again replaces its earlier entry.
func withDeliverables(list, files []logtail.Deliverable) []logtail.Deliverable {
	for _, file := range files {
		list = slices.DeleteFunc(list, func(earlier logtail.Deliverable) bool { return earlier.Path == file.Path })
		list = append(list, file)
	}
	return list
}

func (t *turn) decide(decision logtail.ApprovalDecided) {
	i := slices.IndexFunc(t.approvals, func(asked logtail.ApprovalAsked) bool { return asked.ID == decision.ID })
	if i < 0 {
		return
	}
	if asked := t.approvals[i]; decision.Outcome == "rejected" {
		for _, w := range t.works {
			w.rejections = append(w.rejections, Rejection{ToolName: asked.ToolName, Reason: asked.Reason})
		}
	}
	t.approvals = slices.Delete(t.approvals, i, i+1)
}

func (h *History) endTurn(t *turn, end logtail.TurnEnd) {
	if len(t.served) == 0 {
		h.worksOf(t)
	}
	if len(t.works) > 0 {
		t.works[0].led = true
	}
	for _, w := range h.openAmong(t.served) {
		w.endedAt, w.directory = h.now, h.directory
	}
	t.end, t.openCalls, t.approvals = &end, nil, nil
	if end.Kind == "completed" {
		return
	}
	if stoppedWithDSH(end) {
		h.interrupt()
		return
	}
	h.parkResults(t)
	if end.Kind != "blocked" { // which is also how DSH drops a goal's round that a prompt has overtaken
		const why = "DSH stopped the goal when a turn did not complete"
		h.endGoal(&logtail.Failure{Code: "turn-" + end.Kind, Message: why})
	}
}

// stoppedWithDSH reports whether a turn ended because DSH crashed or shut down.
func stoppedWithDSH(end logtail.TurnEnd) bool {
	return end.Kind == "interrupted" || end.Kind == "aborted" && end.Cause == "disposed"
}
