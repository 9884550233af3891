package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// The merge queue is measured with the real scheduler, in virtual time. Times are in seconds.
const (
	taskTime  = 600
	checkTime = 300
	// A machine has 8 slots, and runs one check at a time. So a repeat with no other check running costs one run.
	slotsPerMachine = 8
	redAloneRate    = 0.05
	redOnNewerRate  = 0.005
	flakyRate       = 0.02
)

func (b *bench) planQueue(context.Context) error {
	const seeds = 5
	for _, machines := range []int{1, 10, 100} {
		for _, flakiness := range []float64{0, flakyRate} {
			var total queueResult
			for seed := range uint64(seeds) {
				result, err := simulateQueue(b.sized(5000), machines, flakiness, seed)
				if err != nil {
					return err
				}
				total = queueResult{total.merged + result.merged, total.failed + result.failed, total.runs + result.runs, total.seconds + result.seconds}
			}
			report(fmt.Sprintf("%d machines, %.0f%% of runs flaky", machines, 100*flakiness),
				"%.1f tasks an hour, %.2f checks a task, %d failed",
				float64(total.merged)*3600/float64(total.seconds), float64(total.runs)/float64(total.merged), total.failed)
		}
	}
	return nil
}

type queueResult struct{ merged, failed, runs, seconds int }

// flaw is what is wrong with a task's work, until its first repair.
type flaw int

const (
	sound flaw = iota
	redAlone
	redOnNewerHead
)

// queueWorld stands for the agents, the checks and the clock.
type queueWorld struct {
	queueResult
	plan      *schedule.Plan
	random    *rand.Rand
	flakiness float64
	flaws     []flaw
	// failedOnce is what the worker remembers: the trees whose failure only has to be repeated.
	failedOnce map[string]bool
	// begun has the work that is under way, and endings what ends at each moment.
	begun   map[schedule.Work]bool
	endings map[int][]ending
	// checksFreeAt has the moment from which each machine can run another check.
	checksFreeAt []int
}

type ending struct {
	work  schedule.Work
	event schedule.Event
}

func simulateQueue(tasks, machines int, flakiness float64, seed uint64) (queueResult, error) {
	w := &queueWorld{
		random: rand.New(rand.NewPCG(seed, 0)), flakiness: flakiness, failedOnce: map[string]bool{},
		begun: map[schedule.Work]bool{}, endings: map[int][]ending{}, checksFreeAt: make([]int, machines),
	}
	entry := plan.Task{Name: "task"}
	for n := range tasks {
		entry.Items = append(entry.Items, strconv.Itoa(n))
		switch draw := w.random.Float64(); {
		case draw < redAloneRate:
			w.flaws = append(w.flaws, redAlone)
		case draw < redAloneRate+redOnNewerRate:
			w.flaws = append(w.flaws, redOnNewerHead)
		default:
			w.flaws = append(w.flaws, sound)
		}
	}
	header := schedule.Header{Start: "start", Head: "start", Repairs: plan.DefaultRepairs, Queue: schedule.Queue{Lanes: machines}}
	w.plan = schedule.Load(header, nil, nil)
	if _, err := w.plan.Amend(plan.Spec{Tasks: []plan.Task{entry}, Rules: plan.Rules{Check: "check"}}, 1); err != nil {
		return queueResult{}, err
	}
	for !w.plan.Status.Final() {
		for free := machines*slotsPerMachine - w.plan.Slots(); free > 0 && w.plan.WantsSlot(); free-- {
			w.plan.Admit(schedule.Room{schedule.Hub: {Slots: 1}}, 1)
		}
		w.beginWork()
		if len(w.endings) == 0 {
			return queueResult{}, errors.New("the plan is stuck")
		}
		for w.endings[w.seconds] == nil {
			w.seconds++
		}
		due := w.endings[w.seconds]
		delete(w.endings, w.seconds)
		for _, ended := range due {
			delete(w.begun, ended.work)
			w.plan.Apply(ended.work, ended.event, 1)
		}
	}
	w.merged, w.failed = w.plan.Counts[schedule.Completed], w.plan.Counts[schedule.Failed]
	return w.queueResult, nil
}

func (w *queueWorld) beginWork() {
	for _, work := range w.plan.Work() {
		if !w.begun[work] {
			w.begun[work] = true
			event, at := w.outcome(work)
			w.endings[at] = append(w.endings[at], ending{work, event})
		}
	}
}

func (w *queueWorld) outcome(work schedule.Work) (event schedule.Event, at int) {
	switch work.Kind {
	case schedule.Open:
		return schedule.Opened{}, w.afterChecks(1)
	case schedule.Gather:
		return schedule.Done{}, w.seconds + 1
	case schedule.Prepare:
		return schedule.Prepared{}, w.seconds
	case schedule.Run:
		if work.Step > 1 {
			w.flaws[work.Position] = sound
		}
		return schedule.Quiet{}, w.seconds + taskTime
	case schedule.Judge:
		return schedule.Passed{Tree: "work"}, w.seconds
	case schedule.Merge:
		before := w.runs
		result := w.try(w.plan.TrialOf(work))
		runs := w.runs - before
		w.runs = before
		return result, w.afterChecks(runs)
	}
	return schedule.Done{}, w.seconds
}

// afterChecks is when some runs, one after another, have ended on the machine that is free first.
func (w *queueWorld) afterChecks(runs int) int {
	first := 0
	for machine, freeAt := range w.checksFreeAt {
		if freeAt < w.checksFreeAt[first] {
			first = machine
		}
	}
	w.runs += runs
	w.checksFreeAt[first] = max(w.checksFreeAt[first], w.seconds) + runs*checkTime
	return w.checksFreeAt[first]
}

// try makes the runs that the worker's merge would.
func (w *queueWorld) try(trial schedule.Trial) (result schedule.Merged) {
	red := &schedule.Fault{Reason: "red"}
	if onto := w.plan.Tasks[trial.Tasks[0]].Onto; trial.AloneFirst && w.fails(onto, trial.Tasks, true) {
		return schedule.Merged{Red: red, RedAlone: true}
	}
	if w.fails(trial.Base, trial.Tasks, trial.Blames) {
		return schedule.Merged{Red: red}
	}
	for _, position := range trial.Tasks {
		result.Commits = append(result.Commits, fmt.Sprint(trial.ID, "/", position))
	}
	return result
}

func (w *queueWorld) fails(base string, positions []int, isBlamed bool) bool {
	isRed, tree := false, fmt.Sprint(base, positions, w.plan.Tasks[positions[0]].Round)
	for _, position := range positions {
		isOnNewer := len(positions) > 1 || base != w.plan.Tasks[position].Onto
		isRed = isRed || w.flaws[position] == redAlone || w.flaws[position] == redOnNewerHead && isOnNewer
	}
	run := func() bool {
		w.runs++
		return isRed || w.random.Float64() < w.flakiness
	}
	if isBlamed {
		return (w.failedOnce[tree] || run()) && run()
	}
	w.failedOnce[tree] = run()
	return w.failedOnce[tree]
}
