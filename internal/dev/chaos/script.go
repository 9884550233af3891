package main

import (
	"fmt"
	"math/rand/v2"
	"time"

	"dshmcp/internal/dev/lab"
)

// kind is the work that a request's agent sets going.
type kind string

const (
	plain      kind = "plain"
	subagents  kind = "subagents"
	goal       kind = "goal"
	background kind = "job"
)

// request is one prompt, and what its client was last told of it.
type request struct {
	label string
	kind  kind
	steps []lab.Step
	// children are the labels of its subagents' scripts.
	children []string
	// isMute is set if the model stops after its reasoning.
	isMute bool

	id   string
	told outcome
}

func (r *request) answer() string {
	if r.isMute {
		return ""
	}
	return "answer to " + r.label
}

func (r *request) followUp() string { return "follow-up to " + r.label }

// newRequests scripts one task. Only its last request sets further work going, because
// the model plays a conversation's newest script in every later turn.
func newRequests(random *rand.Rand, task int) []*request {
	kinds := []kind{plain, plain, subagents, subagents, goal, background}
	last := draw(random, kinds)
	var requests []*request
	if random.IntN(3) == 0 {
		requests = append(requests, newRequest(random, fmt.Sprintf("task %d request 0", task), plain))
	}
	return append(requests, newRequest(random, fmt.Sprintf("task %d request %d", task, len(requests)), last))
}

func newRequest(random *rand.Rand, label string, k kind) *request {
	r := &request{label: label, kind: k}
	reports := 0
	report := func() lab.Step {
		reports++
		return lab.Report("progress", fmt.Sprintf("%s report %d", label, reports))
	}
	for range random.IntN(3) {
		r.steps = append(r.steps, report())
	}
	ending := lab.Say(r.answer())
	switch chance := random.IntN(10); {
	case chance < 2:
		ending = draw(random, failures)
	case chance == 2 && k == plain:
		ending, r.isMute = lab.ReasoningAlone(), true
	}
	switch k {
	case plain:
		r.steps = append(r.steps, ending)
	case subagents:
		child, lastWords := r.subagent(random, label+" child", 1+random.IntN(2))
		r.steps = append(r.steps, child, report().After(lastWords), ending)
	case goal:
		const rounds = 2
		r.steps = append(r.steps, lab.Goal(label, rounds), lab.Say("I will begin."), report(), lab.Say("Half way."))
		if random.IntN(4) == 0 {
			r.steps = append(r.steps, lab.Say("Not finished.")) // so DSH blocks the goal at its limit
		} else {
			r.steps = append(r.steps, lab.CompleteGoal(), ending)
		}
	case background:
		r.steps = append(r.steps, lab.Job("sleep 1"), ending, report().After(lab.JobEnded), lab.Say(r.followUp()))
	}
	slowDown(random, r.steps)
	spoil(random, r.steps, retriedFaults)
	return r
}

// subagent scripts a child that runs a command and, above the last level, waits for a child of its own.
func (r *request) subagent(random *rand.Rand, label string, levels int) (start lab.Step, lastWords string) {
	r.children = append(r.children, label)
	lastWords = "last words of " + label + "."
	steps := []lab.Step{lab.Bash("true"), lab.Say(lastWords)}
	if levels > 1 {
		child, childsWords := r.subagent(random, label+"'s child", levels-1)
		steps = []lab.Step{child, lab.Say(lastWords).After(childsWords)}
	}
	slowDown(random, steps)
	spoil(random, steps, retriedFaults)
	return lab.Subagent(label, steps...), lastWords
}

func slowDown(random *rand.Rand, steps []lab.Step) {
	for i := range steps {
		steps[i].Delay = time.Duration(random.IntN(300)) * time.Millisecond
	}
}
