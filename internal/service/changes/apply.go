package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/advice"
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// Application asks for tasks' work to be brought into the user's checkout, one task after another.
type Application struct {
	SessionIDs  []string `json:"sessionIds" required:"yes" trim:"yes" split:"yes"`
	DryRun      bool     `json:"dryRun"`
	Force       bool     `json:"force" doc:"Even if not completed or checked."`
	AcceptTests bool     `json:"acceptTests" doc:"Despite testsChanged; ask the user."`
	OnConflict  string   `json:"onConflict" enum:"refuse,sync" doc:"sync: have the agent settle it."`
	Branch      string   `json:"branch" trim:"yes" doc:"Commit to this new branch instead, for a pull request."`
	// Caller is told how a plan ends that the apply has set to work.
	Caller string `json:"-"`
	// Patience is how long to wait for a plan's check, if not as long as a client lets a call take.
	Patience time.Duration `json:"-"`
}

// Apply is for a caller that wants no work applied twice.
func (k *Keeper) Apply(ctx context.Context, a Application) (reply.Applied, error) {
	return k.apply(ctx, a, false)
}

// ApplyAgain also brings what was applied before, and has been undone since.
func (k *Keeper) ApplyAgain(ctx context.Context, a Application) (reply.Applied, error) {
	return k.apply(ctx, a, true)
}

var errNoIDs = errors.New("sessionIds must name at least one task")

// callPatience is well within the minute that most clients give a call.
const callPatience = 20 * time.Second

// applying is one call.
type applying struct {
	*Keeper
	Application
	outcome *reply.Applied
	// deadline is when it stops waiting for checks.
	deadline time.Time
}

// add files what became of a plan.
func (c *applying) add(id string, result checkout.Result, err error) {
	if !errors.Is(err, errStillChecking) {
		c.outcome.Add(id, result, err)
		return
	}
	c.outcome.Checking = append(c.outcome.Checking, id)
	c.outcome.Notes = append(c.outcome.Notes, id+": "+err.Error())
}

// apply takes each task whole or not at all. One that is refused or conflicts does not stop the next.
func (k *Keeper) apply(ctx context.Context, a Application, again bool) (reply.Applied, error) {
	outcome := reply.NewApplied()
	if len(a.SessionIDs) == 0 {
		return outcome, errNoIDs
	}
	a.Caller, a.Patience = cmp.Or(a.Caller, news.TerminalCaller), cmp.Or(a.Patience, callPatience)
	call := &applying{Keeper: k, Application: a, outcome: &outcome, deadline: time.Now().Add(a.Patience)}
	if a.Branch != "" {
		call.toBranch(ctx)
		return outcome, ctx.Err()
	}
	options := checkout.Options{DryRun: a.DryRun, Again: again, Sync: a.OnConflict == "sync"}
	seen := map[string]bool{}
	for _, id := range a.SessionIDs {
		if ctx.Err() != nil {
			return outcome, ctx.Err()
		}
		if planstore.IsID(id) {
			call.add(call.applyPlan(ctx, id, options))
			continue
		}
		task, err := k.store.Resolve(ctx, id)
		if err != nil {
			outcome.Add(id, checkout.Result{}, err)
			continue
		}
		if seen[task.SessionID] {
			continue
		}
		seen[task.SessionID] = true
		var result checkout.Result
		worktree, err := k.actors.RestingWorktree(ctx, task)
		if err == nil && !a.AcceptTests {
			err = k.refuseChangedTestsOf(ctx, task.SessionID)
		}
		if err == nil {
			result, err = k.applyWorktree(ctx, worktree, a.Force, options)
		}
		if err == nil && !a.DryRun {
			k.actors.NoteRead(ctx, task.SessionID)
		}
		outcome.Add(task.SessionID, result, err)
	}
	if a.DryRun && len(outcome.Applied) > 1 {
		outcome.Notes = append(outcome.Notes, "each was tried alone, so they may yet conflict with each other")
	}
	return outcome, nil
}

func (k *Keeper) applyWorktree(
	ctx context.Context, worktree actors.TaskWorktree, force bool, options checkout.Options,
) (checkout.Result, error) {
	if err := k.checkDeliverable(ctx, worktree, force); err != nil {
		return checkout.Result{}, err
	}
	ending := status.Status(worktree.Snapshot.Task.Status)
	ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
	defer cancel()
	result, err := k.git.Apply(ctx, worktree.Worktree, options)
	if ending != status.Completed && len(result.Files) > 0 {
		warning := fmt.Sprintf("the task did not complete: it is %s, so its work may be unfinished", ending)
		result.Notes = append(result.Notes, warning)
	}
	return result, err
}

func (k *Keeper) checkDeliverable(ctx context.Context, worktree actors.TaskWorktree, force bool) error {
	if ending := status.Status(worktree.Snapshot.Task.Status); ending != status.Completed && !force {
		return advice.Add(fmt.Errorf("the task did not complete: it is %s", ending),
			`. Read its work with dsh_read and what "unapplied"; force applies it`)
	}
	active, err := k.store.TasksActiveSince(ctx, worktree.Snapshot.Task.CreatedAt)
	if err != nil {
		return err
	}
	return k.checkNoneWorksIn(ctx, k.usersOf(active)[worktree.Name()])
}

// Unapplied is the patch that an apply would make now.
func (k *Keeper) Unapplied(ctx context.Context, snapshot *actors.Snapshot) (string, error) {
	worktree, err := snapshot.Worktree()
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
	defer cancel()
	return k.git.Unapplied(ctx, worktree.Worktree)
}
