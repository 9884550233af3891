package schedule

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"dshmcp/internal/plan"
)

// world plays a plan at random. A commit is the list of the work in it, and is red if that holds a bad piece,
// or both of a pair that clash.
type world struct {
	t      *testing.T
	random *rand.Rand
	plan   *Plan
	// delayed is work that may report long after it was wanted.
	delayed []Work
	// meddling counts down the times that a caller may still change the plan.
	meddling int
}

func TestEveryPlanEndsWithAGreenHead(t *testing.T) {
	for seed := range uint64(400) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1)), meddling: 12}
		w.plan = Load(Header{
			Repairs: 1, Start: "start", Head: "start", Checked: seed%4 > 0, Reviews: seed%3 == 0, Escalates: seed%5 == 0,
			HasFinalCheck: seed%7 == 0, Queue: Queue{Lanes: 1 + int(seed%6)},
		}, nil, nil)
		w.amend(8)
		for step := 0; !w.plan.Status.Final() || !w.plan.Idle() || w.meddling > 0; step++ {
			if step > 20_000 || w.plan.Idle() && w.plan.Pause == "" && !w.plan.Status.Final() {
				t.Fatalf("seed %d is stuck: %s", seed, describe(w.plan, nil))
			}
			w.step()
			w.verify(seed)
		}
	}
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) amend(tasks int) {
	spec := plan.Spec{Rules: plan.Rules{MaxParallel: w.random.IntN(9)}}
	for _, index := range w.random.Perm(8)[:tasks] {
		task := plan.Task{Name: strconv.Itoa(index), Items: []string{"x", "y", "z"}[:w.random.IntN(4)]}
		if len(task.Items) == 0 && w.chance(50) {
			task.ItemsCommand, task.Rounds = "list", w.random.IntN(4)
		}
		for need := range index {
			if w.chance(15) {
				task.Needs = append(task.Needs, strconv.Itoa(need))
			}
		}
		spec.Tasks = append(spec.Tasks, task)
	}
	w.submit(spec)
}

func (w *world) submit(spec plan.Spec) {
	amended := stored(w.plan)
	if _, err := amended.Amend(spec, 1); err == nil {
		w.plan = amended
	}
}

func (w *world) meddle() {
	w.meddling--
	p := w.plan
	task := p.Tasks[w.random.IntN(len(p.Tasks))]
	switch w.random.IntN(12) {
	case 0:
		p.Cancel(1)
	case 1:
		p.CancelTask(task, 1)
	case 2, 3:
		w.submit(plan.Spec{Drop: []string{task.Name}})
	case 4, 5:
		_ = p.Sync(Rebuilding{Start: "start"}, 1) // it is refused while the plan runs
	case 6:
		p.CheckJoined(Joining{Tree: task.Name, Awaited: w.chance(50)}, 1)
	case 7, 8, 9:
		if task.Round > 0 && !task.Finds && p.TakesRequests(task) {
			_ = p.Request(task, 1) // there is no budget
		}
	default:
		w.amend(1)
	}
}

func (w *world) step() {
	p := w.plan
	all := p.Work()
	switch {
	case p.Pause != "" && w.chance(20):
		w.amend(0)
	case w.meddling > 0 && (w.chance(2) || p.Idle()):
		w.meddle()
	case w.chance(1):
		w.plan = stored(p)
	case len(w.delayed) > 0 && w.chance(10):
		if stale := w.delayed[w.random.IntN(len(w.delayed))]; !p.Expects(stale) {
			p.Apply(stale, Passed{Tree: "bad"}, 1)
		}
	case p.WantsSlot() && w.chance(50):
		w.verifyNeeds(p.next(func(*Task) bool { return true }))
		p.Admit(Room{Hub: {Slots: 1}}, 1)
	case len(all) > 0:
		work := all[w.random.IntN(len(all))]
		w.delayed = append(w.delayed, work)
		p.Apply(work, w.outcome(work), 1)
	}
}

