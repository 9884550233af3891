package schedule

import (
	"slices"

	"dshmcp/internal/base/brief"
)

// maxOthers bounds the tasks that a repair names.
const maxOthers = 3

// TrialOf returns the trial that a Merge is for.
func (p *Plan) TrialOf(work Work) Trial {
	return p.Trials[slices.IndexFunc(p.Trials, func(trial Trial) bool { return trial.ID == work.Step })]
}

// tried takes in how a trial ended. One that could not be made at all is narrowed down like a red one.
func (p *Plan) tried(work Work, event Event) {
	trial := p.TrialOf(work)
	p.Trials = slices.DeleteFunc(slices.Clone(p.Trials), func(other Trial) bool { return other.ID == trial.ID })
	broke, isBroken := event.(Broke)
	result, _ := event.(Merged)
	// Those that were left out of a red trial wait for another: what they conflict with may never land.
	joined := slices.DeleteFunc(slices.Clone(trial.Tasks), func(position int) bool { return result.Conflicts[position] != nil })
	switch {
	case isBroken && len(trial.Tasks) == 1:
		p.giveUp(p.Tasks[trial.Tasks[0]], Failed, broke.Fault)
	case result.Red != nil && trial.Blames:
		p.blame(p.Tasks[joined[0]], trial, result)
	case result.Red != nil, isBroken:
		// The head may have moved since they passed, so the other lanes get one more look at them.
		if trial.Lands && p.Tasks[joined[0]].Cleared && !p.Resifted {
			p.setCleared(joined, false)
			p.Resifted = true
		}
		p.suspect(trial.Base, joined)
	case trial.Lands:
		p.land(trial, joined, result)
	default:
		p.Sound += len(joined)
		p.setCleared(trial.Tasks, true) // The lander deals with conflicts.
		p.suspect(trial.Base, trial.Rest)
	}
}

// suspect puts the newest first, so that one search is finished before another is begun.
func (p *Plan) suspect(base string, positions []int) {
	if len(positions) > 0 {
		p.Suspects = slices.Concat([]Suspects{{Base: base, Tasks: positions}}, p.Suspects)
	}
}

func (p *Plan) setCleared(positions []int, cleared bool) {
	for _, position := range positions {
		p.Tasks[position].Cleared = cleared
		p.touch(p.Tasks[position])
	}
}

// land moves the head. Only a rebuild does that too.
func (p *Plan) land(trial Trial, joined []int, result Merged) {
	for i, position := range joined {
		task := p.Tasks[position]
		if task.Cleared {
			p.Resifted = false
		} else {
			p.Sound++
		}
		p.Landings++
		task.Landed = append(slices.Clip(task.Landed), Change{From: p.Head, To: result.Commits[i], Order: p.Landings})
		task.Unlanded, task.After, task.NothingNew = nil, nil, true
		p.Head = result.Commits[i]
		p.complete(task)
	}
	for _, position := range trial.Tasks {
		if files := result.Conflicts[position]; files != nil {
			reason := "its changes conflict with merged work in " + brief.List(files)
			p.sendBack(p.Tasks[position], Clash, Fault{Reason: reason, Files: files, Others: p.mergedSince(p.Tasks[position], files)})
		}
	}
	// The head is new to the other half, so what they passed before says nothing now.
	p.setCleared(trial.Rest, false)
	p.suspect(p.Head, trial.Rest)
}

func (p *Plan) blame(task *Task, trial Trial, result Merged) {
	p.Culprits++
	wasInDoubt, fault := task.InDoubt, *result.Red
	task.WasRed, task.InDoubt = true, false
	switch {
	case len(task.Unlanded) > 0:
	case result.RedAlone || task.Onto == trial.Base:
		if wasInDoubt {
			task.Clashes, task.Mends = task.Clashes-1, task.Mends+1
		}
		p.sendBack(task, Mend, fault)
		return
	case !trial.AloneFirst:
		task.InDoubt = true
		p.sendBack(task, Clash, fault)
		return
	}
	fault.Reason += ", though only together with work that was merged meanwhile"
	if others := p.mergedSince(task, nil); len(others) < maxOthers {
		fault.Others = others // Of more, any may be the one.
	}
	p.sendBack(task, Clash, fault)
}

// mergedSince finds a few tasks that have landed since a task's worktree was made. With files, they changed one.
func (p *Plan) mergedSince(task *Task, files []string) (others []int) {
	for _, other := range p.Tasks {
		isNew := other != task && len(other.Landed) > 0 && other.Landed[len(other.Landed)-1].Order > task.OntoOrder
		if isNew && len(others) < maxOthers && (files == nil || sharesAny(other.Files, files)) {
			others = append(others, other.Position)
		}
	}
	return others
}

func sharesAny(some, others []string) bool {
	return slices.ContainsFunc(some, func(one string) bool { return slices.Contains(others, one) })
}
