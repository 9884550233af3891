package worker

import (
	"cmp"
	"context"
	"slices"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
)

// landing is one commit of a head.
type landing struct {
	task   schedule.Task
	change schedule.Change
}

// rebuilder plays a head's commits again on a start.
type rebuilder struct {
	*Worker
	a          assignment
	repository *checkout.Repository
	startTree  string
	landings   []landing
	// red has the faults of the landings that turn the plan's check red, by their Order.
	red map[int]schedule.Fault
}

// line is one try at the new head.
type line struct {
	landings []landing
	steps    []checkout.Step
	commits  []string
	out      map[int]schedule.Setback
}

// rebuild leaves out whatever conflicts or fails, until the rest passes the plan's check.
func (w *Worker) rebuild(ctx context.Context, a assignment) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	a.Start = cmp.Or(a.Rebuild.Start, a.Start)
	r := &rebuilder{Worker: w, a: a, repository: repository, red: map[int]schedule.Fault{}}
	if r.startTree, err = treeOf(ctx, repository, a.Start); err != nil {
		return nil, err
	}
	for _, task := range a.Batch {
		for _, change := range task.Landed {
			r.landings = append(r.landings, landing{task, change})
		}
	}
	slices.SortFunc(r.landings, func(a, b landing) int { return a.change.Order - b.change.Order })
	for {
		tried, err := r.replay(ctx)
		if err != nil {
			return nil, err
		}
		length, fault, err := r.shortestRed(ctx, tried)
		switch {
		case err != nil:
			return nil, err
		case fault == nil:
			return r.keep(ctx, tried)
		case length == 0:
			fault.Reason += " with none of the plan's work"
			return schedule.Broke{Fault: *fault}, nil
		}
		fault.Reason += ", " + r.circumstance()
		r.red[tried.landings[length-1].change.Order] = *fault
	}
}

func (r *rebuilder) circumstance() string {
	if r.a.Rebuild.Start != "" {
		return "now that the plan is on the user's newer files"
	}
	return "now that another task's work has been dropped"
}

func (r *rebuilder) replay(ctx context.Context) (l line, err error) {
	l.out = map[int]schedule.Setback{}
	var out []schedule.Task
	tree := r.startTree
	for _, next := range r.landings {
		if _, isOut := l.out[next.task.Position]; isOut {
			continue
		}
		merged, err := r.repository.Replay(ctx, tree, changesOf([]schedule.Change{next.change})...)
		if err != nil {
			return l, err
		}
		setback := schedule.Setback{Fault: r.red[next.change.Order], After: r.restsOn(next.task, merged.Conflicts, out)}
		if files := merged.Conflicts; len(files) > 0 {
			reason := "its changes conflict in " + brief.List(files) + ", " + r.circumstance()
			setback.Fault = schedule.Fault{Reason: reason, Files: files}
		}
		if setback.Fault.Reason != "" || len(setback.After) > 0 {
			l.out[next.task.Position], out = setback, append(out, next.task)
			continue
		}
		tree = merged.Tree
		l.landings, l.steps = append(l.landings, next), append(l.steps, checkout.Step{Tree: tree, Message: next.task.Name})
	}
	l.commits, err = r.repository.CommitSteps(ctx, r.a.Start, l.steps)
	return l, err
}

// restsOn finds those of some tasks that one needs, or without whose changes its own conflict.
func (r *rebuilder) restsOn(task schedule.Task, conflicts []string, others []schedule.Task) (positions []int) {
	for _, other := range others {
		isChanged := func(file string) bool { return slices.Contains(other.Files, file) }
		if r.a.Groups[task.Group].IsNeeding(other) || slices.ContainsFunc(conflicts, isChanged) && r.buildsOn(task, other) {
			positions = append(positions, other.Position)
		}
	}
	return positions
}

// buildsOn reports whether a task began, or was brought onto the head, after another had landed.
func (r *rebuilder) buildsOn(task, other schedule.Task) bool {
	return other.Landed[0].Order <= task.OntoOrder
}

// shortestRed returns no fault if the whole line passes. Otherwise length is that of a start of it which fails,
// and is one commit longer than one that passes.
func (r *rebuilder) shortestRed(ctx context.Context, l line) (length int, fault *schedule.Fault, err error) {
	verdict := func(length int) (*schedule.Fault, error) {
		c := candidate{repository: r.repository, commit: r.a.Start, tree: r.startTree, isBlamed: true}
		if length > 0 {
			c.commit, c.tree = l.commits[length-1], l.steps[length-1].Tree
		}
		return r.verdict(ctx, r.a, c)
	}
	green, red := 0, len(l.commits)
	if fault, err = verdict(red); fault == nil || red == 0 {
		return red, fault, err
	}
	if ofStart, err := verdict(0); ofStart != nil || err != nil {
		return 0, ofStart, err
	}
	for red-green > 1 {
		middle := (green + red) / 2
		ofMiddle, err := verdict(middle)
		switch {
		case err != nil:
			return 0, nil, err
		case ofMiddle == nil:
			green = middle
		default:
			red, fault = middle, ofMiddle
		}
	}
	return red, fault, nil
}

func (r *rebuilder) keep(ctx context.Context, l line) (schedule.Event, error) {
	result := schedule.Rebuilt{Head: r.a.Start, Landed: map[int][]schedule.Change{}, Out: l.out}
	for i, kept := range l.landings {
		change := schedule.Change{From: result.Head, To: l.commits[i], Order: kept.change.Order}
		result.Landed[kept.task.Position] = append(result.Landed[kept.task.Position], change)
		result.Head = change.To
	}
	return result, r.repository.ReplacePlan(ctx, r.a.PlanID, r.a.Head, r.a.Start, result.Head)
}