func (w *world) outcome(work Work) Event {
	switch {
	case work.Kind == Merge:
		return w.merge(w.plan.TrialOf(work))
	case work.Kind == FinalCheck, work.Kind == CheckJoined:
		return Checked{}
	case work.Kind == Rebuild && w.chance(90):
		return w.rebuild()
	case work.Kind != Rebuild && (!work.IsOfTask() || work.Kind == Tidy):
		return Done{}
	case work.Kind == Rebuild, w.chance(2):
		return Broke{GaveUp: w.chance(50)}
	case work.Kind == Find:
		return Found{Items: []FoundItem{{"x", strconv.Itoa(w.random.IntN(3))}, {"y", ""}}[:w.random.IntN(3)]}
	case work.Kind == Prepare:
		return Prepared{}
	case work.Kind == Run && w.chance(10):
		return CutOff{Pause: []string{"", "quota"}[w.random.IntN(2)]}
	case work.Kind == Run && w.plan.Tasks[work.Position].Cause == Review:
		return Reviewed{Approve: w.chance(85)}
	case work.Kind == Run:
		return Quiet{}
	case w.chance(10):
		return Rejected{}
	}
	kind := []string{"bad", "left", "right", "good"}[min(w.random.IntN(12), 3)]
	tree := fmt.Sprintf("%s-%d-%d", kind, work.Position, work.Step)
	return Passed{Tree: tree, Files: []string{"file"}, Judged: Change{To: tree}}
}

func (w *world) isRed(commit string) bool {
	clashes := strings.Contains(commit, "left") && strings.Contains(commit, "right")
	return w.plan.Checked && (strings.Contains(commit, "bad") || clashes)
}

// pieceOf is the work that a change adds.
func pieceOf(change Change) string { return strings.TrimPrefix(change.To, change.From) }

func (w *world) merge(trial Trial) Merged {
	result, commit := Merged{Conflicts: map[int][]string{}}, trial.Base
	for _, position := range trial.Tasks {
		task := w.plan.Tasks[position]
		if w.chance(10) {
			result.Conflicts[position] = []string{"file"}
			continue
		}
		for _, change := range task.Unlanded {
			commit += pieceOf(change)
		}
		if len(task.Unlanded) == 0 {
			commit += " " + task.Tree
		}
		result.Commits = append(result.Commits, commit)
	}
	if w.isRed(commit) {
		result.Red = &Fault{}
	}
	return result
}

func (w *world) rebuild() Rebuilt {
	result := Rebuilt{Head: "start", Landed: map[int][]Change{}, Out: map[int]Setback{}}
	var lastOut []int
	for _, task := range w.plan.ToReplay() {
		if w.chance(15) {
			result.Out[task.Position] = Setback{After: lastOut}
			lastOut = []int{task.Position}
			continue
		}
		for _, change := range task.Landed {
			change.From, change.To = result.Head, result.Head+pieceOf(change)
			result.Landed[task.Position], result.Head = append(result.Landed[task.Position], change), change.To
		}
	}
	return result
}

func (w *world) verifyNeeds(task *Task) {
	for _, need := range w.plan.Needed(task) {
		if task.Round == 0 && need.Status != Completed {
			w.t.Fatalf("%s starts while %s is %s", task.Name, need.Name, need.Status)
		}
	}
}

// verify holds the head to be green, with exactly the work that has landed: that of each completed task, which is
// approved if it has to be, and none of a dropped one.
func (w *world) verify(seed uint64) {
	p, want := w.plan, "start"
	for _, task := range p.Tasks {
		for _, change := range task.Landed {
			want += pieceOf(change)
		}
		isMerged := task.Status == Completed && !task.Finds
		isApproved := !p.Reviews || task.Review != nil && task.Review.Approve
		switch {
		case isMerged && (len(task.Landed) == 0 || len(task.Unlanded) > 0 || !isApproved),
			task.Status == Dropped && len(task.Landed) > 0 && p.Rebuild == nil:
			w.t.Fatalf("seed %d: %+v", seed, task)
		}
	}
	sorted := func(commit string) []string { return slices.Sorted(slices.Values(strings.Fields(commit))) }
	if !slices.Equal(sorted(p.Head), sorted(want)) || w.isRed(p.Head) {
		w.t.Fatalf("seed %d: the head has %v, and landed are %v", seed, sorted(p.Head), sorted(want))
	}
}

func TestChainLongerThanTheLimitIsRefused(t *testing.T) {
	for length, refused := range map[int]bool{plan.MaxDepth: false, plan.MaxDepth + 1: true} {
		tasks := []plan.Task{{}}
		for i := 1; i < length; i++ {
			tasks = append(tasks, plan.Task{Needs: []string{strconv.Itoa(i)}})
		}
		if _, err := Load(Header{}, nil, nil).Amend(plan.Spec{Tasks: tasks}, 1); (err != nil) != refused {
			t.Errorf("a chain of %d gave %v", length, err)
		}
	}
}
