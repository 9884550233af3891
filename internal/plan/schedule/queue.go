package schedule

import (
	"math"
	"slices"
)

// This file chooses which tasks meet the plan's check together. One trial, the lander, is made on the head and moves
// it. The others run beside it, and only sort the sound tasks from the culprits.

const (
	// maxGatherings bounds how long tasks that are ready wait for others.
	maxGatherings = 10
	// slackPerLane is how many unsorted tasks a lane may have before checks are dearer than time.
	slackPerLane = 4
	// largeSet is too many suspects to halve while other lanes could help, and enough cleared tasks to be worth a run.
	largeSet = 32
)

// Queue is how the tasks that are Merging stand.
type Queue struct {
	// Lanes is how many checks may run at once.
	Lanes    int        `json:"lanes,omitempty"`
	Trials   []Trial    `json:"trials,omitempty"`
	Suspects []Suspects `json:"suspects,omitempty"`
	// LastTrial is the ID of the newest, and Landings the Order of the newest work on the head.
	LastTrial int `json:"lastTrial,omitempty"`
	Landings  int `json:"landings,omitempty"`
	// Sound and Culprits count the tasks that have passed and failed the plan's check.
	Sound    int `json:"sound,omitempty"`
	Culprits int `json:"culprits,omitempty"`
	// Resifted is set once tasks that had passed on the side have failed on the head, until some land.
	Resifted bool `json:"resifted,omitempty"`
	// Gathering is set while the lander waits for more tasks, and Gatherings counts those waits.
	// Stirred is set when a task has come nearer during the last.
	Gathering  bool `json:"gathering,omitempty"`
	Gatherings int  `json:"gatherings,omitempty"`
	Stirred    bool `json:"stirred,omitempty"`
}

// Trial is one run of the plan's check, on a commit with the work of some tasks. They are named by position.
type Trial struct {
	ID    int    `json:"id"`
	Base  string `json:"base"`
	Tasks []int  `json:"tasks"`
	Lands bool   `json:"lands,omitempty"`
	// Rest is the other half of a red set. It must hold the culprit if this half passes.
	Rest []int `json:"rest,omitempty"`
	// Blames is set when a failure will be held against its one task.
	Blames bool `json:"blames,omitempty"`
	// AloneFirst is set when it matters whether that task fails even on the head that it started from.
	AloneFirst bool `json:"aloneFirst,omitempty"`
}

// Suspects are tasks that failed together on a commit.
type Suspects struct {
	Base  string `json:"base"`
	Tasks []int  `json:"tasks"`
}

func (q Queue) lanes() int { return max(q.Lanes, 1) }

func (q Queue) hasLander() bool {
	return slices.ContainsFunc(q.Trials, func(trial Trial) bool { return trial.Lands })
}

// hasFreeLane keeps one for the lander.
func (q Queue) hasFreeLane() bool {
	if q.hasLander() {
		return len(q.Trials) < q.lanes()
	}
	return len(q.Trials) < q.lanes()-1
}

// batchSize makes a trial as likely to pass as to fail, which tells the most for one run. Until a task has been
// found red there is no bound.
func (q Queue) batchSize() int {
	culprits := q.Culprits
	for _, trial := range q.Trials {
		if len(trial.Rest) > 0 || trial.Blames {
			culprits++ // One is about to be found.
		}
	}
	if culprits == 0 {
		return math.MaxInt
	}
	const benefitOfDoubt = 8
	soundRate := 1 - float64(culprits)/float64(culprits+q.Sound+benefitOfDoubt)
	return max(int(math.Round(math.Log(0.5)/math.Log(soundRate))), 1)
}

// waiting are the tasks that could be put in a trial.
type waiting struct {
	cleared, untried []int
	// hasSlack is set when there are lanes to spare for all that is unsorted.
	hasSlack bool
}

func (p *Plan) findWaiting() (w waiting) {
	taken := make([]bool, len(p.Tasks))
	take := func(positions []int) {
		for _, position := range positions {
			taken[position] = true
		}
	}
	for _, trial := range p.Trials {
		take(trial.Tasks)
		take(trial.Rest)
	}
	for _, suspects := range p.Suspects {
		take(suspects.Tasks)
	}
	var ready []*Task
	unsorted := 0
	for _, task := range p.active {
		if task.Status == Merging && !task.Cleared {
			unsorted++
		}
		if task.Status == Merging && !taken[task.Position] && !p.isHeldBack(task) {
			ready = append(ready, task)
		}
	}
	slices.SortFunc(ready, mergeOrder)
	for _, task := range ready {
		if task.Cleared {
			w.cleared = append(w.cleared, task.Position)
		} else {
			w.untried = append(w.untried, task.Position)
		}
	}
	w.hasSlack = unsorted <= slackPerLane*p.lanes()
	return w
}

// mergeOrder puts those first that have lost most often, since the first of a trial wins a conflict.
func mergeOrder(a, b *Task) int {
	if a.Clashes != b.Clashes {
		return b.Clashes - a.Clashes
	}
	return a.Position - b.Position
}

