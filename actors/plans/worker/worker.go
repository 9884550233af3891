// Package worker does the work of plans for the supervisor. It sends and follows prompts through the
// task actors, and merges through the checkout package. Every piece of it can be cut off and done again.
package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"dshmcp/actors/plans"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/service"
	"dshmcp/persistence/planstore"
)

type assignment = plans.Assignment

// Worker serves all the plans of one home.
type Worker struct {
	service *service.Service
	plans   *planstore.Store
	sandbox *bridge.Toolsets
	// checks has a place for each check or set-up command that may run at once.
	checks *semaphore.Weighted
	// benches holds a *bench for each plan whose head this process has checked.
	benches sync.Map
}

// New returns the worker of a service's home.
func New(svc *service.Service) *Worker {
	checks := semaphore.NewWeighted(int64(svc.Config().MaxChecks))
	return &Worker{service: svc, plans: svc.Plans(), sandbox: svc.NewToolsets(), checks: checks}
}

// Close withdraws its right to run commands.
func (w *Worker) Close() { w.sandbox.Close() }

// Do carries out one piece of work.
func (w *Worker) Do(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	event, err := w.do(ctx, a, progress)
	if isHostFault(err) {
		certain := errors.Is(err, bridge.ErrNoHost) || errors.As(err, new(failedProbe))
		return nil, plans.HostFault{Cause: err, Certain: certain}
	}
	return event, err
}

func (w *Worker) do(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	switch a.Kind {
	case schedule.Open:
		return w.open(ctx, a)
	case schedule.Gather:
		pause(ctx, gatherTime)
		return schedule.Done{}, nil
	case schedule.Merge:
		return w.merge(ctx, a)
	case schedule.Close:
		return schedule.Done{}, w.close(ctx, a)
	case schedule.Prepare:
		return w.prepare(ctx, a)
	case schedule.Run:
		return w.run(ctx, a, progress)
	case schedule.Judge:
		return w.judge(ctx, a)
	case schedule.Tidy:
		return schedule.Done{}, w.tidy(ctx, a, progress)
	}
	return nil, fmt.Errorf("no such work: %q", a.Kind)
}

// gatherTime is one wait for more jobs to join a batch.
const gatherTime = time.Second

func pause(ctx context.Context, duration time.Duration) {
	select {
	case <-time.After(duration):
	case <-ctx.Done():
	}
}

const noSandbox = "no-sandbox"

// hostRefusals are the plugin's refusals that say nothing about the call.
var hostRefusals = []string{noSandbox, "protocol", "unknown-method", "unloading", "held-elsewhere"}

func isHostFault(err error) bool {
	refusedWith := func(code string) bool { return bridge.Refused(err, code) }
	return errors.Is(err, bridge.ErrNoHost) || errors.Is(err, bridge.ErrInDoubt) ||
		slices.ContainsFunc(hostRefusals, refusedWith)
}

// Recovered starts DSH if it may, and tries what had failed: its sandbox, or else the link to it.
func (w *Worker) Recovered(ctx context.Context, fault plans.HostFault) error {
	if err := w.service.NeedDSH(ctx); err != nil {
		return err
	}
	if bridge.Refused(fault, noSandbox) {
		return w.trySandbox(ctx)
	}
	return w.probe(ctx)
}

// failedProbe is the error of a call that carries nothing of any task, so no task can have caused it.
type failedProbe struct{ error }

func (p failedProbe) Unwrap() error { return p.error }

// probe asks DSH for something that costs nothing.
func (w *Worker) probe(ctx context.Context) error {
	if _, err := w.CountDelegated(ctx); err != nil {
		return failedProbe{err}
	}
	return nil
}

// CountDelegated counts the tasks of no plan that are at work.
func (w *Worker) CountDelegated(ctx context.Context) (int, error) {
	return w.service.Plugin().CountDelegated(ctx)
}
