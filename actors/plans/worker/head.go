package worker

import (
	"context"
	"errors"
	"slices"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// open proves that the plan can pass before a token is spent.
func (w *Worker) open(ctx context.Context, a assignment) (schedule.Event, error) {
	if a.Terms.Check == "" && a.Terms.Setup == "" && len(a.Terms.Link) == 0 {
		return schedule.Opened{}, nil
	}
	b, giveBack, err := w.workshopOf(a.PlanID).borrow(ctx)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	try := attempt{Worker: w, a: a}
	check := b.check(a.Head, mayUpdate, shellCommand{name: plansCheck, text: a.Terms.Check})
	fault, err := try.confirm(ctx, check)
	if err != nil {
		return nil, err
	}
	try.worktree = b.worktree
	if fault == nil {
		isRid, err := try.getsRidOfStrays(ctx, check)
		return schedule.Opened{Installed: isRid}, err
	}
	fault.Reason += " before any task had run" + b.lacks(w.Git)
	helped, err := try.realInstallHelps(ctx, check)
	if helped {
		return schedule.Opened{Installed: true}, nil
	}
	return schedule.Broke{Fault: *fault}, err
}

// getsRidOfStrays is for packages that the user has installed and no lock file names. They stay only if the check
// cannot do without them even before any task has run.
func (try attempt) getsRidOfStrays(ctx context.Context, check steps) (bool, error) {
	project, err := try.Git.Project(ctx, *try.worktree)
	if err != nil || !project.HasStrays() {
		return false, err
	}
	return try.realInstallHelps(ctx, check)
}

// realInstallHelps is for a project whose install also builds or generates files outside its dependency folders.
func (try attempt) realInstallHelps(ctx context.Context, check steps) (bool, error) {
	if try.a.Terms.Setup != "" {
		return false, nil
	}
	try.a.AlwaysInstalls = true
	installs, err := try.installs(ctx)
	var fault *schedule.Fault
	if len(installs) > 0 {
		fault, err = check(ctx, try)
	}
	if errors.As(err, new(cannotInstall)) {
		return false, nil // The first failure is the one to tell.
	}
	return len(installs) > 0 && fault == nil && err == nil, err
}

// candidate is a commit that a command of the plan's is to judge.
type candidate struct {
	repository   *checkout.Repository
	commit, tree string
	// isBlamed is set if a failure would be held against someone. Otherwise it is only narrowed down.
	isBlamed bool
}

// verdict says how the plan's check ends on a candidate: nil if it passes.
func (w *Worker) verdict(ctx context.Context, a assignment, c candidate) (*schedule.Fault, error) {
	if a.Terms.Check == "" {
		return nil, nil
	}
	return w.unlessPassed(ctx, a, c, shellCommand{name: plansCheck, text: a.Terms.Check})
}

// unlessPassed does not judge again a tree that has passed. Only the plan's own work can vouch for one, since
// only its caches are out of the agents' reach.
func (w *Worker) unlessPassed(ctx context.Context, a assignment, c candidate, command shellCommand) (*schedule.Fault, error) {
	key := a.Terms.PassKey(c.tree)
	if passed, err := w.Store.HasPassed(ctx, a.PlanID, key); err != nil || passed {
		return nil, err
	}
	if w.TryElsewhere != nil && a.Position < schedule.OfPlan {
		a.Trial.Blames = c.isBlamed
		if checked := w.TryElsewhere(ctx, a, c.commit); checked != nil {
			return checked.Fault, nil
		}
	}
	fault, err := w.judgeOnBench(ctx, a, c, command)
	if err == nil && fault == nil && a.Position == schedule.OfPlan {
		err = w.Store.SavePass(ctx, a.PlanID, key)
	}
	return fault, err
}

func (w *Worker) judgeOnBench(
	ctx context.Context, a assignment, c candidate, command shellCommand,
) (fault *schedule.Fault, err error) {
	edits, err := c.repository.Edits(ctx, a.Start, c.commit)
	if err != nil {
		return nil, err
	}
	// A lock file that was stale before the plan began is no fault of its tasks.
	use := mayUpdate
	if hasManifest(edits) {
		use = mustMatch
	}
	workshop := w.workshopOf(a.PlanID)
	b, giveBack, err := workshop.borrow(ctx)
	if err != nil {
		return nil, err
	}
	defer giveBack()
	try, check := attempt{Worker: w, a: a}, b.check(c.commit, use, command)
	hasFailed := workshop.swapFailed(c.tree, false)
	switch {
	case c.isBlamed && hasFailed:
		return try.repeatAlone(ctx, check)
	case c.isBlamed:
		return try.confirm(ctx, check)
	}
	fault, err = check(ctx, try)
	workshop.swapFailed(c.tree, fault != nil)
	if err == nil && fault == nil && hasFailed {
		err = w.Store.AddCheckCounts(ctx, a.PlanID, planstore.CheckCounts{Flaky: 1})
	}
	return fault, err
}

// finalCheck runs on the head, unless all the plan's work was done in the workspace itself.
func (w *Worker) finalCheck(ctx context.Context, a assignment) (schedule.Event, error) {
	command := shellCommand{name: "finalCheck", text: a.Terms.FinalCheck}
	isMerged := func(group schedule.Group) bool { return group.Worktree && !group.ReadOnly }
	if a.Start == "" || slices.ContainsFunc(a.Groups, writesInWorkspace) && !slices.ContainsFunc(a.Groups, isMerged) {
		fault, err := attempt{Worker: w, a: a}.confirm(ctx, func(ctx context.Context, try attempt) (*schedule.Fault, error) {
			return try.run(ctx, command)
		})
		return schedule.Checked{Fault: fault}, err
	}
	if a.Terms.Check == "" {
		return w.checkCommit(ctx, a, a.Head, command, w.unlessPassed)
	}
	return w.checkCommit(ctx, a, a.Head, command, w.judgeOnBench)
}

func writesInWorkspace(group schedule.Group) bool { return !group.Worktree && !group.ReadOnly }

// checkJoined judges what an apply would leave.
func (w *Worker) checkJoined(ctx context.Context, a assignment) (schedule.Event, error) {
	command := shellCommand{name: plansCheck, text: a.Terms.Check}
	if command.text == "" {
		command = shellCommand{name: "finalCheck", text: a.Terms.FinalCheck}
	}
	return w.checkCommit(ctx, a, a.Joined.Commit, command, w.unlessPassed)
}

// try judges a commit for the hub.
func (w *Worker) try(ctx context.Context, a assignment) (schedule.Event, error) {
	command := shellCommand{name: plansCheck, text: a.Terms.Check}
	return w.checkCommit(ctx, a, a.Head, command, w.judgeOnBench)
}

func (w *Worker) checkCommit(
	ctx context.Context, a assignment, commit string, command shellCommand,
	judge func(context.Context, assignment, candidate, shellCommand) (*schedule.Fault, error),
) (schedule.Event, error) {
	repository, err := w.Git.Open(ctx, a.Terms.Workspace)
	if err != nil {
		return nil, err
	}
	defer repository.Close()
	tree, err := treeOf(ctx, repository, commit)
	if err != nil {
		return nil, err
	}
	isBlamed := a.Kind != schedule.Try || a.Trial.Blames
	fault, err := judge(ctx, a, candidate{repository: repository, commit: commit, tree: tree, isBlamed: isBlamed}, command)
	return schedule.Checked{Fault: fault}, err
}
