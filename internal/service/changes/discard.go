package changes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/actors"
	"dshmcp/internal/base/advice"
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Discarding asks for tasks' worktrees to be removed.
type Discarding struct {
	SessionIDs []string `json:"sessionIds" required:"yes" trim:"yes" split:"yes"`
	Force      bool     `json:"force" doc:"Even if unapplied."`
	// DryRun only finds what would be refused.
	DryRun bool `json:"-"`
}

// Discard removes tasks' worktrees, branches and DSH workspaces. Their records, usage and diffs stay.
func (k *Keeper) Discard(ctx context.Context, d Discarding) (reply.Discarded, error) {
	outcome := reply.NewDiscarded()
	if len(d.SessionIDs) == 0 {
		return outcome, errNoIDs
	}
	removal := checkout.Removal{Force: d.Force, DryRun: d.DryRun, DropArtifacts: true}
	var tasks []persistence.Task
	for _, id := range d.SessionIDs {
		if planstore.IsID(id) {
			planID, err := k.discardPlanByID(ctx, id, removal)
			outcome.Add(planID, adviseOnWork(err))
			continue
		}
		task, err := k.store.Resolve(ctx, id)
		if err != nil {
			outcome.Add(id, err)
		} else if !slices.Contains(tasks, task) {
			tasks = append(tasks, task)
		}
	}
	remover, err := k.newRemover(ctx, removal)
	if err != nil {
		return outcome, err
	}
	defer k.actors.TidyWorkspaces(context.WithoutCancel(ctx))
	// A task that was branched from another goes before it.
	slices.SortStableFunc(tasks, func(a, b persistence.Task) int { return cmp.Compare(b.CreatedAt, a.CreatedAt) })
	for _, task := range tasks {
		if ctx.Err() != nil {
			return outcome, ctx.Err()
		}
		worktree, err := k.actors.RestingWorktree(ctx, task)
		if err == nil {
			err = k.refuseIfMerged(ctx, task.SessionID)
		}
		if err == nil {
			err = remover.remove(ctx, worktree)
		}
		outcome.Add(task.SessionID, adviseOnWork(err))
	}
	return outcome, nil
}

// refuseIfMerged keeps a caller from thinking that a discard takes a task's work out of its plan.
func (k *Keeper) refuseIfMerged(ctx context.Context, sessionID string) error {
	planID, task, err := k.plans.OwnerOf(ctx, sessionID)
	if len(task.Landed) == 0 {
		return err
	}
	record, err := k.plans.Resolve(ctx, planID)
	if err != nil || record.Header.Discarded.HeadTree != "" {
		return err
	}
	return advice.Add(fmt.Errorf("its work is merged into %s, and a discard would leave it there", planID),
		fmt.Sprintf(". To take it out, give dsh_plan that planId and drop [%q], or run dshmcp plan --drop", task.Name))
}

func adviseOnWork(err error) error {
	if errors.Is(err, checkout.ErrHoldsWork) {
		return advice.Add(err, "; apply it, or discard it with force")
	}
	return err
}

// user is a task that depends on a worktree which is not its own.
type user struct {
	sessionID string
	// branch is its own worktree, made from that one. Without one, it works straight in that one's folder.
	branch *checkout.Worktree
}

// usersOf gives the users of each worktree, by its name.
func (k *Keeper) usersOf(tasks []persistence.Task) map[string][]user {
	users := map[string][]user{}
	for _, task := range tasks {
		own, _ := checkout.DecodeWorktree(task.Worktree)
		names := []string{k.git.NameAround(task.Workspace)}
		if own != nil {
			names = append(names, k.git.Parent(*own))
		}
		for _, name := range names {
			if name != "" && (own == nil || name != own.Name()) {
				users[name] = append(users[name], user{task.SessionID, own})
			}
		}
	}
	return users
}

func (k *Keeper) checkNoneWorksIn(ctx context.Context, users []user) error {
	for _, other := range users {
		if other.branch != nil {
			continue
		}
		snapshot, err := k.actors.SettledSnapshot(ctx, other.sessionID)
		if err == nil {
			err = snapshot.CheckAtRest()
		}
		if err != nil && !errors.Is(err, persistence.ErrNoTask) {
			return fmt.Errorf("task %s is using its worktree: %w", other.sessionID, err)
		}
	}
	return nil
}

// remover removes worktrees that no task needs.
type remover struct {
	keeper  *Keeper
	removal checkout.Removal
	// users is as things stood at startedAt.
	users     map[string][]user
	startedAt int64
	// gone names the worktrees that it has removed, or in a dry run would have.
	gone map[string]bool
}

func (k *Keeper) newRemover(ctx context.Context, removal checkout.Removal) (*remover, error) {
	startedAt := time.Now().UnixMilli()
	tasks, err := k.store.Tasks(ctx)
	return &remover{k, removal, k.usersOf(tasks), startedAt, map[string]bool{}}, err
}

func (r *remover) checkUnused(ctx context.Context, users []user) error {
	for _, other := range users {
		if other.branch != nil && !r.gone[other.branch.Name()] && r.keeper.git.IsPresent(*other.branch) {
			return fmt.Errorf("task %s was branched from its worktree; discard that one first", other.sessionID)
		}
	}
	return r.keeper.checkNoneWorksIn(ctx, users)
}

// remove takes a worktree with no snapshot for one that no task owns.
func (r *remover) remove(ctx context.Context, worktree actors.TaskWorktree) error {
	if !r.keeper.git.Removed(worktree.Worktree) {
		if err := r.checkUnused(ctx, r.users[worktree.Name()]); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, actors.CheckoutTimeout)
	defer cancel()
	removal := r.removal
	removal.Confirm = func() error { return r.checkNothingCame(ctx, worktree) }
	err := r.keeper.git.Remove(ctx, worktree.Worktree, removal)
	r.gone[worktree.Name()] = err == nil
	return err
}

// checkNothingCame looks for a request that arrived while the worktree was being examined.
func (r *remover) checkNothingCame(ctx context.Context, worktree actors.TaskWorktree) error {
	active, err := r.keeper.store.TasksActiveSince(ctx, r.startedAt)
	if err != nil {
		return err
	}
	for _, task := range active {
		known := worktree.Snapshot
		if known != nil && task.SessionID == known.Task.SessionID && task.LastBaseline != known.Task.LastBaseline {
			return errors.New("it has just been given a new request")
		}
	}
	return r.checkUnused(ctx, r.keeper.usersOf(active)[worktree.Name()])
}
