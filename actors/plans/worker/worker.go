// Package worker does the work of plans for the supervisor: it makes worktrees, judges what agents did in them,
// and merges it. It reaches DSH only through Agents and Shell. Every piece of it can be cut off and done again.
package worker

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/agent"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

type assignment = plans.Assignment

// Agents does what needs a task's session.
type Agents interface {
	// Run sends the round's prompt unless it was sent, and returns once the agent is quiet.
	Run(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error)
	// Review is Run for a task's reviewer.
	Review(ctx context.Context, a assignment, diff string, progress func(schedule.Progressed)) (schedule.Event, error)
	// JudgeResult returns nil if the task needs no result, or has given one that fits.
	JudgeResult(ctx context.Context, a assignment, task plan.Task) (*schedule.Fault, error)
	PutAway(ctx context.Context, a assignment, progress func(schedule.Progressed)) (agent.Parting, error)

	NeedDSH(ctx context.Context) error
	Probe(ctx context.Context) error
	CountDelegated(ctx context.Context) (int, error)
}

// Shell runs a command in the sandbox.
type Shell interface {
	RunCheck(ctx context.Context, call bridge.CheckCall) (bridge.CheckEnding, error)
	EndChecks(ctx context.Context, dir string) error
}

// Parts are all that a worker uses.
type Parts struct {
	Agents Agents
	Shell  Shell
	Git    *checkout.Manager
	Store  *planstore.Store
	// MaxChecks is how many checks and set-up commands may run at once.
	MaxChecks int
	// TryElsewhere, if set, may have another machine judge a trial that lands nothing. It returns nil if none did.
	TryElsewhere func(ctx context.Context, a assignment, commit string) *schedule.Checked
}

// Worker serves all the plans of one home.
type Worker struct {
	Parts
	// checks has a place for each command that may run at once.
	checks *semaphore.Weighted
	// workshops holds a *workshop for each plan whose commits this process has checked.
	workshops sync.Map
}

// New touches nothing until it is given work.
func New(parts Parts) *Worker {
	return &Worker{Parts: parts, checks: semaphore.NewWeighted(int64(parts.MaxChecks))}
}

// Do carries out one piece of work.
func (w *Worker) Do(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	event, err := w.do(ctx, a, progress)
	return w.blaming(ctx, a, event, err)
}

// blaming says whose fault an error is.
func (w *Worker) blaming(ctx context.Context, a assignment, event schedule.Event, err error) (schedule.Event, error) {
	if cannot, isCannot := errors.AsType[cannotInstall](err); isCannot {
		return schedule.NeedsSetup(cannot), nil
	}
	if agent.IsHostFault(err) {
		return nil, plans.HostFault{Cause: err}
	}
	if err != nil && ctx.Err() == nil && w.isMachinesFault(ctx, a, err) {
		return nil, plans.MachineFault{Cause: err}
	}
	return event, err
}

// gatherTime is one wait for more tasks to join a batch.
const gatherTime = time.Second

func (w *Worker) do(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	mayLackWork, err := w.reviveFolder(ctx, a)
	if err != nil {
		return nil, err
	}
	if mayLackWork && a.Kind == schedule.Judge {
		return schedule.CutOff{}, nil
	}
	switch a.Kind {
	case schedule.Open:
		return w.open(ctx, a)
	case schedule.Gather:
		pause.For(ctx, gatherTime)
		return schedule.Done{}, nil
	case schedule.Merge:
		return w.merge(ctx, a)
	case schedule.Try:
		return w.try(ctx, a)
	case schedule.Rebuild:
		return w.rebuild(ctx, a)
	case schedule.FinalCheck:
		return w.finalCheck(ctx, a)
	case schedule.CheckJoined:
		return w.checkJoined(ctx, a)
	case schedule.Find:
		return w.find(ctx, a)
	case schedule.Close:
		return schedule.Done{}, w.close(ctx, a)
	case schedule.Prepare:
		return w.prepare(ctx, a)
	case schedule.Run:
		if a.Task.Cause == schedule.Review {
			return w.review(ctx, a, progress)
		}
		return w.Agents.Run(ctx, a, progress)
	case schedule.Judge:
		return w.judge(ctx, a)
	case schedule.Tidy:
		return schedule.Done{}, w.tidy(ctx, a, progress)
	}
	return nil, fmt.Errorf("no such work: %q", a.Kind)
}

// Recovered starts DSH if it may, and tries what had failed: its sandbox, or else the link to it.
func (w *Worker) Recovered(ctx context.Context, fault plans.HostFault) error {
	if err := w.Agents.NeedDSH(ctx); err != nil {
		return err
	}
	if bridge.Refused(fault, agent.NoSandbox) {
		return w.trySandbox(ctx)
	}
	return w.Agents.Probe(ctx)
}

// CountDelegated counts the tasks of no plan that are at work.
func (w *Worker) CountDelegated(ctx context.Context) (int, error) {
	return w.Agents.CountDelegated(ctx)
}
