package worker

import (
	"context"
	"errors"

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
	// failed are the trees on which a failure was not repeated at once.
	failed map[string]bool
}

// headBench is the one on which a plan's head is checked.
func (w *Worker) headBench(planID string) *bench {
	found, _ := w.benches.LoadOrStore(planID, &bench{name: "plan-check", failed: map[string]bool{}})
	return found.(*bench)
}

// check returns the steps that judge a commit as a fresh clone of it would.
func (b *bench) check(commit string, use lockUse, command shellCommand) steps {
	return func(ctx context.Context, try attempt) (fault *schedule.Fault, err error) {
		if err = b.layOut(ctx, try, commit); err == nil {
			try.worktree = b.worktree
			fault, err = try.setUp(ctx, use)
		}
		if err == nil && fault == nil {
			fault, err = try.run(ctx, command)
			if err == nil && command.name == plansCheck && command.text != "" {
				err = try.Store.AddCheckCounts(ctx, try.a.PlanID, planstore.CheckCounts{Runs: 1})
			}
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
