package worker

import (
	"context"
	"errors"
	"sync"

	"golang.org/x/sync/semaphore"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// bench is a worktree that no agent sees, in which commits are checked one after another.
// It belongs to one supervisor: the next makes its own, and never trusts what a killed one left.
type bench struct {
	name string
	// worktree is nil until the first check.
	worktree *checkout.Worktree
}

// workshop has the benches of one plan.
type workshop struct {
	// places has one for each bench that there may be.
	places *semaphore.Weighted

	mu   sync.Mutex
	idle []*bench
	// failed are the trees on which the plan's check has failed once, and has not been repeated.
	failed map[string]bool
}

func (w *Worker) workshopOf(planID string) *workshop {
	fresh := &workshop{places: semaphore.NewWeighted(int64(w.MaxChecks)), failed: map[string]bool{}}
	found, _ := w.workshops.LoadOrStore(planID, fresh)
	return found.(*workshop)
}

// borrow gives the bench that was used last, so that no more are made than are needed at once.
func (s *workshop) borrow(ctx context.Context) (b *bench, giveBack func(), err error) {
	if err := s.places.Acquire(ctx, 1); err != nil {
		return nil, nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	b = &bench{name: "plan-check"}
	if last := len(s.idle) - 1; last >= 0 {
		b, s.idle = s.idle[last], s.idle[:last]
	}
	return b, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.idle = append(s.idle, b)
		s.places.Release(1)
	}, nil
}

// swapFailed returns what was noted of a tree before.
func (s *workshop) swapFailed(tree string, failed bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	hadFailed := s.failed[tree]
	delete(s.failed, tree)
	if failed {
		s.failed[tree] = true
	}
	return hadFailed
}

// check returns the steps that judge a commit as a fresh clone of it would.
func (b *bench) check(commit string, use lockUse, command shellCommand) steps {
	return b.afterSetup(commit, use, func(ctx context.Context, try attempt) (*schedule.Fault, error) {
		fault, err := try.run(ctx, command)
		if err == nil && command.name == plansCheck && command.text != "" {
			err = try.Store.AddCheckCounts(ctx, try.a.PlanID, planstore.CheckCounts{Runs: 1})
		}
		return fault, err
	})
}

// afterSetup puts before some steps all that makes the bench a fresh clone of a commit.
func (b *bench) afterSetup(commit string, use lockUse, then steps) steps {
	return func(ctx context.Context, try attempt) (fault *schedule.Fault, err error) {
		if err = b.layOut(ctx, try, commit); err == nil {
			try.worktree = b.worktree
			fault, err = try.setUp(ctx, use)
		}
		if err == nil && fault == nil {
			fault, err = then(ctx, try)
		}
		if fault != nil && try.Git.IsDeleted(*b.worktree) {
			fault, err = nil, plans.MachineFault{Cause: errors.New("the folder of the plan's check was deleted")}
		}
		if err != nil {
			// A command that was cut off may still be writing there.
			err = errors.Join(err, b.remove(ctx, try.Git))
		}
		return fault, err
	}
}

const plansCheck = "the plan's check"

func (b *bench) layOut(ctx context.Context, try attempt, commit string) error {
	if b.worktree != nil && try.Git.IsDeleted(*b.worktree) {
		if err := b.remove(ctx, try.Git); err != nil {
			return err
		}
	}
	if b.worktree != nil {
		return try.Git.Reset(ctx, *b.worktree, commit, try.a.Start, suppliesOf(try.a))
	}
	worktree, err := try.addWorktree(ctx, try.a, b.name, commit)
	if err == nil {
		b.worktree = &worktree
	}
	return err
}

func (b *bench) remove(ctx context.Context, git *checkout.Manager) error {
	worktree := b.worktree
	if b.worktree = nil; worktree == nil {
		return nil
	}
	return git.Destroy(context.WithoutCancel(ctx), *worktree)
}

// lacks names what it lacks of the checkout, which is why most checks fail at the start.
func (b *bench) lacks(git *checkout.Manager) (lacks string) {
	if b.worktree != nil {
		notes, _, _ := git.Notes(*b.worktree)
		for _, note := range notes {
			lacks += "; " + note
		}
	}
	return lacks
}
