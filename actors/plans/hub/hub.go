// Package hub is a supervisor's side of a pool. It is the plans' Worker: it does the plan's own work and that of
// the tasks here, and sends the rest to the machines that have them. It also says which machines can take what.
//
// Nothing of it outlasts the process. A new supervisor gives the same errands again, and each can be done twice.
package hub

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors/command"
	"dshmcp/actors/plans"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

type assignment = plans.Assignment

// Settings may change while a supervisor runs.
type Settings struct {
	// Listen is empty if no machine is wanted.
	Listen   string
	Patience time.Duration
}

// Tasks is the tree of task actors.
type Tasks interface {
	Cancel(context.Context, command.Cancel) (command.Cancelled, error)
	Plugin() bridge.Plugin
}

// Parts are all that a hub uses.
type Parts struct {
	Worker   worker.Parts
	Tasks    Tasks
	Store    *persistence.Store
	Home     link.Home
	Version  string
	Settings func() Settings
	// Tick is the unit in which machines' silences are counted.
	Tick time.Duration
	Log  *zap.Logger
}

// Hub serves one home.
type Hub struct {
	*worker.Worker
	parts Parts
	plans *planstore.Store
	// loading is held while the machines are read, and mirroring has locks for sessions' files.
	loading   sync.Mutex
	loaded    sync.Once
	mirroring [64]sync.Mutex
	bundling  bundling

	mu       sync.Mutex
	members  map[string]*member
	trips    map[string]*trip
	patience int
	// post is nil while no engine runs.
	post *post
	// changed tells the scheduler that a machine may have more room.
	changed func()
}

// New touches nothing until it is given work, and starts no engine until it is asked to listen.
func New(parts Parts) *Hub {
	h := &Hub{
		parts: parts, plans: parts.Store.Plans(), members: map[string]*member{}, trips: map[string]*trip{},
		bundling: newBundling(), changed: func() {},
	}
	parts.Worker.TryElsewhere = h.tryElsewhere
	h.Worker = worker.New(parts.Worker)
	return h
}

// Do carries out one piece of work, here or on its task's machine.
func (h *Hub) Do(ctx context.Context, a assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	if a.IsOfTask() && a.Task.Machine != schedule.Hub {
		return h.doThere(ctx, a, progress)
	}
	event, err := h.Worker.Do(ctx, a, progress)
	if _, isOpened := event.(schedule.Opened); isOpened {
		h.awaitOpenings(ctx, a.PlanID)
	}
	return event, err
}

// IsWanted reports whether machines are to find this supervisor.
func (h *Hub) IsWanted() bool { return h.parts.Settings().Listen != "" }

// Serve listens for as long as the settings say so, and keeps count of the machines' silences.
func (h *Hub) Serve(ctx context.Context, changed func()) {
	h.mu.Lock()
	h.changed = changed
	h.mu.Unlock()
	rung := make(chan struct{}, 1)
	defer h.plans.Orders.Listen(func() { pause.Wake(rung) })()
	defer h.listen(ctx, "")
	go h.shareHere(ctx)
	ticker := time.NewTicker(h.parts.Tick)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-rung:
			h.warn("the pool's machines could not be read", h.loadMembers(ctx))
			h.listen(ctx, h.parts.Settings().Listen)
		case <-ticker.C:
			// The monotonic clock stands still while a laptop sleeps.
			hasSlept := time.Now().Round(0).Sub(last.Round(0)) > awayTicks*h.parts.Tick
			last = time.Now()
			h.tick(ctx, hasSlept)
		}
	}
}

func (h *Hub) warn(what string, err error) {
	if err != nil {
		h.parts.Log.Warn(what, zap.Error(err))
	}
}
