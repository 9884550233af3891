package worker

import (
	"context"
	"errors"
	"slices"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// bench is the one worktree in which a plan's head is checked, so that its cache stays warm.
// It belongs to one supervisor: the next makes its own, and never trusts what a killed one left.
type bench struct {
	worktree checkout.Worktree
	// setUpOn is the tree on which setup last passed, and afterSetup that tree with what setup wrote.
	setUpOn, afterSetup string
}

// manifests are the files whose change calls for running setup again.
var manifests, _ = plan.NewProtection([]string{
	"package.json", "package-lock.json", "npm-shrinkwrap.json", "pnpm-*.yaml", "*.lock", "bun.lockb",
	"go.mod", "go.sum", "go.work", "Cargo.toml", "pyproject.toml", "setup.{py,cfg}", "requirements*.txt", "Pipfile",
	"Gemfile", "composer.json", "pom.xml", "*.gradle", "*.gradle.kts", "*.csproj", "mix.exs", "pubspec.yaml",
})

func (w *Worker) checkOnBench(
	ctx context.Context, a assignment, repository *checkout.Repository, tree string,
) (*schedule.Fault, error) {
	b, err := w.benchOf(ctx, a)
	if err != nil {
		return nil, err
	}
	fault, err := w.layOut(ctx, a, repository, b, tree)
	if err == nil && fault == nil {
		check := shellCommand{name: "the plan's check", text: a.Terms.Check, worktree: &b.worktree}
		fault, err = w.runCommand(ctx, a, check)
	}
	if err != nil {
		// A command that was cut off may still be writing there.
		w.benches.Delete(a.PlanID)
		err = errors.Join(err, w.service.Git().Destroy(context.WithoutCancel(ctx), b.worktree))
	}
	return fault, err
}

func (w *Worker) benchOf(ctx context.Context, a assignment) (*bench, error) {
	if known, found := w.benches.Load(a.PlanID); found {
		return known.(*bench), nil
	}
	worktree, err := w.addWorktree(ctx, a, "plan-check", a.Head)
	if err != nil {
		return nil, err
	}
	b := &bench{worktree: worktree}
	w.benches.Store(a.PlanID, b)
	return b, nil
}

// lackedByBench names what a worktree lacks of the checkout, which is why most checks fail at the start.
func (w *Worker) lackedByBench(planID string) (lacks string) {
	if known, found := w.benches.Load(planID); found {
		notes, _, _ := w.service.Git().Notes(known.(*bench).worktree)
		for _, note := range notes {
			lacks += "; " + note
		}
	}
	return lacks
}

// layOut gives the bench a tree's files, set up.
func (w *Worker) layOut(
	ctx context.Context, a assignment, repository *checkout.Repository, b *bench, tree string,
) (*schedule.Fault, error) {
	git := w.service.Git()
	setUpAlready, err := b.withSetup(ctx, repository, tree)
	if err != nil {
		return nil, err
	}
	if setUpAlready != "" {
		return nil, git.Reset(ctx, b.worktree, setUpAlready)
	}
	b.setUpOn = ""
	if err := git.Reset(ctx, b.worktree, tree); err != nil {
		return nil, err
	}
	afterSetup, fault, err := w.setUp(ctx, a, b.worktree)
	if afterSetup != "" {
		b.setUpOn, b.afterSetup = tree, afterSetup
	}
	return fault, err
}

// withSetup returns a tree with what the last setup wrote, or "" if that does not serve it.
func (b *bench) withSetup(ctx context.Context, repository *checkout.Repository, tree string) (string, error) {
	if b.setUpOn == "" {
		return "", nil
	}
	changes, err := repository.Changes(ctx, b.setUpOn, tree)
	isManifest := func(change checkout.FileChange) bool { return manifests.Covers(change.Path) }
	if err != nil || slices.ContainsFunc(changes, isManifest) {
		return "", err
	}
	merged, err := repository.Merge(ctx, b.setUpOn, b.afterSetup, tree)
	if err != nil || len(merged.Conflicts) > 0 {
		return "", err
	}
	return merged.Tree, nil
}
