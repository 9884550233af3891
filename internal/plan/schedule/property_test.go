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

// world plays a plan at random. A tree is the list of the tasks in it, and is red if it holds a bad one.
type world struct {
	t      *testing.T
	random *rand.Rand
	plan   *Plan
	// delayed is work that may report long after it was wanted.
	delayed []Work
}

func TestEveryPlanEndsWithAGreenHead(t *testing.T) {
	for seed := range uint64(300) {
		w := &world{t: t, random: rand.New(rand.NewPCG(seed, 1))}
		w.plan = Load(Header{Repairs: 1, Start: "start", Head: "start", Checked: seed%2 == 0}, nil, nil)
		w.amend(8)
		for step := 0; !w.plan.Status.Final() || !w.plan.Idle(); step++ {
			if step > 20_000 || w.plan.Idle() && w.plan.Pause == "" {
				t.Fatalf("seed %d is stuck: %s", seed, describe(w.plan, nil))
			}
			w.step()
			w.verify(seed)
		}
	}
}

func (w *world) chance(percent int) bool { return w.random.IntN(100) < percent }

func (w *world) amend(tasks int) {
	spec := plan.Spec{Rules: plan.Rules{MaxParallel: w.random.IntN(5)}}
	for _, index := range w.random.Perm(8)[:tasks] {
		task := plan.Task{Name: strconv.Itoa(index), Items: []string{"x", "y", "z"}[:w.random.IntN(4)]}
		for need := range index {
			if w.chance(25) {
				task.Needs = append(task.Needs, strconv.Itoa(need))
			}
		}
		spec.Tasks = append(spec.Tasks, task)
	}
	amended := stored(w.plan)
	if _, err := amended.Amend(spec, 1); err == nil {
		w.plan = amended
	}
}

func (w *world) step() {
	p := w.plan
	all := p.Work()
	switch {
	case p.Pause != "" && w.chance(20):
		w.amend(0)
	case w.chance(1):
		w.amend(1)
	case w.chance(1) && w.chance(20):
		p.Cancel(1)
	case w.chance(2):
		w.plan = stored(p)
	case len(w.delayed) > 0 && w.chance(10):
		if stale := w.delayed[w.random.IntN(len(w.delayed))]; !p.Expects(stale) {
			p.Apply(stale, Passed{Tree: "bad"}, 1)
		}
	case p.WantsSlot() && w.chance(50):
		w.verifyNeeds(p.next())
		p.Admit(1)
	case len(all) > 0:
		work := all[w.random.IntN(len(all))]
		w.delayed = append(w.delayed, work)
		p.Apply(work, w.outcome(work), 1)
	}
}

func (w *world) outcome(work Work) Event {
	switch {
	case work.Kind == Merge:
		return w.merge()
	case work.Position == OfPlan || work.Kind == Tidy:
		return Done{}
	case w.chance(2):
		return Broke{}
	case work.Kind == Prepare:
		return Prepared{}
	case work.Kind == Run && w.chance(10):
		return CutOff{Pause: []string{"", "quota"}[w.random.IntN(2)]}
	case work.Kind == Run:
		return Quiet{}
	case w.chance(10):
		return Rejected{}
	case w.chance(15):
		return Passed{Tree: "bad"}
	}
	return Passed{Tree: fmt.Sprint("task", work.Position)}
}

func (w *world) merge() Merged {
	result := Merged{Head: w.plan.Head, Conflicts: map[int][]string{}}
	for _, task := range w.plan.Batch() {
		if w.chance(10) {
			result.Conflicts[task.Position] = []string{"file"}
		} else {
			result.Head += " " + task.Tree
		}
	}
	if strings.Contains(result.Head, "bad") {
		result.Red = &Fault{}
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

// verify holds the head to exactly the completed tasks, each once.
func (w *world) verify(seed uint64) {
	want := []string{"start"}
	for _, task := range w.plan.Tasks {
		if task.Status == Completed {
			want = append(want, fmt.Sprint("task", task.Position))
		}
	}
	got := strings.Fields(w.plan.Head)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		w.t.Fatalf("seed %d: the head has %v, and completed are %v", seed, got, want)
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