// dispatch starts the trials that there is room for. With mayGather, the lander may wait for tasks that are near.
func (p *Plan) dispatch(mayGather bool) {
	p.Gathering = false
	if p.Counts[Merging] == 0 || p.hasLander() && !p.hasFreeLane() || p.rebuildIsDue() {
		return
	}
	w := p.findWaiting()
	if p.Checked && w.hasSlack {
		w.untried = slices.DeleteFunc(w.untried, p.tryAloneIfOnceRed)
	}
	if !p.hasLander() {
		p.startLander(&w, mayGather)
	}
	for p.Checked && p.hasFreeLane() {
		size := p.batchSize()
		if at := slices.IndexFunc(p.Suspects, p.isUnsorted); at >= 0 {
			p.narrow(at, false, w.hasSlack)
		} else if len(w.untried) >= size {
			p.startTrial(Trial{Base: p.Head, Tasks: w.untried[:size:size]})
			w.untried = w.untried[size:]
		} else {
			break
		}
	}
}

// tryAloneIfOnceRed keeps a task that may well fail again from turning a batch red.
func (p *Plan) tryAloneIfOnceRed(position int) (isTried bool) {
	isTried = p.Tasks[position].WasRed && p.hasFreeLane() && p.Counts[Merging] > 1
	if isTried {
		p.startTrial(Trial{Base: p.Head, Tasks: []int{position}, Blames: true})
	}
	return isTried
}

// isUnsorted is false for tasks that have each passed on the side. They fail only together, so only the lander
// can narrow them down.
func (p *Plan) isUnsorted(suspects Suspects) bool {
	return slices.ContainsFunc(suspects.Tasks, func(position int) bool { return !p.Tasks[position].Cleared })
}

func (p *Plan) startLander(w *waiting, mayGather bool) {
	clashing := slices.IndexFunc(p.Suspects, func(suspects Suspects) bool { return !p.isUnsorted(suspects) })
	moreAreNear := p.Checked && p.Counts[Running]+p.Counts[Checking] > 0 && len(w.untried) < p.batchSize()
	switch {
	case clashing >= 0:
		p.narrow(clashing, true, false)
	case len(w.cleared) > 0 && (w.hasSlack || len(p.Suspects) == 0 || len(w.cleared) > largeSet):
		p.startTrial(Trial{Base: p.Head, Tasks: w.cleared, Lands: true})
	case len(p.Suspects) > 0:
		p.narrow(0, true, w.hasSlack)
	case len(w.untried) == 0:
	case mayGather && moreAreNear:
		p.Gathering = true
	default:
		size := min(len(w.untried), p.batchSize())
		p.startTrial(Trial{Base: p.Head, Tasks: w.untried[:size:size], Lands: true})
		w.untried, p.Gatherings, p.Stirred = w.untried[size:], 0, false
	}
}

// narrow takes the next step with some suspects. Halving needs the fewest runs, and many parts the least time.
func (p *Plan) narrow(at int, lands, hasSlack bool) {
	suspects := p.Suspects[at]
	p.Suspects = slices.Delete(slices.Clone(p.Suspects), at, at+1)
	count := len(suspects.Tasks)
	start := func(trial Trial) {
		trial.Base, trial.Lands, lands = p.Head, lands, false
		if trial.Blames && !trial.Lands {
			trial.Base = suspects.Base // It is that failure which has to be repeated.
		}
		p.startTrial(trial)
	}
	switch {
	case count == 1:
		start(Trial{Tasks: suspects.Tasks, Blames: true})
	case p.Checked && p.lanes() > 1 && p.isUnsorted(suspects) && (hasSlack || count > largeSet):
		size := (count + p.lanes() - 1) / p.lanes()
		if !hasSlack {
			size = max(size, slackPerLane)
		}
		for part := range slices.Chunk(suspects.Tasks, size) {
			start(Trial{Tasks: part})
		}
	default:
		start(Trial{Tasks: suspects.Tasks[: count/2 : count/2], Rest: suspects.Tasks[count/2:]})
	}
}

func (p *Plan) startTrial(trial Trial) {
	if task := p.Tasks[trial.Tasks[0]]; trial.Blames && task.Onto != trial.Base && len(task.Unlanded) == 0 {
		// That costs a run, so a task's first failure is given the benefit of the doubt while it has repairs left.
		trial.AloneFirst = task.WasRed || task.Mends >= p.Repairs
	}
	p.LastTrial++
	trial.ID = p.LastTrial
	p.Trials = append(slices.Clip(p.Trials), trial)
}

// gathered ends a short wait for more tasks. There is another for as long as they keep coming.
func (p *Plan) gathered() {
	p.Gatherings++
	keepComing := p.Stirred || p.Counts[Checking] > 0
	p.Stirred = false
	if !keepComing || p.Gatherings >= maxGatherings {
		p.dispatch(false)
	}
}

// leaveQueue voids what is known of a task's work together with others'.
func (p *Plan) leaveQueue(task *Task) {
	if task.Status != Merging {
		return
	}
	p.Trials = slices.DeleteFunc(slices.Clone(p.Trials), func(trial Trial) bool {
		return slices.Contains(trial.Tasks, task.Position) || slices.Contains(trial.Rest, task.Position)
	})
	p.Suspects = slices.DeleteFunc(slices.Clone(p.Suspects), func(suspects Suspects) bool {
		return slices.Contains(suspects.Tasks, task.Position)
	})
}
